"""A derivative costs what its program touches."""

import ml_dtypes
import numpy as np
import pytest
from agreement import assert_same, ramp
from buffers import find_buffers, find_dense_work, get_lines
from differences import assert_close, differentiate, dot
from patterns import PATTERNS, get_gradient

import indexed_update as iu

ROWS, WIDTH = 400, 16
ROW_NUMBERS = np.random.default_rng(0).integers(0, 40, 20)


@pytest.mark.parametrize("name", PATTERNS)
def test_loop_works_only_on_rows(name):
    pattern = PATTERNS[name]
    point, t = np.random.default_rng(0).uniform(-1, 1, (2, 2, ROWS, WIDTH))
    gradient = iu.jit(get_gradient(pattern), donate_argnums=(0, 1))
    lowered = gradient.lower(*point, ROW_NUMBERS)
    assert lowered.copies() == []
    assert find_dense_work(lowered.as_text(), f"{ROWS}x{WIDTH}") == []

    def loss(x, y):
        return [sum((z * z).sum() for z in iu.jit(pattern)(x, y, ROW_NUMBERS))]

    found = gradient(*point.copy(), ROW_NUMBERS)
    assert_close([dot(found, t)], differentiate(loss, point, t))


def attend(cache, query):
    return np.tanh(cache.T @ np.sin(cache @ query) / 3)


def decode_in_for(cache, query):
    def step(i, state):
        cache = state[0].at[i].set(state[1])
        return cache, attend(cache, state[1])

    return iu.fori_loop(0, 20, step, (cache, query))


def decode_in_nested_loops(cache, query):
    def mark(state):
        k, cache, query = state
        cache = iu.cond(query[k] > 0, lambda: cache.at[k, 1].multiply(query[0]), lambda: cache)
        return k + 1, cache, query

    def step(i, state):
        _, cache, query = iu.while_loop(lambda s: s[0] < i % 3, mark, (0, *decode_in_for(*state)))
        cache = cache.reshape(-1).at[i].add(query[0]).reshape(cache.shape)
        return cache, attend(cache, query)

    return iu.fori_loop(0, 5, step, (cache, query))


@pytest.mark.parametrize("decode", [decode_in_for, decode_in_nested_loops])
def test_loop_saves_what_it_overwrites(decode):
    """Every version of the cache is needed whole, and none is saved."""
    rng = np.random.default_rng(0)
    point, t = ([rng.normal(0, 0.05, s) for s in ((ROWS, 128), 128)] for _ in range(2))
    gradient = iu.jit(iu.grad(lambda *x: decode(*x)[1].sum(), (0, 1)))
    text = gradient.lower(*point).as_text()
    assert not any(f"x{ROWS}x128" in line for line, _ in get_lines(text))
    wanted = differentiate(iu.jit(lambda *x: [decode(*x)[1].sum()]), point, t)
    assert_close([dot(gradient(*point), t)], wanted)


def test_recurrence_saves_two_rows_a_step():
    def loss(x):
        return iu.fori_loop(
            1, ROWS, lambda i, x: x.at[i].set(np.tanh(x[i - 1]) * x[i] + 1), x
        ).sum()

    buffers = find_buffers(iu.jit(iu.grad(loss), donate_argnums=0).lower(ramp(ROWS, 8)).as_text())
    assert not any(in_loop for _, in_loop in buffers)
    assert sum(size for size, _ in buffers) < 3.1 * ROWS * 8


def test_reads_share_one_adjoint():
    def loss(x, ids):
        return sum(x.reshape(-1)[ids + k].sum() * x[k, 0] for k in range(8))

    lowered = iu.jit(iu.grad(loss)).lower(ramp(ROWS, WIDTH), ROW_NUMBERS)
    assert [size for size, _ in find_buffers(lowered.as_text()) if size > 99] == [ROWS * WIDTH]


def read_twice(table, ids):
    return (table[ids] * table[ids[::-1] + 1]).sum()


def read_in_loop(table, ids):
    def step(i, total):
        return total + iu.cond(i > 2, lambda: (table[ids[i]] ** 2).sum(), lambda: table[i, 0])

    return iu.fori_loop(0, len(ids), step, 0.0)


STEPS = {
    "constant": lambda table, gradient, rate: table - 0.25 * gradient,
    "argument": lambda table, gradient, rate: table - rate * gradient,
    "formula": lambda table, gradient, rate: -(gradient * (rate + 0.25)) * 0.5 + table,
}


