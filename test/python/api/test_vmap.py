"""`vmap`, against plain loops over the rows."""

import collections
import dataclasses
import re
from unittest import mock

import numpy as np
import plain_control
import pytest
from agreement import assert_same, ramp, run_plainly
from batches import stack_rows

import indexed_update as iu
from indexed_update._transforms import lowered

X, TABLE = ramp(3, 5, 4), ramp(7, 4)
IDS = np.array([[0, 4, 4], [-1, 2, 0], [3, 3, 3]])
K = np.array([1, 3, 0])


def loop(function, *batches):
    def call(*row):
        return run_plainly(lambda *x: plain_control.run_in_python(function, *x), *row)

    return stack_rows(call, *batches)


def check(function, *batches, ulps=0):
    assert_same(iu.vmap(function)(*batches), loop(function, *batches), ulps)


def assigned(x, key, value):
    x[key] = value
    return x


# Axes and containers


@pytest.mark.parametrize(("in_axis", "out_axis"), [(0, 0), (1, 2), (-1, -2), (np.int64(2), -3)])
def test_axes(in_axis, out_axis):
    def f(x):
        return np.cumsum(x, axis=0) - x[0]

    wanted = np.stack([f(row) for row in np.moveaxis(X, in_axis, 0)], out_axis)
    found = iu.vmap(f, in_axis, out_axis)(X)
    assert_same(found, wanted)
    assert found.flags.c_contiguous


@dataclasses.dataclass
class Layer:
    weight: object
    bias: object


Pair = collections.namedtuple("Pair", "first second")


def test_axes_are_prefixes_of_containers():
    def f(layer, inputs, pair):
        y = layer.weight[inputs["ids"]] * inputs["scale"] + layer.bias
        return {"y": y, "sums": (y.sum(), pair.first + pair.second), "none": None}

    in_axes = [Layer(None, 1), {"scale": None, "ids": 0}, Pair(0, None)]
    out_axes = {"y": 1, "sums": 0, "none": 0}
    bias = ramp(4, 3)
    found = iu.vmap(f, in_axes, out_axes)(Layer(TABLE, bias), {"ids": IDS, "scale": 2}, Pair(K, 5))
    y = TABLE[IDS] * 2 + bias.T[:, None]
    assert found.pop("none") is None
    assert_same(found, {"y": y.swapaxes(0, 1), "sums": (y.sum((1, 2)), K + 5)})


def test_keywords_are_mapped_and_other_objects_are_passed():
    def f(name, x, *, shift):
        return getattr(np, name)(x) + shift

    assert_same(iu.vmap(f, (None, 0))("negative", X, shift=K), K[:, None, None] - X)


def test_shared_results():
    def f(x, table):
        return x.sum(), table * 2, 1.5

    sums = X.sum((1, 2))
    assert_same(iu.vmap(f, (0, None), (0, None, None))(X, TABLE), (sums, TABLE * 2, 1.5))
    assert_same(iu.vmap(f, (0, None))(X, TABLE), (sums, np.stack([TABLE * 2] * 3), np.full(3, 1.5)))


def test_rows_have_numpy_types():
    def f(x, k):
        assert isinstance(x, np.ndarray)
        assert np.isscalar(k)
        return x.astype(np.float32) * k, k + 1

    check(f, X, K.astype(np.uint8))


def test_closures_and_nesting():
    @iu.jit
    def distances(points, others):
        return iu.vmap(lambda p: iu.vmap(lambda q: np.abs(p - q).sum())(others))(points)

    assert_same(distances(TABLE, X[0]), np.abs(TABLE[:, None] - X[0]).sum(-1))
    assert_same(iu.vmap(lambda ids: iu.asarray(TABLE)[ids])(IDS), TABLE[IDS])
    assert_same(iu.vmap(iu.jit(lambda x, i: x[i]))(X, K), X[np.arange(3), K])


def test_dynamic_and_empty_batches():
    def f(x, k):
        return iu.fori_loop(0, k, lambda i, y: assigned(y, i, y[k] + 1), x)

    @iu.jit
    def some(x, k, keep):
        return iu.vmap(f)(x[keep], k[keep])

    wanted = loop(f, X, K)
    for keep in np.array([[1, 0, 1], [0, 1, 0], [0, 0, 0]], bool):
        assert_same(some(X, K, keep), wanted[keep])
    assert_same(iu.vmap(f)(X[:0], K[:0]), X[:0])
    assert_same(iu.vmap(lambda x: x.reshape(-1)[::3])(X[:0]), np.zeros((0, 7)))

    uneven = iu.jit(lambda k: iu.vmap(np.add)(k[k > 0], k))
    with pytest.raises(ValueError, match="the batch axes differ in extent"):
        uneven(K)


