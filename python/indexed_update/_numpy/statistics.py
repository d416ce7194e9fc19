"""Means, spreads and norms of traced arrays."""

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from .._core.dtypes import FLOAT64, get_working_dtype, to_dtype
from .._core.trace import require
from .._core.tracer import Tracer
from .._core.values import cast
from .._indexing import views
from .arguments import deliver, to_array, to_mask
from .reductions import get_axes, sum_


def count_terms(a: Tracer, axis: Any, keepdims: bool, where: Any) -> Any:
    if where is not True:
        return sum_(views.broadcast(to_mask(where), a.shape), axis, keepdims=keepdims)
    return a.size if axis is None else math.prod(a.shape[i] for i in get_axes(a, axis))


def _square_magnitude(x: Any) -> Any:
    return x.real * x.real + x.imag * x.imag if x.dtype.kind == "c" else x * x


def mean(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    where: Any = True,
) -> Any:
    a = to_array(a)
    if dtype is None:
        dtype = FLOAT64 if a.dtype.kind in "biu" else a.dtype
    total = sum_(a, axis, get_working_dtype(to_dtype(dtype)), keepdims=keepdims, where=where)
    return deliver((total / count_terms(a, axis, keepdims, where)).astype(dtype), out)


def var(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    ddof: Any = 0,
    keepdims: bool = False,
    *,
    where: Any = True,
    mean: Any = None,
    correction: Any = None,
) -> Any:
    if correction is not None and ddof != 0:
        raise ValueError("ddof and correction can't be provided simultaneously")
    a = to_array(a)
    center = np.mean(a, axis, dtype, keepdims=True, where=where) if mean is None else mean
    total = sum_(_square_magnitude(a - center), axis, dtype, keepdims=keepdims, where=where)
    freedom = count_terms(a, axis, keepdims, where) - (ddof if correction is None else correction)
    return deliver((total / np.maximum(freedom, 0)).astype(total.dtype), out)


def std(
    a: Any, axis: Any = None, dtype: Any = None, out: Any = None, *args: Any, **options: Any
) -> Any:
    variance = var(a, axis, dtype, None, *args, **options)
    return deliver(np.sqrt(variance).astype(variance.dtype), out)


def ptp(a: Tracer, axis: Any = None, *, keepdims: bool = False) -> Any:
    return a.max(axis, keepdims=keepdims) - a.min(axis, keepdims=keepdims)


def _align_weights(weights: Tracer, a: Tracer, axis: Any) -> Any:
    """Weights have the shape of `a`, or else that of its `axis`."""
    if axis is None and weights.ndim != a.ndim:
        raise TypeError("weights need an axis, unless they have the shape of the array")
    axes = get_axes(a, None if weights.ndim == a.ndim else axis)
    message = "the shape of the weights must be that of the array along the axis"
    require(weights.ndim == len(axes), ValueError, message)
    for extent, i in zip(weights.shape, axes, strict=True):
        require(extent == a.shape[i], ValueError, message)
    ordered = views.transpose(weights, sorted(range(len(axes)), key=axes.__getitem__))
    return ordered[tuple(slice(None) if i in axes else None for i in range(a.ndim))]


def average(
    a: Any, axis: Any = None, weights: Any = None, returned: bool = False, *, keepdims: bool = False
) -> Any:
    a = to_array(a)
    if weights is None:
        result = mean(a, axis, keepdims=keepdims)
        total = cast(count_terms(a, axis, keepdims, True), result.dtype)
    else:
        weights = _align_weights(to_array(weights), a, axis)
        dtype = np.result_type(a, weights, *[FLOAT64] * (a.dtype.kind in "biu"))
        total = sum_(weights, axis, dtype, keepdims=keepdims)
        require(np.all(total != 0), ZeroDivisionError, "the weights sum to zero")
        result = sum_(np.multiply(a, weights, dtype=dtype), axis, keepdims=keepdims) / total
    return (result, views.broadcast(total, result.shape)) if returned else result


def cov(m: Any, y: Any = None, rowvar: bool = True, bias: bool = False, ddof: Any = None) -> Any:
    given = [to_array(x) for x in (m, y) if x is not None]
    if any(x.ndim > 2 for x in given):
        raise ValueError("the observations have more than 2 dimensions")
    rows = np.vstack([x if rowvar else x.T for x in given], dtype=np.result_type(*given, FLOAT64))
    centered = rows - rows.mean(1, keepdims=True)
    freedom = rows.shape[1] - (int(not bias) if ddof is None else ddof)
    result = centered @ centered.T.conj() / np.maximum(freedom, 0)
    return result.squeeze() if result.static_shape == (1, 1) else result


def corrcoef(x: Any, y: Any = None, rowvar: bool = True) -> Any:
    covariance = cov(x, y, rowvar)
    if not covariance.ndim:
        return covariance / covariance
    deviations = np.sqrt(covariance.diagonal().real)
    return np.clip(covariance / deviations[:, None] / deviations, -1, 1)


def _compute_vector_norm(x: Any, order: Any, axis: int) -> Any:
    """Keeps the axis, as does `_compute_matrix_norm`."""
    if isinstance(order, str):
        raise ValueError(f"invalid norm order {order!r} for vectors")
    if order == np.inf:
        return abs(x).max(axis, keepdims=True, initial=0)
    if order == -np.inf:
        return abs(x).min(axis, keepdims=True)
    if order == 0:
        return (x != 0).sum(axis, x.real.dtype, keepdims=True)
    total = (abs(x) ** float(order)).sum(axis, keepdims=True)
    return total ** (1 / float(order))


def _compute_matrix_norm(x: Any, order: Any, rows: int, columns: int) -> Any:
    if order in (2, -2, "nuc"):
        raise TypeError(f"the matrix norm of order {order!r} is not supported on traced arrays")
    if order not in (1, -1, np.inf, -np.inf):
        raise ValueError(f"invalid norm order {order!r} for matrices")
    summed, compared = (rows, columns) if abs(order) == 1 else (columns, rows)
    return _compute_vector_norm(abs(x).sum(summed, keepdims=True), order * np.inf, compared)


def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    x = to_array(x)
    x = x if x.dtype.kind in "fc" else x.astype(FLOAT64)
    axes = normalize_axis_tuple(range(x.ndim) if axis is None else axis, x.ndim)
    if len(axes) not in (1, 2) and not (ord is None and axis is None):
        raise ValueError("a norm needs one axis or two")
    if ord is None or ord in ((2,) if len(axes) == 1 else ("f", "fro")):
        squares = _square_magnitude(cast(x, get_working_dtype(x.dtype)))
        return np.sqrt(cast(sum_(squares, axes, keepdims=keepdims), x.real.dtype))
    result = (_compute_vector_norm if len(axes) == 1 else _compute_matrix_norm)(x, ord, *axes)
    return result if keepdims else result.squeeze(axes)[()]
