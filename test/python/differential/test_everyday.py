"""NumPy's everyday functions and index helpers against NumPy, on every back end."""

import numpy as np
import pytest
from agreement import (
    COMPLEXES,
    DTYPES,
    arrays,
    check_derivatives,
    check_everywhere,
    explore,
    ramp,
)
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

pytestmark = pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")

ANY = [np.dtype(np.float64), *DTYPES]
# NumPy rounds a sum of half precision at other places, and knows little of bfloat16.
REALS = [x for x in ANY if x.kind in "biu" or (x.kind == "f" and x.itemsize > 2)]
ORDERED = [*REALS, np.dtype(np.float16)]
NUMBERS = [*REALS, *COMPLEXES]
VECTORS = [(5,), (0,), (1,), (2,)]
MATRICES = [(3, 4), (4, 4), (7, 2), (1, 3), (0, 3), (3, 0)]
SHAPES = [*MATRICES, *VECTORS, (2, 3, 4), (3, 3, 3)]


def pick(draw, *choices):
    return draw(st.sampled_from(choices))


def draw_axis(draw, x, *others):
    return pick(draw, *range(-x.ndim, x.ndim), *others)


def draw_axes(draw, x):
    return draw_axis(draw, x, None, (), (0, -1)[: x.ndim])


def draw_ids(draw, shape, low, high):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    return rng.integers(low, max(high, low + 1), shape).astype(pick(draw, np.int64, np.int8))


def draw_small(draw, dtypes, shapes):
    """Draws small integers, whose sums and products are the same in any order."""
    dtype, shape = np.dtype(pick(draw, *dtypes)), pick(draw, *shapes)
    real, imag = (draw_ids(draw, shape, 0 if dtype.kind in "bu" else -3, 4) for _ in "ri")
    return np.asarray(real + 1j * imag if dtype.kind == "c" else real).astype(dtype)


def draw_terms(draw, shapes):
    """Draws floats with infinities and NaNs, or else small integers of any dtype."""
    if pick(draw, True, False):
        return draw(arrays([np.float64, np.float32], shapes))
    return draw_small(draw, NUMBERS, shapes)


def changing(function):
    """Returns the first argument after `function` has written it."""
    return lambda x, *others: (function(x, *others), x)[1]


def puts(draw):
    x = draw(arrays(ANY, SHAPES))
    mode = pick(draw, "raise", "wrap", "clip")
    reach = x.size + (mode != "raise") * 5 + pick(draw, 0, 0, 2)
    ids = draw_ids(draw, pick(draw, (6,), (2, 2), (), (0,)), -reach, reach)
    values = draw(arrays([x.dtype], [(6,), (4,), (), (0,), (3, 3)]))
    view = pick(draw, lambda x: x, lambda x: x.T, lambda x: x[::-1])
    check_everywhere(changing(lambda x, i, v: view(x).put(i, v, mode=mode)), x, ids, values)


def puts_along_axes(draw):
    x = draw(arrays(ANY, SHAPES))
    axis = draw_axis(draw, x, None)
    shape = [3] if axis is None else [3 if i == axis % x.ndim else n for i, n in enumerate(x.shape)]
    extent = x.size if axis is None else x.shape[axis]
    ids = draw_ids(draw, shape, -extent, extent + pick(draw, 0, 0, 2))
    values = draw(arrays([x.dtype], [tuple(shape), ()]))
    check_everywhere(changing(lambda x, i, v: np.put_along_axis(x, i, v, axis)), x, ids, values)


def masked_puts(draw):
    x = draw(arrays(ANY, SHAPES))
    mask = draw(arrays([bool, np.int8], [x.shape, (x.size,)]))
    values = draw(arrays([x.dtype, bool, np.float64], [x.shape, (3,), (), (0,)]))

    def run(x, mask, values):
        y, z = x.copy(), x.copy()
        np.putmask(x, mask, np.atleast_1d(values))
        np.putmask(y.T, mask, 2)
        np.place(z, mask, np.append(values, np.ones(1, bool)))
        return x, y, z

    check_everywhere(run, x, mask, values)


