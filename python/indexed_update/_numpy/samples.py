"""Differences, integrals, interpolation and filters of sampled values."""

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .._core.creation import arange
from .._core.dtypes import FLOAT64, get_working_dtype
from .._core.trace import require
from .._core.tracer import Tracer
from .._core.values import cast, holds_tracer
from .._indexing import views
from .arguments import ABSENT, along, lay_out, to_array, to_vector, verify_cast, with_extent
from .elementwise import map_parts
from .positions import orient
from .reductions import get_axes


def _pair_up(array: Any, axis: int, distance: int = 1) -> tuple[Any, Any]:
    """Returns the later and the earlier of all pairs of elements at a `distance` on `axis`."""
    return array[along(axis, slice(distance, None))], array[along(axis, slice(-distance))]


def diff(a: Any, n: int = 1, axis: int = -1, prepend: Any = ABSENT, append: Any = ABSENT) -> Any:
    if n == 0:
        return a
    if n < 0:
        raise ValueError(f"order must be non-negative but got {n!r}")
    a = to_array(a)
    axis = normalize_axis_index(axis, a.ndim)
    pieces = [to_array(x) for x in (prepend, a, append) if x is not ABSENT]
    if len(pieces) > 1:
        end = with_extent(a, axis, 1)
        a = np.concatenate([x if x.ndim else views.broadcast(x, end) for x in pieces], axis)
    for _ in range(n):
        a = (np.not_equal if a.dtype.kind == "b" else np.subtract)(*_pair_up(a, axis))
    return a


def gradient(f: Any, *varargs: Any, axis: Any = None, edge_order: int = 1) -> Any:
    f = to_array(f)
    f, axes = f.astype(FLOAT64) if f.dtype.kind in "iu" else f, get_axes(f, axis)
    spacings = varargs if len(varargs) > 1 else (varargs or (1.0,)) * len(axes)
    if len(spacings) != len(axes):
        raise TypeError("gradient needs one spacing, or one for each axis")
    if edge_order != 1 or any(to_array(x).ndim for x in spacings):
        raise TypeError("numpy.gradient supports only even spacings and `edge_order=1` when traced")

    def differentiate(axis: int, spacing: Any) -> Any:
        require(f.shape[axis] >= 2, ValueError, "a gradient needs at least 2 elements on each axis")
        ends = np.subtract(*_pair_up(f, axis)) / spacing
        middle = np.subtract(*_pair_up(f, axis, 2)) / (2.0 * spacing)
        pieces = [ends.take([0], axis), middle, ends.take([-1], axis)]
        return lay_out(cast(np.concatenate(pieces, axis), f.dtype), f)

    results = tuple(map(differentiate, axes, spacings))
    return results[0] if len(results) == 1 else results


def trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: int = -1) -> Any:
    y = to_array(y)
    summed = normalize_axis_index(axis, y.ndim)
    if x is not None:
        x = to_array(x)
        dx = orient(diff(x), summed, y.ndim) if x.ndim == 1 else diff(x, axis=axis)
    return (dx * np.add(*_pair_up(y, summed)) / 2.0).sum(axis)


def _to_samples(given: Any, dtype: Any) -> Any:
    samples = to_array(given)
    verify_cast(samples.dtype, dtype, "safe")
    return cast(samples, dtype)


def interp(
    x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None, period: Any = None
) -> Any:
    dtype = np.result_type(to_array(fp), FLOAT64)
    x, xp, fp = _to_samples(x, FLOAT64), _to_samples(xp, FLOAT64), _to_samples(fp, dtype)
    if xp.ndim != 1 or fp.ndim != 1:
        raise ValueError("data points must be 1-D sequences")
    require(xp.size == fp.size, ValueError, "fp and xp are not of the same length")
    require((xp.size != 0) | (x.size == 0), ValueError, "array of sample points is empty")
    if period is not None:
        require(period != 0, ValueError, "period must be a non-zero value")
        period, left, right = abs(period), None, None
        x, xp = x % period, xp % period
        order = np.argsort(xp, kind="stable")
        xp, fp = xp[order], fp[order]
        xp = np.concatenate([xp[-1:] - period, xp, xp[:1] + period])
        fp = np.concatenate([fp[-1:], fp, fp[:1]])

    count = np.searchsorted(xp, x, "right")
    ends = np.maximum(count - 1, 0), np.minimum(count, xp.size - 1)
    x0, x1 = (xp[i] for i in ends)

    def blend(y0: Any, y1: Any) -> Any:
        """An infinite sample spoils the line, so NumPy tries it from either end."""
        slope = (y1 - y0) / (x1 - x0)
        forward, backward = slope * (x - x0) + y0, slope * (x - x1) + y1
        is_flat = (x <= x0) | (ends[0] == ends[1]) | (np.isnan(backward) & (y0 == y1))
        return np.where(np.isnan(forward), np.where(is_flat, y0, backward), forward)

    result = map_parts(blend, *(fp[i] for i in ends))
    for is_beyond, value in ((count == 0, left), (x > x1, right)):
        result = result if value is None else np.where(is_beyond, cast(value, dtype), result)
    return np.where(np.isnan(x) & (xp.size > 1), x, result)[()]


def _convolve(a: Any, v: Any, mode: str, is_correlation: bool) -> Any:
    if max(to_array(x).ndim for x in (a, v)) > 1:
        raise ValueError("expected arrays of one dimension")
    dtype = np.result_type(to_array(a), to_array(v))
    a, v = (cast(to_vector(x), get_working_dtype(dtype)) for x in (a, v))
    require((a.size != 0) & (v.size != 0), ValueError, "the arrays cannot be empty")
    short, long = np.minimum(a.size, v.size), np.maximum(a.size, v.size)
    spans = {
        "full": (0, long + short - 1),
        "same": ((short - 1 + (is_correlation & (a.size < v.size))) // 2, long),
        "valid": (short - 1, long - short + 1),
    }
    if mode not in spans:
        raise ValueError(f"expected the mode 'full', 'same' or 'valid', but found {mode!r}")
    if not holds_tracer(short) and a.size < v.size:
        a, v = v, a
    start, length = spans[mode]
    positions = (arange(length) + start)[:, None] - arange(v.size)
    terms = a.at[positions].get(mode="clip", wrap_negative_indices=False) * v
    return cast(terms.sum(1, a.dtype, where=(positions >= 0) & (positions < a.size)), dtype)


def convolve(a: Any, v: Any, mode: str = "full") -> Any:
    return _convolve(a, v, mode, is_correlation=False)


def correlate(a: Any, v: Any, mode: str = "valid") -> Any:
    return _convolve(a, np.flip(to_array(v)).conj(), mode, is_correlation=True)


def polyval(p: Any, x: Any) -> Any:
    points = to_array(x)
    result: Tracer = np.zeros_like(points)
    for coefficient in to_array(p):
        result = result * points + coefficient
    return result
