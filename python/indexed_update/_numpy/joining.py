"""NumPy's functions that join, split, repeat or shift traced arrays."""

import itertools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from .._core.creation import arange, asarray, ones, zeros
from .._core.dtypes import INT64
from .._core.trace import require
from .._core.tracer import Tracer, reveal, to_shape
from .._core.values import cast, holds_tracer
from .._indexing import views
from . import creation
from .arguments import along, lay_out, to_array, to_positions, to_vector, with_extent
from .positions import cycle, orient
from .shapes import concatenate


def _raise_rank(given: Any, rank: int) -> Any:
    """As `numpy.atleast_1d`, `_2d` and `_3d`."""
    array = asarray(given)
    if array.ndim >= rank:
        return array
    return _raise_rank(array[..., None] if array.ndim == 2 else array[None], rank)


def _at_least(rank: int) -> Callable[..., Any]:
    def convert(*arrays: Any) -> Any:
        results = tuple(_raise_rank(x, rank) for x in arrays)
        return results[0] if len(results) == 1 else results

    return convert


atleast_1d, atleast_2d, atleast_3d = map(_at_least, (1, 2, 3))


def hstack(tup: Sequence[Any], *, dtype: Any = None) -> Any:
    pieces = [_raise_rank(to_array(x), 1) for x in tup]
    return concatenate(pieces, int(pieces[0].ndim > 1), dtype=dtype)


def vstack(tup: Sequence[Any], *, dtype: Any = None) -> Any:
    return concatenate([_raise_rank(to_array(x), 2) for x in tup], dtype=dtype)


def dstack(tup: Sequence[Any]) -> Any:
    return concatenate([_raise_rank(to_array(x), 3) for x in tup], 2)


def column_stack(tup: Sequence[Any]) -> Any:
    return concatenate([x if x.ndim > 1 else to_vector(x)[:, None] for x in map(to_array, tup)], 1)


def block(arrays: Any) -> Any:
    def measure(item: Any) -> tuple[int, int]:
        """Returns how deep the lists are, and the greatest rank in them."""
        if type(item) is tuple:
            raise TypeError("the blocks must be in lists, and not in tuples")
        if type(item) is not list:
            return 0, np.ndim(item)
        depths, ranks = zip(*map(measure, item), strict=True)
        if len(set(depths)) > 1:
            raise ValueError("the lists of blocks differ in depth")
        return depths[0] + 1, max(ranks)

    def join(item: Any, depth: int) -> Any:
        if depth:
            return concatenate([join(x, depth - 1) for x in item], -depth)
        return creation.array(item, ndmin=rank)

    depth, rank = measure(arrays)
    rank = max(depth, rank)
    return join(arrays, depth)


def append(arr: Any, values: Any, axis: int | None = None) -> Any:
    return concatenate([arr, values], axis)


def _is_count(cuts: Any) -> bool:
    return not isinstance(cuts, list | tuple) and np.ndim(cuts) == 0


def array_split(ary: Any, indices_or_sections: Any, axis: int = 0) -> list[Any]:
    array, cuts = asarray(ary), reveal(indices_or_sections)
    extent, axis = array.shape[axis], normalize_axis_index(axis, array.ndim)
    if _is_count(cuts):
        count = int(cuts)
        if count <= 0:
            raise ValueError("number sections must be larger than 0")
        size, extra = divmod(extent, count)
        cuts = [i * size + np.minimum(i, extra) for i in range(1, count)]
    bounds = itertools.pairwise([None, *cuts, None])
    return [array[along(axis, slice(*pair))] for pair in bounds]


def split(ary: Any, indices_or_sections: Any, axis: int = 0) -> list[Any]:
    if _is_count(reveal(indices_or_sections)):
        is_even = np.shape(ary)[axis] % int(indices_or_sections) == 0
        require(is_even, ValueError, "array split does not result in an equal division")
    return array_split(ary, indices_or_sections, axis)


def _splitting(axis: int, least_rank: int) -> Callable[..., list[Any]]:
    def split_along(ary: Any, indices_or_sections: Any) -> list[Any]:
        if np.ndim(ary) < least_rank:
            raise ValueError(f"this split needs an array of {least_rank} or more dimensions")
        return split(ary, indices_or_sections, min(axis, np.ndim(ary) - 1))

    return split_along


vsplit, hsplit, dsplit = _splitting(0, 2), _splitting(1, 1), _splitting(2, 3)


def unstack(x: Any, /, *, axis: int = 0) -> tuple[Any, ...]:
    return tuple(np.moveaxis(x, axis, 0))


def broadcast_arrays(*args: Any) -> tuple[Any, ...]:
    arrays = [asarray(x) for x in args]
    shapes = {x.static_shape for x in arrays}
    if len(arrays) == 1 or (len(shapes) == 1 and None not in shapes.pop()):
        return tuple(arrays)
    shape: list[Any] = [1] * max(x.ndim for x in arrays)
    for x in arrays:
        for axis in range(-x.ndim, 0):
            if x.static_shape[axis] != 1 and (isinstance(shape[axis], Tracer) or shape[axis] == 1):
                shape[axis] = x.shape[axis]
    return tuple(np.broadcast_to(x, shape) for x in arrays)