def copies(draw):
    x = draw(arrays(ANY, SHAPES))
    source = draw_small(draw, [x.dtype, bool, np.uint8], [x.shape, x.shape[-1:], ()])
    mask = draw(arrays([bool], [x.shape, x.shape[-1:], ()]))
    casting, number = pick(draw, "same_kind", "safe"), pick(draw, True, 3, x.dtype.type(1))

    def run(x, source, mask):
        y, z = x.copy(), x.copy()
        np.copyto(x, source, casting, where=mask)
        np.copyto(y[::-1], abs(source), "unsafe")
        np.copyto(z, number, where=~mask)
        return x, y, z

    check_everywhere(run, x, source, mask)


def flat_indices(draw):
    shape, order = pick(draw, (3, 4), (5,), (2, 1, 3), (2, 0)), pick(draw, "C", "F")
    size, mode = np.prod(shape), pick(draw, "raise", "wrap", "clip")
    flat = draw_ids(draw, pick(draw, (6,), (2, 3), (), (0,)), 0, size + pick(draw, 0, 0, 3))
    step = int(mode != "raise") * 2

    def run(flat, like):
        ids = np.unravel_index(flat, like.shape, order)
        return ids, np.ravel_multi_index([i * (1 + step) - step for i in ids], shape, mode, order)

    check_everywhere(run, flat, np.zeros(shape))


def grids(draw):
    x, y = draw(arrays(ANY, VECTORS)), draw(arrays(ANY, [*VECTORS, (2, 2), ()]))
    ids, mask = draw_ids(draw, pick(draw, (3,), (0,)), -3, 3), np.array([True, False, True, True])
    options = {"indexing": pick(draw, "xy", "ij"), "sparse": pick(draw, False, True)}

    def run(x, y, ids, mask, table):
        grid = np.meshgrid(x, y, [1, 2], **options)
        return grid, np.broadcast_arrays(x[:, None], ids), table[np.ix_(ids, mask)]

    check_everywhere(run, x, y, ids, mask, ramp(3, 4))


def diagonals(draw):
    x, k = draw(arrays(ANY, [*MATRICES, (2, 3, 4)])), pick(draw, 0, 1, -2, 5, -9)
    axes = draw(st.permutations(range(x.ndim)))[:2]

    def run(x, k_traced):
        matrix = x if x.ndim == 2 else x[0]
        vector = np.diag(matrix, k)
        triangles = np.tril(x, k), np.triu(x, k_traced)
        return x.diagonal(k, *axes), np.diagonal(x, k_traced), np.diag(vector, -k), triangles

    check_everywhere(run, x, np.array(k))


def filled_diagonals(draw):
    x, wrap = draw(arrays(ANY, SHAPES)), pick(draw, False, True)
    values = draw(arrays([x.dtype], [(), (2,), (9,)]))
    check_everywhere(changing(lambda x, v: np.fill_diagonal(x, v, wrap)), x, values)


def shifts(draw):
    x, shift = draw(arrays(ANY, SHAPES)), pick(draw, 1, 0, -2, 11)
    axis, reps = draw_axis(draw, x, None, (0, -1)), pick(draw, 2, (2, 1), (1, 0), (2, 1, 1, 3), ())

    def run(x, k):
        return np.roll(x, shift, axis), np.roll(x, (k, 1), (0, -1)), np.tile(x, reps)

    check_everywhere(run, x, np.array(shift))


def draw_widths(draw, x):
    pairs = [(pick(draw, 1, 0, 9), pick(draw, 2, 0, 6)) for _ in x.shape]
    return pick(draw, pairs, 1, (0, 3))


def copying_pads(draw):
    x = draw(arrays(ANY, SHAPES))
    widths, values = draw_widths(draw, x), pick(draw, 1, (1, 0), [(i, 2) for i in range(x.ndim)])
    modes = ["edge", "wrap", "reflect", "symmetric"] * (x.size > 0 or pick(draw, False, True))

    def run(x):
        return np.pad(x, widths, constant_values=values), [np.pad(x, widths, m) for m in modes]

    check_everywhere(run, x)


