"""New arrays in the shape and the layout of a traced one."""

from typing import Any

from .._core.creation import full
from .._core.layout import Layout
from .._core.trace import get_trace
from .._core.tracer import Tracer
from .._core.values import map_elements
from .arguments import to_array


def full_like(a: Any, fill_value: Any, dtype: Any = None, *, shape: Any = None) -> Any:
    a = to_array(a)
    extents = a.shape if shape is None else shape
    result: Tracer = full(extents, fill_value, a.dtype if dtype is None else dtype)
    if shape is None and not a.is_scalar and get_trace().is_collective:
        # What is computed from a sharded table is sharded too.
        result = map_elements(lambda _, x: x, result.dtype, a, result)
    is_plain = a.is_row_major or shape is None
    return result.as_array(
        a.get_copy_layout() if is_plain else Layout.unordered(result.static_shape)
    )


def zeros_like(a: Any, dtype: Any = None, *, shape: Any = None) -> Any:
    return full_like(a, 0, dtype, shape=shape)


def ones_like(a: Any, dtype: Any = None, *, shape: Any = None) -> Any:
    return full_like(a, 1, dtype, shape=shape)
