"""An update through a reshape stays in its buffer, and costs what it touches."""

import numpy as np
import pytest
from agreement import assert_same, ramp
from buffers import find_buffers
from plain_control import run_in_python

import indexed_update as iu

ROWS, COLUMNS = 60, 50


def add(x, shape, key, value):
    """`x.reshape(shape)[key] += value`, and reads of other views that nothing uses."""
    x = iu.at(x.reshape(shape))[key].set(x.reshape(shape)[key] + value).reshape(x.shape)
    _ = x.T, x[1:].reshape(-1)
    return x


def in_three_shapes(x, k):
    x = add(add(x, -1, k, 1), (COLUMNS, ROWS), np.s_[1:], 2)
    return (add(x, (2, -1, 5), ..., 3),)


def returned_in_another_shape(x, k):
    return (add(x, -1, k, 1).reshape(COLUMNS, ROWS),)


def returned_with_slices(x, k):
    y = add(x, -1, k, 1)
    return y, y[1], x.reshape(-1)[1:4] + 0


def in_loops(x, k):
    def inner(state):
        return state[0] + 1, add(state[1], (COLUMNS, ROWS), state[0], 2)

    def outer(i, x):
        x = iu.cond(k[i] > 2, lambda: add(x, -1, k[i], 1), lambda: x)
        return iu.while_loop(lambda state: state[0] < k[i], inner, (0, x))[1]

    return (iu.at(x)[...].set(iu.fori_loop(0, len(k), outer, x)),)


def taken_back(x, k):
    def step(i, x):
        y = add(x, -1, k[i], 1000)
        return np.where(y[0, 3] < x[0, 3] + 1, y, x)

    return (iu.fori_loop(0, len(k), step, x),)


def from_flattened_views(x, k):
    def step(i, x):
        return add(x, -1, k, x[2:, 1:].reshape(2, -1)[1, 77 * k] + x.T.reshape(-1)[99 * i])

    return (iu.fori_loop(0, len(k), step, x),)


@pytest.mark.parametrize(
    "program",
    [
        in_three_shapes,
        returned_in_another_shape,
        returned_with_slices,
        in_loops,
        taken_back,
        from_flattened_views,
    ],
)
def test_result_lies_in_the_donated_buffer(program):
    x, k = ramp(ROWS, COLUMNS), np.array([1, 3, 3, 7])
    wanted = run_in_python(program, x, k)
    compiled = iu.jit(program, donate_argnums=0)
    assert all(size <= ROWS for size, _ in find_buffers(compiled.lower(x, k).as_text()))
    found = compiled(x, k)
    assert np.shares_memory(found[0], x)
    assert_same(found, wanted)


def test_first_of_two_equal_results_keeps_the_buffer():
    x, k = ramp(ROWS, COLUMNS), np.array([1, 3])
    wanted = add(x.copy(), -1, k, 1)
    first, second = iu.jit(lambda x, k: [add(x, -1, k, 1)] * 2, donate_argnums=0)(x, k)
    assert np.shares_memory(first, x)
    assert_same((first, second), (wanted, wanted))
