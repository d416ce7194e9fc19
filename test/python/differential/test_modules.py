"""Seeded modules of several functions give NumPy's results, and hide no copy."""

import re
import subprocess
from ctypes import c_size_t

import numpy as np
from dlpack import Result, Tensor, compile_module, describe, take
from modules import SIDE, Module
from tools import BIN, assert_same_bits


def test_module(program_seed, api):
    module, rng = Module(program_seed), np.random.default_rng(program_seed)
    compiled = compile_module(api, module.text)
    for _ in range(6):
        inputs = [rng.integers(-50, 50, (SIDE, SIDE)) for _ in range(2)]
        given = [*map(np.copy, inputs), np.array(0)]
        arguments, results = (Tensor * 3)(*map(describe, given)), (Result * 2)()
        api.iuModuleCall(compiled, b"main", arguments, c_size_t(3), results, c_size_t(2)).check()
        assert results[0].contents.tensor.data != results[1].contents.tensor.data
        for result, wanted in zip(results, module.run(*inputs, 0), strict=True):
            assert_same_bits(take(result), wanted)
        for array, before, is_donated in zip(given, inputs, module.donated, strict=False):
            assert is_donated or np.array_equal(array, before)
    api.iuModuleDestroy(compiled)


def test_every_copy_is_reported(program_seed):
    flags = ["--iu-report-copies", "--iu-lower-to-cpu"]
    flags.append("--mlir-print-ir-after=iu-deallocate")
    text = Module(program_seed).text
    done = subprocess.run([BIN / "iu-opt", *flags], input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    # `tensor.insert_slice` copies a row by its nature.
    squares = re.findall(
        rf"(?:memref.copy|clone) [^:]*: memref<(?:.x{SIDE}|\?|16)xi64>", done.stderr
    )
    assert len(squares) <= done.stderr.count("remark: copies")
