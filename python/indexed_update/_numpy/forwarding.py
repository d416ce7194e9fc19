"""The parts of `indexed_update.numpy`: what differs from NumPy in a trace, and its submodules."""

import functools
import importlib
import importlib.abc
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import numpy as np

from .._core.trace import is_tracing
from .._core.values import holds_tracer, promote, to_operand
from . import folding
from .arguments import to_array
from .table import FUNCTIONS

# Those that `FUNCTIONS` lacks are computed by NumPy, and so cannot take traced values.
CREATORS = (
    *("empty", "full", "ones", "zeros", "empty_like", "full_like", "ones_like", "zeros_like"),
    *("array", "asanyarray", "asarray", "ascontiguousarray", "copy", "fromfunction", "fromiter"),
    *("arange", "geomspace", "indices", "linspace", "logspace", "meshgrid"),
    *("diag", "diagflat", "eye", "identity", "tri", "tril", "triu", "vander"),
    *("diag_indices", "tril_indices", "triu_indices"),
)
# These take a list of arrays first, and not an array.
_JOINING = {
    *(np.column_stack, np.concatenate, np.dstack, np.hstack, np.stack, np.vstack),
    *(np.lexsort, np.ravel_multi_index, np.select),
}
# These must see their first argument as it is, mostly since they write it.
_LITERAL = {np.block, np.copyto, np.fill_diagonal, np.place, np.put, np.put_along_axis, np.putmask}


def _make_creator(function: Any, module: str) -> Callable[..., Any]:
    @functools.wraps(function, updated=())
    def create(*args: Any, **kwargs: Any) -> Any:
        if not is_tracing():
            return function(*args, **kwargs)
        kwargs.pop("like", None)
        if function not in FUNCTIONS:
            return folding.adopt(function(*args, **kwargs))
        return folding.call(function, FUNCTIONS[function], args, kwargs)

    create.__module__ = module
    return create


def make_creators(module: str) -> dict[str, Callable[..., Any]]:
    return {name: _make_creator(getattr(np, name), module) for name in CREATORS}


def _make_dispatcher(function: Any) -> Callable[..., Any]:
    """NumPy overlooks the traced values in `np.min([a, b])` and in `np.take(table, ids)`."""

    def convert(x: Any) -> Any:
        is_array = type(x) in (list, tuple, np.ndarray)
        return folding.call(np.asarray, FUNCTIONS[np.asarray], [x], {}) if is_array else x

    @functools.wraps(function, updated=())
    def dispatch(*args: Any, **kwargs: Any) -> Any:
        if not args or not holds_tracer([args, *kwargs.values()]):
            return function(*args, **kwargs)
        is_many = function in _JOINING and type(args[0]) in (list, tuple)
        first = tuple(map(convert, args[0])) if is_many else convert(args[0])
        return folding.call(function, function, (first, *args[1:]), kwargs)

    return dispatch


class _Joiner:
    """`np.r_` or `np.c_`, which would convert a traced array for NumPy."""

    def __init__(self, original: Any, join: Callable[[Any], Any]) -> None:
        self._original, self._join = original, join

    def __getitem__(self, key: Any) -> Any:
        items = key if isinstance(key, tuple) else (key,)
        if not holds_tracer(items) or isinstance(items[0], str):
            return folding.adopt(self._original[key])
        pieces = [to_operand(np.r_[x] if isinstance(x, slice) else x) for x in items]
        return self._join([to_array(x).astype(promote(*pieces)) for x in pieces])


# What the module gives in place of NumPy's objects while a function is traced.
STAND_INS: dict[str, Any] = {
    "r_": _Joiner(np.r_, lambda pieces: np.concatenate([*map(np.atleast_1d, pieces)])),
    "c_": _Joiner(np.c_, np.column_stack),
    **{
        name: _make_dispatcher(function)
        for function in FUNCTIONS.keys() - _LITERAL
        if getattr(np, name := function.__name__, None) is function
    },
}


class _Submodules(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Imports `<package>.linalg` as `numpy.linalg` itself, and not as a second copy of it."""

    def __init__(self, package: str) -> None:
        self._package = package

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name.startswith(f"{self._package}.") else None

    def exec_module(self, module: ModuleType) -> None:
        original = "numpy" + module.__name__.removeprefix(self._package)
        sys.modules[module.__name__] = importlib.import_module(original)


def forward_submodules(package: str) -> None:
    sys.meta_path.insert(0, _Submodules(package))