def test_code_is_reused_outside_jit():
    mapped = iu.vmap(lambda x, table: x[0] + table[1], (0, None))
    mapped(X, TABLE)
    with mock.patch.object(lowered._native.Builder, "compile", side_effect=AssertionError):
        assert_same(mapped(X + 1, TABLE * 2), X[:, 0] + 1 + TABLE[1] * 2)


# Reads and updates


def scale_masked(x, k):
    x[x > k] *= k
    rows = x[:, 0] < 0
    x[rows] += x[rows] * x[0]
    return x


def shift_tail(x, k):
    x[k:] += 1
    x[:, :k] = -k
    return x


def add_where_nonzero(x, k):
    x[x > 3] = np.sqrt(x[x > 3] - 3) + k
    return x


@pytest.mark.parametrize(
    "function",
    [
        lambda x, k: x[k],
        lambda x, k: x[k, None, ::-1] + x[:, k][1:],
        lambda x, k: x[None][0, :, k + np.array([[0], [-1]])],
        lambda x, k: iu.at(x)[iu.ds(k, 2), iu.ds(-k, 3)].get(mode="clip"),
        lambda x, k: iu.at(x)[iu.ds(k - 2, 7)].add(x[k], mode="wrap"),
        lambda x, k: iu.at(x)[[k, k, 0], 1:].apply(lambda old: old * k + x[0, 0]),
        lambda x, k: assigned(x, x < 0, k),
        lambda x, k: assigned(x, np.s_[k : k + 2], x[:2] * 2),
        lambda x, k: assigned(x, np.s_[::-1, x[k] == x[k].max()], 0),
        lambda x, k: assigned(x, x >= np.max(np.where(x < x.max(), x, -99)), x[k, :2]),
        lambda x, k: np.concatenate([x[k], iu.asarray([k, 2.0, x.argmax()])]),
        lambda x, k: x @ x[k] + k // (k - 1),
        scale_masked,
        shift_tail,
        add_where_nonzero,
    ],
)
def test_subscripts(function):
    check(function, X, K)


@pytest.mark.parametrize(
    "function",
    [
        lambda x, k: iu.at(x)[[k, k, 0], 1:].apply(lambda old: old * k + x[0, 0]),
        lambda x, k: assigned(x, np.s_[k::-1, k:], k),
        scale_masked,
        shift_tail,
    ],
)
def test_subscripts_in_loops_mapped_twice(function):
    def repeated(x, k):
        return iu.fori_loop(0, k, lambda _, y: function(y, k), x)

    x, k = ramp(2, 3, 5, 4), np.array([K, K[::-1]])
    assert_same(iu.vmap(iu.vmap(repeated))(x, k), stack_rows(lambda *y: loop(repeated, *y), x, k))


def test_sorting_and_searching():
    def f(x, k):
        return np.argsort(x, axis=0), np.sort(x[k]), np.searchsorted(np.sort(x[0]), x[1:] + k)

    check(f, X, K)


def test_one_kernel_and_no_copy():
    def get_kernels(function, in_axes, *arguments):
        program = iu.jit(iu.vmap(function, in_axes), donate_argnums=0).lower(*arguments)
        assert program.copies() == []
        assert "scf.for" not in program.as_text("fuse")
        return [(k.kind, k.extents) for k in program.kernels() if k.kind != "check"]

    assert get_kernels(lambda t, ids: t[ids], (None, 0), TABLE, IDS) == [("map", (3, 3, 4))]
    added = get_kernels(lambda x, ids, v: x.at[ids].add(v), 0, X, IDS, X[:, :3])
    assert added == [("scatter", (3, 3, 4))]


def test_updates_in_loops_and_branches_stay_in_place():
    def f(x, k):
        def body(i, y):
            return iu.cond(y[i, 0] > 0, lambda z: z.at[i, k].add(1), lambda z: z.at[k].set(0), y)

        return iu.while_loop(
            lambda y: y[4, k] < 30, lambda y: y.at[4].add(7), iu.fori_loop(0, k, body, x)
        )

    program = iu.jit(iu.vmap(f), donate_argnums=0)
    lowering = program.lower(X, K)
    assert lowering.copies() == []
    assert all(kernel.extents != (3, 5, 4) for kernel in lowering.kernels())
    assert_same(program(X.copy(), K), stack_rows(iu.jit(f), X, K))


