"""Sorts, and what follows from them. Each is `iu.argsort`, and reads at its positions."""

import math
import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from .._core.creation import asarray
from .._core.dtypes import FLOAT64, INT64
from .._core.keys import ds
from .._core.trace import emit, is_tracing, require
from .._core.tracer import Tracer
from .._core.values import cast, to_tracer
from .._indexing import views
from .._transforms.control import fori_loop
from .._transforms.jit import jit_for_all
from .shapes import take_along_axis

_BAD_SHARE = "quantiles must be from 0 to 1, and percentiles from 0 to 100"


def _find_order(keys: Tracer, axis: int, *, is_descending: bool = False) -> Tracer:
    array, along = keys.use(), normalize_axis_index(axis, keys.ndim)
    return Tracer(emit().argsort(array, along, is_descending, keys.dtype.kind == "u"), INT64)


def argsort(
    a: Tracer, axis: int | None = -1, kind: Any = None, order: Any = None, *, stable: Any = None
) -> Tracer:
    np.argsort([], kind=kind, order=order, stable=stable)  # Raises for bad options.
    source = views.reshape(a, -1) if axis is None or a.ndim == 0 else a
    return _find_order(source, -1 if axis is None else axis)


def sort(
    a: Tracer, axis: int | None = -1, kind: Any = None, order: Any = None, *, stable: Any = None
) -> Tracer:
    source, along = (views.reshape(a, -1), 0) if axis is None else (a, axis)
    normalize_axis_index(along, source.ndim)
    result = take_along_axis(source, argsort(source, along, kind, order, stable=stable), along)
    return Tracer(result.use(), a.dtype).as_array(source.get_copy_layout())


def _verify_kth(a: Tracer, kth: Any, axis: int | None) -> None:
    ranks = kth if isinstance(kth, Tracer) else np.asarray(kth)
    if ranks.dtype.kind not in "iu":
        raise TypeError("Partition index must be integer")
    size = a.size if axis is None else a.shape[normalize_axis_index(axis, a.ndim)]
    fits = np.all((ranks >= -size) & (ranks < size)) | (a.size == 0)
    require(fits, ValueError, "kth out of bounds")


def argpartition(
    a: Tracer, kth: Any, axis: int | None = -1, kind: str = "introselect", order: Any = None
) -> Tracer:
    """A sorted array is partitioned. If only one end is read, the compiler sorts only that."""
    _verify_kth(a, kth, axis)
    return argsort(a, axis, order=order)


def partition(
    a: Tracer, kth: Any, axis: int | None = -1, kind: str = "introselect", order: Any = None
) -> Tracer:
    _verify_kth(a, kth, axis)
    return sort(a, axis, order=order)


def lexsort(keys: Any, axis: int = -1) -> Any:
    """Sorts stably by each key in turn."""

    def refine(order: Any, key: Tracer) -> Any:
        return take_along_axis(order, argsort(take_along_axis(key, order, axis), axis), axis)

    if isinstance(keys, Tracer) and keys.ndim > 1:
        if keys.static_shape[0] == 0:
            raise TypeError("need sequence of keys with len > 0 in lexsort")
        first = argsort(keys.at[0].get(mode="fill"), axis)
        return fori_loop(1, keys.shape[0], lambda i, order: refine(order, keys[i]), first)
    first, *others = map(to_tracer, keys)
    if first.ndim == 0:
        return to_tracer(np.intp(0))
    order = argsort(first, axis)
    for key in others:
        require(key.ndim == first.ndim, ValueError, "all keys need to be the same shape")
        for extent, wanted in zip(key.shape, first.shape, strict=True):
            require(extent == wanted, ValueError, "all keys need to be the same shape")
        order = refine(order, key)
    return order


def top_k(x: Any, k: Any, axis: int = -1) -> tuple[Any, Any]:
    """Returns the `k` largest values along `axis`, largest first, and their indices.

    Of equal values the one with the lower index comes first. NaN comes last.
    """
    if not is_tracing():
        return _compiled_top_k(asarray(x), operator.index(k), axis)  # type: ignore[no-any-return]
    source = to_tracer(x)
    along = normalize_axis_index(axis, source.ndim)
    fits = np.logical_and(k >= 0, k <= source.shape[along])
    require(fits, ValueError, f"top_k needs a k from 0 to the size of axis {along} of {source}")
    window = slice(k) if isinstance(k, Tracer) else ds(0, k)
    order = _find_order(source, along, is_descending=True)
    indices = order.at[(*[slice(None)] * along, window)].get()
    return take_along_axis(source, indices, along), indices


_compiled_top_k = jit_for_all(top_k, static_argnums=(1, 2))


def _sort_samples(a: Tracer, axis: Any, keepdims: bool) -> Any:
    """Returns the elements along `axis` in order, on a first axis of their own."""
    axes = range(a.ndim) if axis is None else normalize_axis_tuple(axis, a.ndim)
    others = [i for i in range(a.ndim) if i not in axes]
    shape = [1 if i in axes else n for i, n in enumerate(a.shape) if keepdims or i in others]
    count = math.prod(a.shape[i] for i in axes)
    return sort(views.reshape(views.transpose(a, [*axes, *others]), (count, *shape)), 0)


def _spread_nan(samples: Any, result: Any) -> Any:
    last = samples.at[-1].get(mode="fill")
    return result if samples.dtype.kind in "biu" else np.where(last != last, last, result)[()]


def median(a: Tracer, axis: Any = None, *, keepdims: bool = False) -> Any:
    samples = _sort_samples(a, axis, keepdims)
    if samples.dtype.kind in "biu":
        samples = cast(samples, FLOAT64)
    count = samples.shape[0]
    low, high = (samples.at[i // 2].get(mode="fill") for i in (count - 1, count))
    middle = np.where(count % 2 == 1, low, np.mean(np.stack([low, high]), axis=0))[()]
    return _spread_nan(samples, middle)


def quantile(
    a: Any, q: Any, axis: Any = None, *, method: str = "linear", keepdims: bool = False
) -> Any:
    if method != "linear":
        raise TypeError(f"only the method 'linear' is supported on traced arrays, not {method!r}")
    samples, shares = _sort_samples(to_tracer(a), axis, keepdims), to_tracer(q)
    require(np.all((shares >= 0) & (shares <= 1)), ValueError, _BAD_SHARE)
    place = (samples.shape[0] - 1) * cast(shares, FLOAT64)
    below = np.floor(place).astype(INT64)
    low, high = samples[below], samples.at[below + 1].get(mode="clip")
    # A Python number takes the precision of the samples.
    dtype = np.result_type(samples, shares, 0.0)
    weight = (place - below).astype(dtype)[(..., *[None] * (samples.ndim - 1))]
    rise = high - low
    between = np.where(weight < 0.5, low + rise * weight, high - rise * (1 - weight))
    return _spread_nan(samples, between[()])


def percentile(a: Any, q: Any, axis: Any = None, **options: Any) -> Any:
    return quantile(a, to_tracer(q) / 100, axis, **options)
