"""Optimizers on row-sparse gradients give the values of the dense formulas, and cost only rows."""

import inspect

import ml_dtypes
import numpy as np
import pytest
from agreement import assert_same
from buffers import find_buffers, find_dense_work

import indexed_update as iu

ROWS, WIDTH, COUNT = 5000, 4, 48
DENSE = "this makes a row-sparse gradient dense"


def make_inputs(dtype=np.float32):
    """Returns a table, a state, indices that repeat, and weights whose sums are exact."""
    rng = np.random.default_rng(0)
    table, state = rng.uniform(1, 2, (2, ROWS, WIDTH)).astype(dtype)
    weights = rng.integers(-8, 9, (COUNT, WIDTH)) / 4
    return table, state, rng.integers(-20, 20, COUNT), weights.astype(dtype)


@iu.grad
def get_gradient(table, ids, weights):
    return (table[ids] * weights).real.sum()


def lower(use, *inputs):
    def run(table, state, ids, weights, *rest):
        return use(table, state, get_gradient(table, ids, weights), *rest)

    compiled = iu.jit(run, donate_argnums=(0, 1))
    return compiled, compiled.lower(*inputs)


def assert_sparse(lowered):
    assert lowered.copies() == []
    text = lowered.as_text()
    assert not {ROWS, ROWS * WIDTH} & {size for size, _ in find_buffers(text)}
    assert find_dense_work(text, str(ROWS), only_in_loops=False) == []


def run_densely(use, table, state, ids, weights, *rest):
    with np.errstate(all="ignore"):
        return use(table.copy(), state.copy(), get_gradient(table, ids, weights), *rest)


def compare(compiled, use, table, state, *rest, ulps=0):
    wanted = run_densely(use, table, state, *rest)
    assert_same(compiled(table.copy(), state.copy(), *rest), wanted, ulps)


def check(use, *inputs, ulps=0):
    compiled, lowered = lower(use, *inputs)
    assert_sparse(lowered)
    compare(compiled, use, *inputs, ulps=ulps)
    return compiled


def get_norm(g):
    return np.sqrt((g * g).sum())


def clip_by_norm(table, state, g, limit):
    return table - 0.5 * g * np.minimum(1, limit / get_norm(g))


def clip_by_choice(table, state, g, limit):
    norm = get_norm(g)
    return table - 0.5 * np.where(norm > limit, g * limit / norm, g)


def clip_in_place(table, state, g, limit):
    g *= limit / np.maximum(np.abs(g).max(), limit)
    table -= g
    return table


def clip_by_value(table, state, g, limit):
    return table - np.clip(g, -limit, limit)


def clip_each_row(table, state, g, limit):
    norms = np.sqrt((g * g).sum(axis=1, keepdims=True))
    return table - g * (limit / np.maximum(norms, limit))


def step_by_sign(table, state, g, rate):
    return table - rate * np.sign(g)


def skip_if_not_finite(table, state, g, rate):
    return np.where(np.isfinite(g).all(), table - rate * g, table)


def scale_by_gradient(table, state, g, rate):
    return table * (1 - rate * g)


def adagrad(table, squares, g, epsilon):
    squares = squares + g * g
    return table - 0.5 * g / (np.sqrt(squares) + epsilon), squares


def adagrad_in_place(table, squares, g, epsilon):
    squares += g**2
    table -= 0.5 / np.sqrt(squares + epsilon) * g
    return table, squares


def adagrad_on_old_squares(table, squares, g, epsilon):
    new = squares + g * g
    return table - g / (np.sqrt(squares) + epsilon), new


def clipped_adagrad(table, squares, g, limit):
    return adagrad(table, squares, g * np.minimum(1, limit / get_norm(g)), 2**-10)


def lazy_momentum(table, velocity, g, rate):
    g = rate * g
    was_read = (g != 0).any(axis=1)[:, None]
    new = 0.5 * velocity + g
    return np.where(was_read, table - new, table), np.where(was_read, new, velocity)


def step_in_a_branch(table, state, g, rate):
    return iu.cond(rate > 1, lambda: table - rate * g, lambda: table)


