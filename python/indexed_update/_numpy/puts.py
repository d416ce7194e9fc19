"""NumPy's functions that write into a traced array."""

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .._core.creation import arange
from .._core.dtypes import BOOL
from .._core.trace import require
from .._core.tracer import Tracer, is_weak
from .._core.values import cast, get_dtype, holds_tracer, promote, to_operand
from .._indexing import sharing, views
from .._indexing.assignments import store, to_target
from .arguments import to_array, to_mask, to_positions, to_vector, verify_cast
from .positions import confine, cycle
from .shapes import index_along_axis


def put(a: Any, ind: Any, v: Any, mode: str = "raise") -> None:
    elements = sharing.flatten(to_target(a))
    positions, values = to_vector(to_positions(ind)), to_vector(cast(v, a.dtype))
    if mode != "raise":
        positions = confine(positions, elements.size, mode)
    if values.static_shape[0] in (0, None):
        positions = positions[: np.where(values.size == 0, 0, positions.size)[()]]
    if None in values.static_shape or values.static_shape != positions.static_shape:
        values = cycle(values, arange(positions.size))
    elements[positions] = values


def put_along_axis(arr: Any, indices: Any, values: Any, axis: int | None) -> None:
    target = sharing.flatten(to_target(arr)) if axis is None else to_target(arr)
    axis = normalize_axis_index(axis or 0, target.ndim)
    target[index_along_axis(target, to_array(indices), axis)] = values


def _to_flat_mask(mask: Any, target: Tracer) -> Any:
    flags = to_vector(cast(mask, BOOL))
    require(flags.size == target.size, ValueError, "the mask and the array must be the same size")
    return flags


def _to_values(values: Any, target: Tracer) -> Any:
    """An array must cast safely, but a scalar or a list need not."""
    if isinstance(values, np.ndarray) or (isinstance(values, Tracer) and not values.is_scalar):
        verify_cast(values.dtype, target.dtype, "safe")
    return to_vector(cast(values, target.dtype))


def _put_where(target: Tracer, flags: Any, values: Any) -> None:
    store(views.reshape(np.where(flags, values, to_vector(target)), target.shape), target)


def putmask(a: Any, /, mask: Any, values: Any) -> None:
    flags, source = _to_flat_mask(mask, to_target(a)), _to_values(values, a)
    _put_where(a, flags & (source.size > 0), cycle(source, arange(flags.size)))


def place(arr: Any, mask: Any, vals: Any) -> None:
    flags, source = _to_flat_mask(mask, to_target(arr)), _to_values(vals, arr)
    if not source.static_shape[0]:
        require(~flags.any() | (source.size > 0), ValueError, "cannot insert from an empty array")
    _put_where(arr, flags, cycle(source, flags.cumsum() - 1))


def copyto(dst: Any, src: Any, casting: str = "same_kind", where: Any = True) -> None:
    target, source = to_target(dst), to_operand(src)
    dtype = promote(target, source) if is_weak(source) else get_dtype(source)
    verify_cast(dtype, target.dtype, casting)
    values: Any = cast(cast(source, dtype), target.dtype)
    if where is not True:
        values = np.where(views.broadcast(to_mask(where), target.shape), values, target)
    target[...] = values


def fill_diagonal(a: Any, val: Any, wrap: bool = False) -> None:
    if to_target(a).ndim < 2:
        raise ValueError("array must be at least 2-d")
    width = a.shape[1]
    for extent in a.shape if a.ndim > 2 else ():
        require(extent == width, ValueError, "all dimensions of input must be of equal length")
    end = width * width if a.ndim == 2 and not wrap else None
    step = sum(width**power for power in range(a.ndim))
    a.flat[:end:step] = to_operand(val) if holds_tracer(val) else val
