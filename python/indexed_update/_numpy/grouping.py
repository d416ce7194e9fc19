"""NumPy's functions that group, count, search and repeat."""

import math
import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .._core.creation import arange, asarray, full, zeros
from .._core.dtypes import BOOL, FLOAT64, INT64, UINT64, get_kind, get_working_dtype, to_dtype
from .._core.trace import emit, require
from .._core.tracer import Tracer
from .._core.values import cast, holds_tracer, to_operand, to_tracer
from .._indexing import views
from .ordering import lexsort, sort


def _flatten(a: Any) -> Tracer:
    array = to_tracer(a)
    return array if array.ndim == 1 else views.reshape(array, -1)


def _take(a: Tracer, positions: Any, axis: int) -> Any:
    return a.at[(*[slice(None)] * axis, positions)].get()


def _to_indices(given: Any, name: str) -> Tracer:
    array = asarray(given, INT64 if isinstance(given, list | tuple) and not given else None)
    if array.dtype.kind not in "biu":
        raise TypeError(f"expected integers as {name}, but found {array.dtype}")
    return cast(array, INT64)


def _number_rows(a: Any, axis: int) -> Any:
    """Gives equal slices along `axis` equal numbers, which grow in lexicographic order."""
    count, size = a.shape[axis], math.prod(a.shape[:axis] + a.shape[axis + 1 :])
    rows = views.reshape(np.moveaxis(a, axis, 0), (count, size))
    if rows.static_shape[1] == 0:
        return zeros(count, INT64)
    order = lexsort(rows.T[::-1])
    previous = order[np.maximum(arange(count) - 1, 0)]
    numbers = (rows[order] != rows[previous]).any(axis=1).cumsum()
    return zeros(count, INT64).at[order].set(numbers, unique_indices=True)


