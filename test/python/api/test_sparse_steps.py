"""A sparse step gives the values of the dense one, or fails and writes nothing."""

import ml_dtypes
import numpy as np
import pytest
from agreement import assert_same
from buffers import find_buffers, find_dense_work

import indexed_update as iu

ROWS, WIDTH, COUNT = 5000, 4, 96


def total(x):
    return x.real.sum()


def read_rows(table, ids, g):
    return total(table[ids] * g)


def read_elements(table, ids, g):
    return total(table[ids, ids % WIDTH] * g[:, 0])


def read_matrix_of_rows(table, ids, g):
    return total(table[ids.reshape(8, -1)] * g.reshape(8, -1, WIDTH))


def read_in_several_ways(table, ids, g):
    return read_rows(table, ids, g) + total(table[1:3, ::2] * g[0, 0]) + total(table[ids[0]] * g[1])


def read_and_drop(table, ids, g):
    return total(iu.at(table)[ids + ROWS - 2].get(mode="drop") * g)


def read_with_a_mask(table, ids, g):
    return total(table[ids[ids > 0]] * g[ids > 0])


def read_in_for(table, ids, g):
    def step(i, loss):
        return loss + iu.cond(i % 3 > 0, lambda: total(table[ids[i]] * g[i]), lambda: 0 * loss)

    return iu.fori_loop(0, COUNT, step, 0 * total(g[0]))


def read_in_while(table, ids, g):
    """The list of terms grows, and merges what it holds."""

    def step(state):
        i, loss = state
        return i + 1, loss + total(table[ids[i % COUNT]] * g[i % COUNT])

    return iu.while_loop(lambda s: s[0] < 3 * COUNT + ids[0], step, (0, 0 * total(g[0])))[1]


LOSSES = [
    read_rows,
    read_elements,
    read_matrix_of_rows,
    read_in_several_ways,
    read_and_drop,
    read_with_a_mask,
    read_in_for,
    read_in_while,
]


def make_inputs(dtype=np.float32):
    """Few rows get many terms, of which some cancel and some are far below the table's last bit."""
    rng = np.random.default_rng(0)
    table = rng.uniform(1, 2, (ROWS, WIDTH))
    g = rng.choice([-1e4, -1e-3, 1e-7, 1e-3, 1e4], (COUNT, WIDTH))
    return table.astype(dtype), rng.integers(-3, 4, COUNT), g.astype(dtype)


def check_step(loss, step, table, *rest):
    gradient = iu.grad(loss)
    compiled = iu.jit(lambda x, *rest: step(x, gradient(x, *rest[:2]), *rest[2:]), donate_argnums=0)
    text = compiled.lower(table, *rest).as_text()
    assert table.size not in [size for size, _ in find_buffers(text, table_size=table.size)]
    assert (
        find_dense_work(text, f"{ROWS}x{WIDTH}", only_in_loops=False, table_size=table.size) == []
    )

    with np.errstate(all="ignore"):
        wanted = step(table.copy(), gradient(table, *rest[:2]), *rest[2:]).astype(table.dtype)
    found = compiled(table, *rest)
    assert np.shares_memory(found, table)
    assert_same(found, wanted)


@pytest.mark.parametrize("loss", LOSSES)
def test_terms_are_summed_first(loss):
    check_step(loss, lambda table, gradient: table - 0.125 * gradient, *make_inputs())


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float64, np.complex64])
def test_every_type_sums_first(dtype):
    check_step(read_rows, lambda table, gradient: table + gradient, *make_inputs(dtype))


@pytest.mark.parametrize("rate", [0.125, -0.125, 0.0, np.inf, np.nan])
def test_any_rate(rate):
    check_step(read_rows, lambda x, gradient, rate: x - rate * gradient, *make_inputs(), rate)


def test_step_that_is_assigned_back():
    def step(table, gradient):
        table[...] = table - gradient / 8
        return table

    check_step(read_rows, step, *make_inputs())


def test_keys_that_share_buckets():
    rng = np.random.default_rng(1)
    ids, g = rng.integers(0, 200_000, 2000), rng.standard_normal(2000, np.float32)
    step = iu.jit(lambda x, ids, g: x - iu.grad(lambda x: (x[ids] * g).sum())(x))
    table, gradient = np.ones(200_000, np.float32), np.zeros(200_000, np.float32)
    np.add.at(gradient, ids, g)
    assert_same(step(table, ids, g), table - gradient)


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("rows", [4095, 4096, 4097])
def test_rows_at_the_edges_of_a_bitmap(rows, dynamic):
    """From 129 terms on, these tables' rows are grouped by a bitmap, and not by a hash."""

    @iu.jit(dynamic=dynamic)
    def step(table, ids, g):
        return table - iu.grad(lambda x: (iu.at(x)[ids].get(mode="drop") * g).sum())(table)

    rng, table = np.random.default_rng(2), np.ones((rows, WIDTH), np.float32)
    for count in (127, 129):
        ids = rng.choice([0, 1, 63, 64, 65, rows - 2, rows - 1, rows, rows + 64], count)
        g, gradient = rng.standard_normal((count, WIDTH), np.float32), np.zeros_like(table)
        np.add.at(gradient, ids[ids < rows], g[ids < rows])
        assert_same(step(table, ids, g), table - gradient)


@pytest.mark.parametrize("rows", [1, ROWS])
def test_small_terms_add_up_and_large_ones_cancel(rows):
    step = iu.jit(lambda x, ids, g: x - iu.grad(lambda x: (x[ids] * g).sum())(x))
    table = np.ones(rows, np.float32)
    assert step(table, np.zeros(512, int), np.full(512, 2**-28, np.float32))[0] == 1 - 2**-19
    assert step(table, np.zeros(2, int), np.float32([1e8, -1e8]))[0] == 1


def fail_in_a_read(x, y, a, b, rate):
    return x - rate * iu.grad(lambda x: x[a].sum() + x[b].sum())(x), y


def fail_in_a_loop(x, y, a, b, rate):
    def loss(x):
        return iu.fori_loop(0, len(a), lambda i, s: s + x[a[i]] + x[b[i]], 0.0)

    return x - rate * iu.grad(loss)(x), y


def fail_in_another_table(x, y, a, b, rate):
    x = x - rate * iu.grad(lambda x: x[a].sum())(x)
    return x, y - rate * iu.grad(lambda y: y[b].sum())(y)


def fail_afterwards(x, y, a, b, rate):
    x = x - rate * iu.grad(lambda x: x[a].sum())(x)
    return x, x[b]


@pytest.mark.parametrize("rows", [3, ROWS])
@pytest.mark.parametrize(
    "step", [fail_in_a_read, fail_in_a_loop, fail_in_another_table, fail_afterwards]
)
def test_failed_step_writes_nothing(step, rows):
    compiled = iu.jit(step, donate_argnums=(0, 1))
    good, bad = np.array([0, 1, 0]), np.array([0, 1, rows])
    for a, b, rate in (good, bad, 0.5), (bad, good, 0.5), (good, bad, np.inf):
        tables = np.ones(rows), np.ones(rows)
        with pytest.raises(IndexError):
            compiled(*tables, a, b, rate)
        assert_same(tables, (np.ones(rows), np.ones(rows)))
