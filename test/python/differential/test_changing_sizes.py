"""The seeded programs, run at several sizes through one `jit`.

Each result is NumPy's, and a gradient has the bits of a program that is compiled for its size.
"""

import numpy as np
import programs
import pytest
import smooth_programs
from agreement import assert_same, run_plainly
from imperative import PLAIN, Program, quietly
from test_imperative import RefusedError, call, unsign_zeros

import indexed_update as iu

pytestmark = [
    pytest.mark.filterwarnings("ignore::indexed_update.DroppedUpdateWarning"),
    pytest.mark.filterwarnings("ignore::indexed_update.RecompilationWarning"),
    pytest.mark.usefixtures("compilations"),
]
ERRORS = ArithmeticError, IndexError, TypeError, ValueError


def get_mode(seed):
    return True if seed % 3 == 0 else None


def resize(array, length, rng):
    return array[rng.integers(0, len(array), length)]


def test_imperative_program(long_seed):
    """The last two runs have extents of 1 and 0, where NumPy often raises."""
    program, rng = Program(long_seed, is_smooth=False), np.random.default_rng(long_seed)
    compiled = iu.jit(
        program.define(iu), donate_argnums=program.donated, dynamic=get_mode(long_seed)
    )
    for factors in (1, 1, 1), (2, 2, 2), (3, 3, 3), (5, 1, 1), (1, 2, 3), (1, 1, None), (1, 0, 1):
        pairs = zip(program.arrays, factors, strict=True)
        arrays = [resize(x, 1 if k is None else k * len(x), rng) for x, k in pairs]
        given = program.make_arguments(arrays)
        try:
            with quietly():
                wanted = program.define(PLAIN)(*program.copy_arguments(arrays))
        except ERRORS:
            continue
        try:
            assert_same(unsign_zeros(call(compiled, *given)), unsign_zeros(wanted))
        except RefusedError:
            continue


def test_whole_program(long_seed):
    """The steps that these draw need a side of at least 6, and are run in a batch of any size."""

    def run(lib, *arrays):
        return programs.Step.run_block(lib, long_seed, arrays, depth=0)

    compiled = iu.jit(iu.vmap(lambda *x: run(programs.Traced, *x)), dynamic=get_mode(long_seed))
    rng = np.random.default_rng(long_seed)
    for rows in 2, 3, 5, 1, 0:
        inputs = rng.normal(0, 9, (3, rows, *programs.SHAPE)).astype(np.int64)
        wanted = [run_plainly(run, programs.Plain, *inputs[:, i]) for i in range(rows)]
        wanted = np.array(wanted, np.int64).reshape(rows, 3, *programs.SHAPE).swapaxes(0, 1)
        assert_same(compiled(*inputs), tuple(wanted))


def test_gradient_bits(long_seed):
    def gradient(seeds, *arrays):
        def run(*arrays):
            return smooth_programs.SmoothStep.run_block(
                smooth_programs.TracedModes, long_seed, arrays, depth=0
            )

        return iu.vjp(run, *arrays)[1](seeds)

    point, seeds = map(tuple, np.random.default_rng(long_seed).uniform(-1, 1, (2, 3, 6, 6)))
    assert_same(iu.jit(gradient, dynamic=True)(seeds, *point), iu.jit(gradient)(seeds, *point))


def test_imperative_gradient_bits(long_seed):
    program = Program(long_seed, is_smooth=True)
    function = program.define(iu)

    def loss(*arguments):
        return sum((x * np.cos(x)).sum() for x in function(*arguments))

    gradient, rng = iu.grad(loss, (0, 1, 2)), np.random.default_rng(long_seed)
    compiled = iu.jit(gradient, dynamic=get_mode(long_seed))
    for factor in 1, 2, 3:
        arrays = [resize(x, factor * len(x), rng) for x in program.arrays]
        try:
            wanted = call(iu.jit(gradient, dynamic=False), *program.make_arguments(arrays))
        except (RefusedError, *ERRORS):
            continue
        assert_same(call(compiled, *program.make_arguments(arrays)), wanted)
