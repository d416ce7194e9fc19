"""The parts of `indexed_update.numpy`: its creation functions, and its submodules."""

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
from . import folding
from .table import FUNCTIONS

# Those that `FUNCTIONS` lacks are computed by NumPy, and so cannot take traced values.
CREATORS = (
    *("empty", "full", "ones", "zeros", "empty_like", "full_like", "ones_like", "zeros_like"),
    *("array", "asanyarray", "asarray", "ascontiguousarray", "copy", "fromfunction", "fromiter"),
    *("arange", "geomspace", "indices", "linspace", "logspace", "meshgrid"),
    *("diag", "diagflat", "eye", "identity", "tri", "tril", "triu", "vander"),
    *("diag_indices", "tril_indices", "triu_indices"),
)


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


class _Submodules(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Imports `<package>.linalg` as `numpy.linalg` itself, and not as a second copy of it."""

    def __init__(self, package: str) -> None:
        self._package = package

    def find_spec(self, name: str, *context: Any) -> ModuleSpec | None:  # type: ignore[override]
        return ModuleSpec(name, self) if name.startswith(f"{self._package}.") else None

    def exec_module(self, module: ModuleType) -> None:
        original = "numpy" + module.__name__.removeprefix(self._package)
        sys.modules[module.__name__] = importlib.import_module(original)


def forward_submodules(package: str) -> None:
    sys.meta_path.insert(0, _Submodules(package))