# Rows that are not active


def test_rows_that_do_not_reach_an_op_do_not_fail():
    def f(x, k):
        def inside():
            small = iu.zeros((), np.int8)
            small[()] = k
            return assigned(x.copy(), k, x[k - 1] + small)

        return iu.cond(k < 5, inside, lambda: x)

    k = np.array([1, 1000, 4])
    check(f, X, k)
    with pytest.raises(IndexError, match=r"test_vmap.py:\d+: index -[67] is out of bounds"):
        iu.vmap(f)(X, np.array([1, 1000, -6]))
    with pytest.raises(OverflowError, match="out of bounds for int8"):
        iu.vmap(lambda x, k: assigned(x, 0, k))(X.astype(np.int8), k)


def test_shared_work_that_no_row_reaches_does_not_run():
    def f(k, table, i):
        return iu.cond(k > 5, lambda: table[i, 0], lambda: table[k, 1])

    mapped = iu.vmap(f, (0, None, None))
    assert_same(mapped(K, TABLE, np.array(99)), TABLE[K, 1])
    with pytest.raises(IndexError, match="index 99 is out of bounds"):
        mapped(K + 3, TABLE, np.array(99))


def test_loops_of_different_lengths():
    def collatz(n):
        def step(state):
            n, steps = state
            return iu.cond(n % 2 == 0, lambda: n // 2, lambda: 3 * n + 1), steps + 1

        return iu.while_loop(lambda state: state[0] != 1, step, (n, 0))[1]

    check(collatz, np.arange(1, 30))
    check(lambda x, i, j: iu.fori_loop(i, j, lambda k, s: s * 2 + x[k], x[0]), X, K, K[::-1] + 2)
    scanned = iu.vmap(lambda x: iu.scan(lambda total, row: (total + row, total), x[0], x)[0])(X)
    assert_same(scanned, X[:, 0] + X.sum(1))


def test_rows_that_are_not_active_leave_gradients_finite():
    def f(x):
        root = iu.cond(x > 0, lambda: np.sqrt(x), lambda: 2 * x)
        return iu.while_loop(lambda y: y > 1, np.log, root)

    x = np.array([-1.0, 0.0, 0.25, 4.0, 900.0])
    wanted = stack_rows(iu.jit(iu.grad(f)), x)
    assert np.isfinite(wanted).all()
    assert_same(iu.vmap(iu.grad(f))(x), wanted, ulps=4)
    assert_same(iu.grad(lambda x: iu.vmap(f)(x).sum())(x), wanted, ulps=4)


# Derivatives


def test_gradient_of_each_example():
    def loss(table, ids):
        return (table[ids] ** 2).sum()

    values, gradients = iu.vmap(iu.value_and_grad(loss), (None, 0))(TABLE, IDS)
    counts = np.stack([np.bincount(ids % 7, minlength=7) for ids in IDS])
    assert_same(
        (values, gradients), ((TABLE[IDS] ** 2).sum((1, 2)), 2 * counts[..., None] * TABLE + 0)
    )
    total = iu.grad(lambda table: iu.vmap(loss, (None, 0))(table, IDS).sum())(TABLE)
    assert_same(total, gradients.sum(0))


def test_function_runs_once_for_its_value_and_gradient():
    mapped = iu.vmap(iu.value_and_grad(lambda w, x: np.tanh(w * x).sum()), (None, 0))
    assert iu.jit(mapped).lower(X[0], X).as_text("simplify").count("math.tanh") == 1


def test_jacobians():
    def f(x):
        return x.at[[0, 0]].multiply(x[1:3])

    @iu.jit
    def both(x, basis):
        forward = iu.vmap(lambda t: iu.jvp(f, (x,), (t,))[1], out_axes=1)(basis)
        return forward, iu.vmap(iu.vjp(f, x)[1])(basis)[0]

    wanted = np.array([[15.0, 10, 6], [0, 1, 0], [0, 0, 1]])
    assert_same(both(np.array([2.0, 3, 5]), np.eye(3)), (wanted, wanted))


def test_stop_gradient():
    assert_same(iu.vmap(iu.grad(lambda x: x * iu.stop_gradient(x)))(X[0, 0]), X[0, 0])


def test_on_device(simulator):
    def f(x, k):
        return iu.fori_loop(0, k, lambda i, y: scale_masked(y, i + 2), x)

    assert_same(iu.jit(iu.vmap(f), target="cuda")(X, K), loop(f, X, K))


# Errors


@pytest.mark.parametrize(
    "function",
    [
        lambda x, k: x[x > 0],
        lambda x, k: x[x > 0].sum(),
        lambda x, k: x[:k],
        lambda x, k: x[x > 0].shape[0],
        lambda x, k: np.nonzero(x),
        lambda x, k: np.unique(x),
        lambda x, k: np.repeat(x[0], k),
        lambda x, k: iu.zeros(k),
        lambda x, k: iu.arange(k).sum(),
        lambda x, k: x.reshape(k + 1, -1),
        lambda x, k: assigned(x, x > 0, x[x < 0]),
    ],
)
def test_extents_that_would_differ(function):
    place = f"{re.escape(__file__)}:{function.__code__.co_firstlineno}"
    with pytest.raises(ValueError, match=f"^{place}: .*extent.* would differ along the batch"):
        iu.vmap(function)(X, K)


def test_extents_that_differ_at_run_time():
    mapped = iu.vmap(lambda x, k, n: iu.cond(k > 0, lambda: x[:n], lambda: x), (0, 0, None))
    assert_same(mapped(X, K + 1, np.array(2)), X[:, :2])
    assert_same(mapped(X, K * 0, np.array(2)), X)
    assert_same(mapped(X, K, np.array(5)), X)
    with pytest.raises(ValueError, match="the extent of a result differs along the batch"):
        mapped(X, K, np.array(2))
    with pytest.raises(ValueError, match="a mask does not have the number of true elements"):
        iu.vmap(lambda x: assigned(x, x > 0, x[0]))(X)
    assert_same(iu.vmap(lambda x, m: x[m], (0, None))(X, X[0] > 0), X[:, X[0] > 0])


@pytest.mark.parametrize(
    ("in_axes", "out_axes", "arguments", "exception", "message"),
    [
        (0, 0, (X, TABLE), ValueError, "batch axes of one extent, but found 3 and 7"),
        (None, 0, (X, X), ValueError, "at least one array to map over"),
        (0, 0, (X, 2.0), ValueError, "in_axes has the axis 0 for an array of 0 dimensions"),
        ((0, -4), 0, (X, X), ValueError, "in_axes has the axis -4 for an array of 3 dimensions"),
        ((0,), 0, (X, X), ValueError, r"in_axes has \(0,\) in the place of a tuple of 2"),
        ((0, [0]), 0, (X, X), ValueError, r"in_axes has \[0\] in the place of an array"),
        (0, 4, (X, X), ValueError, "out_axes has the axis 4 for an array of 3 dimensions"),
        (0, (0, 0), (X, X), ValueError, r"out_axes has \(0, 0\) in the place of an array"),
        (0, None, (X, X), ValueError, "None for a result that depends on a mapped argument"),
        (0, 0, (X, "text"), TypeError, "expected arrays and numbers"),
        ({"x": 0}, 0, (X, X), TypeError, "expected in_axes to be an integer, None, or a tuple"),
        ((0, 1.0), 0, (X, X), TypeError, "expected integers and None in in_axes, but found 1.0"),
        (0, True, (X, X), TypeError, "expected integers and None in out_axes, but found True"),
    ],
)
def test_wrong_axes(in_axes, out_axes, arguments, exception, message):
    with pytest.raises(exception, match=message):
        iu.vmap(np.add, in_axes, out_axes)(*arguments)


def test_assignments():
    x, table = X.copy(), TABLE.copy()
    found = iu.vmap(lambda k, t: assigned(t, k, 0), (0, None))(K, table)
    assert_same(found, loop(lambda k: assigned(TABLE.copy(), k, 0), K))
    iu.vmap(assigned)(x, K, K)
    assert_same((x, table), (X, TABLE))

    def lose(row):
        row[0] = 1
        return 0

    with pytest.raises(ValueError, match="assigns to a copy of an argument"):
        iu.vmap(lose)(X)
    with pytest.raises(TypeError, match="from outside this mapped function"):
        iu.jit(lambda t: iu.vmap(lambda k: assigned(t, k, 0))(K))(TABLE)


def test_function_cannot_draw_random_numbers():
    rng = np.random.default_rng(0)
    with pytest.raises(TypeError, match="traced once"):
        iu.vmap(lambda x: x + rng.normal())(X)


def test_nested_loops_with_batched_bounds():
    counts = np.array([[0, 3], [2, 1]])
    double = iu.vmap(iu.vmap(lambda n: iu.fori_loop(0, n, lambda i, x: 2 * x, 1.0)))
    np.testing.assert_array_equal(double(counts), 2.0**counts)
