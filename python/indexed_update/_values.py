"""Turns whatever the user passes into traced arrays, and maps over their elements."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _native
from ._dtypes import WEAK_DTYPES, WEAK_TYPES, DType, get_element, to_host_array
from ._scalars import Scalar
from ._trace import emit, get_trace
from ._tracer import Tracer, is_number, is_weak


def holds_tracer(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(map(holds_tracer, value))
    return isinstance(value, Tracer)


def to_operand(value: Any) -> Any:
    """Returns a traced array, a NumPy array or one of Python's numbers."""
    if isinstance(value, Tracer) or type(value) in WEAK_DTYPES:
        return value
    if holds_tracer(value):
        return np.stack([to_tracer(item) for item in value])
    return to_host_array(value)


def to_tracer(given: Any) -> Tracer:
    value = to_operand(given)
    if isinstance(value, Tracer):
        return value
    array = np.asarray(value, WEAK_DTYPES.get(type(value)))
    emit()
    constant = get_trace().add_constant(array)
    return Tracer(constant, np.dtype(array.dtype.type), is_number=is_number(given))


def alias(value: Any) -> Tracer:
    """Returns an array of the same elements, which can be assigned to on its own."""
    array = to_tracer(value)
    return Tracer(array.use(), array.dtype, is_number=array.is_number)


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

    return Tracer(emit().map([x.use() for x in inputs], get_element(dtype), body), dtype)


def _require_fit(number: Tracer, dtype: DType) -> None:
    """Raises what NumPy does if one of Python's numbers does not fit an integer dtype."""
    trace, x, limits = get_trace(), Scalar(number.use(), number.dtype), np.iinfo(dtype)
    if x.kind == "f":
        trace.require(x.equals(x).value, ValueError, "cannot convert float NaN to integer")
        fits = (x.apply("math.trunc") >= float(limits.min)) & (x < float(limits.max + 1))
    else:
        fits = (x >= limits.min) & (x <= min(limits.max, 2**63 - 1))
    trace.require(fits.value, OverflowError, f"Python number out of bounds for {dtype}")


def adapt_weak(operand: Any, dtype: DType) -> Tracer:
    """Gives one of Python's numbers the dtype, and leaves that of an array alone."""
    return cast(operand, dtype) if is_weak(operand) else to_tracer(operand)


def cast(operand: Any, dtype: DType) -> Tracer:
    """Converts as NumPy's assignment does. The result may be `operand` itself."""
    if not holds_tracer(operand):
        return to_tracer(np.asarray(operand, dtype))
    if not isinstance(operand, Tracer):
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
        emit()
        _require_fit(operand, dtype)
    return map_elements(lambda x: x, dtype, operand)
