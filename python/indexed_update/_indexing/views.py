"""A view as a subscript on its base, so that a write through it is one update of the base."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias

from .. import _native
from .._core.dtypes import INT64, get_element
from .._core.keys import WHOLE, is_whole
from .._core.scalars import Scalar
from .._core.trace import emit, get_trace
from .._core.tracer import Tracer, to_extents
from .._core.values import cast
from .subscripts import Key, is_position
from .updates import Settings, Update, read

# How a view's frame comes from its parent. A view through a function cannot be written.
Change: TypeAlias = Literal["", "reshape", "broadcast"] | Callable[[Tracer], Tracer]


def reshape(array: Tracer, shape: Any) -> Tracer:
    """Like `broadcast` and `transpose`, returns no view."""
    extents = to_extents(shape)
    return Tracer(emit().reshape(array.use(), extents), array.dtype)


def broadcast(array: Tracer, shape: Any) -> Tracer:
    extents = to_extents(shape)
    return Tracer(emit().broadcast(array.use(), extents), array.dtype)


def transpose(array: Tracer, order: Sequence[int]) -> Tracer:
    return Tracer(emit().transpose(array.use(), list(order)), array.dtype)


def _get(array: Tracer, key: Any) -> Tracer:
    return read(array, key, Settings())


def _number_elements(shape: Sequence[Any], start: int = 0, step: int = 1) -> Tracer:
    """Returns `start + step * i` at row-major position `i`. A read computes only what it picks."""
    extents = [cast(extent, INT64) for extent in shape]

    def body(_: list[_native.Value]) -> list[_native.Value]:
        number = Scalar.constant(0, INT64)
        for axis, extent in enumerate(extents):
            coordinate = Scalar(get_trace().builder.coordinate(axis), INT64)
            number = number * Scalar(extent.use(), INT64) + coordinate
        return [(number * step + start).value]

    return Tracer(emit().generate(to_extents(shape), get_element(INT64), body), INT64)


def _is_static(item: Any) -> bool:
    bounds = (item.start, item.stop, item.step) if isinstance(item, slice) else (item,)
    return all(bound is None or type(bound) is int for bound in bounds)


def _compose(outer: Any, extent: Any, inner: Any, axis: int) -> Any:
    """Returns one item equal to the slice `outer` followed by `inner`, or None.

    `axis` is the view's axis, for error messages.
    """
    if is_whole(inner):
        return outer
    if not (isinstance(extent, int) and _is_static(outer)):
        return inner if is_whole(outer) else None
    span = range(extent)[outer]
    if type(inner) is int and not -len(span) <= inner < len(span):
        raise IndexError(f"index {inner} is out of bounds for axis {axis} with size {len(span)}")
    if span == range(extent):
        return inner
    if type(inner) is int:
        return span[inner]
    if is_position(inner):
        # The read wraps and checks the index against the view, and not against the base.
        positions = _number_elements([*[1] * axis, len(span)], span.start, span.step)
        return _get(positions, (*[0] * axis, inner))
    if not _is_static(inner):
        return None
    span = span[inner]
    if len(span) < 2:
        return slice(span[0], span[0] + 1) if span else slice(0, 0)
    return slice(span.start, span.stop if span.stop >= 0 else None, span.step)


@dataclasses.dataclass(frozen=True, eq=False)
class View:
    """Some elements of a base array: `frame[items]`, with its axes in another order.

    The *frame* is the base or else the view `parent`, perhaps reshaped or broadcast. A subscript
    of a view composes with `items`, so `x[2:][1]` is `x[3]`. Only where no one subscript would do,
    as for `x[2:8].reshape(2, 3)`, does a view have a parent.
    """

    parent: "View | None"
    change: Change
    frame: tuple[Any, ...]
    # For each axis of the frame, a slice, a window or a position.
    items: tuple[Any, ...]
    # For each axis of the view, the frame's, or None for a new one.
    axes: tuple[int | None, ...]

    @staticmethod
    def whole(
        shape: Sequence[Any],
        parent: "View | None" = None,
        change: Change = "",
    ) -> "View":
        return View(parent, change, tuple(shape), (WHOLE,) * len(shape), tuple(range(len(shape))))

    @property
    def _is_frame(self) -> bool:
        return all(map(is_whole, self.items)) and self.axes == tuple(range(len(self.frame)))

    @property
    def _keeps_all(self) -> bool:
        """Whether this has the elements of its parent, in their order."""
        axes = [axis for axis in self.axes if axis is not None]
        is_in_order = self.change in ("", "reshape") and axes == sorted(axes)
        return is_in_order and all(map(is_whole, self.items))

    @property
    def is_reshape(self) -> bool:
        """Whether this is the base in another shape."""
        return self._keeps_all and self.parent is None

    def reshape(self, shape: Sequence[Any]) -> "View":
        return View.whole(shape, self.parent if self._keeps_all else self, "reshape")

    def transpose(self, order: Sequence[int]) -> "View":
        return dataclasses.replace(self, axes=tuple(self.axes[axis] for axis in order))

    def select(self, key: Key, shape: Sequence[Any]) -> "View":
        """Applies a basic subscript. `shape` is this view's."""
        return self._compose(key) or View.whole(shape, self).select(key, shape)

    def _compose(self, key: Key) -> "View | None":
        """Folds `key` into this view, or returns None. `_route` adds index arrays' axes."""
        items, own = list(self.items), enumerate(self.axes)
        axes: list[int | None] = []
        for item in key.expand(len(self.axes)):
            number, axis = (0, None) if item is None else next(own)
            if axis is not None:
                items[axis] = _compose(items[axis], self.frame[axis], item, number)
                if items[axis] is None:
                    return None
            elif not (item is None or is_whole(item) or (type(item) is int and item in (0, -1))):
                return None
            if not is_position(item):
                axes.append(axis)
        return dataclasses.replace(self, items=tuple(items), axes=tuple(axes))

    def _route(self, key: Key | None, rank: int) -> tuple[tuple[Any, ...], list[int]]:
        """Returns the frame's subscript, and the view's axis for each axis of its selection.

        For an advanced subscript, `key` is that subscript, and `rank` is the rank of the view
        that it was applied to.
        """
        dims: list[Any] = [*range(len(self.axes))]
        # Put each new axis after its predecessor in the view.
        places, last = [], -1
        for axis in self.axes:
            last = last if axis is None else axis
            places.append((last, axis is None))
        entries = [(place, dim, None) for dim, place in enumerate(places) if place[1]]
        for axis, item in enumerate(self.items):
            entries.append(
                ((axis, False), -1 if is_position(item) else self.axes.index(axis), item)
            )
        entries.sort(key=lambda entry: entry[0])

        items = tuple(item for _, _, item in entries)
        while items and is_whole(items[-1]):
            items = items[:-1]
        order: list[Any] = [dim for _, dim, _ in entries if dim >= 0]
        if key is not None:
            advanced = [-1 - dim for dim in range(key.advanced_rank)]
            start, own_start = key.place_advanced(rank), Key(items).place_advanced(len(self.frame))
            dims[start:start], order[own_start:own_start] = advanced, advanced
        return items, [dims.index(dim) for dim in order]

    def _get_frame(self, base: Tracer) -> Tracer:
        array = self.parent.read(base) if self.parent else base
        if callable(self.change):
            return self.change(array)
        if self.change:
            return (reshape if self.change == "reshape" else broadcast)(array, self.frame)
        return array

    def read(self, base: Tracer, key: Key | None = None) -> Tracer:
        """Returns this view of `base`, or what the advanced `key` selects from that."""
        view = self if key is None else None if key.has_mask else self._compose(key)
        if view is None:
            assert key is not None
            return _get(self.read(base), key.items)
        items, order = view._route(key, len(self.axes))
        array = self._get_frame(base)
        if items:
            array = _get(array, items)
        return transpose(array, sorted(range(len(order)), key=order.__getitem__))

    def write(self, base: Tracer, shape: Sequence[Any], key: Key, update: Update) -> Tracer:
        """Returns `base` with an update of `view[key]`. `shape` is this view's."""
        if self.parent is None and self._is_frame:
            updated = update.build(self._get_frame(base), key.items)
        elif self.parent is None and not key.has_mask and (view := self._compose(key)):
            items, order = view._route(None if key.is_basic else key, len(self.axes))
            arranged = update._replace(value=_arrange(update.value, order))
            updated = arranged.build(self._get_frame(base), items)
        else:
            positions = self._locate(_get(_number_elements(shape), key.items))
            return reshape(update.build(reshape(base, -1), positions), base.shape)
        return reshape(updated, base.shape) if self.change else updated

    def _locate(self, positions: Any) -> Any:
        """Turns row-major positions in this view into those in the base."""
        if not self._keeps_all:
            rest, positions = positions, positions * 0
            spans = [
                _get(_number_elements([extent]), item)
                for extent, item in zip(self.frame, self.items, strict=True)
            ]
            for axis in reversed([axis for axis in self.axes if axis is not None]):
                rest, coordinate = divmod(rest, spans[axis].shape[0])
                spans[axis] = read(spans[axis], coordinate, Settings("promise_in_bounds"))
            for axis, coordinate in enumerate(spans):
                positions = positions + coordinate * math.prod(self.frame[axis + 1 :])
        return self.parent._locate(positions) if self.parent else positions


def _arrange(value: Tracer | None, order: list[int]) -> Tracer | None:
    """Permutes an update's value to match a selection transposed by `order`."""
    if value is None or not value.ndim or order == sorted(order):
        return value
    extra = value.ndim - len(order)
    if any(extent != 1 for extent in value.static_shape[: max(extra, 0)]):
        raise ValueError(f"cannot broadcast {value} to a selection of rank {len(order)}")
    if extra:
        value = _get(value, (*[0] * extra, *[None] * -extra, ...))
    return transpose(value, order)
