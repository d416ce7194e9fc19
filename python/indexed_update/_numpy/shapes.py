"""NumPy's functions that rearrange or pick the elements of traced arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from .._core.creation import arange, asarray
from .._core.dtypes import BOOL, to_dtype, verify_same_kind
from .._core.layout import Layout, follow
from .._core.trace import emit, require
from .._core.tracer import Tracer, to_shape
from .._core.values import cast, to_tracer
from .._indexing import sharing, views
from .arguments import is_column_major

_TAKE_MODES = {"raise": "error", "wrap": "wrap", "clip": "clip"}
_NOT_ONE = "cannot select an axis to squeeze out which has size not equal to one"


def shape(a: Tracer) -> tuple[Any, ...]:
    return a.shape


def ndim(a: Tracer) -> int:
    return a.ndim


def size(a: Tracer, axis: int | None = None) -> Any:
    return a.size if axis is None else a.shape[axis]


def reshape(a: Tracer, /, shape: Any, order: str = "C") -> Tracer:
    if is_column_major(order):
        return transpose(sharing.reshape(transpose(a), to_shape(shape)[::-1]))
    return sharing.reshape(a, shape)


def ravel(a: Tracer, order: str = "C") -> Tracer:
    return sharing.reshape(transpose(a) if is_column_major(order) else a, -1, is_ravel=True)


def expand_dims(a: Tracer, axis: Any) -> Tracer:
    rank = a.ndim + np.size(axis)
    new = normalize_axis_tuple(axis, rank)
    return sharing.index(a, (*(None if i in new else slice(None) for i in range(rank)), ...))


def squeeze(a: Tracer, axis: Any = None) -> Tracer:
    if axis is None and None in a.static_shape:
        raise TypeError("this array's shape depends on data; give squeeze an axis")
    if axis is None:
        axis = [i for i, extent in enumerate(a.static_shape) if extent == 1]
    gone = normalize_axis_tuple(axis, a.ndim)
    for i in gone:
        require(a.shape[i] == 1, ValueError, _NOT_ONE)
    return sharing.index(a, (*(0 if i in gone else slice(None) for i in range(a.ndim)), ...))


def transpose(a: Tracer, axes: Any = None) -> Tracer:
    order = range(a.ndim)[::-1] if axes is None else normalize_axis_tuple(axes, a.ndim)
    if len(order) != a.ndim:
        raise ValueError("axes don't match array")
    return sharing.transpose(a, order)


def swapaxes(a: Tracer, axis1: int, axis2: int) -> Tracer:
    order = list(range(a.ndim))
    first, second = (normalize_axis_index(axis, a.ndim) for axis in (axis1, axis2))
    order[first], order[second] = second, first
    return transpose(a, order)


def matrix_transpose(x: Tracer, /) -> Tracer:
    return swapaxes(x, -1, -2)


def moveaxis(a: Tracer, source: Any, destination: Any) -> Tracer:
    sources, places = (normalize_axis_tuple(axes, a.ndim) for axes in (source, destination))
    moved = dict(zip(places, sources, strict=True))
    others = (axis for axis in range(a.ndim) if axis not in sources)
    return transpose(a, [moved[i] if i in moved else next(others) for i in range(a.ndim)])


def flip(m: Tracer, axis: Any = None) -> Any:
    axes = range(m.ndim) if axis is None else normalize_axis_tuple(axis, m.ndim)
    return m[tuple(slice(None, None, -1 if i in axes else None) for i in range(m.ndim))]


def flipud(m: Tracer) -> Any:
    return flip(m, 0)


def fliplr(m: Tracer) -> Any:
    return flip(m, 1)


def broadcast_to(array: Tracer, shape: Any) -> Tracer:
    return sharing.broadcast(array, shape)


def concatenate(arrays: Sequence[Any], /, axis: int | None = 0, *, dtype: Any = None) -> Tracer:
    pieces = [to_tracer(array) for array in arrays]
    if axis is None:
        pieces, axis = [views.reshape(piece, -1) for piece in pieces], 0
    if pieces[0].ndim == 0:
        raise ValueError("zero-dimensional arrays cannot be concatenated")
    axis = normalize_axis_index(axis, pieces[0].ndim)
    dtype = to_dtype(np.result_type(*(x.dtype for x in pieces)) if dtype is None else dtype)
    for piece in pieces:
        verify_same_kind(piece.dtype, dtype)
    values = [cast(piece, dtype).use() for piece in pieces]
    result = Tracer(emit().concatenate(values, axis), dtype)
    return result.as_array(follow(result.static_shape, [x.layout for x in pieces]))


def stack(arrays: Sequence[Any], axis: int = 0, *, dtype: Any = None) -> Tracer:
    pieces = [to_tracer(array) for array in arrays]
    along = normalize_axis_index(axis, pieces[0].ndim + 1)
    rows = [views.reshape(x, (*x.shape[:along], 1, *x.shape[along:])) for x in pieces]
    result = concatenate(rows, along, dtype=dtype)
    return result.as_array(follow(result.static_shape, [x.layout for x in pieces]))


def take(a: Any, indices: Any, axis: int | None = None, *, mode: str = "raise") -> Any:
    if mode not in _TAKE_MODES:
        raise ValueError(f"expected the mode 'raise', 'wrap' or 'clip', but found {mode!r}")
    source = views.reshape(to_tracer(a), -1) if axis is None else to_tracer(a)
    is_empty_list = isinstance(indices, list | tuple) and not indices
    positions = asarray(indices, np.intp if is_empty_list else None)
    if positions.dtype.kind not in "iu":
        verify_same_kind(positions.dtype, np.dtype(np.intp))
        positions = positions.astype(np.intp)
    key = (*[slice(None)] * normalize_axis_index(axis or 0, source.ndim), positions)
    return source.at[key].get(mode=_TAKE_MODES[mode], wrap_negative_indices=mode != "clip")


def _count_along(array: Tracer, axis: int) -> Any:
    """Returns the positions on `axis`, shaped to broadcast against `array`."""
    return arange(array.shape[axis]).at[(..., *[None] * (array.ndim - axis - 1))].get()


def index_along_axis(array: Tracer, positions: Tracer, axis: int) -> tuple[Any, ...]:
    """Returns the subscript of `take_along_axis` and `put_along_axis`."""
    if positions.dtype.kind not in "iu":
        raise IndexError("`indices` must be an integer array")
    if positions.ndim != array.ndim:
        raise ValueError("`indices` and `arr` must have the same number of dimensions")
    return tuple(positions if i == axis else _count_along(array, i) for i in range(array.ndim))


def take_along_axis(arr: Any, indices: Any, axis: int | None = -1) -> Any:
    source = views.reshape(to_tracer(arr), -1) if axis is None else to_tracer(arr)
    axis = normalize_axis_index(axis or 0, source.ndim)
    return source[index_along_axis(source, to_tracer(indices), axis)]


def nonzero(a: Tracer) -> tuple[Any, ...]:
    if a.ndim == 0:
        raise ValueError("nonzero needs an array of at least one dimension")
    mask = cast(a, BOOL)
    counts = (views.broadcast(_count_along(a, axis), a.shape) for axis in range(a.ndim))
    # NumPy returns strided views.
    return tuple(
        x.at[mask].get().as_array(Layout.unknown([None]) if a.ndim > 1 else None) for x in counts
    )
