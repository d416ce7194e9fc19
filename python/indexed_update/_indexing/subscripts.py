"""Normalizes Python's subscripts, and converts them for the builder."""

import operator
from typing import Any, TypeAlias

import numpy as np

from .. import _native
from .._core.dtypes import INT64, UINT64
from .._core.keys import MAX_INDEX, WHOLE, Unpacked, Window, to_items
from .._core.trace import emit
from .._core.tracer import Tracer
from .._core.values import alias, holds_tracer, to_operand, to_tracer

_Term: TypeAlias = int | _native.Value | None


def to_index(item: Any) -> Any:
    """Returns a Python integer, or an array of integers or booleans."""
    if type(item) is int and abs(item) <= MAX_INDEX:
        return item
    if isinstance(item, int | np.integer) and not isinstance(item, bool):
        if not -MAX_INDEX - 1 <= item <= 2 * MAX_INDEX + 1:
            raise IndexError(f"index {item} does not fit in 64 bits")
        return int(item) if item <= MAX_INDEX else np.asarray(item, UINT64)

    array = to_operand(item)
    if isinstance(array, np.ndarray):
        if array.size == 0 and isinstance(item, list | tuple | range):
            return array.astype(INT64)
        if array.dtype == object and array.ndim == 0 and hasattr(item, "__index__"):
            return to_index(operator.index(item))
    if not hasattr(array, "dtype") or array.dtype.kind not in "biu":
        found = (
            f"an array of {array.dtype}"
            if getattr(array, "ndim", 0)
            else getattr(item, "dtype", item)
        )
        raise IndexError(
            "only integers, slices, `...`, None, `iu.ds` and arrays of integers or booleans are "
            f"valid indices, but found {found!r}"
        )
    return array


def to_bound(bound: Any) -> Any:
    """Returns a part of a slice as None, a Python integer or a traced one."""
    if bound is None:
        return None
    if isinstance(bound, Tracer) and bound.ndim == 0 and bound.dtype.kind in "iu":
        return bound
    if holds_tracer(bound) or not hasattr(bound, "__index__"):
        raise TypeError(f"slice indices must be integers or None, but found {bound!r}")
    return max(-MAX_INDEX, min(operator.index(bound), MAX_INDEX))


def to_start(window: Window) -> Any:
    start = to_index(window.start)
    if not isinstance(start, int) and (start.ndim or start.dtype.kind == "b"):
        raise IndexError(f"a window must start at an integer, but found {window.start!r}")
    return start


def _to_bounds(item: slice) -> list[Any]:
    bounds = [to_bound(bound) for bound in (item.start, item.stop, item.step)]
    if isinstance(bounds[2], int) and bounds[2] == 0:
        raise ValueError("slice step cannot be zero")
    return bounds


def is_position(item: Any) -> bool:
    """Returns whether `item` is an integer or an index array."""
    return not (item is None or item is ... or isinstance(item, slice | Window))


def _is_mask(item: Any) -> bool:
    return is_position(item) and not isinstance(item, int) and item.dtype.kind == "b"


