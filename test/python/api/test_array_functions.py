"""Shapes, creation, reductions and products on traced arrays."""

import math

import numpy as np
import pytest
from agreement import DTYPES, assert_same, check, ramp, run_plainly

import indexed_update as iu


def rearrange(x):
    """Takes an array of shape `(n, 3, 4)`."""
    n = x.shape[0]
    return {
        "reshape": (x.reshape(-1), x.reshape(n, 12), np.reshape(x, (2, -1, 6)), x.flatten()),
        "transpose": (x.T, x.transpose(1, 0, 2), x.swapaxes(0, -1), np.moveaxis(x, 2, 0)),
        "axes": (np.expand_dims(x, (0, -1)), x[:, :1].squeeze(1), np.flip(x, (0, 2))),
        "broadcast": np.broadcast_to(x[:, :1], (2, n, 5, 4)),
        "join": (np.concatenate([x, x[::-1], x[:1]]), np.stack([x, x], -2)),
        "like": (np.zeros_like(x), np.ones_like(x, np.int8), np.full_like(x, 7), x.copy()),
        "take": (np.take(x, [2, -1], 1), x.take(9, 2, mode="wrap"), x.take([-9], 1, mode="clip")),
        "along": np.take_along_axis(x, np.argmax(x, 2, keepdims=True), 2),
        "nonzero": np.nonzero(x > 0),
        "sizes": (x.size, np.size(x, 0), x.ndim, iu.arange(n)),
    }


def reduce(x):
    names = ["sum", "prod", "any", "all"] + ["max", "min"] * (x.dtype.kind != "c")
    results = {
        f"{name} {axis}": getattr(np, name)(x, axis, keepdims=axis == 0)
        for name in names
        for axis in (None, 0, (0, -1))
    }
    for name in ["cumsum"] + ["argmax", "argmin"] * (x.dtype.kind != "c"):
        results |= {f"{name} {axis}": getattr(x, name)(axis) for axis in (None, 1)}
    return results


def test_shapes():
    check(rearrange, ramp(2, 3, 4, dtype=np.float32))


def test_shapes_that_depend_on_data():
    function = iu.jit(lambda x, keep: rearrange(x[keep]))
    x = ramp(3, 3, 4)
    for keep in ([True, False, True], [False, True, False]):
        assert_same(function(x, np.array(keep)), rearrange(x[keep]))


def test_empty_and_rank_zero():
    check(lambda x: (x.T, x.reshape(3, 0, 5), x.sum(0), x.sum(1), x.all(), x @ x.T), ramp(2, 0))
    check(lambda x: (x.T, x.reshape(1, 1), x.sum(), x[None], x[...], np.stack([x, x])), ramp())
    check(lambda x: (x.reshape(()), x.squeeze(), x.max(), x.cumsum()), ramp(1, 1))


@pytest.mark.parametrize("dtype", [DTYPES[i] for i in (0, 1, 8, 9, 11, 13)], ids=str)
def test_reductions(dtype):
    check(reduce, np.array([1, 2, 1, -1, 2, 1, 1, 1, -2, 1, 2, 1]).astype(dtype).reshape(2, 3, 2))


def test_reductions_of_a_selection():
    check(lambda x: {**reduce(x[x[:, 0, 0] != 0]), "mean": x[x > 0].mean()}, ramp(2, 2, 2) + 9)


def test_nan_is_the_first_extreme():
    x = np.array([[1, np.nan, 5, np.nan], [-np.inf] * 4, [2, 7, 7, 2]])
    check(lambda x: (x.max(1), x.min(1), x.argmax(1), x.argmin(1)), x)


@pytest.mark.parametrize("dtype", ["i2", "f2", "f4", "f8", "c8"])
def test_mean(dtype):
    check(lambda x: (x.mean(), x.mean(1), np.mean(x, 0, keepdims=True)), ramp(4, 8, dtype=dtype))


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_sums_are_as_accurate_as_numpys(dtype):
    x = (np.random.default_rng(0).random(1_000_000) / 100).astype(dtype)
    exact = math.fsum(x.tolist())
    for total in iu.jit(lambda x: (x.sum(), x @ np.ones_like(x), x.reshape(-1, 1).sum(0)[0]))(x):
        assert total.dtype == dtype
        assert abs(float(total) - exact) <= np.spacing(total)


def test_sums_keep_infinities():
    x = np.ones((4, 50))
    x[:, 7] = [np.inf, -np.inf, np.nan, np.inf]
    x[3, 9] = -np.inf
    check(lambda x: (x.sum(1), x.astype(np.float32).sum(1)), x)


def test_reductions_ignore_the_number_of_threads(threads):
    x = np.random.default_rng(0).standard_normal((700, 300), np.float32)
    function = iu.jit(lambda x: (x.sum(), x.sum(0), x.sum(1), x @ x.T, x.argmax(0)))
    threads(1)
    alone = function(x)
    threads(3)
    assert_same(function(x), alone)


@pytest.mark.parametrize("dtype", ["?", "i4", "f2", "f4", "c16"])
def test_matmul(dtype):
    def multiply(v, m, batch):
        return v @ v, m @ v, v @ m.T, m @ batch, batch.swapaxes(-1, -2)[:, None] @ batch, m.dot(v)

    check(multiply, ramp(3, dtype=dtype), ramp(2, 3, dtype=dtype), ramp(2, 3, 4, dtype=dtype))


def test_creation():
    def create(n, value):
        filled = iu.zeros((2, n)), iu.ones(3, np.int8), iu.full((n, 1), value), iu.full(2, 1.5)
        counted = iu.arange(n), iu.arange(9, n, -2), iu.arange(0.5, n, 0.25), iu.arange(n, 0)
        return filled, counted, iu.arange(7, dtype="u1"), iu.asarray([[n, 1], [2, n]], np.float32)

    check(create, 3, np.float16(2))


def test_constants_are_snapshots():
    def function(x):
        for size in (4, 1000):
            scratch = ramp(size)
            for step in range(3):
                scratch[step] = step
                x = x + (x[0] * scratch).sum()
        return x

    check(function, np.array([1e-9, 1]), ulps=64)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x + x[:, :2],
        lambda x: x.reshape(4),
        lambda x: x.reshape(-1, -1),
        lambda x: x.reshape(4, -1),
        lambda x: x.transpose(0, 0),
        lambda x: x.sum(2),
        lambda x: x @ x,
        lambda x: x[:0].max(),
        lambda x: x.squeeze(0),
        lambda x: np.broadcast_to(x, (3, 3)),
        lambda x: np.concatenate([x, x.T]),
        lambda x: np.stack([x, x[0]]),
        lambda x: iu.zeros(-x.shape[0]),
        lambda x: x[x > 99].argmin(),
        lambda x: x[x > 0].reshape(2, 2),
        lambda x: x[x > 0] + x[x < 0],
        lambda x: np.concatenate([x[x[:, 0] > 0].T, x.T]),
        lambda x: np.take(x, 6),
        lambda x: x.astype(int) ** -1,
    ],
)
def test_mistakes_raise_what_numpy_raises(function):
    x = np.arange(6.0).reshape(2, 3) - 2
    try:
        wanted = run_plainly(function, x)
    except (IndexError, ValueError) as error:
        with pytest.raises(type(error)):
            iu.jit(function)(x)
    else:
        pytest.fail(f"NumPy gave {wanted}")
