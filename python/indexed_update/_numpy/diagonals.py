"""Diagonals, triangles and sliding windows of traced arrays."""

import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from .._core.creation import arange, asarray, zeros
from .._core.layout import Layout
from .._core.trace import require
from .._core.tracer import Tracer, to_shape
from .._indexing import sharing
from .arguments import deliver, to_array, to_vector
from .creation import tri
from .positions import orient


def _least(x: Any, y: Any) -> Any:
    """As `min`, for integers that may be traced."""
    return np.minimum(x, y) if isinstance(x, Tracer) or isinstance(y, Tracer) else min(x, y)


def _locate_corner(offset: Any) -> tuple[Any, Any]:
    """Returns the row and the column at which a diagonal starts."""
    offset = offset.astype(int) if isinstance(offset, Tracer) else operator.index(offset)
    return -_least(offset, 0), -_least(-offset, 0)


def diagonal(a: Any, offset: Any = 0, axis1: int = 0, axis2: int = 1) -> Any:
    a = asarray(a)
    if a.ndim < 2:
        raise ValueError("diag requires an array of at least two dimensions")
    matrices = np.moveaxis(a, (axis1, axis2), (-2, -1))
    row, column = _locate_corner(offset)
    length = _least(matrices.shape[-2] - row, matrices.shape[-1] - column)

    def read(array: Any) -> Any:
        steps = arange(length)
        return array.at[..., steps + row, steps + column].get(
            mode="promise_in_bounds", unique_indices=True, wrap_negative_indices=False
        )

    return sharing.derive(matrices, read, matrices.layout.take_diagonal, "a diagonal")


def trace(
    a: Any, offset: Any = 0, axis1: int = 0, axis2: int = 1, dtype: Any = None, out: Any = None
) -> Any:
    return deliver(diagonal(a, offset, axis1, axis2).sum(-1, dtype), out)


def diagflat(v: Any, k: Any = 0) -> Any:
    values, (row, column) = to_vector(v), _locate_corner(k)
    steps, side = arange(values.size), values.size + row + column
    result = zeros((side, side), values.dtype)
    return result.at[steps + row, steps + column].set(values, unique_indices=True).copy()


def diag(v: Any, k: Any = 0) -> Any:
    v = asarray(v)
    if v.ndim not in (1, 2):
        raise ValueError("input must be 1- or 2-d")
    return diagflat(v, k) if v.ndim == 1 else diagonal(v, k)


def _find_lower(m: Tracer, k: Any) -> Any:
    """A vector stands for each row of a square."""
    if not m.ndim:
        raise TypeError("a triangle needs an array of at least one dimension")
    return tri(m.shape[-2:][0], m.shape[-1], k, bool)


def tril(m: Any, k: Any = 0) -> Any:
    m = to_array(m)
    return np.where(_find_lower(m, k), m, np.zeros((), m.dtype))


def triu(m: Any, k: Any = 0) -> Any:
    m = to_array(m)
    return np.where(_find_lower(m, k - 1), np.zeros((), m.dtype), m)


def sliding_window_view(x: Tracer, window_shape: Any, axis: Any = None) -> Any:
    widths, counts = to_shape(window_shape), list(x.shape)
    given = range(x.ndim) if axis is None else axis
    axes = normalize_axis_tuple(given, x.ndim, allow_duplicate=True)
    if len(axes) != len(widths):
        raise ValueError(f"expected a window of {len(axes)} dimensions, but found {len(widths)}")
    for i, width in zip(axes, widths, strict=True):
        require((width >= 0) & (width <= counts[i]), ValueError, "the window does not fit")
        counts[i] = counts[i] - width + 1

    def read(array: Any) -> Any:
        extents = [*counts, *widths]
        grid = [orient(arange(n), i, len(extents)) for i, n in enumerate(extents)]
        for i, offsets in zip(axes, grid[x.ndim :], strict=True):
            grid[i] = grid[i] + offsets
        key = tuple(grid[: x.ndim])
        return array.at[key].get(mode="promise_in_bounds", wrap_negative_indices=False)

    return sharing.derive(x, read, Layout.unknown, "sliding windows")