class Key:
    """A normalized subscript, with the facts that decide whether NumPy makes a view."""

    def __init__(self, given: Any) -> None:
        # Whether the same object will select the same elements later.
        self.is_immutable = True
        # NumPy copies if an integer is an array of rank 0.
        self.has_mutable_position = False
        self.items = tuple(map(self._normalize, to_items(given)))
        arrays = [x for x in self.items if is_position(x) and not isinstance(x, int)]
        self.has_mask = any(map(_is_mask, arrays))
        self.has_ellipsis = any(x is ... for x in self.items)
        self.advanced_rank = max((1 if _is_mask(x) else x.ndim for x in arrays), default=0)
        self.is_basic = self.advanced_rank == 0
        self.is_row_major = all(
            x.is_row_major if isinstance(x, Tracer) else x.ndim < 2 or x.flags.c_contiguous
            for x in arrays
        )

    def _normalize(self, item: Any) -> Any:
        if isinstance(item, slice):
            return slice(*map(self._freeze, _to_bounds(item)))
        if isinstance(item, Window):
            return Window(self._freeze(to_start(item)), item.size)
        if not is_position(item):
            return item
        index = to_index(item)
        if isinstance(index, int) or index.ndim:
            return index
        if isinstance(item, np.ndarray) or (isinstance(index, Tracer) and not index.is_scalar):
            self.has_mutable_position = True
        return self._freeze(index)

    def _freeze(self, integer: Any) -> Any:
        if integer is None or isinstance(integer, int):
            return integer
        if isinstance(integer, Tracer) and integer.is_scalar:
            return integer
        self.is_immutable = False
        return alias(integer)

    def expand(self, rank: int) -> tuple[Any, ...]:
        """Returns the items, with `:` for each axis that `...` or the end stands for."""
        ellipses = [i for i, item in enumerate(self.items) if item is ...]
        if len(ellipses) > 1:
            raise IndexError("a subscript can have only one ellipsis")
        count = sum(x.ndim if _is_mask(x) else x is not None and x is not ... for x in self.items)
        if count > rank:
            raise IndexError(f"expected a subscript of at most {rank} axes, but found {count}")
        gap = ellipses[0] if ellipses else len(self.items)
        return (*self.items[:gap], *[WHOLE] * (rank - count), *self.items[gap + 1 :])

    def place_advanced(self, rank: int) -> int:
        """Returns the result axis at which the index arrays' axes start."""
        places = [i for i, item in enumerate(self.items) if is_position(item)]
        if places[-1] - places[0] >= len(places):
            return 0
        return next(i for i, item in enumerate(self.expand(rank)) if is_position(item))


class _Translator:
    def __init__(self, key: Any) -> None:
        self.items: list[tuple[str, list[_Term]]] = []
        # Each uint64 index, and the terms of its item.
        self.unsigned: list[tuple[Tracer, list[_Term]]] = []
        for item in to_items(key):
            self._add(item)

    def _add(self, item: Any) -> None:
        if item is None or item is ...:
            self.items.append(("new_axis" if item is None else "ellipsis", []))
        elif isinstance(item, slice):
            self.items.append(("slice", [_to_term(bound) for bound in _to_bounds(item)]))
        elif isinstance(item, Window):
            self._add_position("window", to_start(item), item.size)
        elif not isinstance(item, Unpacked):
            self._add_position("index", to_index(item))
        elif (indices := to_index(item.indices)).dtype == UINT64:
            for row in indices:
                self._add(row)
        else:
            self._add_position("unpack", indices)

    def _add_position(self, kind: str, index: Any, *others: _Term) -> None:
        terms = [_to_term(index), *others]
        if not isinstance(index, int) and index.dtype == UINT64:
            self.unsigned.append((to_tracer(index), terms))
        self.items.append((kind, terms))


def _to_term(index: Any) -> _Term:
    """The compiler's indices are signed, so unsigned ones are widened or capped."""
    if index is None or isinstance(index, int):
        return index
    array: Any = to_tracer(index)
    if array.dtype.kind == "u":
        array = (np.minimum(array, MAX_INDEX) if array.itemsize == 8 else array).astype(INT64)
    value: _native.Value = array.use()
    return value


def build_access(array: Tracer, key: Any, oob: str, flags: list[str]) -> _native.Access:
    subscript = _Translator(key)
    access = _native.Access(array.use(), subscript.items, oob, flags)
    if oob != "wrap" or not subscript.unsigned:
        return access

    # Capping would change the remainder, so these are wrapped first.
    for index, terms in subscript.unsigned:
        assert isinstance(terms[0], _native.Value)
        extent = array.shape[emit().indexed_axis(access, terms[0])]
        terms[0] = _to_term(index % extent)
    return _native.Access(array.use(), subscript.items, oob, flags)
