"""Trains a recommender whose table of users and items is larger than a rank's memory.

    mpiexec -n 4 python recommender.py FOLDER [STEPS]

It saves a checkpoint in FOLDER every 20 steps, and goes on from the last one, at any number of
ranks. A rating is predicted from the product of two embeddings, and dense weights.
"""

import resource
import sys
from pathlib import Path
from typing import Any

import numpy as np

import indexed_update as iu

ROWS, WIDTH, BATCH, RATE, SAVE_EVERY = 2_500_000, 64, 2048, 0.5, 20
# The table takes 640 MB. Python and the compiler need a part of this too.
MEMORY_CAP = 560_000_000


def loss(table: Any, weights: Any, pairs: Any, ratings: Any) -> Any:
    rows = table[pairs]
    return (((rows[:, 0] * rows[:, 1]) @ weights - ratings) ** 2).sum() / BATCH


@iu.jit(donate_argnums=0)
def step(table: Any, weights: Any, pairs: Any, ratings: Any) -> tuple[Any, Any, Any]:
    value, (of_table, of_weights) = iu.value_and_grad(loss, (0, 1))(table, weights, pairs, ratings)
    return table - 40 * RATE * of_table, weights - RATE * iu.all_sum(of_weights), iu.all_sum(value)


def make_batch(number: int, table: iu.ShardedArray) -> tuple[Any, Any]:
    """Returns this rank's part of a step's batch. The active ids lie all over the table."""
    ids = np.random.default_rng(number).integers(200, size=(BATCH, 2))
    ids = np.array_split(ids, table.num_ranks)[table.rank]
    return ids * (ROWS // 200 - 1), np.cos(ids[:, 0] - ids[:, 1]).astype(np.float32)


def start(folder: Path) -> tuple[int, iu.ShardedArray, Any]:
    """Returns the number of steps taken, the table and the weights."""
    if saved := sorted(folder.glob("table-*.npy")):
        number = int(saved[-1].stem.removeprefix("table-"))
        return number, iu.load_sharded(saved[-1]), np.load(folder / f"weights-{number:06}.npy")
    table = iu.shard(np.broadcast_to(np.float32(0), (ROWS, WIDTH)))
    own = table.local
    np.random.default_rng(table.rank).random(dtype=np.float32, out=own)
    own -= 0.5
    own *= 0.5
    return 0, table, np.ones(WIDTH, np.float32)


def save(folder: Path, number: int, table: iu.ShardedArray, weights: Any) -> None:
    """The table's file appears last, and only whole, so it marks a complete checkpoint."""
    earlier = list(folder.glob("*.npy"))
    iu.shard(weights).save(folder / f"weights-{number:06}.npy")
    table.save(folder / f"table-{number:06}.npy")
    for path in earlier if table.rank == 0 else ():
        if not path.stem.endswith(f"{number:06}") and path.stem.startswith(("table-", "weights-")):
            path.unlink()


def main(folder: Path, steps: int) -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    folder.mkdir(exist_ok=True)
    taken, table, weights = start(folder)

    def report(text: str) -> None:
        if table.rank == 0:
            print(text, flush=True)

    report(f"{'resumed' if taken else 'started'} from step {taken} on {table.num_ranks} ranks")
    report(f"the table has {table.nbytes // 10**6} MB, and a rank may use {MEMORY_CAP // 10**6}")
    for number in range(taken + 1, steps + 1):
        table, weights, value = step(table, weights, *make_batch(number, table))
        if number % 10 in (0, 1):
            report(f"step {number}: loss {value:.4f}")
        if number % SAVE_EVERY == 0:
            save(folder, number, table, weights)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 40)