@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
@pytest.mark.parametrize("loss", [read_twice, read_in_loop])
@pytest.mark.parametrize("name", STEPS)
def test_step_touches_only_what_was_read(name, loss, dtype):
    gradient = iu.grad(lambda table, ids: loss(table, ids).real)
    table = np.random.default_rng(0).integers(-4, 5, (ROWS, WIDTH)).astype(dtype)

    def step(table, ids, rate):
        return STEPS[name](table, gradient(table, ids), rate)

    compiled = iu.jit(step, donate_argnums=0)
    text = compiled.lower(table, ROW_NUMBERS, 0.25).as_text()
    # Each term has a place in a list, and four in a hash table.
    assert max(size for size, _ in find_buffers(text)) <= 4 * len(ROW_NUMBERS) * (WIDTH + 1)
    assert find_dense_work(text, f"{ROWS}x{WIDTH}", only_in_loops=False) == []
    wanted = STEPS[name](table, gradient(table, ROW_NUMBERS), 0.25).astype(dtype)
    assert_same(compiled(table.copy(), ROW_NUMBERS, 0.25) + 0, wanted + 0)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_half_precision_step_loses_no_terms(dtype):
    def read_once(table, ids):
        return table[ids].astype(np.float32).sum()

    def read_often(table, ids):
        return iu.scan(lambda total, i: (total + table[i, 0], 0), dtype(0), ids[:200])[0]

    table, ids = np.ones((ROWS, WIDTH), dtype), np.zeros(256, np.int32)
    for loss in (read_often, read_once):
        step = iu.jit(lambda x, i, f=loss: x - 2**-13 * iu.grad(f)(x, i), donate_argnums=0)
        wanted = (table - dtype(2**-13) * iu.grad(loss)(table, ids)).astype(dtype)
        assert wanted[0, 0] < 1
        assert_same(step(table.copy(), ids), wanted)
    assert find_dense_work(step.lower(table, ids).as_text(), f"{ROWS}x{WIDTH}", False) == []


def test_stop_gradient_keeps_a_step_dense():
    def step(table, ids):
        return table - 2**-10 * iu.stop_gradient(iu.grad(lambda x: x[ids].mean())(table))

    assert iu.jit(step)(np.ones(2, np.float32), np.zeros(2**16, int))[0] == 1 - 2**-10


@pytest.mark.parametrize("view", [np.transpose, np.flip, lambda x: x[:, :4].astype(np.float32)])
def test_view_is_differentiated_outside_its_loop(view):
    def loss(x):
        return iu.fori_loop(0, 4, lambda i, total: total + (view(x)[i] ** 2).sum(), 0.0)

    gradient, x = iu.jit(iu.grad(loss)), ramp(ROWS, WIDTH)
    assert find_dense_work(gradient.lower(x).as_text(), f"({ROWS}x\\d+|\\d+x{ROWS})") == []
    assert_same(gradient(x) + 0, iu.grad(lambda x: (view(x)[:4] ** 2).sum())(x) + 0)


def test_gradient_that_is_seen_elsewhere_stays_whole():
    def step(table, ids):
        gradient = iu.grad(read_twice)(table, ids)
        return table - gradient, (gradient * gradient).sum(), table - table * gradient

    table = ramp(50, 2)
    gradient = iu.grad(read_twice)(table, ROW_NUMBERS)
    wanted = table - gradient, (gradient * gradient).sum(), table - table * gradient
    assert_same(iu.jit(step, donate_argnums=0)(table.copy(), ROW_NUMBERS), wanted)


def clip_norm(i, x):
    norm = np.sqrt((x * x).sum())
    return iu.cond(norm > 11.5 + i % 50, lambda: x / norm, lambda: x)


def rarely(change):
    return lambda i, x: iu.cond(i % 50 == 7, lambda: change(x), lambda: x)


RARE_BRANCHES = {
    "replaces": rarely(np.tanh),
    "normalizes": rarely(lambda x: x / np.sqrt((x * x).sum())),
    "reads": rarely(lambda x: x.at[0, 0].add(np.sin(x).mean())),
    "overwrites": rarely(lambda x: x.at[:].set(np.sin(x))),
    "loops": rarely(lambda x: iu.fori_loop(0, 2, lambda _, x: np.sin(x), x)),
    "nests": lambda i, x: iu.cond(i > 3, lambda: rarely(np.tanh)(i, x * 0.9), lambda: x),
    "chooses an array": lambda i, x: np.where(i % 50 == 7, np.tanh(x), x),
    "chooses a number": lambda i, x: x.at[0, 0].add(np.where(i % 50 == 7, np.sin(x).mean(), 0)),
    "tests what it divides by": clip_norm,
}
COMMON_STEPS = {
    "row": lambda i, x: x.at[i].set(np.sin(x[i + 1])),
    "dense": lambda i, x: x * 0.99 + 0.001,
}


@pytest.mark.parametrize("common", COMMON_STEPS)
@pytest.mark.parametrize("rare", RARE_BRANCHES)
def test_branch_saves_only_when_it_is_taken(rare, common):
    def loss(x):
        x = iu.fori_loop(0, 99, lambda i, x: RARE_BRANCHES[rare](i, COMMON_STEPS[common](i, x)), x)
        return (x * x).sum()

    point, t = np.random.default_rng(0).uniform(-1, 1, (2, 1, ROWS, WIDTH))
    gradient = iu.jit(iu.grad(loss))
    sizes = [size for size, _ in find_buffers(gradient.lower(*point).as_text(), True)]
    # A tape that grows has no static size.
    assert max(size for size in sizes if size < np.inf) <= 2 * ROWS * WIDTH
    assert_close([dot([gradient(*point)], t)], differentiate(iu.jit(lambda x: [loss(x)]), point, t))