def computing_pads(draw):
    x = draw_small(draw, [np.float64, np.int32, np.uint8], [(5,), (3, 4), (1, 2)])
    widths, mode = draw_widths(draw, x), pick(draw, "maximum", "minimum", "mean", "median")
    length, ends = pick(draw, None, 2, (1, 8)), pick(draw, 0, (5, 16))

    def run(x):
        x = x + 4
        return np.pad(x, widths, mode, stat_length=length), np.pad(
            x, widths, "linear_ramp", end_values=ends
        )

    check_everywhere(run, x, ulps=8)


def splits(draw):
    x = draw(arrays(ANY, SHAPES))
    axis, cuts = draw_axis(draw, x), pick(draw, 2, 1, 3, [1, 3], [3, 1, 9], [-1], [])
    split = pick(draw, np.split, np.array_split)

    def run(x, cuts_traced):
        return split(x, cuts, axis), np.hsplit(x, [1]), np.split(x, [*cuts_traced[[0, 1]]])

    check_everywhere(run, x, np.array([1, 2]))


def stacks(draw):
    x = draw(arrays(NUMBERS, [*SHAPES, ()]))
    y, axis = draw(arrays(NUMBERS, [x.shape])), draw_axis(draw, x, None)

    def run(x, y):
        joined = [stack((x, y)) for stack in (np.hstack, np.vstack, np.dstack, np.column_stack)]
        return joined, np.append(x, y, axis), np.append(x, [1, 2]), np.atleast_2d(x, y)

    check_everywhere(run, x, y)


def insertions(draw):
    x = draw(arrays(ANY, SHAPES))
    axis = draw_axis(draw, x, None)
    extent = x.size if axis is None else x.shape[axis]
    ids = draw_ids(draw, pick(draw, (), (3,), (1,), (0,)), -extent, extent)
    known = pick(draw, ids.tolist(), slice(1, None, 2))

    def run(x, ids):
        kept = np.compress(ids.reshape(-1)[:extent] > 0, x, axis), np.extract(x != 0, x)
        return kept, [(np.insert(x, i, 1, axis), np.delete(x, i, axis)) for i in (ids, known)]

    check_everywhere(run, x, ids)


def differences(draw):
    x = draw(arrays(ANY, SHAPES))
    axis, n = draw_axis(draw, x), pick(draw, 1, 2, 0, 6)
    ends = pick(draw, {}, {"prepend": 0}, {"append": 1.5})
    check_everywhere(
        lambda x: (np.diff(x, n, axis), np.diff(x, axis=axis, **ends), np.diff(x, 1, axis, x)), x
    )


def selections(draw):
    x = draw(arrays(ORDERED, SHAPES))
    y, default = draw(arrays(ORDERED, [x.shape[-1:], ()])), pick(draw, 0, 1.5, np.int8(3))
    ids, mode = draw_ids(draw, x.shape, 0, pick(draw, 3, 5)), pick(draw, "raise", "wrap", "clip")

    def run(x, y, ids):
        chosen = np.select([x > 1, y == 0, x < y], [x, y, True], default)
        tests = np.isclose(x, y, 0.5, equal_nan=True), np.allclose(x, x), np.array_equal(x, x[:2])
        return chosen, ids.choose([x, y, 2], mode=mode), tests

    check_everywhere(run, x, y, ids)


EINSUMS = [
    *("ij,jk->ik", "ij,jk", "bij,bjk->bki", "ii->i", "ii", "ij->", "ji", "i,j", "i,i", "ij,ij->i"),
    *("...ij,...j->...i", "i...,i...", "iij,jk->ik", "ij,jk,kl->li", "bij,kl,jl->bk", "Ba,aA"),
    *("ijk,ikl->j", ",ij", "ij,j,i->", "bhij,bhkj->bik"),
]


