"""Warns of a function that keeps compiling, and says why."""

import collections
import reprlib
import warnings
from collections.abc import Container, Hashable
from typing import Any

from .. import _native
from .._core.trace import Location, find_user_frame, locate

_MAX_COMPILATIONS = 8


class RecompilationWarning(UserWarning):
    """A function has been compiled many times for the same dtypes and ranks."""


def _describe(argument: Any) -> str:
    """Describes the shapes of the arrays in an argument, and its ranges."""
    sizes = [
        repr(leaf) if isinstance(leaf, range) else str(tuple(getattr(leaf, "shape", ())))
        for leaf in _native.flatten(argument)[0]
    ]
    return f"shape {sizes[0]}" if len(sizes) == 1 else f"shapes {', '.join(sizes)}"


def _get_kind(operand: _native.Operand) -> tuple[Any, ...]:
    """Calls of one kind should share code. Extents of 0 and 1 cannot."""
    shape = tuple(min(extent, 2) for extent in getattr(operand.value, "shape", ()))
    return getattr(operand.value, "dtype", type(operand.value)), shape


class CompilationLog:
    """`name` is None for a call such as `grad(f)(x)`, whose `f` may be another each time."""

    def __init__(self, name: str | None, *, is_silent: bool = False) -> None:
        self.total = 0
        self.is_silent = is_silent
        self._name = name
        self._counts: collections.Counter[Hashable] = collections.Counter()
        self._last: dict[Hashable, tuple[dict[str, str], _native.Sample]] = {}

    def forget(self) -> None:
        self._counts.clear()
        self._last.clear()

    def add(
        self,
        arguments: dict[int | str, Any],
        statics: Container[int | str],
        operands: list[_native.Operand],
        sample: _native.Sample,
    ) -> None:
        """Notes a compilation that no earlier one could be generalized to save."""
        if self.is_silent:
            return
        sizes = {
            f"argument {which!r}": reprlib.repr(x) if which in statics else _describe(x)
            for which, x in arguments.items()
        }
        if self._name is None:
            sizes = {"its input": _describe([*arguments.values()])}
        kind = tuple(map(_get_kind, operands))
        old_sizes, old_sample = self._last.get(kind, ({}, sample))
        self._last[kind] = sizes, sample
        if self._name is not None or sizes != old_sizes:
            self._counts[kind] += 1
        if self._counts[kind] == _MAX_COMPILATIONS:
            self.is_silent = True
            self.forget()
            self._warn(old_sizes, sizes, sample.find_difference(old_sample))

    def _warn(
        self, old: dict[str, str], new: dict[str, str], place: tuple[str, int] | None
    ) -> None:
        changes = [
            f"{x} went from {old[x]} to {new[x]}" for x in new if old.get(x, new[x]) != new[x]
        ]
        cause = " and ".join(changes[:3]) or "a value that it reads from outside has changed"
        subject = f"`{self._name}`" if self._name else "a function"
        message = f"{subject} has been compiled {self.total} times, the last because {cause}"
        if place:
            message += (
                f". The operations of {Location(*place)} depend on that. If Python loops or "
                "branches there, write `iu.fori_loop` or `iu.cond`; otherwise keep to a few values"
            )
        caller = locate(find_user_frame()) or Location("<unknown>", 0)
        warnings.warn_explicit(message, RecompilationWarning, *(place or caller))
