"""Where NumPy would keep an array's elements, which decides whether a reshape is a view.

Compiled code keeps every array that it makes in row-major order. These strides only model NumPy.
"""

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from .keys import Window, is_whole

StaticShape = Sequence[int | None]

# A dynamic extent is modelled by a fresh huge odd number, so that it never equals another extent by
# accident.
_FIRST_STAND_IN = 2**70
_stand_ins = itertools.count(_FIRST_STAND_IN + 1, 2)


def _to_extents(shape: StaticShape) -> tuple[int, ...]:
    return tuple(next(_stand_ins) if extent is None else extent for extent in shape)


class Layout(NamedTuple):
    extents: tuple[int, ...]
    # In elements.
    strides: tuple[int, ...]
    # If NumPy's strides are not known, these are made up so that no two axes can merge.
    is_known: bool = True

    @staticmethod
    def packed(shape: StaticShape, order: Sequence[int] | None = None) -> "Layout":
        """A new array, whose axes lie in `order` from the outermost. The default is row-major."""
        extents, strides, stride = _to_extents(shape), [0] * len(shape), 1
        for axis in reversed(range(len(shape)) if order is None else order):
            strides[axis] = stride
            stride *= extents[axis]
        return Layout(extents, tuple(strides))

    @staticmethod
    def unknown(shape: StaticShape) -> "Layout":
        return Layout(_to_extents(shape), _to_extents([None] * len(shape)), is_known=False)

    @staticmethod
    def unordered(shape: StaticShape) -> "Layout":
        """A new array, whose axes lie in an order that is not known."""
        is_flat = sum(extent != 1 for extent in shape) <= 1
        return Layout.packed(shape) if is_flat else Layout.unknown(shape)

    @property
    def is_exact(self) -> bool:
        return self.is_known and all(extent < _FIRST_STAND_IN for extent in self.extents)

    @property
    def is_row_major(self) -> bool:
        """Whether the axes lie in their own order, with or without gaps."""
        order = self.get_order()
        return len(order) <= 1 or (self.is_known and order == sorted(order))

    @property
    def is_contiguous(self) -> bool:
        runs = self._get_runs()
        return len(runs) <= 1 and all(stride == 1 for _, stride in runs)

    def get_order(self) -> list[int]:
        """Returns the axes that are longer than 1, from the outermost in memory."""
        axes = [axis for axis, extent in enumerate(self.extents) if extent != 1]
        return sorted(axes, key=lambda axis: -abs(self.strides[axis]))

    def _get_runs(self) -> list[tuple[int, int]]:
        """Merges neighbouring axes that one stride can walk. Returns extents and strides."""
        runs: list[tuple[int, int]] = []
        for extent, stride in zip(self.extents, self.strides, strict=True):
            if extent == 1:
                continue
            if runs and runs[-1][1] == extent * stride:
                runs[-1] = runs[-1][0] * extent, stride
            else:
                runs.append((extent, stride))
        return [] if 0 in self.extents else runs

    def select(self, items: Iterable[Any], shape: StaticShape) -> "Layout":
        """Applies a basic subscript that has an item for each axis, and gives `shape`."""
        old, fresh = zip(self.extents, self.strides, strict=True), iter(_to_extents(shape))
        extents, strides = [], []
        for item in items:
            extent, stride = (1, 0) if item is None else next(old)
            if item is None or isinstance(item, slice | Window):
                length, step = next(fresh), getattr(item, "step", None)
                extents.append(extent if is_whole(item) else length)
                # Model a traced step as 2: not contiguous.
                strides.append(stride * (1 if step is None else step if type(step) is int else 2))
        return Layout(tuple(extents), tuple(strides), self.is_known)

    def transpose(self, order: Sequence[int]) -> "Layout":
        extents, strides = (tuple(x[axis] for axis in order) for x in self[:2])
        return Layout(extents, strides, self.is_known)

    def broadcast(self, shape: StaticShape) -> "Layout":
        new = len(shape) - len(self.extents)
        kept = (0 if n == 1 else stride for n, stride in zip(*self[:2], strict=True))
        return Layout(_to_extents(shape), (*[0] * new, *kept), self.is_known)

    def take_part(self) -> "Layout":
        """The real or the imaginary parts."""
        return self._replace(strides=tuple(2 * stride for stride in self.strides))

    def take_diagonal(self, shape: StaticShape) -> "Layout":
        """The diagonal of the last two axes, which gives `shape`."""
        strides = (*self.strides[:-2], sum(self.strides[-2:]))
        return Layout((*self.extents[:-2], *_to_extents(shape[-1:])), strides, self.is_known)

    def reshape(self, shape: StaticShape) -> "Layout | None":
        """Returns the layout of the view, or None unless NumPy is sure to make one."""
        runs = self._get_runs()
        if len(runs) <= 1:
            packed, step = Layout.packed(shape), runs[0][1] if runs else 1
            return Layout(packed.extents, tuple(step * x for x in packed.strides), self.is_known)

        # Each run must be cut into whole axes.
        extents, strides, left = _to_extents(shape), [], iter(runs)
        rest = stride = 1
        for extent in extents:
            if rest == 1 and extent != 1:
                rest, stride = next(left, (1, 0))
            if rest % extent:
                return None
            rest //= extent
            strides.append(stride * rest)
        is_whole_array = math.prod(extents) == math.prod(self.extents)
        return Layout(extents, tuple(strides), self.is_known) if is_whole_array else None

    def copy(self, shape: StaticShape) -> "Layout":
        """A copy in NumPy's order "K", which keeps the order of the axes."""
        if self.is_row_major:
            return Layout.packed(shape)
        if not self.is_exact:
            return Layout.unordered(shape)
        order = self.get_order()
        return Layout.packed(shape, [*(x for x in range(len(shape)) if x not in order), *order])


def follow(shape: StaticShape, inputs: Sequence[Layout]) -> Layout | None:
    """The layout of a result that NumPy orders like its inputs. None is row-major."""
    return None if all(x.is_row_major for x in inputs) else Layout.unordered(shape)


def follow_elementwise(shape: StaticShape, inputs: Sequence[Layout]) -> Layout | None:
    """As `follow`, but exact where the inputs agree on one order."""
    others = [x for x in inputs if len(x.get_order()) > 1]
    if all(x.is_row_major for x in others):
        return None
    order = others[0].get_order()
    for x in others:
        is_alike = x.is_exact and x.extents == tuple(shape) and x.get_order() == order
        if not is_alike or any(x.strides[axis] == 0 for axis in order):
            return Layout.unordered(shape)
    return others[0].copy(shape)
