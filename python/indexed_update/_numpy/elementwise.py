"""NumPy's elementwise functions that are not ufuncs."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .._core.dtypes import (
    BOOL,
    INT64,
    WEAK_TYPES,
    DType,
    to_dtype,
)
from .._core.tracer import Tracer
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


def astype(x: Tracer, dtype: DTypeLike, /, *, copy: bool = True) -> Tracer:
    if not copy and not x.is_number and x.dtype == dtype:
        return x
    return cast(Tracer(x.use(), x.dtype) if x.is_scalar else np.copy(x), to_dtype(dtype))


def copy(a: Tracer) -> Tracer:
    return Tracer(a.use(), a.dtype).as_array(a.get_copy_layout())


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


def _limit(array: Tracer, ufunc: np.ufunc, bound: Any) -> Any:
    """A traced Python integer that lies beyond the dtype's range limits nothing."""
    if isinstance(bound, Tracer) and bound.is_weak and promote(array, bound).kind in "iu":
        limits = np.iinfo(promote(array, bound))
        extreme = limits.min if ufunc is np.maximum else min(limits.max, 2**63 - 1)
        bound = Tracer(ufunc(bound, extreme).use(), INT64, is_number=True)
    return array if bound is None else ufunc(array, bound)


def clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    array = to_tracer(a)
    result = alias(array) if array.is_scalar else copy(array)
    low, high = (min if a_min is None else a_min), (max if a_max is None else a_max)
    if result.dtype.kind in "iu":
        limits = np.iinfo(result.dtype)
        low = None if type(low) is int and low <= limits.min else low
        high = None if type(high) is int and high >= limits.max else high
    return _limit(_limit(result, np.maximum, low), np.minimum, high)


def real(val: Tracer) -> Tracer:
    return take_part(val, "real")


def imag(val: Tracer) -> Tracer:
    return take_part(val, "imag")


def result_type(*arrays_and_dtypes: Any) -> DType:
    return np.result_type(
        *(
            (WEAK_TYPES[x.dtype.kind]() if x.is_weak else x.dtype) if isinstance(x, Tracer) else x
            for x in arrays_and_dtypes
        )
    )
