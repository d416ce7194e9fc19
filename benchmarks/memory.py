"""Shows that memory follows live data, not the length of the program.

Each program runs in a new process, on an array of 16 MB. The figures are how far the peak of the
resident set grows, in arrays: during a first call, which compiles, and of that, during compilation.
"""

import argparse
import functools
import re
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

import indexed_update as iu

ELEMENTS = 4 << 20


def normalize(x: Any, steps: int) -> Any:
    s = np.zeros_like(x)
    for k in range(steps):
        e = np.exp(x * (k / steps))
        s += e / e.sum()
    return s


def loop_in_a_row(x: Any, steps: int) -> Any:
    def run(x: Any, k: int) -> Any:
        return iu.fori_loop(0, 3, lambda _, x: x[::-1] * 0.5 + k, x)

    return functools.reduce(run, range(steps), x)


def branch_in_a_row(x: Any, steps: int) -> Any:
    for k in range(steps):
        x = iu.cond(x[k] > -1, lambda x: x[::-1] * 0.5 + 1, lambda x: x, x)
    return x


def while_in_a_row(x: Any, steps: int) -> Any:
    def step(state: Any) -> Any:
        return state[0] + 1, state[1][::-1] * 0.5 + 1

    def run(x: Any, k: int) -> Any:
        return iu.while_loop(lambda state: state[0] < k % 3, step, (0, x))[1]

    return functools.reduce(run, range(steps), x)


def update_in_a_row(x: Any, steps: int) -> Any:
    for k in range(steps):
        x = iu.at(x)[k:].set(x[k:][::-1] * 0.5 + 1)
    return x


def read_an_old_version(x: Any, steps: int) -> Any:
    old = x + 1
    s = iu.at(old)[0].set(0)
    for k in range(steps):
        e = np.exp(old * (k / steps))
        s = s + e / e.sum()
    return s


def choose_at_the_end(x: Any, steps: int) -> Any:
    s = x + 1
    for k in range(steps):
        e = np.exp(x * (k / steps))
        s = iu.at(s)[1:].add(e[1:] / e.sum())
    return np.where(x[0] > -1, s, x)


def normalize_in_a_loop(x: Any, steps: int) -> Any:
    return iu.fori_loop(0, 2, lambda _, x: normalize(x, steps), x)


def loop_in_a_loop(x: Any, steps: int) -> Any:
    return iu.fori_loop(0, 2, lambda _, x: loop_in_a_row(x, steps), x)


def vary_sizes(x: Any, steps: int) -> Any:
    """The temporaries grow to the size of the array, and shrink again."""
    total = x[0]
    for k in range(steps):
        e = np.exp(x[len(x) * abs(2 * k - steps) // (steps + 1) :])
        f = np.exp(e / e.sum())
        total += (e * f / f.sum()).max()
    return total


PROGRAMS: dict[str, Callable[[Any, int], Any]] = {
    program.__name__: program
    for program in (
        normalize,
        loop_in_a_row,
        branch_in_a_row,
        while_in_a_row,
        update_in_a_row,
        read_an_old_version,
        choose_at_the_end,
        normalize_in_a_loop,
        loop_in_a_loop,
        vary_sizes,
    )
}


def get_bytes(field: str) -> int:
    status = Path("/proc/self/status").read_text()
    return int(re.findall(rf"{field}:\s*(\d+)", status)[0]) << 10


def measure(name: str, steps: int, compiles_only: bool) -> tuple[float, float]:
    """Returns the growth of the peak in arrays, and the seconds of processor time."""
    x = np.random.default_rng(0).random(ELEMENTS, np.float32)
    compiled = iu.jit(lambda x: PROGRAMS[name](x, steps))
    Path("/proc/self/clear_refs").write_text("5")
    before, start = get_bytes("VmRSS"), time.process_time()
    if compiles_only:
        compiled.lower(x).as_text("asm")
    else:
        compiled(x)
    return (get_bytes("VmHWM") - before) / x.nbytes, time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", default=PROGRAMS, help=", ".join(PROGRAMS))
    parser.add_argument("--steps", type=int, nargs="+", default=[40, 400])
    options = parser.parse_args()

    print(f"| Program | Steps | First call | Compilation | Compilation, s |\n{'| --- ' * 5}|")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for name in options.programs:
            for steps in options.steps:
                call, _ = pool.submit(measure, name, steps, compiles_only=False).result()
                size, seconds = pool.submit(measure, name, steps, compiles_only=True).result()
                print(
                    f"| `{name}` | {steps} | {call:.1f} | {size:.1f} | {seconds:.2g} |", flush=True
                )


if __name__ == "__main__":
    main()
