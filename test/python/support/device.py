"""Runs code for CUDA on the simulated device, and holds its PTX against ptxas."""

import ctypes
import functools
import os
import re
from pathlib import Path

import pytest
from tools import BUILD, run, tool

SIMULATOR = BUILD / "test" / "Simulator"


class Counters(ctypes.Structure):
    """As in test/Simulator/Launch.h."""

    _fields_ = tuple(
        (name, ctypes.c_int64)
        for name in (
            *("launches", "synchronizations", "allocations", "sectors"),
            *("global_atomics", "shared_atomics", "sorts"),
        )
    )


class Simulator:
    """The simulator in this process. Once it is loaded, the runtime finds it by name."""

    def __init__(self):
        self.library = ctypes.CDLL(SIMULATOR / "libcuda.so.1")
        ctypes.CDLL(SIMULATOR / "libIndexedUpdateCUB.so")

    def seed(self, number):
        self.library.iuSimulatorSeed(ctypes.c_int64(number))

    def take_counters(self):
        counters = Counters()
        self.library.iuSimulatorTakeCounters(ctypes.byref(counters))
        return counters


get_simulator = functools.cache(Simulator)


def get_environment(seed=0, chip=90):
    """Returns what makes another process use the simulator."""
    settings = {"LD_LIBRARY_PATH": SIMULATOR, "IU_SIMULATOR_SEED": seed, "IU_SIMULATOR_CHIP": chip}
    return os.environ | {name: str(value) for name, value in settings.items()}


def get_schedules(seed):
    """Returns flags and environments for `iu-run`. A grain of 1 gives every op a grid."""
    return [
        (("--target=cuda",), get_environment(2 * seed + 1, 90)),
        (("--target=cuda", "--grain=1"), get_environment(2 * seed, 80)),
        (("--target=cuda", f"--grain={8 + seed % 9}"), get_environment(2 * seed + 3, 90)),
    ]


@functools.cache
def find_ptxas():
    nvcc = re.search(r"^IU_NVCC:FILEPATH=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.M)
    return Path(nvcc[1]).with_name("ptxas")


def verify_ptx(program, *flags):
    """ptxas must take the kernels of a file for both chips, with no spills."""
    if not find_ptxas().exists():
        pytest.skip("ptxas comes with the CUDA toolkit")
    for chip in ("sm_80", "sm_90"):
        ptx = program.with_name(f"{chip}.ptx")
        tool(
            "iu-compile", program, "--target=cuda", "--emit=ptx", "--chip", chip, "-o", ptx, *flags
        )
        assert not re.search(r"membar|fence|\.sys\b", ptx.read_text())
        run(find_ptxas(), f"-arch={chip}", "--warn-on-spills", "-Werror", ptx, "-o", os.devnull)