OPTIMIZERS = [
    clip_by_norm,
    clip_by_choice,
    clip_in_place,
    clip_by_value,
    clip_each_row,
    step_by_sign,
    skip_if_not_finite,
    scale_by_gradient,
    adagrad,
    adagrad_in_place,
    adagrad_on_old_squares,
    clipped_adagrad,
    lazy_momentum,
    step_in_a_branch,
]


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_optimizer_is_sparse_and_exact(optimizer):
    """Also with scalars and gradients for which the rows that were not read change."""
    table, state, ids, weights = make_inputs()
    state[100:200] = 0
    compiled = check(optimizer, table, state, ids, weights, 1.5)
    for scalar in 0.0, -0.25, 1e30, np.inf, np.nan:
        compare(compiled, optimizer, table, state, ids, weights, scalar)
    compare(compiled, optimizer, table, state, ids, 0 * weights, 1.5)
    for special in np.inf, np.nan:
        weights[3, 1] = special
        compare(compiled, optimizer, table, state, ids, weights, 1.5)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float64])
def test_every_real_type(dtype):
    def optimizer(table, squares, g):
        scale = np.minimum(1, 4 / get_norm(g.astype(np.float32))).astype(dtype)
        g = g * scale
        squares = squares + g * g
        return table - g / (np.sqrt(squares) + dtype(2**-10)), squares

    check(optimizer, *make_inputs(dtype))


def test_complex_numbers():
    def optimizer(table, state, g):
        return table - g * np.minimum(1, 2 / np.abs(g).max()), g.sum()

    table, state, ids, weights = make_inputs(np.complex64)
    check(optimizer, table, state, ids, weights * np.complex64(1 + 2j), ulps=4)


def test_adagrad_with_a_number_for_each_row():
    def optimizer(table, squares, g):
        squares = squares + (g * g).mean(axis=1)
        return table - g / (np.sqrt(squares) + 1e-8)[:, None], squares

    table, state, *rest = make_inputs()
    check(optimizer, table, state[:, 0].copy(), *rest)


def test_counts_and_masks():
    def optimizer(table, counts, g, is_free):
        return table - np.where(is_free[:, None], g, 0), counts + (g != 0)

    table, state, *rest = make_inputs()
    check(optimizer, table, state.astype(np.int32), *rest, np.arange(ROWS) % 3 > 0)


REDUCTIONS = {
    "sum": lambda g: (g.sum(), g.sum(axis=0), np.abs(g).sum(), (g != 0).sum()),
    "extremes": lambda g: (g.max(), g.min(axis=0), (-np.abs(g) - 1).max(), np.isnan(g).any()),
    "zeros": lambda g: (np.abs(g).min(), (-np.abs(g)).max(), (-0.0 * np.abs(g)).sum()),
    "background": lambda g: ((g + 0.5).sum(), (g - 1).sum(axis=0), (1 / g).max(), (g / g).sum()),
    "of rows": lambda g: (np.abs(g).sum(axis=1).max(), (g + 1).sum(axis=1).sum()),
    "unit axes": lambda g: np.abs(g).sum(axis=1, keepdims=True)[:, 0].max(),
    "flat": lambda g: (g.ravel() @ g.ravel(), np.abs(g.reshape(-1)).max()),
}


@pytest.mark.parametrize("name", REDUCTIONS)
def test_reduction(name):
    def use(table, state, g):
        return REDUCTIONS[name](g)

    table, state, ids, weights = make_inputs()
    compiled = check(use, table, state, ids, weights)
    weights[0, 0] = np.nan
    compare(compiled, use, table, state, ids, weights)


def test_reduction_along_rows_is_returned():
    def use(table, state, g):
        return (g + 1).sum(axis=1), np.abs(g).max(axis=1)

    inputs = make_inputs()
    compiled, lowered = lower(use, *inputs)
    assert ROWS * WIDTH not in [size for size, _ in find_buffers(lowered.as_text())]
    compare(compiled, use, *inputs)


