"""New arrays: traced inside `jit`, and NumPy's outside it."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .. import _native
from .captures import is_array
from .device import DeviceArray, to_any_array
from .dtypes import INT64, DType, get_element, to_dtype
from .scalars import Scalar
from .trace import emit, get_trace, is_tracing, require
from .tracer import Tracer, to_extents
from .values import cast, get_dtype, holds_tracer, promote, to_operand, to_tracer


def asarray(a: Any, dtype: DTypeLike | None = None) -> Any:
    """As `numpy.asarray`. Inside `jit` the result is traced, and `a` may hold traced values."""
    if not is_tracing() and not holds_tracer(a):
        array = to_any_array(a) if hasattr(a, "__dlpack__") else a
        if not isinstance(array, DeviceArray | _native.Shard):
            return np.asarray(array, dtype)
        if dtype is not None and to_any_array(a).dtype != dtype:
            raise TypeError(
                f"only inside `jit` can a {type(array).__name__} be converted to {dtype}"
            )
        return array
    if is_array(a) and (dtype is None or to_any_array(a).dtype == dtype):
        return get_trace().captures.share(a)
    if dtype is None:
        array = to_tracer(a if holds_tracer(a) else np.asarray(a))
    else:
        array = cast(a, to_dtype(dtype))
    return Tracer(array.use(), array.dtype).as_array() if array.is_scalar else array


def full(shape: Any, fill_value: Any, dtype: DTypeLike | None = None) -> Any:
    """As `numpy.full`. The value and the extents may be traced."""
    if not is_tracing():
        return np.full(shape, fill_value, dtype)
    value = asarray(fill_value, dtype)
    extents = to_extents(shape)
    return Tracer(emit().broadcast(value.use(), extents), value.dtype).as_array()


def zeros(shape: Any, dtype: DTypeLike | None = None) -> Any:
    """As `numpy.zeros`."""
    return full(shape, 0, np.dtype(dtype)) if is_tracing() else np.zeros(shape, dtype)


def ones(shape: Any, dtype: DTypeLike | None = None) -> Any:
    """As `numpy.ones`."""
    return full(shape, 1, np.dtype(dtype))


def _count_steps(start: Any, stop: Any, step: Any) -> Any:
    require(np.not_equal(step, 0), ZeroDivisionError, "the step of arange is zero")
    if promote(*map(to_operand, (start, stop, step))).kind not in "biu":
        return np.maximum(np.ceil((stop - start) / step), 0).astype(INT64)
    start, stop, step = (
        x.astype(INT64) if isinstance(x, Tracer) else int(x) for x in (start, stop, step)
    )
    return np.maximum(-((start - stop) // step), 0)


def _generate_steps(count: Any, start: Any, step: Any, dtype: DType) -> Tracer:
    # As in NumPy, the step is the difference of the first two elements in the dtype.
    first, second = (asarray(x).astype(dtype) for x in (start, start + step))

    def body(_: list[_native.Value]) -> list[_native.Value]:
        number = Scalar(get_trace().builder.coordinate(0), INT64).cast(dtype)
        origin = Scalar(first.use(), dtype)
        return [(number * (Scalar(second.use(), dtype) - origin) + origin).value]

    return Tracer(emit().generate(to_extents(count), get_element(dtype), body), dtype)


def arange(start: Any, stop: Any = None, step: Any = None, dtype: DTypeLike | None = None) -> Any:
    """As `numpy.arange`. With traced bounds, the length is known only at run time."""
    if stop is None:
        start, stop = 0, start
    given = (start, stop, 1 if step is None else step)
    # Read 0-d NumPy bounds now, so the length is static.
    start, stop, step = (x[()] if isinstance(x, np.ndarray) else x for x in given)
    bounds: Any = start, stop, step
    if not is_tracing():
        return np.arange(*bounds, dtype=dtype)
    if any(np.ndim(bound) for bound in bounds):
        raise TypeError("the bounds of arange must be scalars")
    common = np.result_type(INT64, *(get_dtype(to_operand(bound)) for bound in bounds))
    dtype = to_dtype(common if dtype is None else dtype)
    if not holds_tracer(bounds) and (common.kind != "i" or dtype.kind not in "iu"):
        return to_tracer(np.arange(*bounds, dtype=dtype))
    if common.kind == "c" or dtype.kind in "bc":
        raise TypeError(f"arange of {dtype} is not supported with traced bounds")
    return _generate_steps(_count_steps(*bounds), start, step, dtype)