def einsums(draw):
    text = pick(draw, *EINSUMS)
    extents = {label: pick(draw, 3, 2, 4, 1, 0) for label in dict.fromkeys(text)}
    shapes = [
        [extents[x] for x in own] for own in text.split("->")[0].replace("...", "..").split(",")
    ]
    operands = [draw_small(draw, [*NUMBERS, np.float16], [shape]) for shape in shapes]
    check_everywhere(lambda *xs: np.einsum(text, *xs), *operands, ulps=1)


def products(draw):
    k, n = pick(draw, 3, 1, 0), pick(draw, 2, 0)
    x, y = (draw_small(draw, NUMBERS, [shape]) for shape in ((n, 4, k), (4, k, 5)))
    axes = pick(draw, 2, 0, (2, 1), ([2, 1], [1, 0]), 1)

    def run(x, y):
        others = np.outer(x, y[0]), np.kron(x, y[0]), np.vdot(y, y), np.inner(x, y.mT)
        return np.tensordot(x, y, axes), x.dot(y), y.trace(1, 0, 2), others

    check_everywhere(run, x, y, ulps=1)


def crosses(draw):
    x = draw(arrays([x for x in ORDERED if x.kind != "b"], [(4, 3), (3,), (0, 3), (3, 3), (4,)]))
    y, axis = draw(arrays([x.dtype, np.float32], [x.shape, (3,)])), pick(draw, -1, 0)
    check_everywhere(lambda x, y: (np.cross(x, y, axisc=axis), np.cross(x.T, y.T, axis=0)), x, y)


def norms(draw):
    x = draw_terms(draw, SHAPES)
    axis, keepdims = draw_axis(draw, x, None, (-1, 0)), pick(draw, False, True)
    is_matrix = isinstance(axis, tuple) or (axis is None and x.ndim == 2)
    order = pick(draw, 1, np.inf, -np.inf, -1, "fro", 0, 3, *[2] * (not is_matrix))
    check_everywhere(
        lambda x: (np.linalg.norm(x), np.linalg.norm(x, order, axis, keepdims)), x, ulps=16
    )


def spreads(draw):
    x = draw_terms(draw, SHAPES)
    mask, axis = draw(arrays([bool], [x.shape, x.shape[-1:]])), draw_axes(draw, x)
    options = {"ddof": pick(draw, 0, 1, 3), "keepdims": pick(draw, False, True)}

    def run(x, mask):
        masked = x.std(axis, where=mask), np.mean(x, axis, where=mask)
        return x.var(axis, **options), np.std(x, axis, **options), masked

    check_everywhere(run, x, mask, ulps=32)


def averages(draw):
    x = draw_small(draw, [np.float64, np.int32, np.float32], [(3, 5), (2, 4)]) + ramp(1, 1)
    axis = draw_axis(draw, x)
    weights = draw_ids(draw, pick(draw, x.shape, (x.shape[axis],)), 1, 4)

    def run(x, w):
        related = np.cov(x) + 64, np.corrcoef(x, rowvar=False) + 4, np.ptp(x, axis)
        return np.average(x, axis, w, True), np.average(x), related

    check_everywhere(run, x, weights, ulps=32)


def nan_reductions(draw):
    x = draw_terms(draw, SHAPES).real
    axis, ddof = draw_axis(draw, x, None), pick(draw, 0, 2)
    searches = [np.nanmax, np.nanmin, pick(draw, np.nanargmax, np.nanargmin)] * (x.size > 0)
    functions = [np.nansum, np.nanprod, np.nancumsum, np.nancumprod, np.nanmean, *searches]
    check_everywhere(
        lambda x: ([f(x, axis) for f in functions], np.nanstd(x, axis, ddof=ddof)), x, ulps=32
    )


