"""Derivatives of seeded whole programs, against differences of the same programs in NumPy."""

import numpy as np
import pytest
from differences import assert_close, differentiate, dot
from programs import SHAPE
from smooth_programs import PlainModes, SmoothStep, TracedModes

import indexed_update as iu


@pytest.mark.filterwarnings("ignore::indexed_update.DroppedUpdateWarning")
def test_derivatives(program_seed):
    rng = np.random.default_rng(program_seed)

    def plain(*arrays):
        return SmoothStep.run_block(PlainModes, program_seed, arrays, depth=0)

    def jumps(direction):
        """Indices depend on the elements, so a step may cross to where one changes."""
        whole, half = (differentiate(plain, point, direction, step) for step in (1e-6, 5e-7))
        return not np.allclose(whole, half, rtol=0.1, atol=0.1)

    while True:
        point, t, u, w = (tuple(rng.uniform(-1, 1, (3, *SHAPE))) for _ in range(4))
        if not jumps(t) and not jumps(u):
            break

    def traced(*arrays):
        return SmoothStep.run_block(TracedModes, program_seed, arrays, depth=0)

    def gradient(*arrays):
        return iu.vjp(traced, *arrays)[1](w)

    def tangent(*arrays):
        return iu.jvp(traced, arrays, t)[1]

    second_orders = [
        lambda *x: iu.jvp(gradient, x, t)[1],
        lambda *x: iu.vjp(gradient, *x)[1](t),
        lambda *x: iu.vjp(tangent, *x)[1](w),
    ]
    assert_close(iu.jit(tangent)(*point), differentiate(plain, point, t))
    compiled = iu.jit(gradient)
    assert_close([dot(compiled(*point), u)], [dot(w, differentiate(plain, point, u))])
    product = iu.jit(second_orders[program_seed % 3])(*point)
    assert_close(product, differentiate(compiled, point, t))
