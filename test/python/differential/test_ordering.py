"""Sorting, searching and grouping against NumPy, on every back end."""

import numpy as np
import pytest
from agreement import (
    FLOATS,
    INTEGERS,
    arrays,
    assert_same,
    check,
    check_derivatives,
    check_everywhere,
    explore,
)
from hypothesis import strategies as st

import indexed_update as iu

ORDERED = [np.dtype(np.float32), *INTEGERS, *FLOATS, np.dtype(bool)]
# NumPy's sort of bfloat16 does not put NaN last.
NATIVE = [dtype for dtype in ORDERED if dtype.kind != "V"]
REALS = [np.float64, np.float32, np.int32, np.uint8]
VECTORS = [(9,), (0,), (1,), (2,), (37,)]
SHAPES = [(3, 7), *VECTORS, (5, 1), (0, 3), (4, 0), (2, 3, 4)]


def is_traced(x):
    return type(x) is iu.Tracer


def draw_axis(draw, x, may_be_none=True):
    return draw(st.sampled_from([*range(-x.ndim, x.ndim), *[None] * may_be_none]))


def draw_ids(draw, shape, low, high):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    return rng.integers(low, high, shape).astype(draw(st.sampled_from([np.int64, np.int8])))


def order_stably(x, axis):
    keys = x.astype(np.float32) if x.dtype.kind == "V" and not is_traced(x) else x
    return np.argsort(keys, axis, kind="stable")


def unsign_zeros(x):
    """Which of -0 and +0 stands for both is up to NumPy's unstable sort."""
    return x + x.dtype.type(0) if x.dtype.kind == "f" else x


def sorts(draw):
    x = draw(arrays(ORDERED, SHAPES))
    axis = draw_axis(draw, x)

    def run(x):
        order = order_stably(x, axis)
        return order, np.sort(x, axis) if is_traced(x) else np.take_along_axis(x, order, axis)

    check_everywhere(run, x)


def ends_of_sorts(draw):
    x = draw(arrays(NATIVE, [(3, 70), (150,), (3,), (0,)]))
    keys = [np.s_[:3], np.s_[-4:], np.s_[2:5:2], np.s_[:-3:-1], np.s_[2::-1], np.s_[-3:-1]]
    key = draw(st.sampled_from(keys))
    check_everywhere(
        lambda x: (
            order_stably(x, -1)[..., key],
            order_stably(x, -1)[..., ::-1][..., key],
            np.sort(x.T, 0, kind="stable")[key],
        ),
        x,
    )


def partitions(draw):
    x = draw(arrays(NATIVE, SHAPES))
    axis, kth = draw_axis(draw, x), draw(st.sampled_from([0, -1, 2, [0, 1], 40]))

    def run(x):
        found = np.partition(x, kth, axis), np.argpartition(x, kth, axis)
        return found if is_traced(x) else (np.sort(x, axis, "stable"), order_stably(x, axis))

    check_everywhere(run, x)


def lexsorts(draw):
    x = draw(arrays(NATIVE, SHAPES))
    y, axis = draw(arrays(NATIVE, [x.shape])), draw_axis(draw, x, may_be_none=False)
    check_everywhere(
        lambda x, y: (np.lexsort((x, y), axis), np.lexsort(np.stack([y, y > 0, y < 2]), axis)), x, y
    )


def top_k(draw):
    x = draw(arrays(ORDERED, [*SHAPES, (2, 200)]))
    axis = draw_axis(draw, x, may_be_none=False)
    k = draw(st.integers(0, min(x.shape[axis], 9)))

    def run(x):
        if is_traced(x):
            return iu.top_k(x, k, axis)
        order = order_stably(~x if x.dtype.kind in "biu" else -x, axis).take(range(k), axis)
        return np.take_along_axis(x, order, axis), order

    check_everywhere(run, x)


def quantiles(draw):
    x = draw(arrays(REALS[:2], [shape for shape in SHAPES if 0 not in shape]))
    axis, keepdims = draw_axis(draw, x), draw(st.booleans())
    check_everywhere(
        lambda x: (
            np.median(x, axis, keepdims=keepdims),
            np.median(x > 0, axis),
            np.quantile(x.clip(-9, 9), 0.3, axis, keepdims=keepdims),
            np.percentile(x.clip(-9, 9), [0, 55, 100], axis, keepdims=keepdims),
        ),
        x,
        ulps=16,
    )


