"""`ufunc.reduce` and `ufunc.accumulate` on traced arrays, and the functions that stand for them."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from .. import _native
from .._core.creation import full
from .._core.dtypes import BOOL, INT64, DType, get_kind, get_working_dtype, to_dtype
from .._core.formulas import FORMULAS
from .._core.scalars import Scalar
from .._core.trace import emit, get_trace, require
from .._core.tracer import Tracer
from .._core.values import cast, map_elements
from .._indexing import views
from .._indexing.casts import verify_exponent
from .._transforms.control import scan
from .arguments import ABSENT, along, deliver, lay_out, to_array, to_mask, to_vector, with_extent
from .promotion import compute, naming_kind

# These have no identity, but the order of their elements does not matter.
_EXTREMES: dict[Any, str] = {np.maximum: "max", np.minimum: "min", np.fmax: "max", np.fmin: "min"}


def get_axes(a: Tracer, axis: Any) -> tuple[int, ...]:
    return tuple(range(a.ndim)) if axis is None else normalize_axis_tuple(axis, a.ndim)


def _restore_axes(result: Tracer, a: Tracer, axes: tuple[int, ...], keepdims: bool) -> Any:
    if keepdims:
        result = views.reshape(result, [1 if i in axes else n for i, n in enumerate(a.shape)])
    return lay_out(result, a)


def _choose_dtype(ufunc: np.ufunc, a: Tracer, dtype: Any, out: Any) -> DType:
    """Asks NumPy. For one, it sums and multiplies small integers as 64-bit ones."""
    if dtype is None:
        dtype = a.dtype if out is None else np.promote_types(a.dtype, out.dtype)
        return to_dtype(ufunc.reduce(np.ones(1, dtype)).dtype)
    return to_dtype(ufunc.reduce(np.ones(1, dtype), dtype=dtype).dtype)


def _require_elements(a: Tracer, axes: tuple[int, ...], name: str) -> None:
    for i in axes:
        require(a.shape[i] != 0, ValueError, f"cannot take the {name} of no elements")


def _get_worst(dtype: DType, name: str) -> Any:
    """Returns the value that any other beats in a "max", "argmax", "min" or "argmin"."""
    if dtype.kind == "c":
        raise TypeError(f"numpy.{name} is not supported on traced arrays of {dtype}")
    limits: Any = (-np.inf, np.inf) if get_kind(dtype) == "f" else (False, True)
    if dtype.kind in "iu":
        limits = np.iinfo(dtype).min, np.iinfo(dtype).max
    return limits[name.endswith("min")]


def _get_neutral(ufunc: np.ufunc, dtype: DType) -> Any:
    """Returns an element that does not change a reduction."""
    if ufunc in (np.fmax, np.fmin) and get_kind(dtype) == "f":
        return np.array(np.nan, dtype)
    if ufunc in _EXTREMES:
        return np.array(_get_worst(dtype, _EXTREMES[ufunc]), dtype)
    return np.array(ufunc.identity).astype(dtype)


def _reduce_in_any_order(
    ufunc: np.ufunc, a: Any, axes: tuple[int, ...], dtype: DType, initial: Any, where: Any
) -> Tracer:
    working, neutral = get_working_dtype(dtype), _get_neutral(ufunc, dtype)
    if where is not True:
        a = np.where(views.broadcast(to_mask(where), a.shape), cast(a, dtype), neutral)

    def body(values: list[_native.Value]) -> list[_native.Value]:
        element = Scalar(values[0], a.dtype).cast(dtype).cast(working)
        return [FORMULAS[ufunc](Scalar(values[1], working), element).value]

    builder = emit()
    (value,) = builder.reduce(a.use(), axes, [Scalar.constant(neutral, working).value], body)
    result = Tracer(value, working)
    if initial is None:
        return result
    return map_elements(FORMULAS[ufunc], working, cast(initial, working), result)


def _reduce_in_order(
    ufunc: np.ufunc, a: Tracer, axes: tuple[int, ...], dtype: DType, initial: Any, where: Any
) -> Tracer:
    if len(axes) > 1:
        raise ValueError(f"the order of {ufunc.__name__} matters, so it reduces at most one axis")
    if where is not True:
        raise TypeError(f"numpy.{ufunc.__name__}.reduce does not support `where=` on traced arrays")
    terms, axis = (cast(a, dtype), axes[0]) if axes else (cast(a, dtype)[None], 0)
    if initial is not None:
        terms = np.concatenate([full(with_extent(terms, axis, 1), initial), terms], axis)
    last: Tracer = accumulate(ufunc, terms, axis, get_working_dtype(dtype)).take(-1, axis)
    return last


def reduce(
    ufunc: np.ufunc,
    array: Any,
    axis: Any = 0,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = ABSENT,
    where: Any = True,
) -> Any:
    a = to_array(array)
    axes = () if not a.ndim and type(axis) is int and axis in (0, -1) else get_axes(a, axis)
    dtype = _choose_dtype(ufunc, a, dtype, out)
    if initial is None or (initial is ABSENT and ufunc.identity is None):
        if where is not True:
            raise ValueError(f"a reduction by {ufunc.__name__} needs `initial=` to use `where=`")
        _require_elements(a, axes, _EXTREMES.get(ufunc, ufunc.__name__))
    start = None if initial is None or initial is ABSENT else cast(initial, dtype)
    if start is not None and start.ndim:
        raise ValueError("`initial` must be a scalar")

    is_ordered = ufunc.identity is None and ufunc not in _EXTREMES
    with naming_kind(ufunc, dtype):
        fold = _reduce_in_order if is_ordered else _reduce_in_any_order
        result = cast(fold(ufunc, a, axes, dtype, start, where), dtype)
    return deliver(_restore_axes(result, a, axes, keepdims), out, "unsafe")


def _total(ufunc: np.ufunc) -> Callable[..., Any]:
    return lambda a, axis=None, *args, **options: reduce(ufunc, a, axis, *args, **options)


def _summary(ufunc: np.ufunc, dtype: DType | None = None) -> Callable[..., Any]:
    """As `_total`, for a function that takes no `dtype=`."""
    return lambda a, axis=None, *args, **options: reduce(ufunc, a, axis, dtype, *args, **options)


sum_, prod = _total(np.add), _total(np.multiply)
max_, min_ = _summary(np.maximum), _summary(np.minimum)
nanmax, nanmin = _summary(np.fmax), _summary(np.fmin)
any_, all_ = _summary(np.logical_or, BOOL), _summary(np.logical_and, BOOL)


def _find_best(name: str, beats: str, a: Tracer, axis: Any, keepdims: bool) -> Any:
    """Returns the position of the first NaN, or else of the first best element."""
    worst, axes = _get_worst(a.dtype, name), get_axes(a, axis)
    _require_elements(a, axes, name)
    source = views.reshape(a, -1) if axis is None else a
    searched = normalize_axis_index(axis or 0, source.ndim)

    def body(values: list[_native.Value]) -> list[_native.Value]:
        x, best = Scalar(values[0], a.dtype), Scalar(values[1], a.dtype)
        # `iu-form-folds` knows this form. On floats, `ugt` and `ult` hold for NaN too.
        wins = x.compare(("s" if x.kind == "i" else "u") + beats, best)
        if x.kind == "f":
            wins &= best.compare("ord", best)
        here = Scalar(get_trace().builder.coordinate(searched), INT64)
        return [wins.select(x, best).value, wins.select(here, Scalar(values[2], INT64)).value]

    builder = emit()
    initial = [Scalar.constant(worst, a.dtype).value, Scalar.constant(0, INT64).value]
    _, position = builder.reduce(source.use(), [searched], initial, body)
    return _restore_axes(Tracer(position, INT64), a, axes, keepdims)


def argmax(a: Tracer, axis: int | None = None, *, keepdims: bool = False) -> Any:
    return _find_best("argmax", "gt", a, axis, keepdims)


def argmin(a: Tracer, axis: int | None = None, *, keepdims: bool = False) -> Any:
    return _find_best("argmin", "lt", a, axis, keepdims)


def accumulate(
    ufunc: np.ufunc, array: Any, axis: int = 0, dtype: Any = None, out: Any = None
) -> Any:
    a = to_array(array)
    if not a.ndim:
        raise TypeError("cannot accumulate on a scalar")
    axis, dtype = normalize_axis_index(axis, a.ndim), _choose_dtype(ufunc, a, dtype, out)
    source = cast(a, dtype)
    if ufunc is np.power:
        verify_exponent(source[along(axis, slice(1, None))], dtype)

    def body(values: list[_native.Value]) -> list[_native.Value]:
        previous, element = (Scalar(value, dtype) for value in values)
        return [compute(FORMULAS[ufunc], [dtype, dtype], previous, element).cast(dtype).value]

    terms, builder = source.use(), emit()
    with naming_kind(ufunc, dtype):
        is_sum = ufunc is np.add
        value = builder.cumsum(terms, axis) if is_sum else builder.cumulate(terms, axis, body)
    return deliver(lay_out(Tracer(value, dtype), a), out, "unsafe")


def apply_along_axis(func1d: Any, axis: int, arr: Any, *args: Any, **kwargs: Any) -> Any:
    """Compiles a loop, so `func1d` is traced once."""
    axis, lines = normalize_axis_index(axis, arr.ndim), np.moveaxis(arr, axis, -1)
    count = math.prod(lines.shape[:-1])
    require(count != 0, ValueError, "cannot apply a function along no lines")
    rows = views.reshape(lines, (count, lines.shape[-1]))
    _, stacked = scan(lambda _, row: ((), to_array(func1d(row, *args, **kwargs))), (), rows)
    result: Any = views.reshape(stacked, (*lines.shape[:-1], *stacked.shape[1:]))
    own = range(stacked.ndim - 1)
    return np.moveaxis(result.as_array(), [arr.ndim - 1 + i for i in own], [axis + i for i in own])


def _running(ufunc: np.ufunc) -> Callable[..., Any]:
    def run(a: Any, axis: int | None = None, dtype: Any = None, out: Any = None) -> Any:
        source = to_vector(a) if axis is None or not np.ndim(a) else a
        return accumulate(ufunc, source, axis or 0, dtype, out)

    return run


def _cumulative(ufunc: np.ufunc) -> Callable[..., Any]:
    def run(
        x: Any, /, *, axis: Any = None, dtype: Any = None, include_initial: bool = False
    ) -> Any:
        if axis is None and x.ndim > 1:
            raise ValueError("an array of more than one dimension needs an `axis`")
        result = _running(ufunc)(x, axis, dtype)
        if not include_initial:
            return result
        axis = normalize_axis_index(axis or 0, result.ndim)
        first = full(with_extent(result, axis, 1), ufunc.identity, result.dtype)
        return np.concatenate([first, result], axis)

    return run


cumsum, cumprod = _running(np.add), _running(np.multiply)
cumulative_sum, cumulative_prod = _cumulative(np.add), _cumulative(np.multiply)
