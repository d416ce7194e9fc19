"""Times the first call of wide and of long programs, beside JAX and at ten times the size.

Each call has a process of its own, on one core. A figure is in seconds of CPU time.
"""

import argparse
import multiprocessing
import os
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any

import numpy as np
from inputs import Array


def adam(xp: Any, _: Any, t: Any, *lists: list[Any]) -> Any:
    results = []
    for w, g, m, v in zip(*lists, strict=True):
        m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g * g
        step = (m / (1 - 0.9**t)) / (xp.sqrt(v / (1 - 0.999**t)) + 1e-8)
        results.append((w - 1e-3 * step, m, v))
    return results


def double(_: Any, __: Any, ws: list[Any]) -> Any:
    return [w * 2 for w in ws]


def carry(_: Any, lax: Any, xs: list[Any]) -> Any:
    return lax.fori_loop(0, 5, lambda _, xs: [x * 0.5 + 1 for x in xs], xs)


def chain(_: Any, __: Any, x: Any, ids: Any, steps: list[None]) -> Any:
    for _ in steps:
        ids = x[ids]
    return ids


def pick(xp: Any, _: Any, x: Any, ids: list[Any]) -> Any:
    return x[ids if xp is np else xp.array(ids)]


def alike(count: int) -> list[Array]:
    return [np.ones((8, 16), np.float32) for _ in range(count)]


def unlike(count: int) -> list[Array]:
    return [np.ones((8 + i % 37, 16 + i // 37), np.float32) for i in range(count)]


# For each program: its function, its size, and its arguments for a size.
PROGRAMS: dict[str, tuple[Callable[..., Any], int, Callable[[int], list[Any]]]] = {
    "adam": (adam, 200, lambda n: [np.float32(3), *[unlike(n)] * 4]),
    "adam_alike": (adam, 200, lambda n: [np.float32(3), *[alike(n)] * 4]),
    "double": (double, 600, lambda n: [unlike(n)]),
    "double_alike": (double, 600, lambda n: [alike(n)]),
    "carries": (carry, 300, lambda n: [unlike(n)]),
    "carries_alike": (carry, 300, lambda n: [alike(n)]),
    "chain": (chain, 1000, lambda n: [np.arange(99, -1, -1), np.arange(50), [None] * n]),
    "index_list": (pick, 1000, lambda n: [np.ones(100), [i % 100 for i in range(n)]]),
}


def time_first_call(system: str, name: str, size: int) -> float:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    if system == "JAX":
        import jax

        jit, xp, lax, wait = jax.jit, jax.numpy, jax.lax, jax.block_until_ready
    else:
        import indexed_update as iu

        jit, xp, lax, wait = iu.jit, np, iu, id
    function, _, make_arguments = PROGRAMS[name]
    arguments = make_arguments(size)
    wait(jit(lambda x: x + 1)(np.ones(2)))
    start = time.process_time()
    wait(jit(lambda *values: function(xp, lax, *values))(*arguments))
    return time.process_time() - start


def time_apart(system: str, name: str, size: int) -> float | None:
    """Returns None if the process crashes."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        try:
            return pool.submit(time_first_call, system, name, size).result()
        except BrokenProcessPool:
            return None


def show(seconds: float | None) -> str:
    return "crash" if seconds is None else f"{seconds:#.3g}"


def show_ratio(first: float | None, second: float | None) -> str:
    return show(first / second) if first and second else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(PROGRAMS)}; default: all")
    names = parser.parse_args().names or list(PROGRAMS)
    if unknown := set(names) - set(PROGRAMS):
        parser.error(f"no such program: {', '.join(sorted(unknown))}")

    print(f"| Program | Size | JAX | iu | iu / JAX | iu, tenfold size | Ratio |\n{'| --- ' * 7}|")
    for name in names:
        size = PROGRAMS[name][1]
        runs = ("JAX", size), ("iu", size), ("iu", 10 * size)
        peer, own, large = (time_apart(system, name, n) for system, n in runs)
        cells = show(peer), show(own), show_ratio(own, peer), show(large), show_ratio(large, own)
        print(f"| `{name}` | {size} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
