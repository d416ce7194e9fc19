"""Times each workload under NumPy, JAX, PyTorch, torch.compile and iu-run, in one run.

Every system is timed alike: one call to warm up, then up to 31 calls in about a second, with
a donated argument restored outside the clock. The figure is the median over rounds of the
median call. Results are compared with NumPy's; iu-run's must have the same bits.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax
import numpy as np
import torch
from workloads import WORKLOADS, Array, Function, Workload

PEERS = ("NumPy", "JAX", "PyTorch", "torch.compile")
IU_RUN = Path(__file__).resolve().parents[1] / "build" / "bin" / "iu-run"
ELEMENTS = {"float32": "f32", "int64": "i64"}

# glibc keeps freed memory and asks for huge pages, so that no system loses to page faults.
WARM_MALLOC = ":".join(
    f"glibc.malloc.{setting}"
    for setting in ("mmap_max=0", "trim_threshold=17179869184", "arena_max=1", "hugetlb=1")
)
# Longer than any system's idle threads spin, so that they take no core from the next one.
PAUSE_SECONDS = 0.3


def identity(value: Any) -> Any:
    return value


@dataclass(frozen=True)
class Peer:
    name: str
    function: Function
    # Makes the system's own copy of a NumPy array.
    convert: Function
    wait: Function = identity


def get_peers(work: Workload) -> Iterator[Peer]:
    def to_jax(array: Array) -> Any:
        return jax.numpy.array(array).block_until_ready()

    def to_torch(array: Array) -> Any:
        return torch.from_numpy(np.array(array))

    yield Peer("NumPy", work.numpy, np.array)
    jitted = jax.jit(work.jax, donate_argnums=(0,) if work.donate else ())
    yield Peer("JAX", jitted, to_jax, jax.block_until_ready)
    yield Peer("PyTorch", work.torch, to_torch)
    torch.compiler.reset()
    yield Peer("torch.compile", torch.compile(work.torch, dynamic=False), to_torch)


def time_peer(work: Workload, peer: Peer, inputs: Sequence[Array], wanted: Array) -> float:
    arguments = [peer.convert(array) for array in inputs]
    found = np.asarray(peer.wait(peer.function(*arguments)))
    np.testing.assert_allclose(found, wanted, rtol=1e-3, atol=1e-3, err_msg=peer.name)

    times: list[float] = []
    deadline = time.perf_counter() + 1
    while len(times) < 3 or (len(times) < 31 and time.perf_counter() < deadline):
        if work.donate:
            arguments[0] = peer.convert(inputs[0])
        start = time.perf_counter()
        result = peer.wait(peer.function(*arguments))
        times.append(time.perf_counter() - start)
        del result
    return statistics.median(times) * 1e3


def get_type(array: Array, dynamic: bool) -> str:
    extents = ("?" if dynamic and extent != 1 else str(extent) for extent in array.shape)
    return f"tensor<{'x'.join((*extents, ELEMENTS[array.dtype.name]))}>"


def write_program(work: Workload, inputs: Sequence[Array], wanted: Array, dynamic: bool) -> str:
    types = [get_type(array, dynamic) for array in inputs]
    result = get_type(wanted, dynamic)
    arguments = [f"%{i}: {type_}" for i, type_ in enumerate(types)]
    if work.donate:
        arguments[0] += " {iu.donate}"
    return f"""func.func @{work.name}({", ".join(arguments)}) -> {result} {{
      %result = {work.op.format(*types, result=result)}
      return %result : {result}
    }}"""


def time_iu(iu_run: Path, program: str, inputs: Sequence[Array], wanted: Array) -> float:
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "result.npy")
        command = [str(iu_run), "-", "--bench", f"--output={output}"]
        for i, array in enumerate(inputs):
            np.save(Path(folder, f"{i}.npy"), array)
            command.append(f"--input={folder}/{i}.npy")
        report = subprocess.run(
            command, input=program, stdout=subprocess.PIPE, text=True, check=True
        ).stdout
        np.testing.assert_array_equal(np.load(output), wanted)
    return float(report.split()[1])


def compare(work: Workload, options: argparse.Namespace) -> dict[str, float]:
    """Returns the milliseconds that each system takes."""
    inputs = work.inputs(np.random.default_rng(options.seed), options.scale)
    wanted = work.numpy(*map(np.array, inputs))
    program = write_program(work, inputs, wanted, options.dynamic)
    peers = list(get_peers(work))

    times: dict[str, list[float]] = {name: [] for name in (*PEERS, "iu")}
    for _ in range(options.rounds):
        for peer in peers:
            times[peer.name].append(time_peer(work, peer, inputs, wanted))
            time.sleep(PAUSE_SECONDS)
        times["iu"].append(time_iu(options.iu_run, program, inputs, wanted))
    return {name: statistics.median(values) for name, values in times.items()}


def main() -> None:
    names = [work.name for work in WORKLOADS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(names)}; default: all")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the sizes")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--dynamic", action="store_true", help="compile iu for '?' extents")
    parser.add_argument("--iu-run", type=Path, default=IU_RUN)
    options = parser.parse_args()
    if unknown := set(options.names) - set(names):
        parser.error(f"no such workload: {', '.join(sorted(unknown))}")
    if os.environ.get("GLIBC_TUNABLES") != WARM_MALLOC:
        os.execve(sys.executable, sys.orig_argv, {**os.environ, "GLIBC_TUNABLES": WARM_MALLOC})

    print(f"NumPy {np.__version__}, JAX {jax.__version__}, PyTorch {torch.__version__}; ms\n")
    columns = ("Workload", *PEERS, "iu", "Speed-up")
    print(f"| {' | '.join(columns)} |\n{'| --- ' * len(columns)}|")
    for work in WORKLOADS:
        if options.names and work.name not in options.names:
            continue
        row = compare(work, options)
        speedup = min(row[name] for name in PEERS) / row["iu"]
        cells = " | ".join(f"{value:.3g}" for value in row.values())
        print(f"| `{work.name}` | {cells} | {speedup:.2f} |", flush=True)


if __name__ == "__main__":
    main()
