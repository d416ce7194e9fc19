"""The embedding-bag step on a sharded table: its time beside TorchRec, and the bytes it sends.

`time` runs both on two ranks with a thread each, in turns, and compares their tables.
`bytes` counts what a rank sends, for several numbers of ranks and sizes of table and batch.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from inputs import Array

import indexed_update as iu

ROWS, WIDTH, BATCH, BAG, RATE = 1_000_000, 64, 4096, 32, 0.01


def loss(table: Any, w1: Any, w2: Any, ids: Any, target: Any) -> Any:
    error = np.tanh(table[ids].mean(axis=1) @ w1) @ w2 - target
    return (error * error).sum()


@iu.jit(donate_argnums=0)
def step(table: Any, *rest: Any) -> Any:
    return table - RATE * iu.grad(loss)(table, *rest)


def make_network() -> tuple[Array, Array]:
    rng = np.random.default_rng(0)
    return rng.standard_normal((WIDTH, 128), "f4") / 8, rng.standard_normal(128, "f4") / 11


def make_batch(rank: int, rows: int, batch: int, is_zipf: bool = True) -> tuple[Array, Array]:
    """The frequency of Zipf ids falls as 1/rank. All ranks have the same hot rows."""
    rng, weights = np.random.default_rng(1 + rank), 1.0 / np.arange(1, rows + 1)
    ids = rng.choice(rows, (batch, BAG), p=weights / weights.sum() if is_zipf else None)
    return np.random.default_rng(0).permutation(rows)[ids], rng.standard_normal(batch, "f4")


def make_torchrec(
    whole: Array, rank: int, size: int, store: str, batch: tuple[Array, Array]
) -> tuple[Callable[[], None], Any]:
    """Returns a step on TorchRec's row-wise sharding and fused kernel, and this rank's rows."""
    import torch
    import torchrec
    from torchrec.distributed import sharding_plan
    from torchrec.distributed.embeddingbag import EmbeddingBagCollectionSharder

    torch.set_num_threads(1)
    torch.distributed.init_process_group("gloo", f"file://{store}", rank=rank, world_size=size)
    config = torchrec.EmbeddingBagConfig(
        name="table", num_embeddings=ROWS, embedding_dim=WIDTH, feature_names=["ids"]
    )
    bags = torchrec.EmbeddingBagCollection([config], device=torch.device("meta"))
    # TorchRec averages gradients over the ranks, and we add them.
    sharder = EmbeddingBagCollectionSharder(fused_params={"learning_rate": RATE * size})
    plan = sharding_plan.construct_module_sharding_plan(
        bags,
        {"table": sharding_plan.row_wise(compute_kernel="fused")},
        sharder=sharder,
        local_size=size,
        world_size=size,
        device_type="cpu",
    )
    model = torchrec.distributed.DistributedModelParallel(
        bags,
        device=torch.device("cpu"),
        plan=torchrec.distributed.types.ShardingPlan({"": plan}),
        sharders=[sharder],
        init_data_parallel=False,
    )
    own = model.state_dict()["embedding_bags.table.weight"].local_shards()[0].tensor
    own.copy_(torch.from_numpy(np.array_split(whole, size)[rank]))

    w1, w2, ids, target = map(torch.from_numpy, (*make_network(), *batch))
    lengths = torch.full((BATCH,), BAG, dtype=torch.int32)

    def run() -> None:
        features = torchrec.KeyedJaggedTensor(["ids"], ids.view(-1), lengths=lengths)
        error = (model(features).wait().values() / BAG @ w1).tanh() @ w2 - target
        (error * error).sum().backward()

    return run, own


def compare_times(store: str) -> None:
    iu.set_num_threads(1)
    whole = np.random.default_rng(0).standard_normal((ROWS, WIDTH), "f4")
    table, network = iu.shard(whole), make_network()
    batch = make_batch(table.rank, ROWS, BATCH)
    theirs, their_rows = make_torchrec(whole, table.rank, table.num_ranks, store, batch)
    steps = {"IndexedUpdate": lambda: step(table, *network, *batch), "TorchRec": theirs}

    for run in steps.values():
        run()
    ours = np.array_split(table.gather(), table.num_ranks)[table.rank]
    np.testing.assert_allclose(their_rows.numpy(), ours, rtol=1e-3, atol=1e-4)

    times: dict[str, list[float]] = {name: [] for name in steps}
    for _ in range(24):
        for name, run in steps.items():
            run()
            iu.all_sum(0)
            start = time.perf_counter()
            for _ in range(5):
                run()
            iu.all_sum(0)
            times[name].append((time.perf_counter() - start) / 5)
    if table.rank == 0:
        own, other = (1e3 * statistics.median(x) for x in times.values())
        print(f"IndexedUpdate {own:.1f} ms, TorchRec {other:.1f} ms: {other / own:.2f} times")


def count_bytes() -> None:
    """Prints the mean and the largest number of megabytes that a rank sends in a step."""
    cells = []
    cases = [(ROWS, BATCH, True), (4 * ROWS, BATCH, True), (ROWS, BATCH // 4, True)]
    for rows, batch, is_zipf in [*cases, (ROWS, BATCH, False), (4 * ROWS, BATCH, False)]:
        table = iu.shard(np.broadcast_to(np.float32(0), (rows, WIDTH)))
        before = table.bytes_sent
        step(table, *make_network(), *make_batch(table.rank, rows, batch, is_zipf))
        own = np.eye(table.num_ranks)[table.rank] * (table.bytes_sent - before) / 1e6
        sent = iu.all_sum(own)
        cells.append(f"{sent.mean():.1f} ({sent.max():.1f})")
    if table.rank == 0:
        print("|", " | ".join([str(table.num_ranks), *cells]), "|")


def launch(ranks: int, *arguments: str) -> None:
    command = ["mpiexec", "-n", str(ranks), sys.executable, __file__, "--on-rank", *arguments]
    subprocess.run(command, check=True, env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=["time", "bytes"])
    parser.add_argument("--on-rank", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("--store", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.on_rank:
        return compare_times(options.store) if options.part == "time" else count_bytes()
    if options.part != "bytes":
        with tempfile.TemporaryDirectory() as folder:
            launch(2, "time", f"--store={folder}/store")
    if options.part != "time":
        print("| Ranks | Zipf | 4 x table | 1/4 batch | Uniform | 4 x table |", flush=True)
        for ranks in (2, 4, 8, 16):
            launch(ranks, "bytes")


if __name__ == "__main__":
    main()
