"""Operators on Python's numbers, once traced: Python's result, or an exception.

Integers are computed in 64 bits. Each carries bounds, so that most need no check at run time.
"""

import itertools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from .._core.dtypes import BOOL, FLOAT64, INT64
from .._core.trace import require
from .._core.tracer import Tracer, operate
from .._core.values import cast, get_bounds, get_dtype

_Bounds = tuple[int, int]

_LOGIC = (np.bitwise_and, np.bitwise_or, np.bitwise_xor)
_DIVISIONS = (np.divide, np.floor_divide, np.remainder)
_COMPARISONS = (np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal)
# The bounds of these follow from their operands' bounds.
_MONOTONIC: dict[Any, Callable[..., int]] = {
    np.add: operator.add,
    np.invert: operator.invert,
    np.left_shift: lambda x, count: x << min(max(count, 0), 64),
    np.multiply: operator.mul,
    np.negative: operator.neg,
    np.positive: operator.pos,
    np.right_shift: lambda x, count: x >> min(max(count, 0), 64),
    np.subtract: operator.sub,
}
_EXACT_IN_FLOAT = 2**53
_TOO_WIDE = (
    "the result of this operation on Python integers does not fit in 64 bits; use floats, or "
    "`np.int64` if it is meant to wrap"
)


def _is_integer(number: Any) -> bool:
    return get_dtype(number).kind == "i"


def _get_magnitude(number: Any) -> int:
    return max(map(abs, get_bounds(number)))


def _require_not_negative(number: Any, message: str) -> None:
    if get_bounds(number)[0] < 0:
        require(number >= 0, ValueError, message)


def _bound(ufunc: np.ufunc, operands: list[Any]) -> _Bounds | None:
    """Returns bounds of the exact result, or None if they are just those of int64."""
    bounds = [get_bounds(x) for x in operands]
    magnitude, (low, high) = _get_magnitude(operands[0]), bounds[-1]
    if ufunc in _MONOTONIC:
        corners = [_MONOTONIC[ufunc](*corner) for corner in itertools.product(*bounds)]
        return min(corners), max(corners)
    if ufunc is np.absolute:
        return 0, magnitude
    if ufunc is np.floor_divide:
        return (min(bounds[0][0], 0), max(bounds[0][1], 0)) if low >= 0 else (-magnitude, magnitude)
    if ufunc is np.remainder:
        return min(low + 1, 0), max(high - 1, 0)
    if ufunc is np.power:
        greatest = max(magnitude, 1) ** min(max(high, 0), 64)
        return -greatest, greatest
    return (0, high) if ufunc is np.bitwise_and and low >= 0 else None


def _compute_integer(ufunc: np.ufunc, operands: list[Any]) -> Tracer:
    if ufunc in (np.left_shift, np.right_shift):
        _require_not_negative(operands[1], "negative shift count")
    if ufunc is np.power:
        _require_not_negative(
            operands[1],
            "a Python integer to a negative power is a float, but a traced power must have one "
            "type; make the base a float, as in `2.0 ** -k`",
        )
    result: Tracer = ufunc(*operands)
    if bounds := _bound(ufunc, operands):
        limits = np.iinfo(INT64)
        result.bounds = max(bounds[0], limits.min), min(bounds[1], limits.max)
        if result.bounds != bounds:
            # A result that has wrapped is 2**64 or more away from its estimate in floats.
            floats: list[Any] = [cast(x, FLOAT64) for x in operands]
            if ufunc is np.left_shift:
                ufunc, floats[1] = np.multiply, np.exp2(np.minimum(floats[1], 64))
            require(abs(ufunc(*floats) - result) < 2.0**62, OverflowError, _TOO_WIDE)
    return result


def _raise_float(base: Any, exponent: Any) -> Tracer:
    result: Tracer = operate(np.power, base, exponent)
    is_finite = np.isfinite(base) & np.isfinite(exponent)
    is_pole = np.equal(base, 0) & ((np.real(exponent) < 0) | (np.imag(exponent) != 0))
    require(~(is_finite & is_pole), ZeroDivisionError, "zero cannot be raised to a negative power")
    require(
        ~(is_finite & np.isinf(result)), OverflowError, "this power of Python numbers overflows"
    )
    require(
        ~(is_finite & np.isnan(result)),
        ValueError,
        "a negative Python number to a fractional power is complex, but a traced power must have "
        "one type; make the base complex, as in `(x + 0j) ** y`",
    )
    return result


def _require_exact_floats(ufunc: np.ufunc, operands: list[Any]) -> None:
    """Python divides integers, and compares one with a float, without rounding them first."""
    large = [x for x in operands if _is_integer(x) and _get_magnitude(x) > _EXACT_IN_FLOAT]
    integers = sum(map(_is_integer, operands))
    for x in large if integers == (2 if ufunc is np.divide else 1) else ():
        is_safe = (x >= -_EXACT_IN_FLOAT) & (x <= _EXACT_IN_FLOAT)
        if ufunc is not np.divide:
            is_safe = is_safe | np.not_equal(*operands)
        require(
            is_safe,
            OverflowError,
            "this Python integer is too large to be exact as a float; convert it",
        )


def _compute(ufunc: np.ufunc, operands: list[Any]) -> Tracer:
    if ufunc in _DIVISIONS:
        low, high = get_bounds(operands[1]) if _is_integer(operands[1]) else (0, 0)
        if low <= 0 <= high:
            require(operands[1] != 0, ZeroDivisionError, "division of a Python number by zero")
    if ufunc is np.power and type(operands[1]) is int and operands[1] < 0:
        operands[1] = float(operands[1])

    if ufunc in (np.divide, *_COMPARISONS):
        _require_exact_floats(ufunc, operands)
    elif all(map(_is_integer, operands)):
        return _compute_integer(ufunc, operands)
    elif ufunc is np.power:
        return _raise_float(*operands)
    result: Tracer = ufunc(*operands)
    return result


def _to_integer(number: Any) -> Any:
    """Arithmetic counts a boolean as an integer."""
    if not isinstance(number, Tracer):
        return int(number) if type(number) is bool else number
    if number.dtype != BOOL:
        return number
    integer = Tracer(cast(number, INT64).use(), INT64, is_number=True)
    integer.bounds = 0, 1
    return integer


def apply_operator(ufunc: np.ufunc, *numbers: Any) -> Any:
    if ufunc is np.divmod:
        return apply_operator(np.floor_divide, *numbers), apply_operator(np.remainder, *numbers)
    are_bools = all(type(x) is bool or getattr(x, "dtype", None) == BOOL for x in numbers)
    if are_bools and ufunc is np.invert:
        raise TypeError("`~` of a Python boolean is -1 or -2; write `np.logical_not` to negate it")
    if are_bools and ufunc in _LOGIC:
        result = ufunc(*numbers)
    else:
        result = _compute(ufunc, [_to_integer(x) for x in numbers])
    result.is_number = True
    return result


def round_scalar(x: Tracer, ndigits: int | None) -> Any:
    """Python's `round`, which gives a Python integer unless it is told the digits."""
    if not x.is_scalar or x.dtype.kind == "c":
        raise TypeError("Python's `round` takes a real scalar; write `np.round`")
    if ndigits is not None and x.is_number:
        raise TypeError("`round` cannot give a traced Python number's digits; write `np.round`")
    if ndigits is not None:
        return np.round(x, ndigits)
    whole: Any = x if x.dtype.kind in "biu" else np.rint(cast(x, FLOAT64))
    integer = cast(Tracer(whole.use(), whole.dtype, is_number=True), INT64)
    integer.is_number = True
    return integer
