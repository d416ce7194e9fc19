"""Hands Python's subscripts to the compiler, which knows what they mean."""

import operator
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from . import _native
from ._dtypes import INT64, UINT64
from ._trace import emit
from ._tracer import Tracer
from ._values import holds_tracer, to_operand, to_tracer

_MAX_INDEX = 2**63 - 1

_Term: TypeAlias = int | _native.Value | None


@dataclass(frozen=True, eq=False)
class Window:
    start: Any
    size: int


@dataclass(frozen=True, eq=False)
class Unpacked:
    """One index array for each row of `indices`."""

    indices: Any


def ds(start: Any, size: int) -> Window:
    """A window, `start : start + size`, whose size is fixed though its start may be traced."""
    size = operator.index(size)
    if not 0 <= size <= _MAX_INDEX:
        raise ValueError(f"expected a window size of at least 0, but found {size}")
    return Window(start, size)


def to_index(item: Any) -> Any:
    """Returns a Python integer, or an array of integers or booleans."""
    if type(item) is int and abs(item) <= _MAX_INDEX:
        return item
    if isinstance(item, int | np.integer) and not isinstance(item, bool):
        if not -_MAX_INDEX - 1 <= item <= 2 * _MAX_INDEX + 1:
            raise IndexError(f"index {item} does not fit in 64 bits")
        return int(item) if item <= _MAX_INDEX else np.asarray(item, UINT64)

    array = to_operand(item)
    if isinstance(array, np.ndarray):
        if array.size == 0 and isinstance(item, list | tuple | range):
            return array.astype(INT64)
        if array.dtype == object and array.ndim == 0 and hasattr(item, "__index__"):
            return to_index(operator.index(item))
    if not hasattr(array, "dtype") or array.dtype.kind not in "biu":
        found = f"an array of {array.dtype}" if np.ndim(array) else getattr(item, "dtype", item)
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
    return max(-_MAX_INDEX, min(operator.index(bound), _MAX_INDEX))


def to_start(window: Window) -> Any:
    start = to_index(window.start)
    if not isinstance(start, int) and (start.ndim or start.dtype.kind == "b"):
        raise IndexError(f"a window must start at an integer, but found {window.start!r}")
    return start


class _Translator:
    def __init__(self, key: Any) -> None:
        self.items: list[tuple[str, list[_Term]]] = []
        # The 64-bit unsigned indices, each with the terms that it leads.
        self.unsigned: list[tuple[Tracer, list[_Term]]] = []
        for item in key if isinstance(key, tuple) else (key,):
            self._add(item)

    def _add(self, item: Any) -> None:
        if item is None or item is ...:
            self.items.append(("new_axis" if item is None else "ellipsis", []))
        elif isinstance(item, slice):
            bounds = [to_bound(bound) for bound in (item.start, item.stop, item.step)]
            if isinstance(bounds[2], int) and bounds[2] == 0:
                raise ValueError("slice step cannot be zero")
            self.items.append(("slice", [_to_term(bound) for bound in bounds]))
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
        array = (np.minimum(array, _MAX_INDEX) if array.itemsize == 8 else array).astype(INT64)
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