def unique(
    ar: Tracer,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    source = _flatten(ar) if axis is None else ar
    along = normalize_axis_index(axis or 0, source.ndim)
    keys = source if source.ndim == 1 else _number_rows(source, along)
    array = keys.use()
    results = emit().unique(array, not equal_nan, keys.dtype.kind == "u")
    first, groups, counts = (Tracer(result, INT64) for result in results)
    if axis is None and ar.ndim != 1:
        groups = views.reshape(groups, ar.shape).as_array()
    extras = [first] * return_index + [groups] * return_inverse + [counts] * return_counts
    values = _take(source, first, along)
    return (values, *extras) if extras else values


def unique_values(x: Tracer) -> Any:
    return unique(x, equal_nan=False)


def unique_counts(x: Tracer) -> Any:
    return type(np.unique_counts([]))(*unique(x, return_counts=True, equal_nan=False))


def unique_inverse(x: Tracer) -> Any:
    return type(np.unique_inverse([]))(*unique(x, return_inverse=True, equal_nan=False))


def unique_all(x: Tracer) -> Any:
    return type(np.unique_all([]))(*unique(x, True, True, True, equal_nan=False))


def searchsorted(a: Any, v: Any, side: str = "left", sorter: Any = None) -> Tracer:
    if side not in ("left", "right"):
        raise ValueError(f"expected the side 'left' or 'right', but found {side!r}")
    keys, values = to_tracer(a), to_tracer(v)
    if sorter is not None:
        keys = _take(keys, _to_indices(sorter, "the sorter"), 0)
    dtype = to_dtype(np.result_type(keys.dtype, values.dtype))
    operands = cast(keys, dtype).use(), cast(values, dtype).use()
    return Tracer(emit().search_sorted(*operands, side == "right", dtype.kind == "u"), INT64)


def digitize(x: Any, bins: Any, right: bool = False) -> Any:
    edges = to_tracer(bins)
    if edges.ndim != 1:
        raise ValueError(f"expected bins of one dimension, but found {edges}")
    falls, rises = (edges[1:] < edges[:-1]).any(), (edges[1:] > edges[:-1]).any()
    require(~(falls & rises), ValueError, "bins must be monotonically increasing or decreasing")
    found = searchsorted(np.where(falls, edges[::-1], edges), x, "left" if right else "right")
    return np.where(falls, edges.shape[0] - found, found)[()]


def isin(
    element: Any,
    test_elements: Any,
    assume_unique: bool = False,
    invert: bool = False,
    *,
    kind: str | None = None,
) -> Any:
    values, members = to_tracer(element), _flatten(test_elements)
    keys = values
    if {values.dtype.kind, members.dtype.kind} == {"i", "u"}:
        # Their common dtype may be a float, which would round.
        keys, members = cast(values, UINT64), members[members >= 0]
    members = sort(members)
    place = searchsorted(cast(members, UINT64) if keys is not values else members, keys)
    found = (place < members.shape[0]) & (members.at[place].get(mode="fill") == values)
    return asarray(~found if invert else found)


def union1d(ar1: Any, ar2: Any) -> Any:
    return np.unique(np.concatenate([_flatten(ar1), _flatten(ar2)]))


def intersect1d(ar1: Any, ar2: Any, assume_unique: bool = False) -> Any:
    values = unique(_flatten(ar1))
    return values[isin(values, ar2)].astype(np.result_type(values, to_tracer(ar2).dtype))


def setdiff1d(ar1: Any, ar2: Any, assume_unique: bool = False) -> Any:
    values = _flatten(ar1) if assume_unique else unique(_flatten(ar1))
    return values[isin(values, ar2, invert=True)]


def bincount(x: Any, /, weights: Any = None, minlength: Any = 0) -> Any:
    ids = _to_indices(x, "the bins")
    if ids.ndim != 1:
        raise ValueError(f"expected bins of one dimension, but found {ids}")
    require(minlength >= 0, ValueError, "'minlength' must not be negative")
    # As an unsigned number, a negative bin is the greatest.
    greatest = np.max(cast(ids, UINT64), initial=0).astype(INT64)
    require(greatest >= 0, ValueError, "bincount takes no negative bins")
    size = np.maximum(greatest + (ids.shape[0] != 0), minlength)
    added = to_tracer(np.int64(1) if weights is None else weights)
    if weights is not None:
        is_aligned = added.ndim == 1 and added.shape[0] == ids.shape[0]
        require(is_aligned, ValueError, "The weights and list don't have the same length.")
        added = cast(added, FLOAT64) if added.dtype.kind != "c" else added
    counts = zeros(size, INT64 if weights is None else FLOAT64)
    return counts.at[ids].add(added, wrap_negative_indices=False)


def _divide_range(a: Tracer, bins: int, limits: Any) -> Any:
    """Returns the edges of equal bins."""
    if limits is not None and not holds_tracer(limits):
        return to_tracer(np.histogram_bin_edges(np.empty(0, a.dtype), bins, limits))
    if bins < 1:
        raise ValueError("`bins` must be positive, when an integer")
    if limits is None:
        # NumPy's range for no samples is 0 to 1.
        padded = np.concatenate([a, arange(2 * (a.size == 0)).astype(a.dtype)])
        limits = padded.min(), padded.max()
    dtype = np.result_type(a, *limits, 0.0)
    low, high = (asarray(limit).astype(dtype) for limit in limits)
    is_valid = np.isfinite(low) & np.isfinite(high) & (low <= high)
    require(is_valid, ValueError, "the range of a histogram must be finite, and not decrease")
    margin = np.where(low == high, 0.5, 0).astype(dtype)
    low, high = low - margin, high + margin
    edges = (arange(bins + 1).astype(dtype) * ((high - low) / bins) + low).at[-1].set(high)
    require((edges[:-1] < edges[1:]).all(), ValueError, "Too many bins for data range")
    return edges


def _find_bins(a: Any, bins: Any, limits: Any) -> tuple[Any, Any]:
    """Returns the bin of each sample, or -1 if it has none, and the edges."""
    if isinstance(bins, str):
        raise TypeError(f"the bins {bins!r} are not supported; give their number or their edges")
    samples = _flatten(a)
    samples = cast(samples, np.dtype(np.uint8)) if samples.dtype == BOOL else samples
    if np.ndim(bins) == 0:
        edges = _divide_range(samples, operator.index(bins), limits)
    else:
        edges = np.copy(to_tracer(bins))
        if edges.ndim != 1:
            raise ValueError("`bins` must be 1d, when an array")
        require(~(edges[:-1] > edges[1:]).any(), ValueError, "`bins` must increase monotonically")
    # The last bin also holds its upper edge.
    place = searchsorted(edges[:-1], samples, "right") - 1
    return np.where(samples <= edges[-1], place, -1), edges


def _count_into(shape: Any, place: Any, added: Tracer) -> Any:
    wide = np.result_type(added.dtype, FLOAT64) if get_kind(added.dtype) in "fc" else added.dtype
    return zeros(shape, wide).at[place].add(added, mode="drop", wrap_negative_indices=False)


def histogram(
    a: Any, bins: Any = 10, range: Any = None, density: bool | None = None, weights: Any = None
) -> tuple[Any, Any]:
    if weights is not None and to_tracer(weights).ndim != to_tracer(a).ndim:
        raise ValueError("weights should have the same shape as a.")
    place, edges = _find_bins(a, bins, range)
    added = to_tracer(np.int64(1)) if weights is None else _flatten(weights)
    counts = _count_into(edges.shape[0] - 1, place, added).astype(added.dtype)
    if density:
        counts = counts / (edges[1:] - edges[:-1]).astype(FLOAT64) / counts.sum()
    return counts, edges


def histogram2d(
    x: Any, y: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None
) -> tuple[Any, Any, Any]:
    is_pair = (isinstance(bins, list | tuple) or np.ndim(bins) > 0) and len(bins) == 2
    limits = (None, None) if range is None else range
    axes = zip(np.stack([x, y]), bins if is_pair else (bins, bins), limits, strict=True)
    # Unlike in `histogram`, a given range does not take the precision of the samples.
    (rows, down), (columns, across) = (
        _find_bins(a if ends is None else a.astype(FLOAT64), count, ends) for a, count, ends in axes
    )
    added = cast(np.float64(1) if weights is None else weights, FLOAT64)
    counts = _count_into((down.shape[0] - 1, across.shape[0] - 1), (rows, columns), added)
    if density:
        counts = counts / np.diff(down)[:, None] / np.diff(across) / counts.sum()
    return counts, down, across


def _repeat_positions(counts: Tracer) -> Tracer:
    array = counts.use()
    return Tracer(emit().repeat(array), INT64)


def repeat(a: Tracer, repeats: Any, axis: int | None = None) -> Any:
    source = _flatten(a) if axis is None or a.ndim == 0 else a
    along = normalize_axis_index(axis or 0, source.ndim)
    before, size, after = source.shape[:along], source.shape[along], source.shape[along + 1 :]
    counts = to_operand(repeats)
    if isinstance(counts, Tracer):
        counts = _to_indices(counts, "the repeats")
    else:
        counts = np.asarray(counts).astype(INT64)
    shape = counts.static_shape if isinstance(counts, Tracer) else counts.shape
    if shape in ((), (1,)):
        times = counts.reshape(())[()]
        require(times >= 0, ValueError, "negative dimensions are not allowed")
        column = views.reshape(source, (*before, size, 1, *after))
        block = views.broadcast(column, (*before, size, times, *after))
        return views.reshape(block, (*before, size * times, *after))

    is_aligned = len(shape) == 1 and counts.shape[0] == size
    require(is_aligned, ValueError, "expected one count for each element, or one for all")
    if isinstance(counts, Tracer):
        return _take(source, _repeat_positions(counts), along)
    return _take(source, np.repeat(np.arange(len(counts)), counts), along)


def reduceat(ufunc: np.ufunc, array: Any, indices: Any, axis: int = 0, dtype: Any = None) -> Any:
    """Takes the first element of each stretch, and applies `ufunc.at` with the others."""
    source, starts = to_tracer(array), _to_indices(indices, "the indices")
    result_dtype = to_dtype(ufunc.reduceat(np.ones(1, source.dtype), [0], dtype=dtype).dtype)
    along = normalize_axis_index(axis, source.ndim)
    source = cast(cast(source, result_dtype), get_working_dtype(result_dtype))
    leading: list[Any] = [slice(None)] * along
    result = source.at[(*leading, starts)].get(wrap_negative_indices=False)

    count, size = starts.shape[0], source.shape[along]
    ends = starts.at[arange(count) + 1].get(fill_value=0)
    ends = np.where(arange(count) + 1 == count, size, ends)
    lengths = np.maximum(np.minimum(ends, size) - np.maximum(starts, 0) - 1, 0)
    stretch = _repeat_positions(lengths)
    offsets = starts + 1 + lengths - lengths.cumsum()
    others = _take(source, offsets[stretch] + arange(stretch.shape[0]), along)
    ufunc.at(result, (*leading, stretch), others)
    return cast(result, result_dtype)


def flatnonzero(a: Tracer) -> Any:
    return np.nonzero(_flatten(a))[0]


def argwhere(a: Tracer) -> Any:
    if a.ndim == 0:
        return full((count_nonzero(a), 0), 0, INT64)
    return np.stack(np.nonzero(a)).T


def count_nonzero(a: Tracer, axis: Any = None, *, keepdims: bool = False) -> Any:
    return np.sum(cast(a, BOOL), axis, INT64, keepdims=keepdims)
