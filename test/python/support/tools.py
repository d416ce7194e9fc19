"""Runs the project's tools on NumPy arrays."""

import ctypes
import os
import resource
import subprocess
from pathlib import Path

import ml_dtypes
import numpy as np

ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("IU_BUILD_DIR", ROOT / "build"))
BIN = BUILD / "bin"
IS_SANITIZED = hasattr(ctypes.CDLL(None), "__asan_init")

DTYPES = {
    "i1": np.dtype(np.bool_),
    "i8": np.dtype(np.int8),
    "i16": np.dtype(np.int16),
    "i32": np.dtype(np.int32),
    "i64": np.dtype(np.int64),
    "f16": np.dtype(np.float16),
    "bf16": np.dtype(ml_dtypes.bfloat16),
    "f32": np.dtype(np.float32),
    "f64": np.dtype(np.float64),
    "complex<f32>": np.dtype(np.complex64),
    "complex<f64>": np.dtype(np.complex128),
}


class FailedError(Exception):
    """A tool gave exit status 1; the argument is what it printed."""


def tool(name, *arguments, **options):
    """Returns the standard output. Anything but a clean success or failure is a fault."""
    command = [BIN / name, *map(str, arguments)]
    done = subprocess.run(
        command, capture_output=True, text=True, errors="replace", timeout=300, **options
    )
    if done.returncode == 1:
        assert done.stdout == ""
        assert done.stderr != ""
        raise FailedError(done.stderr)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def run(*command, **options):
    """Returns the standard output of another program, which must succeed."""
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def cap_memory(size):
    """Returns the options with which a tool has no more than `size` bytes."""
    if not IS_SANITIZED:
        return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_AS, (size, size))}
    # ASan reserves terabytes of addresses, but can refuse large requests itself.
    options = f"{os.environ['ASAN_OPTIONS']}:max_allocation_size_mb={(size >> 20) - 1}"
    return {"env": os.environ | {"ASAN_OPTIONS": options}}


def get_libraries(path):
    """Returns the shared libraries that a file needs, beyond those of C and C++."""
    names = {Path(line.split()[0]).name.split(".so")[0] for line in run("ldd", path).splitlines()}
    standard = {"libc", "libgcc_s", "libm", "libmvec", "libresolv", "libstdc++", "linux-vdso"}
    return {name for name in names - standard if not name.startswith("ld-linux")}


def load(path):
    array = np.load(path)
    return array.view(ml_dtypes.bfloat16) if array.dtype.kind == "V" else array


class Program:
    """A program and its inputs, saved in a folder."""

    def __init__(self, folder, text, inputs=(), results=1):
        self.path = folder / "program.mlir"
        self.path.write_text(text)
        self.outputs = [folder / f"out{i}.npy" for i in range(results)]
        self.arguments = [f"--output={path}" for path in self.outputs]
        for i, array in enumerate(inputs):
            np.save(folder / f"in{i}.npy", array)
            self.arguments.append(f"--input={folder}/in{i}.npy")

    def transform(self, *passes):
        self.path.write_text(tool("iu-opt", self.path, *passes))

    def run(self, *flags, **options):
        for path in self.outputs:
            path.unlink(missing_ok=True)
        try:
            tool("iu-run", self.path, *self.arguments, *flags, **options)
        except FailedError:
            assert not any(path.exists() for path in self.outputs)
            raise
        return [load(path) for path in self.outputs]


def get_bits(array):
    """Returns the elements as integers, with every NaN made the same."""
    array = np.array(array, order="C").reshape(-1)
    if array.dtype.kind == "c":
        array = array.view(array.real.dtype)
    if array.dtype.kind not in "biu":
        array[np.isnan(array)] = np.nan
    return array.view(f"u{array.itemsize}")


def assert_same_bits(found, wanted):
    assert (found.dtype, found.shape) == (wanted.dtype, wanted.shape)
    if not np.array_equal(get_bits(found), get_bits(wanted)):
        raise AssertionError(f"found\n{found!r}\nbut wanted\n{wanted!r}")
