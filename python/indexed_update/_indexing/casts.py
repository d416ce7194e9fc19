"""The first step of every update: casts its value as NumPy does, and chooses its op."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _native
from .._core.dtypes import DType, get_kind, to_dtype, verify_same_kind
from .._core.formulas import FORMULAS
from .._core.scalars import Scalar
from .._core.trace import get_trace, require
from .._core.tracer import Tracer, is_weak
from .._core.values import cast, get_dtype, holds_tracer, to_operand, to_tracer
from .updates import Settings, Update

# The ufuncs whose `.at` has an op of its own. Any other becomes an `iu.apply`.
OPS: dict[Any, str] = {
    np.add: "iu.add",
    np.subtract: "iu.sub",
    np.multiply: "iu.mul",
    np.divide: "iu.div",
    np.power: "iu.pow",
    np.minimum: "iu.min",
    np.maximum: "iu.max",
    np.bitwise_and: "iu.and",
    np.bitwise_or: "iu.or",
    np.bitwise_xor: "iu.xor",
    np.logical_and: "iu.and",
    np.logical_or: "iu.or",
    np.logical_xor: "iu.xor",
}
# The ufunc behind each method of `x.at[i]`, and the dtype kind that it rejects.
_METHODS: dict[str, tuple[np.ufunc, str]] = {
    "add": (np.add, ""),
    "subtract": (np.subtract, "b"),
    "multiply": (np.multiply, ""),
    "divide": (np.divide, "b"),
    "power": (np.power, "b"),
    "min": (np.minimum, "c"),
    "max": (np.maximum, "c"),
}
# For these, truncating a wider integer operand first gives the same result.
_MODULAR = (np.add, np.subtract, np.multiply)


def prepare_value(method: str, value: Any, dtype: DType) -> Any:
    """Checks that `value` may be cast to `dtype`, and casts it unless it is an array."""
    is_literal = not hasattr(value, "dtype") and not holds_tracer(value)
    if method == "set" and is_literal and not hasattr(value, "__dlpack__"):
        if value is None:
            raise TypeError("expected a value to set, but found None")
        return np.asarray(value, dtype)
    if method == "set" and isinstance(value, list | tuple):
        return cast(value, dtype)
    operand = to_operand(value)
    given = to_dtype(get_dtype(operand))
    if method != "set":
        verify_same_kind(given, dtype, is_weak=is_weak(operand))
    return np.asarray(operand, dtype) if is_weak(operand) and is_literal else operand


def verify_exponent(exponent: Any, dtype: DType) -> None:
    """Rejects a negative exponent of an integer power, as NumPy does."""
    if dtype.kind == "i" and get_dtype(exponent).kind == "i":
        bounds = getattr(exponent, "bounds", None)
        if not bounds or bounds[0] < 0:
            message = "Integers to negative integer powers are not allowed."
            require(np.all(exponent >= 0), ValueError, message)


def _trace_applied(
    function: Callable[[Any], Any], dtype: DType
) -> Callable[[list[_native.Value]], list[_native.Value]]:
    def body(elements: list[_native.Value]) -> list[_native.Value]:
        with get_trace().enter_scope("function of `apply`"):
            result = prepare_value("apply", function(Tracer(elements[0], dtype)), dtype)
            if result.ndim:
                raise ValueError("the function of apply must map a scalar to a scalar")
            return [cast(result, dtype).use()]

    return body


def from_formula(
    formula: Callable[..., Scalar],
    dtype: DType,
    value: Tracer | None,
    settings: Settings,
) -> Update:
    """Replaces each element, of `dtype`, by `formula` of it and of `value`, which is not cast."""
    dtypes = [dtype] if value is None else [dtype, value.dtype]

    def body(elements: list[_native.Value]) -> list[_native.Value]:
        return [formula(*map(Scalar, elements, dtypes)).cast(dtype).value]

    return Update("iu.apply", value, settings._replace(unordered=False), body)


def from_method(method: str, value: Any, dtype: DType, settings: Settings) -> Update:
    """`x.at[i].<method>(value)`, for an `x` of `dtype`. For `apply`, `value` is the function."""
    if method in _METHODS and get_kind(dtype) == _METHODS[method][1]:
        raise TypeError(f"{method} is not defined for arrays of {dtype}")
    if settings.unordered and method not in _METHODS:
        raise ValueError(f"{method} cannot be unordered")
    if method == "apply":
        return Update("iu.apply", None, settings, _trace_applied(value, dtype))
    operand = to_tracer(prepare_value(method, value, dtype))
    if method == "set":
        return Update("iu.set", cast(operand, dtype), settings)

    ufunc = _METHODS[method][0]
    if ufunc is np.power:
        verify_exponent(operand, dtype)
    is_wider = dtype.kind in "iu" and not (operand.is_weak or np.can_cast(operand.dtype, dtype))
    if not is_wider or ufunc in _MODULAR:
        return Update(OPS[ufunc], cast(operand, dtype), settings)
    common = np.promote_types(dtype, operand.dtype)
    return from_formula(
        lambda x, y: FORMULAS[ufunc](x.cast(common), y.cast(common)), dtype, operand, settings
    )
