"""Reductions over the rows that share a segment id."""

import operator
from collections.abc import Callable
from typing import Any, Unpack

import numpy as np

from .._core.creation import asarray, full
from .._core.dtypes import FLOAT64, INT64, DType, get_kind, get_working_dtype
from .._core.trace import is_tracing, require
from .._core.tracer import Tracer
from .._core.values import cast, to_tracer
from .._indexing.at import UpdateOptions
from .._transforms.derivatives import stop_gradient
from .._transforms.jit import jit_for_all


class _Segments:
    """The ids of one call, and the options of its updates."""

    def __init__(self, data: Tracer, ids: Tracer, count: Any, options: dict[str, Any]) -> None:
        if ids.dtype.kind not in "iu":
            raise TypeError(f"expected integers as segment ids, but found {ids.dtype}")
        message = f"expected the shape of the data, {data}, to start with that of the ids, {ids}"
        require(ids.ndim <= data.ndim, ValueError, message)
        for of_ids, of_data in zip(ids.shape, data.shape, strict=False):
            require(of_ids == of_data, ValueError, message)
        self.ids, self.count = ids, count
        self.options = {"wrap_negative_indices": False, **options}

    def reduce(self, method: str, data: Tracer, identity: Any) -> Any:
        start = full((self.count, *data.shape[self.ids.ndim :]), identity, data.dtype)
        return getattr(start.at[self.ids], method)(data, **self.options)

    def spread(self, totals: Tracer, dropped: float) -> Any:
        """Gives each row the total of its segment."""
        mode, wraps = self.options.get("mode"), self.options["wrap_negative_indices"]
        fill = dropped if mode in ("drop", "fill") else None
        return totals.at[self.ids].get(mode=mode, fill_value=fill, wrap_negative_indices=wraps)


def get_limits(dtype: DType) -> tuple[Any, Any]:
    if dtype.kind in "iu":
        return np.iinfo(dtype).min, np.iinfo(dtype).max
    return (False, True) if dtype.kind == "b" else (-np.inf, np.inf)


def _get_inexact(data: Tracer) -> DType:
    return data.dtype if get_kind(data.dtype) in "fc" else FLOAT64


def _sum(data: Tracer, segments: _Segments) -> Any:
    return segments.reduce("add", data, 0)


def _prod(data: Tracer, segments: _Segments) -> Any:
    return segments.reduce("multiply", data, 1)


def _min(data: Tracer, segments: _Segments) -> Any:
    return segments.reduce("min", data, get_limits(data.dtype)[1])


def _max(data: Tracer, segments: _Segments) -> Any:
    return segments.reduce("max", data, get_limits(data.dtype)[0])


def _mean(data: Tracer, segments: _Segments) -> Any:
    totals = _sum(cast(data, get_working_dtype(_get_inexact(data))), segments)
    counts = np.maximum(_sum(full(segments.ids.shape, 1, INT64), segments), 1)
    divisors = counts.astype(totals.real.dtype)[(..., *[None] * (totals.ndim - 1))]
    return cast(totals / divisors, _get_inexact(data))


def _softmax(data: Tracer, segments: _Segments) -> Any:
    scores = cast(data, get_working_dtype(_get_inexact(data)))
    weights = np.exp(scores - segments.spread(_max(stop_gradient(scores), segments), np.inf))
    return cast(weights / segments.spread(_sum(weights, segments), 1), _get_inexact(data))


def _run(
    function: Callable[[Tracer, _Segments], Any], data: Any, ids: Any, count: Any, options: Any
) -> Any:
    if not is_tracing():
        fixed = operator.index(count), tuple(dict(options).items())
        return _compiled(function, asarray(data), asarray(ids), *fixed)
    rows = asarray(data)
    return function(rows, _Segments(rows, to_tracer(ids), count, dict(options)))


_compiled = jit_for_all(_run, static_argnums=(0, 3, 4))


def segment_sum(
    data: Any, segment_ids: Any, num_segments: Any, **options: Unpack[UpdateOptions]
) -> Any:
    """Adds each row of `data` to the segment that its id names. An empty segment gives 0."""
    return _run(_sum, data, segment_ids, num_segments, options)


def segment_prod(
    data: Any, segment_ids: Any, num_segments: Any, **options: Unpack[UpdateOptions]
) -> Any:
    """Multiplies the rows of each segment. An empty segment gives 1."""
    return _run(_prod, data, segment_ids, num_segments, options)


def segment_min(
    data: Any, segment_ids: Any, num_segments: Any, **options: Unpack[UpdateOptions]
) -> Any:
    """The minimum of each segment. An empty segment gives the dtype's greatest value."""
    return _run(_min, data, segment_ids, num_segments, options)


def segment_max(
    data: Any, segment_ids: Any, num_segments: Any, **options: Unpack[UpdateOptions]
) -> Any:
    """The maximum of each segment. An empty segment gives the dtype's least value."""
    return _run(_max, data, segment_ids, num_segments, options)


def segment_mean(
    data: Any, segment_ids: Any, num_segments: Any, **options: Unpack[UpdateOptions]
) -> Any:
    """The mean of each segment, which is a float for integers too. An empty segment gives 0."""
    return _run(_mean, data, segment_ids, num_segments, options)


def segment_softmax(
    data: Any, segment_ids: Any, num_segments: Any, **options: Unpack[UpdateOptions]
) -> Any:
    """The softmax over the rows of each segment. The result has the shape of `data`."""
    return _run(_softmax, data, segment_ids, num_segments, options)
