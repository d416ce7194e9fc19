"""Traces reads and updates, with the options of `x.at[...]`."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .. import _native
from .._core.dtypes import DType, get_kind, get_working_dtype, to_dtype, verify_same_kind
from .._core.formulas import FORMULAS
from .._core.scalars import Scalar
from .._core.trace import emit, get_trace, require
from .._core.tracer import Tracer, is_weak
from .._core.values import cast, get_dtype, holds_tracer, to_operand, to_tracer
from .subscripts import build_access

_MODES = {
    "error": "error",
    "drop": "drop",
    "fill": "drop",
    "clip": "clip",
    "wrap": "wrap",
    "promise_in_bounds": "unchecked",
}
# Each update's op, and the kinds of element that it has no meaning for.
_OPS = {
    "set": ("iu.set", ""),
    "add": ("iu.add", ""),
    "subtract": ("iu.sub", "b"),
    "multiply": ("iu.mul", ""),
    "divide": ("iu.div", "b"),
    "power": ("iu.pow", "b"),
    "min": ("iu.min", "c"),
    "max": ("iu.max", "c"),
    "apply": ("iu.apply", ""),
}
# These would give another result for an integer that has wrapped around.
_UNWRAPPED = {"divide": np.divide, "power": np.power, "min": np.minimum, "max": np.maximum}


class Settings(NamedTuple):
    """The options of one read or update."""

    mode: str | None = None
    indices_are_sorted: bool = False
    unique_indices: bool = False
    wrap_negative_indices: bool = True
    fill_value: Any = None
    unordered: bool = False
    accumulate: Any = None
    inplace: bool = False

    def get_oob(self) -> str:
        default = "error" if self.fill_value is None else "fill"
        mode = default if self.mode is None else self.mode
        if mode not in _MODES:
            raise ValueError(f"expected a mode of {', '.join(_MODES)}, but found {mode!r}")
        if self.fill_value is not None and _MODES[mode] != "drop":
            raise ValueError(f"fill_value needs the mode 'fill' or 'drop', but found {mode!r}")
        return _MODES[mode]

    def accumulates_widely(self, dtype: DType) -> bool:
        wanted = dtype if self.accumulate is None else to_dtype(self.accumulate)
        if wanted not in (dtype, get_working_dtype(dtype)):
            raise ValueError(
                f"cannot accumulate {dtype} in {wanted}; only float16 and bfloat16 can be "
                "accumulated in another dtype, which is float32"
            )
        return bool(wanted != dtype)

    def get_flags(self) -> list[str]:
        flags = {
            "sorted": self.indices_are_sorted,
            "unique": self.unique_indices,
            "absolute": not self.wrap_negative_indices,
            "unordered": self.unordered,
            "inplace": self.inplace,
        }
        return [name for name, is_set in flags.items() if is_set]


def to_fill(fill_value: Any, dtype: DType) -> Any:
    """Returns a Python number that `dtype` holds. The defaults are JAX's."""
    if fill_value is None and dtype.kind in "iu":
        return np.iinfo(dtype).min if dtype.kind == "i" else np.iinfo(dtype).max
    if holds_tracer(fill_value) or np.ndim(fill_value):
        raise TypeError("fill_value must be one number that is not traced; write `np.where`")
    return np.array(np.nan if fill_value is None else fill_value, dtype).item()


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


def read(array: Tracer, key: Any, settings: Settings) -> Tracer:
    oob, fill = settings.get_oob(), None
    access = build_access(array, key, oob, settings.get_flags())
    if oob == "drop":
        fill = to_tracer(np.array(to_fill(settings.fill_value, array.dtype), array.dtype)).use()
    return Tracer(emit().read(access, fill), array.dtype)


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


def combine(
    formula: Callable[..., Scalar],
    array: Tracer,
    key: Any,
    value: Tracer | None,
    settings: Settings,
) -> Tracer:
    """Replaces each selected element by `formula` of it and of `value`, which keeps its dtype."""
    dtypes = [array.dtype] if value is None else [array.dtype, value.dtype]

    def body(elements: list[_native.Value]) -> list[_native.Value]:
        return [formula(*map(Scalar, elements, dtypes)).cast(array.dtype).value]

    flags = settings._replace(unordered=False).get_flags()
    access = build_access(array, key, settings.get_oob(), flags)
    operand = None if value is None else value.use()
    return Tracer(emit().update("iu.apply", access, operand, body, False), array.dtype)


def verify_exponent(exponent: Any, dtype: DType) -> None:
    """NumPy refuses a negative one, for a power that it computes in `dtype`."""
    if dtype.kind == "i" and get_dtype(exponent).kind == "i":
        bounds = getattr(exponent, "bounds", None)
        if not bounds or bounds[0] < 0:
            message = "Integers to negative integer powers are not allowed."
            require(np.all(exponent >= 0), ValueError, message)


def _build_update(method: str, array: Tracer, key: Any, value: Any, settings: Settings) -> Tracer:
    name, flags, dtype = _OPS[method][0], settings.get_flags(), array.dtype
    accumulates = settings.accumulates_widely(dtype)
    if dtype.kind == "u" and method in _UNWRAPPED:
        flags.append("unsigned")
    if method == "apply":
        access = build_access(array, key, settings.get_oob(), flags)
        return Tracer(emit().update(name, access, None, _trace_applied(value, dtype), False), dtype)

    operand = to_tracer(prepare_value(method, value, dtype))
    if method == "power":
        verify_exponent(operand, dtype)
    is_wider = dtype.kind in "iu" and not (operand.is_weak or np.can_cast(operand.dtype, dtype))
    if is_wider and method in _UNWRAPPED:
        common, formula = np.promote_types(dtype, operand.dtype), FORMULAS[_UNWRAPPED[method]]
        return combine(
            lambda x, y: formula(x.cast(common), y.cast(common)), array, key, operand, settings
        )
    access = build_access(array, key, settings.get_oob(), flags)
    values = cast(operand, dtype).use()
    return Tracer(emit().update(name, access, values, None, accumulates), dtype)


def update(method: str, array: Tracer, key: Any, value: Any, settings: Settings) -> Tracer:
    """For `apply`, `value` is the function."""
    if get_kind(array.dtype) in _OPS[method][1]:
        raise TypeError(f"{method} is not defined for arrays of {array.dtype}")
    if settings.unordered and method in ("set", "apply"):
        raise ValueError(f"{method} cannot be unordered")
    return _build_update(method, array, key, value, settings)
