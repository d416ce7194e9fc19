"""NumPy's elementwise functions that are not ufuncs."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .._core.dtypes import (
    BOOL,
    FLOAT64,
    INT64,
    WEAK_TYPES,
    DType,
    to_dtype,
    verify_same_kind,
)
from .._core.tracer import Tracer, is_weak
from .._core.values import (
    adapt_weak,
    alias,
    cast,
    map_elements,
    promote,
    to_operand,
    to_tracer,
)
from .._indexing.sharing import take_part
from .arguments import choose_layout, deliver, to_array, to_positions
from .positions import confine


def astype(x: Tracer, dtype: DTypeLike, /, *, copy: bool = True) -> Tracer:
    if not copy and not x.is_number and x.dtype == dtype:
        return x
    return cast(Tracer(x.use(), x.dtype) if x.is_scalar else np.copy(x), to_dtype(dtype))


def copy(a: Any, order: str = "K") -> Tracer:
    array = to_tracer(a)
    layout = array.get_copy_layout() if order == "K" else choose_layout(array, order)
    return Tracer(array.use(), array.dtype).as_array(layout)


def where(condition: Any, /, *choices: Any) -> Any:
    if not choices:
        return np.nonzero(condition)
    if len(choices) != 2:
        raise ValueError("either both or neither of x and y should be given")
    operands = [to_operand(choice) for choice in choices]
    dtype = to_dtype(promote(*operands))
    result = map_elements(
        lambda test, x, y: test.cast(BOOL).select(x.cast(dtype), y.cast(dtype)),
        dtype,
        to_tracer(condition),
        *(adapt_weak(x, dtype) for x in operands),
    )
    return result if result.ndim else result.as_array()


def select(condlist: Sequence[Any], choicelist: Sequence[Any], default: Any = 0) -> Any:
    tests, choices = [*map(to_tracer, condlist)], [*map(to_operand, choicelist)]
    if not tests or len(tests) != len(choices):
        raise ValueError("select needs as many choices as conditions, and at least one")
    if any(test.dtype != BOOL for test in tests):
        raise TypeError("the conditions of select must be boolean")
    dtype = to_dtype(promote(*choices, to_operand(default)))
    result = cast(default, dtype)
    for test, choice in zip(tests[::-1], choices[::-1], strict=True):
        result = where(test, cast(choice, dtype), result)
    return result.copy()


def choose(a: Any, choices: Any, *, mode: str = "raise") -> Any:
    options = [*map(to_operand, choices)]
    positions = confine(to_positions(a), len(options), mode)
    return select([positions == i for i in range(len(options))], options, options[0])[()]


def _limit(array: Tracer, ufunc: np.ufunc, bound: Any) -> Any:
    """A traced Python integer that lies beyond the dtype's range limits nothing."""
    if isinstance(bound, Tracer) and bound.is_weak and promote(array, bound).kind in "iu":
        limits = np.iinfo(promote(array, bound))
        extreme = limits.min if ufunc is np.maximum else min(limits.max, 2**63 - 1)
        bound = Tracer(ufunc(bound, extreme).use(), INT64, is_number=True)
    return array if bound is None else ufunc(array, bound)


def clip(
    a: Any,
    a_min: Any = None,
    a_max: Any = None,
    out: Any = None,
    *,
    min: Any = None,
    max: Any = None,
) -> Any:
    array = to_tracer(a)
    result = alias(array) if array.is_scalar else copy(array)
    low, high = (min if a_min is None else a_min), (max if a_max is None else a_max)
    if result.dtype.kind in "iu":
        limits = np.iinfo(result.dtype)
        low = None if type(low) is int and low <= limits.min else low
        high = None if type(high) is int and high >= limits.max else high
    return deliver(_limit(_limit(result, np.maximum, low), np.minimum, high), out)


def real(val: Tracer) -> Tracer:
    return take_part(val, "real")


def imag(val: Tracer) -> Tracer:
    return take_part(val, "imag")


def map_parts(function: Callable[..., Any], *arrays: Any) -> Any:
    """Applies a function of real arrays to the real parts, and to the imaginary ones if any."""
    dtype = arrays[0].dtype
    if dtype.kind != "c":
        return function(*arrays)
    parts = function(*map(real, arrays)), function(*map(imag, arrays))
    return map_elements(lambda x, y: x.apply("complex.create", y, dtype=dtype), dtype, *parts)


def round_(a: Any, decimals: int = 0, out: Any = None) -> Any:
    array, digits = to_array(a), operator.index(decimals)
    if array.dtype.kind in "iu" and digits >= 0:
        return deliver(copy(array)[()], out)
    if digits == 0:
        return deliver(map_parts(np.rint, array), out)
    if array.dtype.kind == "b":
        verify_same_kind(FLOAT64, BOOL)
    # NumPy's power of ten, which is rounded at each step.
    scale = math.prod([10.0] * min(abs(digits), 400))
    there, back = (np.multiply, np.divide) if digits > 0 else (np.divide, np.multiply)

    def round_part(x: Any) -> Any:
        with np.errstate(over="ignore"):
            return back(np.rint(there(x, scale)), scale)

    return deliver(cast(map_parts(round_part, array), array.dtype), out)


def angle(z: Tracer, deg: bool = False) -> Any:
    radians = np.arctan2(z.imag if z.dtype.kind == "c" else 0, z.real)
    return radians * (180 / np.pi) if deg else radians


def sinc(x: Tracer) -> Any:
    angles = np.pi * x
    return np.where(angles == 0, 1, np.sin(angles) / angles)[()]


def isposinf(x: Tracer) -> Any:
    return np.isinf(x) & ~np.signbit(x)


def isneginf(x: Tracer) -> Any:
    return np.isinf(x) & np.signbit(x)


def isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Any:
    x, y = to_operand(a), to_operand(b)
    y = y + 0.0 if is_weak(y) else cast(y, promote(y, 1.0))
    result = (abs(x - y) <= atol + rtol * abs(y)) & np.isfinite(y) | (x == y)
    return result | (np.isnan(x) & np.isnan(y)) if equal_nan else result


def _hold_everywhere(tests: Any) -> Tracer:
    """Returns a traced Python boolean."""
    return Tracer(to_tracer(np.all(tests)).use(), BOOL, is_number=True)


def allclose(a: Any, b: Any, *args: Any, **options: Any) -> Any:
    return _hold_everywhere(isclose(a, b, *args, **options))


def array_equal(a1: Any, a2: Any, equal_nan: bool = False) -> Any:
    x, y = to_array(a1), to_array(a2)
    if x.ndim != y.ndim:
        return False
    extents = list(zip(x.shape, y.shape, strict=True))
    common = tuple(slice(np.minimum(*pair)) for pair in extents)
    x, y = x[common], y[common]
    is_same = (x == y) | (np.isnan(x) & np.isnan(y)) if equal_nan else x == y
    return _hold_everywhere(is_same.all() & to_array([True, *(m == n for m, n in extents)]).all())


def iscomplexobj(x: Tracer) -> bool:
    return x.dtype.kind == "c"


def result_type(*arrays_and_dtypes: Any) -> DType:
    return np.result_type(
        *(
            (WEAK_TYPES[x.dtype.kind]() if x.is_weak else x.dtype) if isinstance(x, Tracer) else x
            for x in arrays_and_dtypes
        )
    )
