"""Views, options and errors of NumPy's everyday functions. Their values are tested at random."""

import numpy as np
import pytest
from agreement import assert_same, check, ramp, run_plainly
from numpy.lib.stride_tricks import sliding_window_view

import indexed_update as iu


def test_views_follow_their_base():
    def run(x):
        left, right = np.split(x, [1], 1)
        views = [x.diagonal(1), np.diag(x[1:].T)[::-1], sliding_window_view(x, (2, 2)), x.mT]
        views += [np.einsum("ij->ji", x), np.rot90(x), *np.unstack(x), *np.ix_(x[0], x[1])]
        copies = [np.roll(x, 0, 0), np.tile(x, 1), np.pad(x, 0), np.diagflat(x[0]), np.tril(x)]
        copies += [np.round(x), np.nan_to_num(x), np.select([True], [x]), np.meshgrid(x[0])[0]]
        left += 10
        right[1] *= 2
        np.atleast_3d(x)[2] = 7
        for copy in copies:
            copy += 1
        return x, views, copies

    check(run, ramp(3, 4))


def test_out():
    def run(x):
        offsets, row, narrow = np.zeros_like(x[0], int, shape=5), x[0], x[1].astype(np.int8)
        np.cumsum(x[1].astype(np.int32), out=offsets[1:])
        np.clip(x[2], -1, 2, out=x[2])
        np.sum(x[1:], 0, out=row)
        np.multiply(narrow, 1.5, out=narrow, casting="unsafe")
        np.power(offsets, offsets - 2, out=offsets, where=offsets > 2)
        np.einsum("ij->j", x, out=x[1])
        y = np.where(x > 0, x, np.nan)
        np.nan_to_num(y[1:], copy=False)
        return x, y, offsets, narrow

    check(run, ramp(3, 4))


@pytest.mark.parametrize("mode", ["reflect", "symmetric"])
def test_odd_reflections(mode):
    check(lambda x: np.pad(x, [(9, 1), (2, 14)], mode, reflect_type="odd"), ramp(3, 4) / 7)


def test_other_forms():
    def run(x, k):
        sublists = np.einsum(x, [0, ...], x, [30, ...]), np.einsum(x, [0, 1], x[:1], [0, 1], [1])
        pads = np.pad(x, (k, 1), constant_values=x[0, 0]), np.pad(x, [(0, k), (1, 0)], "wrap")
        flat = np.ravel_multi_index(abs(x[:2]).astype(int), (4, 5), ("clip", "wrap"))
        rounded = round(x[0, 0] / 2), round(x[0, 1] / 7, 2), round(k * 1.25)
        signs = np.angle(x), np.isposinf(x / 0), np.isneginf(x / 0), np.iscomplexobj(x)
        return sublists, pads, flat, rounded, signs, np.dsplit(x[None], 2), np.vsplit(x, 3)

    check(run, ramp(3, 4), 2)


def test_orders():
    def run(x):
        columns, copy = x.copy("F"), x.flatten("F")
        columns.reshape(2, 6, order="F")[1] = 0
        columns.ravel("F")[2] = copy[0] = 50
        return x, columns, copy, x.reshape(6, -1, order="F")

    check(run, ramp(3, 4))


def test_relatives():
    def run(x):
        square, cube = x[:, 1:], x.reshape(2, 3, 2)
        finders = np.diag_indices_from, np.tril_indices_from, np.triu_indices_from
        applied = [np.apply_along_axis(f, 1, cube) for f in (np.ptp, np.diag)]
        powers = [np.linalg.matrix_power(square, n) for n in (0, 1, 5)]
        resized = [np.resize(y, (2, 7)) for y in (x, x[0, :1], x[x > 99])]
        others = np.block([[x, x[:, :1]], [x[0], 1]]), np.heaviside(x, 0.5), np.sinc(x / 9)
        return [square[find(square)] for find in finders], applied, powers, resized, others

    check(run, ramp(3, 4), ulps=8)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_cross_of_plane_vectors():
    check(
        lambda x: [np.cross(x[:, :m], x[0, -n:]) for m, n in ((2, 2), (2, 3), (3, 2))], ramp(4, 3)
    )


def test_half_precision_counts_do_not_overflow():
    x = np.tile(np.array([0, 0.125], np.float16), 40_000)
    assert_same(iu.jit(np.var)(x), np.float16(2**-8))


def test_derivative_of_logaddexp_at_a_tie():
    assert iu.grad(np.logaddexp, (0, 1))(1.0, 1.0) == (0.5, 0.5)


def test_einsum_builds_no_large_array():
    x = ramp(50, 50)
    kernels = iu.jit(lambda x: np.einsum("ij,kl,jk,l->i", x, x, x, x[0])).lower(x).kernels()
    assert max(np.prod(kernel.extents) for kernel in kernels) == x.size


def test_norm_of_a_whole_array_needs_no_reshape():
    assert "_shape" not in iu.jit(np.linalg.norm).lower(ramp(3, 4)).as_text()


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x.diagonal().fill(0),
        lambda x: np.put(x, [12], 1),
        lambda x: np.put(x, [0.5] * x[0], 1),
        lambda x: np.putmask(x, x[0] > 0, 1),
        lambda x: np.place(x, x > 0, []),
        lambda x: np.copyto(x.astype(np.int8), 300),
        lambda x: np.add(x, 1, out=x, where=x.astype(int)),
        lambda x: x.max(where=x > 0),
        lambda x: x.sum(2),
        lambda x: x.sum(0, out=x),
        lambda x: np.subtract.reduce(x, None),
        lambda x: np.add.accumulate(x[0, 0]),
        lambda x: np.einsum("ij,jk", x, x),
        lambda x: np.einsum("ii", x),
        lambda x: np.einsum("ij->k", x),
        lambda x: np.tensordot(x, x[:1], (0, 0)),
        lambda x: np.split(x, 2),
        lambda x: np.pad(x, -1),
        lambda x: np.pad(x, 1.5),
        lambda x: np.pad(x, 1, "mirror"),
        lambda x: np.pad(x, 1, "edge", constant_values=1),
        lambda x: np.select([x], [x]),
        lambda x: np.ravel_multi_index(x[:2].astype(int), (2, 2)),
        lambda x: np.average(x, weights=x * 0),
        lambda x: np.insert(x, 13, 0),
        lambda x: np.interp(x, x[0], x[:, 0]),
        lambda x: round(x),
        lambda x: round(x[0, 0] * np.inf + np.nan),
    ],
)
def test_errors_are_numpys(function):
    kinds = (IndexError, OverflowError, TypeError, ValueError, ZeroDivisionError)
    with pytest.raises(kinds) as caught:
        run_plainly(function, ramp(3, 4))
    with pytest.raises(next(kind for kind in kinds if isinstance(caught.value, kind))):
        iu.jit(lambda x: (function(x), x))(ramp(3, 4))


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: np.linalg.norm(x, 2), "matrix norm of order 2 is not supported"),
        (lambda x: np.pad(x, 1, print), "function as its mode"),
        (lambda x: np.pad(x[x > 0], 1, "reflect", reflect_type="odd"), "depend on data"),
        (lambda x: np.gradient(x, edge_order=2), "edge_order"),
        (lambda x: np.subtract.reduce(x, initial=0, where=x > 0), "`where=`"),
        (lambda x: np.hstack([x], casting="no"), "hstack.*casting"),
    ],
)
def test_unsupported_options(function, message):
    with pytest.raises(TypeError, match=message):
        iu.jit(function)(ramp(3, 4))
