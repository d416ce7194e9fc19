"""Shows that an update costs what it touches, and that compile time is linear in the updates.

Each loop of patterns.py and calls.mlir runs the same updates on small arrays and on arrays 32
times as large. Then chains of 100 and of 1,000 updates are compiled.
"""

import argparse
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from patterns import PATTERNS, Pattern

import indexed_update as iu

ROWS, WIDTH, ITERATIONS = 2048, 64, 100_000

CHAINS: dict[str, Callable[[Any, Any, Any, int], Any]] = {
    "element": lambda x, ids, v, k: x.at[ids[k % 8], k % WIDTH].add(v[0, 0]),
    "row from a row": lambda x, ids, v, k: x.at[k].set(x[k * 7 % ROWS] * 0.5),
    "index array": lambda x, ids, v, k: x.at[ids + k].add(v),
    "read of itself": lambda x, ids, v, k: x.at[ids].add(x[ids + k] * v),
    "guarded": lambda x, ids, v, k: np.where(v[k % 8, 0] > 0, x.at[ids + k].add(v), x),
    "each of another shape": lambda x, ids, v, k: x.at[k : 2 * k + 2, ids].add(v[0, :8]),
}


def make_inputs(rows: int) -> list[Any]:
    numbers = np.random.default_rng(0).integers(0, ROWS, ITERATIONS)
    return [np.ones((rows, WIDTH), np.float32), np.ones((rows, WIDTH), np.float32), numbers]


def time_pattern(pattern: Pattern, rows: int) -> float:
    """Returns the milliseconds of the median call."""
    compiled, times = iu.jit(pattern, donate_argnums=(0, 1)), []
    for _ in range(15):
        inputs = make_inputs(rows)
        # Making the large arrays has pushed the rows that are used out of the cache.
        compiled(*inputs)
        start = time.perf_counter()
        compiled(*inputs)
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e3


def time_calls(tool: Path, rows: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        command = [str(tool), str(Path(__file__).with_name("calls.mlir")), "--bench"]
        for i, array in enumerate(make_inputs(rows)):
            np.save(f"{folder}/{i}.npy", array)
            command.append(f"--input={folder}/{i}.npy")
        printed = subprocess.check_output(command, text=True)
    return float(re.findall(r"[\d.]+(?= ms)", printed)[0])


def time_compilation(name: str, length: int) -> float:
    """Returns the seconds of a first call, which traces the chain and makes machine code."""

    def chain(x: Any, ids: Any, v: Any) -> Any:
        for k in range(length):
            x = CHAINS[name](x, ids, v, k)
        return x

    inputs = make_inputs(ROWS)[0], np.arange(8), np.zeros((8, WIDTH), np.float32)
    start = time.perf_counter()
    iu.jit(chain, donate_argnums=0)(*inputs)
    return time.perf_counter() - start


def print_row(name: str, small: float, large: float) -> None:
    print(f"| {name} | {small:.3g} | {large:.3g} | {large / small:#.3g} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--iu-run", type=Path, default=Path("build/bin/iu-run"))
    tool = parser.parse_args().iu_run

    print(f"| Loop | {ROWS} rows, ms | {32 * ROWS} rows, ms | Ratio |\n{'| --- ' * 4}|")
    for name, pattern in PATTERNS.items():
        print_row(f"`{name}`", time_pattern(pattern, ROWS), time_pattern(pattern, 32 * ROWS))
    print_row("`calls`", time_calls(tool, ROWS), time_calls(tool, 32 * ROWS))

    print(f"\n| Update | 100, s | 1,000, s | Ratio |\n{'| --- ' * 4}|")
    for name in CHAINS:
        rounds = [[time_compilation(name, length) for length in (100, 1000)] for _ in range(3)]
        print_row(name, *map(statistics.median, zip(*rounds, strict=True)))


if __name__ == "__main__":
    main()