def uniques(draw):
    x = draw(arrays(NATIVE, SHAPES))
    axis, equal_nan = draw_axis(draw, x), draw(st.booleans())

    def run(x):
        values, *others = np.unique(x, True, True, True, axis, equal_nan=equal_nan)
        return unsign_zeros(values), others, unsign_zeros(np.unique(x))

    check_everywhere(run, x)


def memberships(draw):
    x, y = draw(arrays(NATIVE, SHAPES)), draw(arrays(NATIVE, SHAPES))
    check_everywhere(lambda x, y: (np.isin(x, y), np.isin(x, [1, 3], invert=True)), x, y)


def sets(draw):
    x, y = draw(arrays(NATIVE, SHAPES)), draw(arrays(NATIVE, SHAPES))
    function = draw(st.sampled_from([np.intersect1d, np.union1d, np.setdiff1d]))
    check_everywhere(lambda x, y: unsign_zeros(function(x, y)), x, y)


def searches(draw):
    keys, values = draw(arrays(NATIVE, VECTORS)), draw(arrays(NATIVE, [*SHAPES, ()]))
    side = draw(st.sampled_from(["left", "right"]))
    check_everywhere(
        lambda keys, values: (
            np.searchsorted(np.sort(keys), values, side),
            keys.searchsorted(values, side, sorter=keys.argsort()),
            np.searchsorted(np.sort(keys), 0.5),
        ),
        keys,
        values,
    )


def digitized(draw):
    bins, x = draw(arrays(REALS, VECTORS)), draw(arrays(REALS, SHAPES))
    bins = draw(st.sampled_from([np.sort, lambda b: np.sort(b)[::-1], np.copy]))(bins[bins == bins])
    check_everywhere(
        lambda x, b: (np.digitize(x, b), np.digitize(x, b, right=True)), x, bins.copy()
    )


def bincounts(draw):
    weights = draw(arrays(NATIVE, [(9,), (1,), (37,)]))
    ids = draw_ids(draw, weights.shape, draw(st.sampled_from([0, 0, -1])), 6)
    least = draw(st.integers(0, 9))
    check_everywhere(
        lambda ids, w: (
            np.bincount(ids),
            np.bincount(ids, w, least),
            np.bincount(ids[:0], None, 2),
        ),
        ids,
        weights,
    )


def histograms(draw):
    x = draw(arrays(REALS, SHAPES))
    bins = draw(st.integers(1, 9))
    forms = [
        lambda x, edges: np.histogram(x[np.abs(x.astype(float)) < 9], bins),
        lambda x, edges: np.histogram(x, edges),
        lambda x, edges: np.histogram(x, bins, (-3, 3.5)),
        lambda x, edges: np.histogram(x, [-1, 0, 2], weights=(x > 0) * 1.5),
        lambda x, edges: np.histogram(x, bins, (edges[0], edges[-1]), density=True),
        lambda x, edges: np.histogram2d(x.ravel() * 1.0, x.ravel() % 3, (edges, 3), [None, (0, 3)]),
    ]
    check_everywhere(draw(st.sampled_from(forms)), x, np.array([-4.0, -1, -1, 0.5, 4]), ulps=4)


def repeats(draw):
    x = draw(arrays([*ORDERED, np.complex64], SHAPES))
    axis = draw_axis(draw, x)
    size = x.size if axis is None else x.shape[axis]
    counts = draw_ids(draw, size, draw(st.sampled_from([0, 0, 0, -1])), 4)
    fixed = np.abs(counts).tolist()
    check_everywhere(
        lambda x, counts, times: (
            np.repeat(x, counts, axis),
            x.repeat(times, axis),
            x.repeat(2, axis),
            x.repeat(fixed, axis),
        ),
        x,
        counts,
        draw_ids(draw, (), 0, 3),
    )


def nonzeros(draw):
    x = draw(arrays([*ORDERED, np.complex64], [*SHAPES, ()]))
    axis = draw_axis(draw, x)
    check_everywhere(
        lambda x: (
            np.flatnonzero(x),
            np.argwhere(x),
            np.where(x[None]),
            np.count_nonzero(x, axis, keepdims=True),
        ),
        x,
    )


