"""`numpy.pad` on traced arrays. The axes are padded in turn, so a corner follows the last."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from .._core.creation import arange, full
from .._core.trace import require
from .._core.tracer import Tracer, reveal
from .._core.values import cast, holds_tracer
from .arguments import along, lay_out, to_array, with_extent
from .creation import linspace

_STATISTICS: dict[str, Any] = {
    "maximum": np.max,
    "mean": np.mean,
    "median": np.median,
    "minimum": np.min,
}
# Each mode's option, and its default.
_OPTIONS: dict[str, dict[str, Any]] = {
    "constant": {"constant_values": 0},
    "linear_ramp": {"end_values": 0},
    **{mode: {} for mode in ("edge", "empty", "wrap")},
    **{mode: {"reflect_type": "even"} for mode in ("reflect", "symmetric")},
    **{mode: {"stat_length": None} for mode in _STATISTICS},
}


def _bounce(positions: Any, period: Any, turn: Any) -> Any:
    phase = np.remainder(positions, period)
    return np.minimum(phase, turn - phase)


# For the modes that copy elements: where a position beyond an extent `n` reads.
_SOURCES: dict[str, Callable[[Any, Any], Any]] = {
    "edge": lambda i, n: np.clip(i, 0, n - 1),
    "wrap": np.remainder,
    "reflect": lambda i, n: _bounce(i, 2 * n - 2, 2 * n - 2),
    "symmetric": lambda i, n: _bounce(i, 2 * n, 2 * n - 1),
}


def _to_pairs(given: Any, rank: int) -> list[list[Any]]:
    """Broadcasts scalars, some of which may be traced, to a pair for each axis."""
    scalars: list[Any] = []

    def number(item: Any) -> Any:
        if isinstance(item, list | tuple) or np.ndim(item):
            return [number(x) for x in item]
        scalars.append(item)
        return len(scalars) - 1

    return [
        [scalars[i] for i in pair] for pair in np.broadcast_to(number(reveal(given)), (rank, 2))
    ]


def _to_width(width: Any) -> Any:
    width = width.astype(int) if holds_tracer(width) else operator.index(width)
    require(width >= 0, ValueError, "a width or a length of pad cannot be negative")
    return width


def _make_side(array: Any, axis: int, width: Any, mode: str, option: Any) -> Any:
    """Returns what comes before `array` on `axis`."""
    if mode == "linear_ramp":
        edge = array.take(0, axis)
        return linspace(to_array(option), edge, width, False, dtype=array.dtype, axis=axis)
    if mode in _STATISTICS:
        near = array[along(axis, slice(None if option is None else _to_width(option)))]
        option = _STATISTICS[mode](near, axis, keepdims=True)
        if array.dtype.kind in "iu" and option.dtype.kind == "f":
            option = np.rint(option)
    return full(with_extent(array, axis, width), cast(option, array.dtype))


def _reflect_oddly(array: Any, axis: int, widths: list[Any], skipped: int) -> Any:
    """Mirrors whole periods about the ends' values. `skipped` is 1 if an end is not repeated."""
    period = array.shape[axis] - skipped
    if holds_tracer([period, widths]):
        raise TypeError("reflect_type='odd' is not supported with extents that depend on data")
    while any(widths):
        counts = [min(x, (array.shape[axis] - skipped) // period * period) for x in widths]
        before, after = (
            2 * x[along(axis, slice(1))] - x[along(axis, slice(skipped, skipped + count))]
            for x, count in zip((array, np.flip(array, axis)), counts, strict=True)
        )
        pieces = [cast(x, array.dtype) for x in (np.flip(before, axis), array, after)]
        array, widths = np.concatenate(pieces, axis), [*map(operator.sub, widths, counts)]
    return array


def _pad_axis(array: Any, axis: int, widths: list[Any], mode: str, options: list[Any]) -> Any:
    extent = array.shape[axis]
    if mode != "constant":
        message = f"cannot extend the empty axis {axis} in the mode {mode!r}"
        require((extent != 0) | (widths[0] + widths[1] == 0), ValueError, message)
    if mode not in _SOURCES:
        before = _make_side(array, axis, widths[0], mode, options[0])
        after = _make_side(np.flip(array, axis), axis, widths[1], mode, options[1])
        return np.concatenate([before, array, np.flip(after, axis)], axis)
    if options[0] == "odd" and array.static_shape[axis] != 1:
        return _reflect_oddly(array, axis, widths, int(mode == "reflect"))
    positions = _SOURCES[mode](arange(-widths[0], extent + widths[1]), extent)
    return array.at[along(axis, positions)].get(mode="promise_in_bounds")


def pad(array: Tracer, pad_width: Any, mode: Any = "constant", **kwargs: Any) -> Any:
    if callable(mode):
        raise TypeError("numpy.pad does not support a function as its mode on traced arrays")
    if mode not in _OPTIONS:
        raise ValueError(f"mode {mode!r} is not supported")
    if unknown := kwargs.keys() - _OPTIONS[mode].keys():
        raise ValueError(f"unsupported keyword arguments for mode {mode!r}: {unknown}")
    option = next(iter({**_OPTIONS[mode], **kwargs}.values()), 0)
    if isinstance(pad_width, dict):
        by_axis = [[0, 0]] * array.ndim
        for axis, width in pad_width.items():
            by_axis[axis] = _to_pairs(width, 1)[0]
        pad_width = by_axis
    widths = [[*map(_to_width, pair)] for pair in _to_pairs(pad_width, array.ndim)]

    if mode in ("constant", "empty") and not np.iterable(option):
        pairs = list(zip(widths, array.shape, strict=True))
        result = full([sum(pair) + n for pair, n in pairs], cast(option, array.dtype))
        result[tuple(slice(pair[0], pair[0] + n) for pair, n in pairs)] = array
    else:
        result = array
        for axis, options in enumerate(_to_pairs(option, array.ndim)):
            if holds_tracer(widths[axis]) or any(widths[axis]):
                result = _pad_axis(result, axis, widths[axis], mode, options)
    return lay_out(result.copy().as_array(), array)
