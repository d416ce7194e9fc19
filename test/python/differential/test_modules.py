"""Seeded modules of several functions give NumPy's results, and hide no copy."""

import itertools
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


# Each layout, and a view of a large square that has it.
LAYOUTS = {
    "?, 1": lambda x: x[1::2][:SIDE, 1 : SIDE + 1],
    "1, ?": lambda x: x[::-1][:SIDE, :SIDE].T,
    "?, ?": lambda x: x[::-2, 1::2][:SIDE, :SIDE],
}


def test_module_with_layouts(program_seed, api):
    """Every argument gets a layout, which the views that are passed may or may not have."""
    module, rng = Module(program_seed), np.random.default_rng(program_seed)

    def add_layout(match):
        layout = f"iu.layout = strided<[{rng.choice([*LAYOUTS])}]>"
        return f"{match[1]} {{{'iu.donate, ' * bool(match[2])}{layout}}}"

    pattern = r"((?<=\()%x: !m|%y: !m(?=.*%n: index))( \{iu.donate\})?"
    text, count = re.subn(pattern, add_layout, module.text)
    assert count
    compiled = compile_module(api, text)
    for views in itertools.product(LAYOUTS.values(), repeat=2):
        before = rng.integers(-50, 50, (2, 2 * SIDE + 1, 2 * SIDE + 1))
        bases = before.copy()
        given = [*(view(base) for view, base in zip(views, bases, strict=True)), np.array(0)]
        wanted = module.run(*map(np.copy, given[:2]), 0)
        arguments, results = (Tensor * 3)(*map(describe, given)), (Result * 2)()
        api.iuModuleCall(compiled, b"main", arguments, c_size_t(3), results, c_size_t(2)).check()
        for result, own in zip(results, wanted, strict=True):
            assert_same_bits(take(result), own)
        for view, base, old, is_donated in zip(views, bases, before, module.donated, strict=True):
            if is_donated:
                view(base)[...] = view(old)
        assert np.array_equal(bases, before)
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