def reduceats(draw):
    x = draw(arrays(NATIVE, SHAPES))
    axis = draw_axis(draw, x, may_be_none=False)
    ufunc = draw(st.sampled_from([np.add, np.maximum, np.multiply, np.logical_or, np.fmin]))
    ends = draw(st.sampled_from([0, 0, 0, 1]))
    starts = draw_ids(draw, draw(st.integers(0, 5)), -ends, max(x.shape[axis], 1) + ends)
    check_everywhere(lambda x, starts: ufunc.reduceat(x, starts, axis), x, starts, ulps=4)


def reduce_segments(name, data, ids, count):
    if is_traced(data):
        return getattr(iu, f"segment_{name}")(data, ids, count)
    if name in ("mean", "softmax"):
        wide = data.astype(np.float64)
        if name == "softmax":
            wide = np.exp(wide - reduce_segments("max", wide, ids, count)[ids])
        totals = reduce_segments("sum", wide, ids, count)
        sizes = np.maximum(reduce_segments("sum", np.ones_like(wide), ids, count), 1)
        result = totals / sizes if name == "mean" else wide / totals[ids]
        return result if data.dtype.kind in "iu" else result.astype(data.dtype)
    limits = np.iinfo(data.dtype) if data.dtype.kind in "iu" else None
    ufunc, identity = {
        "sum": (np.add, 0),
        "prod": (np.multiply, 1),
        "min": (np.minimum, limits.max if limits else np.inf),
        "max": (np.maximum, limits.min if limits else -np.inf),
    }[name]
    result = np.full((count, *data.shape[ids.ndim :]), identity, data.dtype)
    ufunc.at(result, ids, data)
    return result


SEGMENTED = ["sum", "prod", "min", "max", "mean", "softmax"]


def segments(draw):
    data = draw(arrays([*REALS, np.float16], SHAPES))
    ids = draw_ids(draw, data.shape[: draw(st.integers(1, data.ndim))], 0, 5)
    count = draw(st.sampled_from([7, 5, 3]))
    check_everywhere(
        lambda data, ids: [reduce_segments(name, data, ids, count) for name in SEGMENTED],
        data,
        ids,
        ulps=16,
    )


@pytest.mark.parametrize(
    "family",
    [
        *(sorts, ends_of_sorts, partitions, lexsorts, top_k, quantiles, uniques, sets, searches),
        *(memberships, digitized, bincounts, histograms, repeats, nonzeros, reduceats, segments),
    ],
)
def test_against_numpy(family, request):
    explore(request, family)


IDS = np.array([3, 0, 3, 1, 3])


def ids_like(x):
    return iu.asarray(IDS) if is_traced(x) else IDS


DIFFERENTIABLE = {
    "sort": lambda x: (np.sort(x, 0), np.sort(x, None)[-3:], np.partition(x, 1)[:, 1]),
    "top_k": lambda x: iu.top_k(x, 2)[0],
    "quantiles": lambda x: (np.median(x, 1), np.quantile(x, [0.2, 0.9], 0)),
    "unique": lambda x: (np.unique(x), np.unique(x, axis=0)),
    "counts": lambda x: (
        np.bincount(IDS, x[:, 0]),
        np.histogram(IDS, [0, 1, 4], weights=x[:, 1])[0],
    ),
    "repeat": lambda x: (x.repeat(ids_like(x), 0), x.repeat(2)),
    "reduceat": lambda x: [f.reduceat(x, [0, 3, 1]) for f in (np.add, np.multiply, np.maximum)],
    "segments": lambda x: [reduce_segments(name, x, IDS, 4)[[0, 1, 3]] for name in SEGMENTED],
}


@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_derivatives(name):
    check_derivatives(DIFFERENTIABLE[name], np.random.default_rng(1).normal(size=(5, 4)))


@pytest.mark.parametrize(
    ("spread", "dtype"), [(3, np.int64), (3, np.uint64), (60_000, np.int32), (2**62, np.int64)]
)
def test_unique_of_narrow_and_wide_ranges(spread, dtype, compute):
    x = np.random.default_rng(0).integers(-spread, spread, 4100).astype(dtype)
    assert_same(compute(lambda x: [*np.unique_all(x)], x), [*np.unique(x, True, True, True)])


def test_histogram2d():
    x, y = np.random.default_rng(0).normal(size=(2, 99))
    check(lambda x, y: np.histogram2d(x, y, (3, 4), density=True, weights=x * x), x, y, ulps=4)


