"""NumPy's functions that make arrays. `like=` and `indexed_update.numpy` lead here."""

import operator
from typing import Any

import numpy as np

from .._core import creation as core
from .._core.dtypes import to_dtype
from .._core.trace import require
from .._core.tracer import Tracer
from .._core.values import cast, holds_tracer, promote, to_operand
from .arguments import choose_layout, is_column_major, to_array


def _lay_out(new: Tracer, order: Any, device: Any = None) -> Any:
    if device not in (None, "cpu"):
        raise ValueError(f"expected the device 'cpu', but found {device!r}")
    return new.as_array(choose_layout(new, order))


def full(
    shape: Any, fill_value: Any, dtype: Any = None, order: Any = "C", *, device: Any = None
) -> Any:
    return _lay_out(core.full(shape, fill_value, dtype), order, device)


def zeros(shape: Any, dtype: Any = None, order: Any = "C", *, device: Any = None) -> Any:
    return _lay_out(core.zeros(shape, dtype), order, device)


def empty(shape: Any, dtype: Any = None, order: Any = "C", *, device: Any = None) -> Any:
    return zeros(shape, dtype, order, device=device)


def ones(shape: Any, dtype: Any = None, order: Any = "C", *, device: Any = None) -> Any:
    return _lay_out(core.ones(shape, dtype), order, device)


def arange(start: Any = 0, *args: Any, **options: Any) -> Any:
    return core.arange(start, *args, **options)


def _pack(source: Any, order: str) -> Any:
    """Returns `source` if it is contiguous in `order`, and otherwise a copy that is."""
    if is_column_major(order):
        return _pack(source.T, "C").T
    return source if source.layout.is_contiguous else source.ravel().reshape(source.shape)


def array(
    object: Any,
    dtype: Any = None,
    *,
    copy: bool | None = True,
    order: Any = "K",
    subok: bool = False,
    ndmin: int = 0,
) -> Any:
    result = core.asarray(object, dtype)
    if copy:
        result = np.copy(result, order or "K")
    elif order not in ("K", None):
        result = _pack(result, order)
    if copy is False and result.buffer is not core.asarray(object).buffer:
        raise ValueError("unable to avoid a copy while creating an array as requested")
    return result[(*[None] * (ndmin - result.ndim), ...)] if ndmin > result.ndim else result


def asarray(a: Any, dtype: Any = None, order: Any = None, *, copy: bool | None = None) -> Any:
    return array(a, dtype, copy=copy, order=order)


def ascontiguousarray(a: Any, dtype: Any = None) -> Any:
    return array(a, dtype, copy=None, order="C", ndmin=1)


def _count_diagonals(rows: Any, columns: Any) -> Any:
    """Returns a matrix that has the offset of each element's diagonal."""
    return core.arange(rows if columns is None else columns) - core.arange(rows)[:, None]


def eye(
    N: Any, M: Any = None, k: Any = 0, dtype: Any = float, order: Any = "C", *, device: Any = None
) -> Any:
    for extent in (N, N if M is None else M):
        require(extent >= 0, ValueError, "negative dimensions are not allowed")
    return _lay_out((_count_diagonals(N, M) == k).astype(dtype), order, device)


def identity(n: Any, dtype: Any = None) -> Any:
    return eye(n, dtype=dtype)


def tri(N: Any, M: Any = None, k: Any = 0, dtype: Any = float) -> Any:
    return (_count_diagonals(N, M) <= k).astype(dtype)


def linspace(
    start: Any,
    stop: Any,
    num: Any = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Any = None,
    axis: int = 0,
) -> Any:
    num = num if holds_tracer(num) else operator.index(num)
    require(num >= 0, ValueError, "the number of samples must not be negative")
    inexact = to_dtype(np.result_type(promote(to_operand(start), to_operand(stop)), 1.0))
    first, last = (to_array(cast(x, inexact)) for x in (start, stop))
    span, count = last - first, num - 1 if endpoint else num
    divisor = cast(np.maximum(count, 1), inexact)
    positions, step = core.arange(num)[(..., *[None] * span.ndim)], span / divisor
    # If a step underflows, NumPy divides the positions instead.
    factors = positions.astype(inexact)
    samples = np.where((step == 0).any(), factors / divisor * span, factors * step) + first
    if endpoint:
        samples = np.where((positions == count) & (count > 0), last, samples)
    dtype = inexact if dtype is None else to_dtype(dtype)
    samples = np.floor(samples) if dtype.kind in "iu" else samples
    result = np.moveaxis(samples.astype(dtype), 0, axis)
    return (result, np.where(count > 0, step, np.nan)[()]) if retstep else result
