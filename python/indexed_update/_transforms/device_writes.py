"""Copies between arrays on a GPU, where a donated one could not be updated in place."""

from typing import Any

from .._core.creation import arange
from .._core.device import DeviceArray
from .jit import jit_for_all


def _scatter(span: Any, source: Any, start: int, axes: tuple[tuple[int, int], ...]) -> Any:
    positions: Any = start
    for axis, (extent, stride) in enumerate(axes):
        positions = positions + arange(extent)[(..., *[None] * (len(axes) - axis - 1))] * stride
    source = source.reshape([extent for extent, _ in axes])
    return span.at[positions].set(source, mode="promise_in_bounds", inplace=True)


copy = jit_for_all(lambda array: array, target="cuda")
_compiled_scatter = jit_for_all(_scatter, static_argnums=3, donate_argnums=0, target="cuda")


def store(target: DeviceArray, source: Any) -> None:
    if 0 not in target.shape:
        span, start = target._get_span()
        strides = (stride // target.dtype.itemsize for stride in target._strides)
        _compiled_scatter(span, source, start, tuple(zip(target.shape, strides, strict=True)))
