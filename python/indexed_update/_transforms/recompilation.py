"""Warns of a function that keeps compiling, and says why."""

import collections
import warnings
from collections.abc import Hashable
from typing import Any

from .. import _native
from .._core.trace import Location, find_user_frame, locate

_MAX_COMPILATIONS = 8


class RecompilationWarning(UserWarning):
    """A function has been compiled many times for the same dtypes and ranks."""


class CompilationLog:
    def __init__(self) -> None:
        self.total = 0
        self.is_silent = False
        self._counts: collections.Counter[Hashable] = collections.Counter()
        self._last: dict[Hashable, tuple[dict[int | str, str], _native.Sample]] = {}

    def forget(self) -> None:
        self._counts.clear()

    def add(
        self, name: str, kind: Hashable, arguments: dict[int | str, str], sample: _native.Sample
    ) -> None:
        """Calls of one `kind` should share code. `arguments` describes what they may differ in."""
        self.total += 1
        if self.is_silent:
            return
        self._counts[kind] += 1
        if self._counts[kind] < _MAX_COMPILATIONS:
            if self._counts[kind] == _MAX_COMPILATIONS - 1:
                self._last[kind] = arguments, sample
            return

        old_arguments, old_sample = self._last[kind]
        self.is_silent, self._last = True, {}
        changes = [
            f"argument {which!r} went from {old} to {new}"
            for which, new in arguments.items()
            if (old := old_arguments.get(which, new)) != new
        ]
        cause = " and ".join(changes[:3]) or "a value that it reads from outside has changed"
        caller = locate(find_user_frame()) or Location("<unknown>", 0)
        place = sample.find_difference(old_sample)
        message = f"`{name}` has been compiled {_MAX_COMPILATIONS} times, the last because {cause}"
        if place:
            message += (
                f". The operations of {Location(*place)} depend on that. Python unrolls its own "
                "loops and branches, so write `iu.fori_loop` or `iu.cond`, or pad to a few sizes"
            )
        warnings.warn_explicit(message, RecompilationWarning, *(place or caller))


def describe(argument: Any) -> str:
    """Describes the sizes of the arrays in an argument, and its ranges."""
    sizes = [
        repr(leaf) if isinstance(leaf, range) else str(tuple(getattr(leaf, "shape", ())))
        for leaf in _native.flatten(argument)[0]
    ]
    return f"shape {sizes[0]}" if len(sizes) == 1 else f"shapes {', '.join(sizes)}"
