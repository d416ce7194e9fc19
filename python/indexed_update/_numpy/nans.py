"""NumPy's functions that skip or replace NaNs. As in NumPy, they see none in `bfloat16`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._core.trace import require
from .._core.tracer import Tracer
from .._core.values import cast
from .._indexing.assignments import store, to_target
from . import statistics
from .arguments import deliver, to_array, to_mask
from .elementwise import map_parts


def _replace(a: Any, value: float) -> Any:
    a = to_array(a)
    return np.where(np.isnan(a), value, a) if a.dtype.kind in "fc" else a


def _replacing(function: Any, value: float) -> Callable[..., Any]:
    return lambda a, *args, **options: function(_replace(a, value), *args, **options)


nansum, nancumsum = _replacing(np.sum, 0), _replacing(np.cumsum, 0)
nanprod, nancumprod = _replacing(np.prod, 1), _replacing(np.cumprod, 1)


def _searching(function: Any, worst: float) -> Callable[..., Any]:
    def search(a: Tracer, axis: int | None = None, *, keepdims: bool = False) -> Any:
        if a.dtype.kind == "f":
            require(~np.isnan(a).all(axis).any(), ValueError, "All-NaN slice encountered")
        return function(_replace(a, worst), axis, keepdims=keepdims)

    return search


nanargmax, nanargmin = _searching(np.argmax, -np.inf), _searching(np.argmin, np.inf)


def _find_numbers(a: Any, where: Any) -> Any:
    return ~np.isnan(a) & to_mask(where) if a.dtype.kind in "fc" else where


def nanmean(a: Any, *args: Any, where: Any = True, **options: Any) -> Any:
    return statistics.mean(a, *args, where=_find_numbers(to_array(a), where), **options)


def nanvar(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    ddof: Any = 0,
    keepdims: bool = False,
    *,
    where: Any = True,
) -> Any:
    a = to_array(a)
    where = _find_numbers(a, where)
    result = statistics.var(a, axis, dtype, None, ddof, keepdims, where=where)
    if a.dtype.kind in "fc":
        is_defined = statistics.count_terms(a, axis, keepdims, where) > ddof
        result = np.where(is_defined, result, np.nan)[()]
    return deliver(result, out)


def nanstd(
    a: Any, axis: Any = None, dtype: Any = None, out: Any = None, *args: Any, **options: Any
) -> Any:
    return deliver(np.sqrt(nanvar(a, axis, dtype, None, *args, **options)), out)


def nan_to_num(
    x: Any, copy: bool = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None
) -> Any:
    def replace(part: Any) -> Any:
        greatest = np.finfo(part.dtype).max
        values = (
            nan,
            greatest if posinf is None else posinf,
            -greatest if neginf is None else neginf,
        )
        tests = [np.isnan(part), part == np.inf, part == -np.inf]
        return np.select(tests, [cast(value, part.dtype) for value in values], part)

    array = to_array(x)
    is_inexact = array.dtype.kind in "fc"
    if copy:
        array = map_parts(replace, array) if is_inexact else np.copy(array)
    elif is_inexact:
        store(map_parts(replace, array), to_target(x))
    return array if array.ndim else array[()]
