"""NumPy's functions that make indices, or convert them."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .._core.creation import asarray
from .._core.dtypes import INT64
from .._core.keys import MAX_INDEX
from .._core.trace import require
from .._core.tracer import Tracer, to_shape
from .arguments import to_positions


def confine(positions: Any, extent: Any, mode: str) -> Any:
    """Brings `positions` into `range(extent)`. The mode "raise" raises a `ValueError`."""
    if mode == "wrap":
        return np.remainder(positions, extent)
    if mode == "clip":
        return np.maximum(np.minimum(positions, extent - 1), 0)
    if mode != "raise":
        raise ValueError(f"expected the mode 'raise', 'wrap' or 'clip', but found {mode!r}")
    is_inside = (positions >= 0) & (positions < extent)
    require(is_inside.all(), ValueError, "invalid entry: an index is out of bounds")
    return positions


def cycle(values: Any, positions: Any) -> Any:
    """Reads a vector as if it were repeated without end. An empty one gives zeros."""
    if values.static_shape == (1,):
        return values[0]
    return values.at[positions % values.size].get(fill_value=0)


def orient(vector: Any, axis: int, rank: int) -> Any:
    """Returns a view of `rank` axes, in which `vector` runs along `axis`."""
    return vector[tuple(slice(None) if i == axis else None for i in range(rank))]


def ix_(*args: Any) -> tuple[Any, ...]:
    def convert(given: Any) -> Any:
        vector = asarray(given)
        if vector.ndim != 1:
            raise ValueError("cross index must be 1 dimensional")
        if vector.dtype.kind == "b":
            return vector.nonzero()[0]
        return vector if hasattr(given, "dtype") or len(given) else vector.astype(INT64)

    return tuple(orient(convert(x), axis, len(args)) for axis, x in enumerate(args))


def _to_extents(shape: Any, order: str) -> tuple[Any, ...]:
    if order not in ("C", "F"):
        raise ValueError("only 'C' or 'F' order is permitted")
    extents = to_shape(shape)
    for extent in extents:
        require(extent >= 0, ValueError, "negative dimensions are not allowed")
    require(math.prod(extents) <= MAX_INDEX, ValueError, "the shape is too big")
    return extents


def ravel_multi_index(multi_index: Any, dims: Any, mode: Any = "raise", order: str = "C") -> Any:
    extents = _to_extents(dims, order)
    coordinates = np.broadcast_arrays(*map(to_positions, multi_index))
    modes = [mode] * len(extents) if isinstance(mode, str) else mode
    if not len(coordinates) == len(modes) == len(extents):
        raise ValueError(f"expected an index and a mode for each of {len(extents)} axes")
    is_possible = (math.prod(extents) != 0) | (coordinates[0].size == 0)
    require(is_possible, ValueError, "an empty shape has no index")
    axes = [(confine(*axis), axis[1]) for axis in zip(coordinates, extents, modes, strict=True)]
    axes = axes if order == "C" else axes[::-1]
    return functools.reduce(lambda flat, axis: flat * axis[1] + axis[0], axes, 0)


def unravel_index(indices: Tracer, shape: Any, order: str = "C") -> tuple[Any, ...]:
    extents = _to_extents(shape, order)
    if not extents and indices.ndim:
        raise ValueError("multiple indices are not supported for 0d arrays")
    rest, coordinates = confine(to_positions(indices), math.prod(extents), "raise"), []
    for extent in extents[::-1] if order == "C" else extents:
        rest, coordinate = np.divmod(rest, extent)
        coordinates.append(coordinate)
    return tuple(coordinates[::-1] if order == "C" else coordinates)


def _from_shape(function: Any) -> Callable[..., Any]:
    """For a function that reads only the shape of its array, which must not depend on data."""
    return lambda arr, *args, **options: function(np.broadcast_to(0, arr.shape), *args, **options)


diag_indices_from = _from_shape(np.diag_indices_from)
tril_indices_from = _from_shape(np.tril_indices_from)
triu_indices_from = _from_shape(np.triu_indices_from)
