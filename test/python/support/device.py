"""Runs code for CUDA on the simulated device, and holds its PTX against ptxas."""

import ctypes
import functools
import os
import re
from pathlib import Path
from typing import NamedTuple

import pytest
from tools import BUILD, run, tool

SIMULATOR = BUILD / "test" / "Simulator"


class Counters(ctypes.Structure):
    """As in test/Simulator/Launch.h."""

    _fields_ = tuple(
        (name, ctypes.c_int64)
        for name in (
            *("launches", "synchronizations", "allocations", "sectors"),
            *("global_atomics", "shared_atomics", "sorts", "driver_calls"),
        )
    )


class LogEntry(NamedTuple):
    """As in test/Simulator/Launch.h."""

    name: str
    threads: int
    longest: int
    total: int
    sectors: int


class FaultError(Exception):
    pass


class Simulator:
    """The simulator in this process. Once it is loaded, the runtime finds it by name."""

    def __init__(self):
        self.library = ctypes.CDLL(SIMULATOR / "libcuda.so.1")
        ctypes.CDLL(SIMULATOR / "libIndexedUpdateCUB.so")
        self.library.iuSimulatorRunAll.restype = ctypes.c_char_p
        self.library.iuSimulatorTakeLog.restype = ctypes.c_char_p
        self.library.iuSimulatorGetStream.restype = ctypes.c_void_p

    def call(self, name, *arguments):
        """Calls a function of the driver."""
        if result := getattr(self.library, name)(*arguments):
            text = ctypes.c_char_p()
            self.library.cuGetErrorString(result, ctypes.byref(text))
            raise FaultError(text.value.decode())

    def seed(self, number):
        self.library.iuSimulatorSeed(ctypes.c_int64(number))

    def run_all(self):
        if fault := self.library.iuSimulatorRunAll():
            raise FaultError(fault.decode())

    def take_counters(self):
        self.run_all()
        counters = Counters()
        self.library.iuSimulatorTakeCounters(ctypes.byref(counters))
        return counters

    def take_log(self):
        self.run_all()
        lines = map(str.split, self.library.iuSimulatorTakeLog().decode().splitlines())
        return [LogEntry(name, *map(int, numbers)) for name, *numbers in lines]


get_simulator = functools.cache(Simulator)


def get_environment(seed=0, chip=90, memory=0, **others):
    """Returns what makes another process use the simulator.

    A runtime that is told of no memory keeps no block for reuse, so each new one is uninitialized.
    """
    settings = {"seed": seed, "chip": chip, "memory": memory, **others}
    named = {f"IU_SIMULATOR_{name.upper()}": str(value) for name, value in settings.items()}
    return os.environ | named | {"LD_LIBRARY_PATH": str(SIMULATOR)}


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