def meshgrid(*xi: Any, copy: bool = True, sparse: bool = False, indexing: str = "xy") -> Any:
    if indexing not in ("xy", "ij"):
        raise ValueError("valid values for `indexing` are 'xy' and 'ij'")
    axes = [*range(len(xi))]
    if indexing == "xy":
        axes[:2] = axes[:2][::-1]
    vectors = (x if x.ndim == 1 else x.reshape(-1) for x in map(asarray, xi))
    grids: Any = [orient(x, axis, len(xi)) for x, axis in zip(vectors, axes, strict=True)]
    grids = grids if sparse else broadcast_arrays(*grids)
    return tuple(x.copy() for x in grids) if copy else grids


def tile(A: Any, reps: Any) -> Any:
    array, counts = to_array(A), to_shape(reps)
    rank = max(array.ndim, len(counts))
    padded = ((*[1] * (rank - len(x)), *x) for x in (counts, array.shape))
    pairs = list(zip(*padded, strict=True))
    spaced = array[(*[None] * (2 * (rank - array.ndim)), *[None, slice(None)] * array.ndim, ...)]
    copies = views.broadcast(spaced, [extent for pair in pairs for extent in pair])
    result = views.reshape(copies, [count * extent for count, extent in pairs])
    return lay_out(result.as_array(), array)


def resize(a: Tracer, new_shape: Any) -> Any:
    shape, values = to_shape(new_shape), to_vector(a)
    repeated = cycle(values, arange(math.prod(shape)))
    return views.reshape(views.broadcast(repeated, math.prod(shape)), shape).as_array()


def _roll_along(array: Any, shift: Any, axis: int) -> Any:
    """A read, unlike a concatenation, fuses with its user. Negative positions wrap."""
    extent = array.shape[axis]
    positions = arange(extent) - np.remainder(shift, np.maximum(extent, 1))
    return array.at[along(axis, positions)].get(mode="promise_in_bounds")


def roll(a: Tracer, shift: Any, axis: Any = None) -> Any:
    if axis is None:
        return views.reshape(roll(to_vector(a), shift, 0), a.shape).as_array()
    shifts, axes = to_shape(shift), normalize_axis_tuple(axis, a.ndim, allow_duplicate=True)
    result = a.copy()
    for i, j in np.broadcast(range(len(shifts)), range(len(axes))):
        result = _roll_along(result, shifts[i], axes[j])
    return lay_out(result, a)


def rot90(m: Any, k: int = 1, axes: Any = (0, 1)) -> Any:
    first, second = normalize_axis_tuple(axes, m.ndim)
    for _ in range(operator.index(k) % 4):
        m = np.flip(m, second).swapaxes(first, second)
    return m[...]


def _to_lines(arr: Any, axis: int | None) -> tuple[Any, int]:
    array = to_vector(arr) if axis is None else to_array(arr)
    return array, normalize_axis_index(axis or 0, array.ndim)


def delete(arr: Any, obj: Any, axis: int | None = None) -> Any:
    (array, axis), obj = _to_lines(arr, axis), reveal(obj)
    extent = array.shape[axis]
    bounds = [obj.start, obj.stop, obj.step] if isinstance(obj, slice) else obj
    if not holds_tracer([extent, bounds]):
        kept = np.delete(np.arange(extent), obj)
    elif isinstance(obj, slice) or to_array(obj).ndim:
        kept = arange(extent)[
            ones(extent, bool).at[obj if bounds is not obj else (obj,)].set(False)
        ]
    else:
        kept = arange(extent - 1)
        kept = kept + (kept >= arange(extent)[obj])
    return lay_out(array.take(kept, axis), array)


def insert(arr: Any, obj: Any, values: Any, axis: int | None = None) -> Any:
    array, axis = _to_lines(arr, axis)
    extent, values = array.shape[axis], to_array(cast(values, array.dtype))
    places = arange(extent)[obj] if isinstance(obj, slice) else to_array(obj)
    if places.ndim > 1:
        raise ValueError("the positions of insert must be one dimensional or scalar")
    if places.dtype.kind == "b":
        places = places.nonzero()[0]
    places = cast(places, INT64) if places.static_shape == (0,) else to_positions(places)
    if places.static_shape in ((), (1,)):
        values = values[(*[None] * (array.ndim - values.ndim), ...)]
        values = values if places.ndim else np.moveaxis(values, 0, axis)
        places = views.broadcast(places, values.shape[axis])
    # The read checks the bounds.
    places = arange(extent + 1).at[places + extent * (places < 0)].get(wrap_negative_indices=False)
    order, old = np.argsort(places, kind="stable"), arange(extent)
    result = zeros(with_extent(array, axis, extent + places.size), array.dtype)
    result[along(axis, old + np.searchsorted(places[order], old, "right"))] = array
    result[along(axis, places + places.at[order].set(arange(places.size)))] = values
    return lay_out(result.copy(), array)


def compress(condition: Any, a: Any, axis: int | None = None) -> Any:
    (array, axis), flags = _to_lines(a, axis), reveal(condition)
    flags = to_array(flags) if holds_tracer(flags) else np.asarray(flags)
    if flags.ndim != 1:
        raise ValueError("condition must be a 1-d array")
    return array.take(flags.nonzero()[0], axis)


def extract(condition: Any, arr: Any) -> Any:
    return compress(to_vector(condition), arr)
