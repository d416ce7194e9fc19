"""Seeded whole programs give NumPy's bits, and write only what they may."""

import numpy as np
import pytest
from agreement import assert_same, run_plainly
from programs import SHAPE, SIDE, Plain, Step, Traced

import indexed_update as iu


@pytest.mark.filterwarnings("ignore::indexed_update.DroppedUpdateWarning")
def test_program(program_seed):
    rng = np.random.default_rng(program_seed)
    donated = np.flatnonzero(rng.integers(0, 2, 3))
    dtype = rng.choice([np.int64, np.float32])

    def program(lib, x, y, z):
        return Step.run_block(lib, program_seed, (x, y, z.reshape(SHAPE)), depth=0)

    compiled = iu.jit(lambda *arrays: program(Traced, *arrays), donate_argnums=donated)
    for _ in range(4):
        inputs = [rng.normal(0, 9, shape).astype(dtype) for shape in (SHAPE, SHAPE, SIDE * SIDE)]
        given = [x.copy() for x in inputs]
        results = compiled(*given)
        assert_same(results, run_plainly(program, Plain, *inputs))
        assert not any(np.shares_memory(results[i], results[i - 1]) for i in range(3))
        for i in {0, 1, 2} - set(donated):
            assert_same(given[i], inputs[i])