def test_results_with_names():
    x = np.array([[2.0, np.nan], [2.0, np.nan]])
    check(lambda x: (np.unique_counts(x), np.unique_inverse(x), np.unique_values(x[:, 0])), x)


def test_outside_jit():
    assert_same(iu.top_k([[1, 3, 3], [2, 0, 2]], 1), (np.array([[3], [2]]), np.array([[1], [0]])))
    assert_same(iu.segment_mean([1, 2, 9], [2, 2, 0], 3), np.array([9, 0, 1.5]))
    dropped = iu.segment_softmax([1.0, 1.0, 5.0], [0, 0, -1], 1, mode="drop")
    assert_same(dropped, np.array([0.5, 0.5, 0]))


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda x: iu.top_k(x, 4), ValueError, "k from 0"),
        (lambda x: iu.top_k(x[x > 0], 3), ValueError, "k from 0"),
        (lambda x: np.sort(x * 1j), TypeError, "no order"),
        (lambda x: iu.segment_sum(x, x - 1, 3), IndexError, "index -1"),
        (lambda x: iu.segment_sum(x[:1], x, 3), ValueError, "shape of the data"),
        (lambda x: iu.segment_sum(x, x * 1.0, 3), TypeError, "integers as segment ids"),
        (lambda x: np.split(x, np.flatnonzero(x)), TypeError, "Python cannot go through it"),
        (lambda x: np.histogram(x, "auto"), TypeError, "number or their edges"),
    ],
)
def test_mistakes(function, error, message):
    with pytest.raises(error, match=message):
        iu.jit(function)(np.arange(3))


def test_stack_of_arrays_that_turn_out_empty():
    check(np.argwhere, np.zeros((4, 0)))


def draw_keys(kind, shape):
    rng = np.random.default_rng(0)
    return {
        "floats": lambda: rng.normal(size=shape).astype(np.float32),
        "doubles": lambda: rng.normal(size=shape),
        "few": lambda: rng.integers(-5, 5, shape),
        "equal": lambda: np.ones(shape, np.int16),
        "ascending": lambda: np.arange(np.prod(shape)).reshape(shape),
        # Keys that differ only in the low bits, which packing drops.
        "clusters": lambda: (rng.integers(-2, 2, shape) << 62) + rng.integers(0, 999, shape),
    }[kind]()


@pytest.mark.parametrize("kind", ["floats", "doubles", "few", "equal", "ascending", "clusters"])
@pytest.mark.parametrize("shape", [(100_003,), (5, 30_001), (9001, 11)])
def test_long_sorts_at_any_thread_count(kind, shape, threads):
    def run(x):
        whole, head, tail = (np.argsort(x, stable=True) for _ in range(3))
        return whole, head[..., :700], tail[..., -1]

    x, compiled = draw_keys(kind, shape), iu.jit(run)
    for count in 1, 2, 3, 64:
        threads(count)
        for found, wanted in zip(compiled(x), run(x), strict=True):
            np.testing.assert_array_equal(found, wanted)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i1", "u2", "i4", "i8", "u8"])
def test_a_long_sort_gives_its_keys(dtype, threads):
    threads(3)
    rng, dtype = np.random.default_rng(0), np.dtype(dtype)
    size = 150_001
    wide = np.frombuffer(rng.bytes(size * dtype.itemsize), dtype).copy()
    wide[::1000] = dtype.type(-0.0)
    function = iu.jit(lambda x: (np.sort(x), np.argsort(x), iu.top_k(x, x.size)))
    for x in wide, *(rng.integers(-n, n, size).astype(dtype) for n in (3, 30_000)):
        order = np.argsort(x, kind="stable")
        keys, positions, (top, where) = function(x)
        assert_same((keys, positions, top), (x[order], order, x[where]))
        assert keys.tobytes() == x[order].tobytes()


@pytest.mark.parametrize("side", ["left", "right"])
def test_long_searches(side):
    rng = np.random.default_rng(0)
    keys = np.sort(rng.integers(0, 9000, 270_001)).astype(np.float32)
    keys[-3:] = np.nan
    rising = np.arange(-500, 9501, dtype=np.float32)
    holed = np.where(rising % 777 == 0, np.float32("nan"), rising)
    function = iu.jit(lambda keys, values: np.searchsorted(keys, values, side))
    for values in rising, rising[::-1].copy(), holed, rng.permutation(rising), rising * 0:
        assert_same(function(keys, values), np.searchsorted(keys, values, side))