def roundings(draw):
    x = draw(arrays([*ORDERED, *COMPLEXES], [(9,), (), (0, 2)]))
    digits = pick(draw, 0, 1, 2, -1)
    if x.dtype.kind in "fc":
        x = np.asarray(np.where(np.isfinite(x), x * x.dtype.type(5.125), x))
    elif digits < 0:
        x = np.asarray(x // 2)

    def run(x):
        cleaned = np.nan_to_num(x), np.nan_to_num(x, nan=1, posinf=2, neginf=-3.5)
        return x.round(digits), np.round(x), cleaned

    with np.errstate(invalid="ignore"):
        check_everywhere(run, x)


def logarithmic_sums(draw):
    x, y = draw(arrays(ORDERED, [(4, 6), (0, 6)])), draw(arrays(ORDERED, [(6,), ()]))
    x = x.clip(-9, 9) if x.dtype.kind in "iu" else x

    def run(x, y):
        sums = np.logaddexp(x, y), np.logaddexp2(y, x), np.logaddexp.reduce(x * 1.0, 1)
        return [z + 16 for z in sums], np.deg2rad(x), np.degrees(x)

    check_everywhere(run, x, y, ulps=8)


def interpolations(draw):
    x = draw(arrays([np.float64, np.float32, np.int8], [(20,), (2, 3), (), (0,)]))
    xp = np.sort(draw_ids(draw, pick(draw, 5, 1, 2, 0), -3, 4)) * pick(draw, 1, 0.75)
    fp = draw(arrays([np.float64, np.int16, np.float32], [xp.shape]))
    options = pick(draw, {}, {"left": -7, "right": 9.5}, *[{"period": 16}] * (len(xp) > 0))
    check_everywhere(lambda *xs: np.interp(*xs, **options) + 2**17, x, xp, fp, ulps=4)


def filters(draw):
    x, y = (draw_terms(draw, [(n,)]) for n in (pick(draw, 6, 2, 5), pick(draw, 3, 4, 1, 7)))
    x, y = (z + np.int8(0) if z.dtype.kind == "b" else z.real for z in (x, y))
    mode = pick(draw, "full", "same", "valid")

    def run(x, y):
        sums = np.convolve(x, y, mode), np.correlate(x, y, mode), np.trapezoid(x, dx=0.5)
        return sums, np.gradient(x, 0.5), sliding_window_view(x, 2), np.polyval([2, 0, 1], y)

    check_everywhere(run, x, y, ulps=1)


def masked_ufuncs(draw):
    ufunc = pick(draw, np.add, np.divide, np.maximum, np.less, np.floor_divide, np.multiply)
    x, y = draw(arrays(ORDERED, MATRICES)), draw(arrays(ORDERED, [()]))
    out, mask = draw(arrays(ORDERED, [x.shape])), draw(arrays([bool], [x.shape, x.shape[1:]]))

    def run(x, y, out, mask):
        x, y = (abs(z) if z.dtype.kind == "f" else z for z in (x, y))
        return ufunc(x, y, out=out, where=mask), ufunc.outer(x, x[:, :1])

    check_everywhere(run, x, y, out, mask)


def reductions(draw):
    x = draw_terms(draw, SHAPES).real
    mask, axis = draw(arrays([bool], [x.shape, x.shape[-1:]])), draw_axes(draw, x)
    options = {"axis": axis, "keepdims": pick(draw, False, True)}

    def run(x, mask, start):
        extremes = [f(x, initial=start, where=mask, **options) for f in (np.max, np.min)]
        totals = [f(x, initial=2, where=mask, **options) for f in (np.sum, np.prod)]
        return extremes, totals, [f(x, where=mask, **options) for f in (np.any, np.all)]

    check_everywhere(run, x, mask, np.array(1, x.dtype), ulps=4)


def ufunc_methods(draw):
    ufuncs = [np.maximum, np.multiply, np.subtract, np.fmin, np.add, np.logical_xor, np.bitwise_and]
    ufunc, x = pick(draw, *ufuncs), draw(arrays(REALS, SHAPES))
    axis, options = draw_axis(draw, x), pick(draw, {}, {"initial": 1})
    check_everywhere(
        lambda x: (ufunc.accumulate(x, axis), ufunc.reduce(x, axis, **options)), x, ulps=4
    )


def running_products(draw):
    x = (
        draw_small(draw, ANY, [*SHAPES, ()])
        if pick(draw, True, False)
        else draw_terms(draw, SHAPES)
    )
    axis, dtype = draw_axis(draw, x, None), pick(draw, None, np.complex128)

    def run(x):
        return x.cumprod(axis, dtype), np.cumulative_sum(x.ravel()[:9], include_initial=True)

    check_everywhere(run, x, ulps=4)


FAMILIES = [
    *(puts, puts_along_axes, masked_puts, copies, flat_indices, grids, diagonals, filled_diagonals),
    *(shifts, copying_pads, computing_pads, splits, stacks, insertions, differences, selections),
    *(einsums, products, crosses, norms, spreads, averages, nan_reductions, roundings),
    *(logarithmic_sums, interpolations, filters, masked_ufuncs, reductions, ufunc_methods),
    running_products,
]


@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.__name__)
def test_agrees_with_numpy(family, request):
    explore(request, family, cost=2)


