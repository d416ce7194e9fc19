"""Times batches of changing sizes, and a first call in a second process."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from functools import partial

import numpy as np
from inputs import Arrays, normal
from whole_programs import PROGRAMS, gcn_step
from workloads import Function, Workload, bind

import indexed_update as iu


def jit(work: Workload, dynamic: bool | None = None) -> iu.Jitted:
    program = bind(work.program, np, iu, iu, iu.grad)
    return iu.jit(program, donate_argnums=range(work.donates), dynamic=dynamic)


def time_call(function: Function, *arguments: object) -> float:
    start = time.perf_counter()
    function(*arguments)
    return (time.perf_counter() - start) * 1e3


def make_batches(count: int) -> list[Arrays]:
    """Graphs of 2,000 to 10,000 nodes, with 6 to 18 edges for each."""
    rng = np.random.default_rng(0)
    weights = normal(rng, 128, 128) / 11, normal(rng, 128, 40) / 11
    batches: list[Arrays] = []
    for nodes in rng.integers(2000, 10_000, count):
        src, dst = rng.integers(0, nodes, (2, rng.integers(6 * nodes, 18 * nodes)))
        batches.append((*weights, normal(rng, nodes, 128), src, dst, rng.integers(0, 40, nodes)))
    return batches


def make_padded_step(batches: list[Arrays], is_bucketed: bool) -> Function:
    """Pads to the largest batch, or to a power of two. Spare edges join a spare node to itself."""
    import jax

    library = bind(lambda lib: lib, jax.numpy, jax.numpy, jax.lax, jax.grad)()
    largest = max(len(x[2]) for x in batches) + 1, max(len(x[3]) for x in batches)

    def step(count: int, *arrays: object) -> object:
        return gcn_step(library, *arrays, count=count)

    compiled = jax.jit(step)

    def run(*batch: np.ndarray) -> object:
        w1, w2, x, src, dst, labels = batch
        nodes, edges = (1 << len(y).bit_length() for y in (x, src)) if is_bucketed else largest
        ends = [np.pad(y, (0, edges - len(y)), constant_values=nodes - 1) for y in (src, dst)]
        rows = (0, nodes - len(x))
        padded = w1, w2, np.pad(x, (rows, (0, 0))), *ends, np.pad(labels, rows)
        return jax.block_until_ready(compiled(len(x), *padded))

    return run


def print_row(cells: Iterable[object]) -> None:
    print("|", " | ".join(f"{x:.3g}" if isinstance(x, float) else str(x) for x in cells), "|")


def print_head(*columns: str) -> None:
    print()
    print_row(columns)
    print_row(["---"] * len(columns))


def time_epoch(count: int) -> None:
    import pytorch_programs
    import torch

    batches = make_batches(count)
    compiled = iu.jit(bind(gcn_step, np, iu, iu, iu.grad))
    systems: dict[str, Function] = {
        "PyTorch": lambda *batch: pytorch_programs.gcn_step(*map(torch.from_numpy, batch)),
        "JAX, padded to the largest": make_padded_step(batches, is_bucketed=False),
        "JAX, padded to powers of two": make_padded_step(batches, is_bucketed=True),
        "iu": compiled,
    }
    print_head("System", f"{count} batches, s")
    for name, step in systems.items():
        print_row([name, sum(time_call(step, *batch) for batch in batches) / 1e3])
    for step in systems.values():
        for pair in zip(step(*batches[0]), compiled(*batches[0]), strict=True):
            np.testing.assert_allclose(*pair, atol=1e-5)
    print(f"\niu compiled {compiled.compilations} times.")


def time_sizes(work: Workload) -> float:
    """Prints a row, and returns the time of the general program over that of the static one."""
    draw = partial(work.inputs, np.random.default_rng(0))
    general, static = jit(work), jit(work, dynamic=False)

    def time_first_call(scale: float) -> float:
        arguments = draw(scale)
        return time_call(general, *arguments) - time_call(general, *arguments)

    first, second, *later = map(time_first_call, (0.13, 0.2, 0.26, 0.33, 0.39))
    arguments = draw(1)
    found, wanted = (f(*map(np.copy, arguments)) for f in (general, static))
    np.testing.assert_equal(found, wanted)
    turns = [[time_call(f, *arguments) for f in (static, general)] for _ in range(15)]
    times: list[float] = [statistics.median(column) for column in zip(*turns, strict=True)]
    firsts = [f"{x:.0f}" for x in (first, second, statistics.median(later))]
    print_row([f"`{work.name}`", *firsts, *times, times[1] / times[0]])
    return times[1] / times[0]


def time_processes() -> None:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, __file__, "first-call"]
        environment = os.environ | {"IU_CACHE_DIR": folder}
        first, second = (float(subprocess.check_output(command, env=environment)) for _ in range(2))
    print(
        f"\nThe first call of gcn_step takes {first:.0f} ms, and in a second process {second:.0f}."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=["epoch", "sizes", "processes", "first-call"])
    part = parser.parse_args().part
    os.environ.setdefault("IU_CACHE_DIR", "")
    if part is None:
        for each in "epoch", "sizes", "processes":
            subprocess.run([sys.executable, __file__, each], check=True)
    elif part == "epoch":
        time_epoch(200)
    elif part == "sizes":
        print_head("Program", "First size", "Second", "Each later", "Static", "General", "Ratio")
        ratios = [time_sizes(work) for work in PROGRAMS]
        print(f"\nThe geometric mean of the ratios is {statistics.geometric_mean(ratios):.2f}.")
    elif part == "processes":
        time_processes()
    else:
        (work,) = (work for work in PROGRAMS if work.program is gcn_step)
        print(time_call(jit(work), *work.inputs(np.random.default_rng(0), 1)))


if __name__ == "__main__":
    main()
