"""What many of NumPy's functions do with their arguments and their results."""

from typing import Any

import numpy as np

from .._core.dtypes import BOOL, INT64, DType, verify_same_kind
from .._core.keys import WHOLE
from .._core.layout import Layout, follow
from .._core.tracer import Tracer, is_number
from .._core.values import cast, to_tracer
from .._indexing import views
from .._indexing.assignments import store, to_target

# The default of an argument for which None has a meaning.
ABSENT: Any = object()


def to_array(value: Any) -> Any:
    """As `numpy.asarray`, for an array that is only read."""
    array = to_tracer(value)
    return Tracer(array.use(), array.dtype).as_array() if array.is_scalar else array


def to_vector(value: Any) -> Any:
    """As `numpy.ravel`, for an array that is only read."""
    array = to_array(value)
    return array if array.ndim == 1 else views.reshape(array, -1)


def to_mask(where: Any) -> Any:
    """Converts a `where=`."""
    if hasattr(where, "dtype") and not is_number(where):
        verify_cast(to_tracer(where).dtype, BOOL, "safe")
    return cast(where, BOOL)


def to_positions(indices: Any) -> Any:
    """Converts integers, or an empty list, to `intp`."""
    positions = to_array(indices)
    if hasattr(indices, "dtype") or 0 not in positions.static_shape:
        verify_same_kind(positions.dtype, INT64)
    return cast(positions, INT64)


def along(axis: int, item: Any) -> tuple[Any, ...]:
    """Returns the subscript that applies `item` to `axis`, which is not negative."""
    return (*[WHOLE] * axis, item)


def with_extent(array: Tracer, axis: int, extent: Any) -> tuple[Any, ...]:
    """Returns the shape of `array`, with another extent on `axis`."""
    return tuple(extent if i == axis else own for i, own in enumerate(array.shape))


def lay_out(result: Tracer, *inputs: Tracer) -> Any:
    """Sets the layout of a new array that NumPy orders like `inputs`."""
    layouts = [x.layout for x in inputs if not x.is_row_major]
    return result.as_array(follow(result.static_shape, layouts)) if result.ndim else result


def is_column_major(order: Any) -> bool:
    if order not in ("C", "F"):
        raise TypeError(f"order={order!r} is not supported on traced arrays")
    return bool(order == "F")


def choose_layout(array: Tracer, order: Any) -> Layout | None:
    """Returns the layout of a new array like `array`, in an `order=`."""
    is_reversed = is_column_major(order)
    return Layout.packed(array.static_shape, range(array.ndim)[::-1]) if is_reversed else None


def verify_cast(source: DType, target: DType, casting: Any) -> None:
    if casting == "same_kind":
        verify_same_kind(source, target)
    elif not np.can_cast(source, target, casting):
        raise TypeError(f"cannot cast {source} to {target} according to the rule {casting!r}")


def deliver(result: Any, out: Any, casting: str = "same_kind") -> Any:
    """Returns `result`, or stores it in an `out=` of the same shape and returns that."""
    if out is None:
        return result
    target = to_target(out)
    pairs = zip(result.static_shape, target.static_shape, strict=False)
    if result.ndim != target.ndim or any(
        have == 1 and want not in (1, None) for have, want in pairs
    ):
        raise ValueError(f"cannot store the result, {result}, in {target}")
    verify_cast(result.dtype, target.dtype, casting)
    store(cast(result, target.dtype), target)
    return target