def write_in_every_way(x, v):
    np.put(x, [1, 7, 1], v[:2])
    np.put_along_axis(x, np.array([[0], [3], [3]]), v[:3, None] ** 2, 1)
    np.putmask(x, x < -1, v)
    np.copyto(x, v * 3, where=x > 1)
    np.fill_diagonal(x[1:], np.sin(v))
    return np.multiply(x, v, out=x, where=v > 0)


PAD_MODES = ["constant", "edge", "wrap", "reflect", "symmetric", "linear_ramp", "mean", "maximum"]
# Each takes a matrix of 3 by 4, and a vector of 4.
SMOOTH = {
    "puts": write_in_every_way,
    "diagonals": lambda x, v: (np.diag(v, 1), x.diagonal(1), x.trace(), np.tril(x), np.triu(x, 1)),
    "shifts": lambda x, v: (np.roll(x, 5), np.tile(v, (2, 2)), np.meshgrid(v, x[0]), np.diff(x, 2)),
    "pads": lambda x, v: [np.pad(x, (1, 5), mode) for mode in PAD_MODES],
    "joins": lambda x, v: (
        np.split(np.vstack([x, v]), 2),
        np.column_stack([x.T, v]),
        np.hstack([np.append(x, v), np.insert(v, [1, 1], x[0, :2]), np.delete(v, 2)]),
    ),
    "products": lambda x, v: (
        np.einsum("ij,kj,j->ik", x, x, v),
        np.einsum("ii", x[:, 1:]),
        np.tensordot(x, x, (0, 0)),
        np.outer(v, x),
        np.cross(x.T, v[1:]),
    ),
    "norms": lambda x, v: [np.linalg.norm(x, p, 1) for p in (None, 1, 3, np.inf)],
    "spreads": lambda x, v: (x.var(0), x.std(ddof=1, where=x > -1), np.linalg.norm(x)),
    "reductions": lambda x, v: (
        x.max(1, initial=v[0], where=v > 0),
        x.prod(0, initial=v[1], where=x > 0),
        np.cumprod(x * (x > -1), 1),
        np.maximum.accumulate(x),
        np.logaddexp.reduce(x, 1),
    ),
    "elementwise": lambda x, v: (
        np.logaddexp(x, v),
        np.logaddexp(v, v),
        np.select([x > 1, x < 0], [x * v, v], x[0, 0]),
        np.nan_to_num(np.where(x > 0, x, np.inf), posinf=1) + x.round(1),
    ),
    "interp": lambda x, v: np.interp(x, np.cumsum(v * v) - 2, v, left=v[1]),
}


@pytest.mark.parametrize("name", SMOOTH)
def test_derivatives(name):
    rng = np.random.default_rng(3)
    check_derivatives(SMOOTH[name], rng.normal(size=(3, 4)), rng.normal(size=4))
