"""The indexed operations of MXNet, TensorFlow and XLA, under their own names.

Each works on NumPy arrays and inside `jit`, and leaves its arguments as they were. An index
that is out of bounds raises `IndexError`, except in XLA's functions, which clamp.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ._core.creation import arange, asarray
from ._core.dtypes import get_kind
from ._core.errors import naming_user_line
from ._core.keys import Unpacked, ds
from ._transforms.jit import Jitted, jit_for_all

__all__ = [
    "arange_like",
    "dynamic_slice",
    "dynamic_update_slice",
    "gather_nd",
    "index_add",
    "index_update",
    "reshape_like",
    "tensor_scatter_nd_add",
    "tensor_scatter_nd_max",
    "tensor_scatter_nd_min",
    "tensor_scatter_nd_update",
]


def _compiled(*static: str) -> Callable[[Callable[..., Any]], Jitted]:
    return functools.partial(jit_for_all, static_argnames=static)


def _to_array(value: Any) -> Any:
    """Makes one argument of a nested list, which `jit` would take number by number."""
    return asarray(value) if isinstance(value, list | tuple) else value


def _to_assigned(value: Any, array: Any) -> Any:
    """As `_to_array`, but the numbers go straight to the dtype of `array`, which must hold them."""
    if not isinstance(value, list | tuple):
        return value
    with naming_user_line:
        return asarray(value, asarray(array).dtype)


def _to_integers(indices: Any) -> Any:
    array = asarray(indices)
    if array.dtype.kind in "iu":
        return array
    # An empty list has become floats.
    if 0 not in array.static_shape:
        raise IndexError(f"expected integer indices, but found {array.dtype}")
    return array.astype(np.int64)


@_compiled("method")
def _index(method: str, a: Any, ind: Any, val: Any) -> Any:
    indices = _to_integers(ind)
    rows = indices.reshape(1, -1) if indices.ndim < 2 else indices
    return getattr(asarray(a).at[Unpacked(rows)], method)(val)


def index_update(a: Any, ind: Any, val: Any) -> Any:
    """MXNet's: sets `a[ind[0], ind[1], ...]`, for `ind` of shape `[K, N]`.

    An index of rank 0 or 1 means `[1, N]`. The value broadcasts to `[N] + a.shape[K:]`.
    """
    return _index("set", _to_array(a), _to_array(ind), _to_assigned(val, a))


def index_add(a: Any, ind: Any, val: Any) -> Any:
    """MXNet's: as `index_update`, but adds, once for each time that a position is named."""
    return _index("add", *map(_to_array, (a, ind, val)))


@_compiled()
def _gather(data: Any, indices: Any) -> Any:
    rows = asarray(indices)
    rows = rows.astype(np.int64) if get_kind(rows.dtype) == "f" else _to_integers(rows)
    return asarray(data).at[Unpacked(rows)].get()


def gather_nd(data: Any, indices: Any) -> Any:
    """MXNet's: `data[indices[0], indices[1], ...]`. As there, indices may be floats."""
    return _gather(_to_array(data), _to_array(indices))


def arange_like(
    data: Any, start: float = 0.0, step: float = 1.0, repeat: int = 1, axis: int | None = None
) -> Any:
    """MXNet's: evenly spaced values with the dtype of `data`, and its shape or that of an axis."""
    if repeat < 1:
        raise ValueError(f"expected repeat to be at least 1, but found {repeat}")
    array = asarray(data)
    shape = array.shape if axis is None else (array.shape[axis],)
    steps = arange(array.size if axis is None else shape[0]) // repeat
    return (start + steps * step).astype(array.dtype).reshape(shape)


def reshape_like(
    lhs: Any,
    rhs: Any,
    lhs_begin: int | None = None,
    lhs_end: int | None = None,
    rhs_begin: int | None = None,
    rhs_end: int | None = None,
) -> Any:
    """MXNet's: gives the axes `lhs_begin:lhs_end` of `lhs` the extents `rhs_begin:rhs_end`."""
    array = asarray(lhs)
    begin, end, _ = slice(lhs_begin, lhs_end).indices(array.ndim)
    middle = np.shape(rhs)[rhs_begin:rhs_end]
    return array.copy().reshape((*array.shape[:begin], *middle, *array.shape[end:]))


@_compiled("method")
def _scatter(method: str, tensor: Any, indices: Any, updates: Any) -> Any:
    array, columns = asarray(tensor), _to_integers(indices)
    if columns.ndim == 0 or columns.static_shape[-1] in (0, None):
        raise ValueError("expected the last axis of the indices to hold their coordinates")
    rank = columns.ndim - 1 + array.ndim - columns.shape[-1]
    if np.ndim(updates) != rank and columns.shape[-1] <= array.ndim:
        raise ValueError(f"expected updates of rank {rank}, but found {np.ndim(updates)}")
    selection = array.at[Unpacked(np.moveaxis(columns, -1, 0))]
    return getattr(selection, method)(updates, wrap_negative_indices=False)


def tensor_scatter_nd_update(tensor: Any, indices: Any, updates: Any) -> Any:
    """TensorFlow's: sets the positions that `indices`, of shape `[..., K]`, names."""
    return _scatter("set", _to_array(tensor), _to_array(indices), _to_assigned(updates, tensor))


def tensor_scatter_nd_add(tensor: Any, indices: Any, updates: Any) -> Any:
    """TensorFlow's: as `tensor_scatter_nd_update`, but adds."""
    return _scatter("add", *map(_to_array, (tensor, indices, updates)))


def tensor_scatter_nd_min(tensor: Any, indices: Any, updates: Any) -> Any:
    """TensorFlow's: as `tensor_scatter_nd_update`, but keeps the lesser."""
    return _scatter("min", *map(_to_array, (tensor, indices, updates)))


def tensor_scatter_nd_max(tensor: Any, indices: Any, updates: Any) -> Any:
    """TensorFlow's: as `tensor_scatter_nd_update`, but keeps the greater."""
    return _scatter("max", *map(_to_array, (tensor, indices, updates)))


def _select_windows(operand: Any, starts: Any, sizes: Sequence[int]) -> Any:
    array = asarray(operand)
    if not len(starts) == len(sizes) == array.ndim:
        raise ValueError(
            f"expected a start and a size for each of {array.ndim} axes, but found "
            f"{len(starts)} and {len(sizes)}"
        )
    return array.at[tuple(map(ds, starts, sizes))]


@_compiled("sizes", "wraps")
def _slice(operand: Any, starts: Any, sizes: Sequence[int], wraps: bool) -> Any:
    return _select_windows(operand, starts, sizes).get(mode="clip", wrap_negative_indices=wraps)


@_compiled("wraps")
def _update_slice(operand: Any, update: Any, starts: Any, wraps: bool) -> Any:
    selection = _select_windows(operand, starts, np.shape(update))
    return selection.set(update, mode="clip", wrap_negative_indices=wraps)


def dynamic_slice(
    operand: Any,
    start_indices: Any,
    slice_sizes: Sequence[int],
    *,
    allow_negative_indices: bool = False,
) -> Any:
    """XLA's: reads a block, shifted until it fits. A negative start counts as 0, unless
    `allow_negative_indices` counts it from the end as `jax.lax` does."""
    return _slice(_to_array(operand), start_indices, tuple(slice_sizes), allow_negative_indices)


def dynamic_update_slice(
    operand: Any, update: Any, start_indices: Any, *, allow_negative_indices: bool = False
) -> Any:
    """XLA's: writes `update` over the block that `dynamic_slice` would read."""
    return _update_slice(
        _to_array(operand), _to_assigned(update, operand), start_indices, allow_negative_indices
    )
