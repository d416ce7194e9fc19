"""What each supported ufunc does to its elements, once NumPy has chosen their dtypes."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from .dtypes import BOOL, UINT64, DType, get_part_dtype
from .scalars import Scalar, UnsupportedKindError, by_kind, is_bfloat16

Formula = Callable[..., Scalar]

_copysign = by_kind(f="math.copysign")
_floor = by_kind(biu="", f="math.floor")


def _negative(x: Scalar) -> Scalar:
    return x.like(0) - x if x.kind in "iu" else by_kind(f="arith.negf", c="complex.neg")(x)


def _absolute(x: Scalar) -> Scalar:
    if x.kind == "c":
        return x.apply("complex.abs", dtype=get_part_dtype(x.dtype))
    return by_kind(bu="", i="math.absi", f="math.absf")(x)


def _sign(x: Scalar) -> Scalar:
    sign = (x > 0).cast(x.dtype) - (x < 0).cast(x.dtype)
    return is_nan(x).select(x, sign)


def _hypot(x: Scalar, y: Scalar) -> Scalar:
    return _absolute(x.apply("complex.create", y, dtype=np.result_type(x.dtype, np.complex64)))


def is_nan(x: Scalar) -> Scalar:
    return ~x.equals(x)


def _ignoring_nan(ufunc: np.ufunc) -> Callable[[Scalar, Scalar], Scalar]:
    """Avoids `arith.maxnumf`, whose sign of zero varies by target."""

    def formula(x: Scalar, y: Scalar) -> Scalar:
        if x.kind == "f":
            x, y = is_nan(x).select(y, x), is_nan(y).select(x, y)
        return FORMULAS[ufunc](x, y)

    return formula


def _is_infinite(x: Scalar) -> Scalar:
    if x.kind == "c":
        return _is_infinite(x.real) | _is_infinite(x.imag)
    return _absolute(x).equals(np.inf) if x.kind == "f" else Scalar.constant(False, BOOL)


def _truncated_remainder(x: Scalar, y: Scalar) -> Scalar:
    if x.kind == "f":
        return x.apply("arith.remf", y)
    return y.equals(0).select(y, x - x / y * y)


def _needs_rounding_down(remainder: Scalar, divisor: Scalar) -> Scalar:
    return ~remainder.equals(0) & ((remainder < 0) ^ (divisor < 0))


def _remainder(x: Scalar, y: Scalar) -> Scalar:
    rest = _truncated_remainder(x, y)
    result = _needs_rounding_down(rest, y).select(rest + y, rest)
    return rest.equals(0).select(_copysign(rest, y), result) if x.kind == "f" else result


def _floor_divide_signed(x: Scalar, y: Scalar) -> Scalar:
    """For `x < 0 < y` the result is `~(~x // y)`. If `y` is negative, both change their signs."""
    unsigned = np.dtype(f"u{x.dtype.itemsize}")
    flip = (y < 0).select(x.like(-1), 0)
    sign = ((x ^ flip) < flip).select(x.like(-1), 0)
    dividend = ((x ^ flip) - flip) ^ sign
    quotient = dividend.cast(unsigned) / _absolute(y).cast(unsigned)
    return y.equals(0).select(y, quotient.cast(x.dtype) ^ sign)


def _floor_divide(x: Scalar, y: Scalar) -> Scalar:
    if x.kind != "f":
        return _floor_divide_signed(x, y) if x.kind == "i" else x / y
    rest = _truncated_remainder(x, y)
    step = _needs_rounding_down(rest, y).cast(x.dtype)
    # The exact quotient is an integer, so round to the nearest.
    quotient = (x - rest) / y - step
    whole = _floor(quotient)
    whole = (quotient - whole > 0.5).select(whole + 1, whole)
    whole = quotient.equals(0).select(_copysign(quotient, x / y), whole)
    return y.equals(0).select(x / y, whole)


def _left_shift(x: Scalar, count: Scalar) -> Scalar:
    return count.compare("ult", 8 * x.dtype.itemsize).select(x.apply("arith.shli", count), 0)


def _right_shift(x: Scalar, count: Scalar) -> Scalar:
    bits = 8 * x.dtype.itemsize
    if x.kind == "i":
        return x.apply("arith.shrsi", count.apply("arith.minui", bits - 1))
    return (count < bits).select(x.apply("arith.shrui", count), 0)


def _comparison(compare: Formula) -> Formula:
    """Extends a comparison to a signed and an unsigned 64-bit integer, in either order."""

    def formula(x: Scalar, y: Scalar) -> Scalar:
        if x.dtype == y.dtype:
            return compare(x, y)
        signed = x if x.kind == "i" else y
        if_negative = compare(*(z if z is signed else signed.like(0) for z in (x, y)))
        return (signed < 0).select(if_negative, compare(x.cast(UINT64), y.cast(UINT64)))

    return formula


def _logical(combine: Formula) -> Formula:
    return lambda *operands: combine(*(x.cast(BOOL) for x in operands))


def _sign_bit(x: Scalar) -> Scalar:
    return _copysign(x.like(1), x) < 0


def _reciprocal(x: Scalar) -> Scalar:
    if x.kind in "biu":
        raise UnsupportedKindError
    if x.kind == "f":
        return x.like(1) / x
    # This differs from 1 / x at zero, in the signs of zeros, and where the result overflows.
    is_wide = _absolute(x.imag) <= _absolute(x.real)
    major, minor = is_wide.select(x.real, x.imag), is_wide.select(x.imag, x.real)
    ratio = minor / major
    norm = major + minor * ratio
    large, small = norm.like(1) / norm, ratio / norm
    real, imag = is_wide.select(large, small), _negative(is_wide.select(small, large))
    return real.apply("complex.create", imag, dtype=x.dtype)


def _add_logarithms(exponential: np.ufunc, scale: float) -> Formula:
    """Uses no `abs`, so that the derivatives are right where the operands tie."""

    def formula(x: Scalar, y: Scalar) -> Scalar:
        high, low = (x > y).select(x, y), (x > y).select(y, x)
        gap = (x.equals(y) & _is_infinite(x)).select(x.like(0), low - high)
        return high + FORMULAS[np.log1p](FORMULAS[exponential](gap)) * scale

    return formula


COMPARISONS: dict[Any, Formula] = {
    np.equal: _comparison(Scalar.equals),
    np.not_equal: _comparison(lambda x, y: ~x.equals(y)),
    np.less: _comparison(operator.lt),
    np.less_equal: _comparison(operator.le),
    np.greater: _comparison(operator.gt),
    np.greater_equal: _comparison(operator.ge),
}

_REAL_FUNCTIONS = {
    np.arccos: "acos",
    np.arccosh: "acosh",
    np.arcsin: "asin",
    np.arcsinh: "asinh",
    np.arctan: "atan",
    np.arctan2: "atan2",
    np.arctanh: "atanh",
    np.cbrt: "cbrt",
    np.cosh: "cosh",
    np.exp2: "exp2",
    np.expm1: "expm1",
    np.fabs: "absf",
    np.log10: "log10",
    np.log1p: "log1p",
    np.log2: "log2",
    np.rint: "roundeven",
    np.sinh: "sinh",
}

FORMULAS: dict[Any, Formula] = {
    **COMPARISONS,
    **{ufunc: by_kind(f=f"math.{name}") for ufunc, name in _REAL_FUNCTIONS.items()},
    **{
        ufunc: by_kind(f=f"math.{ufunc.__name__}", c=f"complex.{ufunc.__name__}")
        for ufunc in (np.cos, np.exp, np.log, np.sin, np.sqrt, np.tan, np.tanh)
    },
    **dict.fromkeys((np.deg2rad, np.radians), lambda x: x * (x.like(math.pi) / 180)),
    **dict.fromkeys((np.rad2deg, np.degrees), lambda x: x * (x.like(180) / math.pi)),
    np.absolute: _absolute,
    np.add: operator.add,
    np.bitwise_and: operator.and_,
    np.bitwise_or: operator.or_,
    np.bitwise_xor: operator.xor,
    np.ceil: by_kind(biu="", f="math.ceil"),
    np.conjugate: by_kind(iuf="", c="complex.conj"),
    np.copysign: _copysign,
    np.divide: operator.truediv,
    np.float_power: operator.pow,
    np.floor: _floor,
    np.floor_divide: _floor_divide,
    np.fmax: _ignoring_nan(np.maximum),
    np.fmin: _ignoring_nan(np.minimum),
    np.fmod: _truncated_remainder,
    np.heaviside: lambda x, y: x.equals(0).select(y, is_nan(x).select(x, (x > 0).cast(x.dtype))),
    np.hypot: _hypot,
    np.invert: operator.invert,
    np.isfinite: lambda x: ~(is_nan(x) | _is_infinite(x)),
    np.isinf: _is_infinite,
    np.isnan: is_nan,
    np.left_shift: _left_shift,
    np.logaddexp: _add_logarithms(np.exp, 1),
    np.logaddexp2: _add_logarithms(np.exp2, math.log2(math.e)),
    np.logical_and: _logical(operator.and_),
    np.logical_not: _logical(operator.invert),
    np.logical_or: _logical(operator.or_),
    np.logical_xor: _logical(operator.xor),
    np.maximum: by_kind(bu="arith.maxui", i="arith.maxsi", f="arith.maximumf"),
    np.minimum: by_kind(bu="arith.minui", i="arith.minsi", f="arith.minimumf"),
    np.multiply: operator.mul,
    np.negative: _negative,
    np.positive: lambda x: x,
    np.power: operator.pow,
    np.reciprocal: _reciprocal,
    np.remainder: _remainder,
    np.right_shift: _right_shift,
    np.sign: _sign,
    np.signbit: _sign_bit,
    np.square: lambda x: x * x,
    np.subtract: operator.sub,
    np.trunc: by_kind(biu="", f="math.trunc"),
}


def get_formula(ufunc: np.ufunc, dtype: DType) -> Formula:
    """Returns the scalar formula of `ufunc`.

    `dtype` is the dtype of the operands before `compute` casts them to their working dtype.
    """
    if ufunc is np.sign and is_bfloat16(dtype):
        return lambda x: _copysign(_sign(x), x)
    return FORMULAS[ufunc]
