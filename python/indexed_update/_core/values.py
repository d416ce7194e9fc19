"""Turns whatever the user passes into traced arrays, and maps over their elements."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _native
from .captures import is_array
from .device import to_any_array
from .dtypes import (
    FLOAT64,
    WEAK_DTYPES,
    WEAK_TYPES,
    DType,
    get_element,
    get_kind,
    get_part_dtype,
)
from .layout import Layout, follow_elementwise
from .scalars import Scalar
from .trace import emit, get_trace, is_tracing
from .tracer import Tracer, is_number, is_weak


def holds_tracer(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(map(holds_tracer, value))
    return isinstance(value, Tracer)


def is_captured(value: Any) -> bool:
    """Returns whether `value` is a NumPy array that cannot be folded into a constant."""
    return is_array(value) and is_tracing() and get_trace().captures.must_be_traced(value)


def to_operand(value: Any) -> Any:
    """Returns a traced array, a NumPy array or one of Python's numbers.

    Outside a trace it may also be a `DeviceArray`.
    """
    if isinstance(value, Tracer) or type(value) in WEAK_DTYPES:
        return value
    if holds_tracer(value):
        return np.stack([to_tracer(item) for item in value]).copy()
    return get_trace().captures.read(value) if is_captured(value) else to_any_array(value)


def to_tracer(given: Any) -> Tracer:
    if is_array(given):
        return get_trace().captures.read(given)
    value = to_operand(given)
    if isinstance(value, Tracer):
        return value
    array = np.asarray(value, WEAK_DTYPES.get(type(value)))
    emit()
    constant = get_trace().add_constant(array)
    tracer = Tracer(constant, np.dtype(array.dtype.type), is_number=is_number(given))
    tracer.bounds = (given, given) if type(given) is int else None
    return tracer


def alias(value: Any) -> Tracer:
    """Returns a tracer of the same SSA value, with its own buffer."""
    array = to_tracer(value)
    result = Tracer(array.use(), array.dtype, is_number=array.is_number)
    result.bounds = array.bounds
    return result


def imitate(value: _native.Value, like: Tracer) -> Tracer:
    """Wraps `value` as a copy of `like`, with its dtype, its kind of scalar and its layout."""
    result = Tracer(value, like.dtype, is_number=like.is_number)
    if like.is_scalar:
        return result
    return result.as_array(None if like.is_row_major else Layout.unknown(result.static_shape))


def copy_argument(given: Any) -> Tracer:
    array = to_tracer(given)
    result = imitate(array.use(), array)
    result.bounds = array.bounds
    return result


def get_bounds(integer: Any) -> tuple[int, int]:
    if not isinstance(integer, Tracer):
        return int(integer), int(integer)
    return integer.bounds or (np.iinfo(integer.dtype).min, np.iinfo(integer.dtype).max)


def get_dtype(operand: Any) -> DType:
    dtype: DType = operand.dtype if hasattr(operand, "dtype") else WEAK_DTYPES[type(operand)]
    return dtype


def promote(*operands: Any) -> DType:
    """Returns NumPy's common dtype."""
    return np.result_type(
        *(WEAK_TYPES[get_dtype(x).kind]() if is_weak(x) else get_dtype(x) for x in operands)
    )


def map_elements(formula: Callable[..., Scalar], dtype: DType, *inputs: Tracer) -> Tracer:
    """Broadcasts `inputs`, and applies `formula` at each position."""

    def body(elements: list[_native.Value]) -> list[_native.Value]:
        scalars = (Scalar(element, x.dtype) for element, x in zip(elements, inputs, strict=True))
        return [formula(*scalars).cast(dtype).value]

    values = [x.use() for x in inputs]
    result = Tracer(emit().map(values, get_element(dtype), body), dtype)
    if not all(x.is_row_major for x in inputs):
        result.as_array(follow_elementwise(result.static_shape, [x.layout for x in inputs]))
    return result


def get_part(array: Tracer, name: str) -> Tracer:
    """Returns the "real" or the "imag" parts, as a new array."""
    return map_elements(lambda x: getattr(x, name), get_part_dtype(array.dtype), array)


def _require_fit(number: Tracer, dtype: DType) -> None:
    """Raises what NumPy does if a number does not fit an integer dtype."""
    limits = np.iinfo(dtype)
    if number.dtype.kind in "iu":
        low, high = get_bounds(number)
        if limits.min <= low and high <= limits.max:
            return
    emit()
    trace, x = get_trace(), Scalar(number.use(), number.dtype)
    if x.kind == "f":
        x = x.cast(FLOAT64)
        trace.require(x.equals(x).value, ValueError, "cannot convert float NaN to integer")
        fits = (x.apply("math.trunc") >= float(limits.min)) & (x < float(limits.max + 1))
    else:
        fits = (x >= max(limits.min, low)) & (x <= min(limits.max, high))
    trace.require(fits.value, OverflowError, f"the number is out of bounds for {dtype}")


def verify_scalar_fits(value: Any, dtype: DType) -> None:
    """Checks the range, as NumPy does when it stores a NumPy scalar as a signed integer."""
    if dtype.kind != "i":
        return
    if isinstance(value, np.generic):
        np.empty((), dtype)[()] = value
    is_traced = isinstance(value, Tracer) and value.is_scalar and not value.is_number
    if is_traced and get_kind(value.dtype) in "iuf":
        _require_fit(value, dtype)


def adapt_weak(operand: Any, dtype: DType) -> Tracer:
    """Gives one of Python's numbers the dtype, and leaves that of an array alone."""
    return cast(operand, dtype) if is_weak(operand) else to_tracer(operand)


def cast(operand: Any, dtype: DType) -> Tracer:
    """Converts as NumPy's assignment does. The result may be `operand` itself."""
    if is_array(operand) and (is_captured(operand) or getattr(operand, "dtype", None) is dtype):
        operand = to_tracer(operand)
    if not holds_tracer(operand):
        return to_tracer(np.asarray(operand, dtype))
    if not isinstance(operand, Tracer):
        for item in operand:
            verify_scalar_fits(item, dtype)
        return to_tracer([cast(item, dtype) for item in operand])
    if operand.dtype == dtype:
        return Tracer(operand.use(), dtype) if operand.is_number else operand

    if operand.dtype.kind == "c" and dtype.kind not in "bc":
        if operand.is_weak:
            raise TypeError(f"cannot convert a Python complex to {dtype}")
        warnings.warn_explicit(
            "Casting complex values to real discards the imaginary part",
            np.exceptions.ComplexWarning,
            *(get_trace().locate() or ("<unknown>", 0)),
        )
    if operand.is_weak and dtype.kind in "iu":
        _require_fit(operand, dtype)
    if operand.is_weak and get_kind(dtype) in "fc" and operand.dtype.kind == "i":
        # As in NumPy, a Python integer is rounded twice: to float64, and then to `dtype`.
        return map_elements(lambda x: x.cast(FLOAT64), dtype, operand)
    converted = map_elements(lambda x: x, dtype, operand)
    return converted if operand.is_scalar else converted.as_array(operand.get_copy_layout())