def test_extreme_of_a_table_whose_rows_are_all_read():
    def run(table, ids):
        g = iu.grad(lambda table: table[ids].sum())(table)
        return g.min(), (1 / g).sum()

    table, ids = np.ones((8, 64)), np.arange(8)
    assert "adjoint" not in iu.jit(run).lower(table, ids).as_text("simplify")
    assert iu.jit(run)(table, ids) == (1, table.size)
    assert iu.jit(run)(table, ids // 2) == (0, np.inf)


READS = {
    "rows": lambda g, rows: (g[rows], (g + 1)[rows.reshape(2, -1)], g[rows[0]], g[-3:]),
    "pieces": lambda g, rows: (g[rows, 1], g[rows, ::2], g[rows[0], 2], g[rows, None]),
    "of rows": lambda g, rows: (g + 1).sum(axis=1)[rows],
    "fill": lambda g, rows: iu.at(g)[rows * 400].get(mode="fill", fill_value=7),
}


@pytest.mark.parametrize("name", READS)
def test_read(name):
    check(lambda table, state, *rest: READS[name](*rest), *make_inputs(), np.arange(-30, 30, 3))


def test_read_out_of_bounds_fails():
    compiled, _ = lower(lambda table, state, g, rows: g[rows], *make_inputs(), np.array([0]))
    with pytest.raises(IndexError):
        compiled(*make_inputs(), np.array([ROWS]))


def test_lazy_update_through_unique():
    def optimizer(table, moments, g, ids):
        rows = np.unique(ids % ROWS)
        moments[rows] = 0.5 * moments[rows] + g[rows]
        table[rows] -= moments[rows]
        return table, moments

    inputs = make_inputs()
    check(optimizer, *inputs, inputs[2])


def test_two_tables_share_a_norm_and_a_loop():
    def loss(x, y, ids, weights):
        def add(i, total):
            return total + (x[ids[i]] * weights[i]).sum() + (y[2 * ids[i]] * weights[-i]).sum()

        return iu.fori_loop(0, COUNT, add, np.float32(0)) + y[ids].sum()

    def step(x, y, *rest):
        gx, gy = iu.grad(loss, (0, 1))(x, y, *rest)
        scale = np.minimum(1, 1 / np.sqrt((gx * gx).sum() + (gy * gy).sum()))
        return x - scale * gx, y - scale * gy

    compiled, inputs = iu.jit(step, donate_argnums=(0, 1)), make_inputs()
    assert_sparse(compiled.lower(*inputs))
    assert_same(compiled(*make_inputs()), step(*inputs))


def test_gradients_with_different_rows():
    def optimizer(table, squares, g, ids, weights):
        g = 2 * g + get_gradient(table, ids, weights)
        return *adagrad(table, squares, g, 2**-10), (g + 1).sum(), g[ids - 1]

    table, state, ids, weights = make_inputs()
    check(optimizer, table, state, ids, weights, ids[:20] + 15, weights[:20])


def test_unread_elements_keep_what_would_make_nan():
    """The one way in which a sparse step differs from the dense one."""
    table, squares, ids, weights = make_inputs()
    squares[100] = squares[ids[0]] = -1000, np.nan, np.inf, -0.0
    compiled, _ = lower(adagrad, table, squares, ids, weights, 1e-8)
    wanted = run_densely(adagrad, table, squares, ids, weights, 1e-8)
    assert np.isnan(wanted[0][[100, ids[0]], :2]).all()
    wanted[0][100], wanted[1][100] = table[100], squares[100]
    assert_same(compiled(table, squares, ids, weights, 1e-8), wanted)


def momentum(table, velocity, g, decay):
    velocity = decay * velocity + g  # dense
    return table - velocity, velocity


def weight_decay(table, state, g, decay):
    return table - 0.5 * (g + decay * table)  # dense


def decoupled_decay(table, state, g, decay):
    return decay * table - g  # dense


def adam(table, mean, g, decay):
    mean[...] = decay * mean + (1 - decay) * g  # dense
    table -= mean / (np.sqrt(0.5 * mean * mean + g * g) + 1e-8)
    return table, mean, mean.max(axis=1)


def decay_and_step(table, state, g, decay):
    change = decay * state + g  # dense
    return np.where(g != 0, table - change, table), change, change[:3]


def adagrad_without_epsilon(table, squares, g, _):
    return table - g / np.sqrt(squares)  # dense


def add_a_constant(table, state, g, _):
    return table - (g + 1)  # dense


def dot_with_state(table, state, g, _):
    return (g * state).sum()  # dense


def divide_by_signed_zero(table, state, g, _):
    return table + np.minimum(np.maximum(1 / (g * state), 0), 1)  # dense


def also_return(table, state, g, _):
    return table - g, g


@pytest.mark.parametrize(
    "use",
    [
        momentum,
        weight_decay,
        decoupled_decay,
        adam,
        decay_and_step,
        adagrad_without_epsilon,
        add_a_constant,
        dot_with_state,
        divide_by_signed_zero,
        also_return,
    ],
)
def test_dense_use_is_exact_and_reported(use):
    table, state, ids, weights = make_inputs()
    state[100:102] = table[101:103] = 0, -0.0, -1, np.nan
    inputs = table, state, ids, weights, 0.5
    compiled, lowered = lower(use, *inputs)
    compare(compiled, use, *inputs)

    (copy,) = lowered.copies()
    assert (copy.shape, copy.nbytes, copy.reason) == (table.shape, table.nbytes, DENSE)
    lines, first = inspect.getsourcelines(use)
    for number, line in enumerate(lines, first):
        assert "# dense" not in line or copy.location.line == number


def test_formula_that_changes_all_rows_stores_no_gradient():
    def rmsprop(table, squares, g):
        squares = 0.9 * squares + 0.1 * g * g
        return table - g / (np.sqrt(squares) + 1e-8), squares

    compiled, lowered = lower(rmsprop, *make_inputs())
    compare(compiled, rmsprop, *make_inputs())
    assert [copy.reason for copy in lowered.copies()] == [DENSE]
    assert "adjoint" not in lowered.as_text("simplify")


@pytest.mark.parametrize(
    "use",
    [
        lambda table, state, g: g,
        lambda table, state, g: (g / get_norm(g), g.max()),
        lambda table, state, g: 0.5 * state + iu.stop_gradient(g),
    ],
)
def test_asking_for_the_dense_gradient_is_not_reported(use):
    assert lower(use, *make_inputs())[1].copies() == []


def test_gradient_of_an_intermediate_is_not_reported():
    def step(x, w, ids):
        return w - iu.grad(lambda w: np.tanh(x @ w)[ids].sum())(w)

    x, _, ids, _ = make_inputs()
    assert iu.jit(step).lower(x, np.eye(WIDTH, dtype=x.dtype), ids).copies() == []


@pytest.mark.parametrize("limit", [1.0, np.nan])
def test_failure_after_two_steps_writes_nothing(limit):
    def optimizer(table, squares, g, limit, other, index):
        return *clipped_adagrad(table, squares, g, limit), other[index]

    inputs = *make_inputs(), limit, np.zeros(3), np.array([3])
    with pytest.raises(IndexError):
        lower(optimizer, *inputs)[0](*inputs)
    assert_same(inputs[:2], make_inputs()[:2])


def test_many_rows_in_a_training_loop():
    def train(table, squares, ids, weights):
        def step(i, state):
            g = get_gradient(state[0], ids + i, weights)
            return clipped_adagrad(*state, g, 1.5)

        return iu.fori_loop(0, 3, step, (table, squares))

    table, squares, _, weights = make_inputs()
    ids, weights = np.random.default_rng(0).integers(0, 900, 15 * COUNT), np.tile(weights, (15, 1))
    compiled = iu.jit(train, donate_argnums=(0, 1))
    assert_sparse(compiled.lower(table, squares, ids, weights))
    wanted = table, squares
    for i in range(3):
        wanted = run_densely(clipped_adagrad, *wanted, ids + i, weights, 1.5)
    assert_same(compiled(table, squares, ids, weights), wanted)


@pytest.mark.parametrize("rows", [np.s_[3], np.s_[2:9:3], np.s_[:0]])
def test_rows_that_cannot_repeat(rows):
    def step(table, squares, limit):
        g = iu.grad(lambda table: (table[rows] * table[rows]).sum())(table)
        return clipped_adagrad(table, squares, g, limit)

    table, squares, *_ = make_inputs()
    table = np.round(8 * table)
    compiled = iu.jit(step, donate_argnums=(0, 1))
    assert_sparse(compiled.lower(table, squares, 1.5))
    for limit in 1.5, np.nan:
        with np.errstate(all="ignore"):
            wanted = step(table, squares, limit)
        assert_same(compiled(table.copy(), squares.copy(), limit), wanted)


def test_long_formula():
    def use(table, state, g):
        for _ in range(150):
            table, state = table - g, np.maximum(state, state)
        return table, state + g

    inputs = make_inputs()
    compare(lower(use, *inputs)[0], use, *inputs)


def test_strided_tables():
    table, squares, *rest = make_inputs()
    wanted = run_densely(clipped_adagrad, table, squares, *rest, 1.5)
    strided = np.asfortranarray(table), np.repeat(squares, 2, axis=0)[::2]
    lower(clipped_adagrad, *strided, *rest, 1.5)[0](*strided, *rest, 1.5)
    assert_same(strided, wanted)
