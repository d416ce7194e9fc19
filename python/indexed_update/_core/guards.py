"""What a trace knows of the objects that outlive it, and what it assumes about them.

An object is *outside* if the function reached it from a global, a closure variable or a static
argument. A *guard* remembers one read of such an object, and each call repeats that read.
"""

import collections
import enum
import functools
import gc
import os
import sys
from collections.abc import Hashable, Iterator
from types import BuiltinMethodType, CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any, TypeAlias

import numpy as np

from .. import _native
from .trace import is_library_code

_STANDARD_FOLDER = os.path.dirname(os.__file__) + os.sep
_LIBRARIES = {*sys.stdlib_module_names, "indexed_update", "ml_dtypes", "numpy"}
# These have no parts that can change.
ATOMS = (
    *(int, float, complex, str, bytes, range, enum.Enum, np.bool_, np.number, np.dtype, np.ufunc),
    *map(type, (None, ..., NotImplemented)),
)

ITEM, ATTRIBUTE, CALL = _native.Read.ITEM, _native.Read.ATTRIBUTE, _native.Read.CALL
# `holder[key]`, `getattr(holder, key)` or `key(holder)`.
Place: TypeAlias = tuple[_native.Read, Any, Hashable]


def is_watched(code: CodeType) -> bool:
    """Returns whether `code` is the user's: not from this package, NumPy or the stdlib."""
    file = code.co_filename
    is_standard = file.startswith((_STANDARD_FOLDER, "<frozen ")) and "-packages" not in file
    return not (is_standard or is_library_code(code))


def is_users(owner: type | ModuleType) -> bool:
    """As `is_watched`, for a class or a module."""
    name = owner.__name__ if isinstance(owner, ModuleType) else owner.__module__
    # `dataclasses.make_dataclass` puts its classes in `types`.
    return name == "types" or str(name).partition(".")[0] not in _LIBRARIES


def runs_watched_code(function: Any) -> bool:
    if isinstance(function, MethodType):
        return runs_watched_code(function.__func__)
    if isinstance(function, functools.partial):
        return runs_watched_code(function.func)
    if isinstance(function, type):
        function = getattr(function, "__init__", None)
    elif callable(function) and not isinstance(function, FunctionType):
        function = type(function).__call__
    return isinstance(function, FunctionType) and is_watched(function.__code__)


def get_owner(array: Any) -> Any:
    """Returns the array that `array` is a view of, or else itself."""
    while isinstance(array, np.ndarray) and isinstance(array.base, np.ndarray):
        array = array.base
    return array


def read_cell(cell: CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return None


def _find_passed_on(value: Any) -> Iterator[Any]:
    """Yields the objects that a call of `value` passes implicitly, such as defaults and `self`."""
    if isinstance(value, FunctionType):
        yield from value.__defaults__ or ()
        yield from (value.__kwdefaults__ or {}).values()
        if not is_watched(value.__code__):
            yield from map(read_cell, value.__closure__ or ())
    elif isinstance(value, MethodType):
        yield from (value.__self__, value.__func__)
    elif isinstance(value, BuiltinMethodType):
        yield value.__self__
    elif isinstance(value, functools.partial):
        yield from (value.func, *value.args, *value.keywords.values())
    elif isinstance(value, _native.Dispatcher):
        yield vars(value)["__wrapped__"]
    elif callable(value) and not isinstance(value, type):
        yield from (x for x in [type(value).__call__] if isinstance(x, FunctionType))


class Guards:
    def __init__(self) -> None:
        self._outside: dict[int, Any] = {}
        self._guards: dict[tuple[_native.Read, int, Hashable], _native.Guard] = {}
        # What the function itself changes, as an object's id and a key, or None for all of it.
        self._changed: set[tuple[int, Hashable]] = set()
        self._is_volatile = False
        # The closure variables that a function's code, or code nested in it, may refer to.
        self._cells: dict[tuple[CodeType, str], list[CellType]] = collections.defaultdict(list)
        self._searched: set[CodeType] = set()

    def is_outside(self, value: Any) -> bool:
        return id(get_owner(value)) in self._outside or isinstance(value, type | ModuleType)

    def mark_outside(self, value: Any) -> None:
        """Notes that `value` is outside."""
        value = get_owner(value)
        if isinstance(value, ATOMS) or id(value) in self._outside:
            return
        self._outside[id(value)] = value
        if isinstance(value, FunctionType):
            for name, cell in zip(value.__code__.co_freevars, value.__closure__ or (), strict=True):
                self._add_cell(value.__code__, name, cell)
        for other in _find_passed_on(value):
            self.mark_outside(other)

    def _add_cell(self, code: CodeType, name: str, cell: CellType) -> None:
        self._cells[code, name].append(cell)
        for inner in code.co_consts:
            if isinstance(inner, CodeType) and name in inner.co_freevars:
                self._add_cell(inner, name, cell)

    def find_cells(self, code: CodeType, name: str, value: Any, is_new: bool) -> list[CellType]:
        """Returns the outside cells that may hold a closure variable. A frame gives only its value.

        `is_new` says that the trace may have made this closure itself.
        """
        cells = [cell for cell in self._cells[code, name] if read_cell(cell) is value]
        if cells or is_new or code in self._searched:
            return cells
        self._searched.add(code)
        for function in gc.get_referrers(code):
            if isinstance(function, FunctionType):
                self.mark_outside(function)
        return self.find_cells(code, name, value, is_new)

    def add(self, kind: _native.Read, holder: Any, key: Hashable) -> None:
        """Guards a read at its current value, unless it has a guard."""
        if (kind, id(holder), key) not in self._guards:
            self._guards[kind, id(holder), key] = _native.Guard(kind, holder, key)

    def keep(self, guard: _native.Guard) -> None:
        self._guards[CALL, id(guard), None] = guard

    def note_change(self, holder: Any, key: Hashable = None) -> None:
        """Notes a write. If the function also reads there, every call retraces."""
        self._changed.add((id(holder), key))

    def retrace_at_each_call(self) -> None:
        """For a function whose result no guard can vouch for, such as one that reads a clock."""
        self._is_volatile = True

    def to_list(self) -> list[_native.Guard]:
        read = {(holder, x) for _, holder, key in self._guards for x in (key, None)}
        if self._is_volatile or read & self._changed:
            return [_native.Guard(CALL, None, lambda _: object())]
        return list(self._guards.values())
