"""NumPy's reductions and products on traced arrays."""

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from .. import _native
from .._core.dtypes import BOOL, FLOAT64, INT64, DType, get_kind, get_working_dtype, to_dtype
from .._core.formulas import FORMULAS
from .._core.layout import follow
from .._core.scalars import Scalar
from .._core.trace import emit, get_trace, require
from .._core.tracer import Tracer
from .._core.values import cast, to_tracer
from .._indexing import views


def _get_axes(a: Tracer, axis: Any) -> tuple[int, ...]:
    return tuple(range(a.ndim)) if axis is None else normalize_axis_tuple(axis, a.ndim)


def _lay_out(result: Tracer, *inputs: Tracer) -> Tracer:
    layouts = [x.layout for x in inputs if not x.is_row_major]
    return result.as_array(follow(result.static_shape, layouts)) if result.ndim else result


def _restore_axes(result: Tracer, a: Tracer, axes: tuple[int, ...], keepdims: bool) -> Tracer:
    if keepdims:
        result = views.reshape(result, [1 if i in axes else n for i, n in enumerate(a.shape)])
    return _lay_out(result, a)


def _reduce(
    ufunc: np.ufunc, identity: Any, a: Tracer, axis: Any, dtype: DType, keepdims: bool
) -> Any:
    axes, working = _get_axes(a, axis), get_working_dtype(dtype)

    def body(values: list[_native.Value]) -> list[_native.Value]:
        element = Scalar(values[0], a.dtype).cast(dtype).cast(working)
        return [FORMULAS[ufunc](Scalar(values[1], working), element).value]

    builder = emit()
    (result,) = builder.reduce(a.use(), axes, [Scalar.constant(identity, working).value], body)
    return _restore_axes(cast(Tracer(result, working), dtype), a, axes, keepdims)


def _get_total_dtype(a: Tracer, dtype: Any) -> DType:
    """Small integers are summed and multiplied as 64-bit ones."""
    return to_dtype(np.zeros(1, a.dtype).sum().dtype if dtype is None else dtype)


def sum_(a: Tracer, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
    return _reduce(np.add, 0, a, axis, _get_total_dtype(a, dtype), keepdims)


def prod(a: Tracer, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
    return _reduce(np.multiply, 1, a, axis, _get_total_dtype(a, dtype), keepdims)


def mean(a: Tracer, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
    if dtype is None:
        dtype = FLOAT64 if a.dtype.kind in "biu" else a.dtype
    total = sum_(a, axis, get_working_dtype(to_dtype(dtype)), keepdims=keepdims)
    extents = [a.shape[i] for i in _get_axes(a, axis)]
    return (total / (a.size if axis is None else math.prod(extents))).astype(dtype)


def any_(a: Tracer, axis: Any = None, *, keepdims: bool = False) -> Any:
    return _reduce(np.logical_or, False, a, axis, BOOL, keepdims)


def all_(a: Tracer, axis: Any = None, *, keepdims: bool = False) -> Any:
    return _reduce(np.logical_and, True, a, axis, BOOL, keepdims)


def _get_limits(a: Tracer, axis: Any, name: str) -> tuple[Any, Any]:
    """Returns the least and the greatest value, after checking that `a` has extremes."""
    if a.dtype.kind == "c":
        raise TypeError(f"numpy.{name} is not supported on traced arrays of {a.dtype}")
    message = f"cannot take the {name} of no elements"
    for i in _get_axes(a, axis):
        require(a.shape[i] != 0, ValueError, message)
    if a.dtype.kind in "iu":
        return np.iinfo(a.dtype).min, np.iinfo(a.dtype).max
    return (-np.inf, np.inf) if get_kind(a.dtype) == "f" else (False, True)


def max_(a: Tracer, axis: Any = None, *, keepdims: bool = False) -> Any:
    return _reduce(np.maximum, _get_limits(a, axis, "max")[0], a, axis, a.dtype, keepdims)


def min_(a: Tracer, axis: Any = None, *, keepdims: bool = False) -> Any:
    return _reduce(np.minimum, _get_limits(a, axis, "min")[1], a, axis, a.dtype, keepdims)


def _find_best(beats: str, worst: Any, a: Tracer, axis: Any, keepdims: bool) -> Any:
    """Returns the position of the first NaN, or else of the first best element."""
    source = views.reshape(a, -1) if axis is None else a
    along = normalize_axis_index(axis or 0, source.ndim)

    def body(values: list[_native.Value]) -> list[_native.Value]:
        x, best = Scalar(values[0], a.dtype), Scalar(values[1], a.dtype)
        # `iu-form-folds` knows this form. On floats, `ugt` and `ult` hold for NaN too.
        wins = x.compare(("s" if x.kind == "i" else "u") + beats, best)
        if x.kind == "f":
            wins &= best.compare("ord", best)
        here = Scalar(get_trace().builder.coordinate(along), INT64)
        return [wins.select(x, best).value, wins.select(here, Scalar(values[2], INT64)).value]

    builder = emit()
    initial = [Scalar.constant(worst, a.dtype).value, Scalar.constant(0, INT64).value]
    _, position = builder.reduce(source.use(), [along], initial, body)
    return _restore_axes(Tracer(position, INT64), a, _get_axes(a, axis), keepdims)


def argmax(a: Tracer, axis: int | None = None, *, keepdims: bool = False) -> Any:
    return _find_best("gt", _get_limits(a, axis, "argmax")[0], a, axis, keepdims)


def argmin(a: Tracer, axis: int | None = None, *, keepdims: bool = False) -> Any:
    return _find_best("lt", _get_limits(a, axis, "argmin")[1], a, axis, keepdims)


def cumsum(a: Tracer, axis: int | None = None, dtype: Any = None) -> Any:
    source = (views.reshape(a, -1) if axis is None else a).astype(_get_total_dtype(a, dtype))
    along, array = normalize_axis_index(axis or 0, source.ndim), source.use()
    return _lay_out(Tracer(emit().cumsum(array, along), source.dtype), source)


def matmul(lhs: Tracer, rhs: Tracer) -> Tracer:
    """Both operands have the result's dtype."""
    working = get_working_dtype(lhs.dtype)

    def body(values: list[_native.Value]) -> list[_native.Value]:
        x, y = (Scalar(value, lhs.dtype).cast(working) for value in values[:2])
        return [(Scalar(values[2], working) + x * y).value]

    factors, builder = (lhs.use(), rhs.use()), emit()
    product = builder.matmul(*factors, Scalar.constant(0, working).value, body)
    result = cast(Tracer(product, working), lhs.dtype)
    # Only the axes of a batch follow those of the factors.
    return _lay_out(result, lhs, rhs) if max(lhs.ndim, rhs.ndim) > 2 else result


def dot(a: Any, b: Any) -> Any:
    lhs, rhs = (to_tracer(x) for x in (a, b))
    if lhs.ndim == 0 or rhs.ndim == 0:
        return np.multiply(cast(lhs, lhs.dtype), cast(rhs, rhs.dtype))
    if rhs.ndim > 2:
        raise TypeError("numpy.dot is not supported on a second operand of rank above 2; write `@`")
    return np.matmul(lhs, rhs)
