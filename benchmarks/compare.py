"""Times each workload under NumPy, JAX, PyTorch, torch.compile, Numba and iu, in one run.

Every system is timed alike: one call to warm up, then up to 31 calls in about a second, with
a donated argument restored outside the clock. The figure is the median over rounds of the
median call. All results must agree. Gradients and whole programs aside, iu's must equal NumPy's,
or else the plain loop's. Each workload has a process of its own, with a cap on its memory.
"""

import argparse
import multiprocessing
import os
import resource
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import chart
import jax
import numba
import numpy as np
import torch
from inputs import Array, Arrays
from ordering import ORDERING
from pytorch import SPELLINGS
from pytorch_programs import PROGRAM_SPELLINGS
from specialists import SPECIALISTS
from whole_programs import PROGRAMS
from workloads import ARRAY_WORKLOADS, LOOP_WORKLOADS, Function, Workload, bind

import indexed_update as iu

FRAMEWORKS = ("NumPy", "JAX", "PyTorch", "torch.compile")
SYSTEMS = (*FRAMEWORKS, "Numba", *SPECIALISTS, "iu")
GROUPS = {
    "programs": PROGRAMS,
    "ordering": ORDERING,
    "arrays": ARRAY_WORKLOADS,
    "loops": LOOP_WORKLOADS,
}
BY_NAME = {work.name: work for group in GROUPS.values() for work in group}
MAX_BYTES = 8 << 30

# glibc keeps freed memory and asks for huge pages, so that no system loses to page faults.
WARM_MALLOC = ":".join(
    f"glibc.malloc.{setting}"
    for setting in ("mmap_max=0", "trim_threshold=17179869184", "arena_max=1", "hugetlb=1")
)
# Longer than any system's idle threads spin, so that they take no core from the next one.
PAUSE_SECONDS = 0.3


def keep_freed_memory() -> None:
    """Starts the script again, unless glibc has its settings."""
    if os.environ.get("GLIBC_TUNABLES") != WARM_MALLOC:
        os.execve(sys.executable, sys.orig_argv, {**os.environ, "GLIBC_TUNABLES": WARM_MALLOC})


def identity(value: Any) -> Any:
    return value


@dataclass(frozen=True)
class System:
    name: str
    function: Function
    # Makes the system's own copy of a NumPy array.
    convert: Function = np.array
    wait: Function = identity


def jit_jax(work: Workload) -> System:
    spelling = work.jax if callable(work.jax) else work.program
    program = bind(spelling, jax.numpy, jax.numpy, jax.lax, jax.grad)
    return System(
        "JAX",
        jax.jit(program, donate_argnums=tuple(range(work.donates))),
        lambda array: jax.numpy.array(array).block_until_ready(),
        jax.block_until_ready,
    )


def jit_iu(work: Workload) -> System:
    program = bind(work.program, np, iu, iu, iu.grad)
    return System("iu", iu.jit(program, donate_argnums=tuple(range(work.donates))))


def get_systems(work: Workload, inputs: Arrays) -> Iterator[System]:
    def to_torch(array: Array) -> Any:
        return torch.from_numpy(np.array(array))

    if work.numpy:
        yield System("NumPy", work.numpy)
    if work.jax:
        yield jit_jax(work)
    if spelling := (SPELLINGS | PROGRAM_SPELLINGS).get(work.name):
        yield System("PyTorch", spelling, to_torch)
        torch.compiler.reset()
        yield System("torch.compile", torch.compile(spelling, dynamic=False), to_torch)
    if work.loop:
        yield System("Numba", numba.njit(work.loop))
    for name, specialist in SPECIALISTS.items():
        if specialist.is_installed and (prepare := specialist.workloads.get(work.name)):
            yield System(name, prepare(*inputs), to_torch)
    yield jit_iu(work)


def run(system: System, arguments: list[Any]) -> Arrays:
    results = system.wait(system.function(*arguments))
    return tuple(map(np.asarray, results if isinstance(results, tuple) else (results,)))


def time_calls(work: Workload, system: System, inputs: Arrays, wanted: Arrays) -> float:
    """Returns the milliseconds of a call."""
    arguments = [system.convert(array) for array in inputs]
    tolerance = 0 if system.name == "iu" and work.is_exact else 1e-3
    for pair in zip(run(system, arguments), wanted, strict=True):
        np.testing.assert_allclose(*pair, rtol=tolerance, atol=tolerance, err_msg=system.name)

    function, donates = system.function, work.donates
    times: list[float] = []
    deadline = time.perf_counter() + 1
    while len(times) < 3 or (len(times) < 31 and time.perf_counter() < deadline):
        arguments[:donates] = map(system.convert, inputs[:donates])
        result = None
        start = time.perf_counter()
        for _ in range(work.calls):
            result = function(*arguments)
            if donates:
                arguments[:donates] = result if donates > 1 else (result,)
        system.wait(result)
        times.append((time.perf_counter() - start) / work.calls)
    return statistics.median(times) * 1e3


def time_first_call(system: System, inputs: Arrays) -> float:
    """Returns the milliseconds of a call that traces and compiles."""
    jax.clear_caches()
    arguments = [system.convert(array) for array in inputs]
    start = time.perf_counter()
    system.wait(system.function(*arguments))
    return (time.perf_counter() - start) * 1e3


def compare(name: str, options: argparse.Namespace) -> dict[str, float]:
    resource.setrlimit(resource.RLIMIT_DATA, (MAX_BYTES, MAX_BYTES))
    work = BY_NAME[name]
    inputs = work.inputs(np.random.default_rng(options.seed), options.scale)
    plain = work.numpy or (work.loop and numba.njit(work.loop))
    oracle = System("oracle", plain) if plain else jit_jax(work)
    wanted = run(oracle, [oracle.convert(array) for array in inputs])
    systems = [system for system in get_systems(work, inputs) if system.name not in options.skip]

    times = defaultdict(list)
    for _ in range(options.rounds):
        for system in systems:
            times[system.name].append(time_calls(work, system, inputs, wanted))
            time.sleep(PAUSE_SECONDS)
    for _ in range(options.rounds if work.jax and "JAX" not in options.skip else 0):
        for system in (jit_jax(work), jit_iu(work)):
            times[f"{system.name}, first"].append(time_first_call(system, inputs))
    return {column: statistics.median(values) for column, values in times.items()}


def compare_apart(name: str, options: argparse.Namespace) -> dict[str, float]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(compare, name, options).result()


def format_figure(figure: float | None) -> str:
    if figure is None:
        return ""
    return f"{figure:#.3g}" if figure < 99.95 else f"{figure:.0f}"


def print_group(group: str, names: list[str], options: argparse.Namespace) -> dict[str, float]:
    """Prints a table, and returns its speed-ups."""
    firsts = ("JAX, first", "iu, first")
    idle = [name for name, x in SPECIALISTS.items() if x.workloads.keys().isdisjoint(names)]
    idle += {"programs": ["NumPy", "Numba"], "ordering": ["Numba"]}.get(group, [])
    systems = [system for system in SYSTEMS if system not in idle]
    columns = ("Workload", *systems, "Speed-up", *firsts)
    print(f"\n| {' | '.join(columns)} |\n{'| --- ' * len(columns)}|")
    speed_ups = {}
    for name in names:
        row = compare_apart(name, options)
        if frameworks := [row[system] for system in FRAMEWORKS if system in row]:
            row["Speed-up"] = speed_ups[name] = min(frameworks) / row["iu"]
        absent = [
            key for key, x in SPECIALISTS.items() if name in x.workloads and not x.is_installed
        ]
        cells = ["absent" if x in absent else format_figure(row.get(x)) for x in columns[1:]]
        print(f"| `{name}` | {' | '.join(cells)} |", flush=True)
    if speed_ups and group != "loops":
        mean = statistics.geometric_mean(speed_ups.values())
        print(f"\nThe geometric mean over {len(speed_ups)} of the {group} is {mean:.2f}.")
        speed_ups["geometric mean"] = mean
    return speed_ups


def main() -> None:
    known = [*GROUPS, *BY_NAME]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(known)}; default: all")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the sizes")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--skip", nargs="+", choices=SYSTEMS[:-1], default=())
    parser.add_argument("--chart", type=Path, help="an SVG file for the whole programs")
    options = parser.parse_args()
    if unknown := set(options.names) - set(known):
        parser.error(f"no such workload: {', '.join(sorted(unknown))}")
    os.environ["IU_CACHE_DIR"] = ""
    keep_freed_memory()

    versions = {"NumPy": np, "JAX": jax, "PyTorch": torch, "Numba": numba}
    print(", ".join(f"{name} {module.__version__}" for name, module in versions.items()), "; ms")
    wanted = set(options.names or GROUPS)
    for group, works in GROUPS.items():
        if names := [work.name for work in works if wanted & {group, work.name}]:
            bars = print_group(group, names, options)
            if options.chart and group == "programs" and bars:
                options.chart.write_text(chart.draw("Speed-up over the fastest framework", bars))


if __name__ == "__main__":
    main()
