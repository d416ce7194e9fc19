"""Finds the Python objects that all iterations of a traced loop would share."""

import functools
import gc
import sys
from types import FrameType, FunctionType, ModuleType
from typing import Any

_OPAQUE = (FrameType, ModuleType, type)


def _get_parts(value: Any) -> list[Any]:
    if isinstance(value, FunctionType):
        return [value.__closure__, value.__defaults__, value.__kwdefaults__]
    is_ours = str(type(value).__module__).startswith("indexed_update")
    return [] if is_ours or isinstance(value, _OPAQUE) else gc.get_referents(value)


class Loop:
    """A loop whose body is being traced. `root` is the frame that calls the traced function."""

    def __init__(self, root: FrameType | None) -> None:
        self._frames = []
        frame = sys._getframe().f_back
        while frame is not None and frame is not root:
            self._frames.append(frame)
            frame = frame.f_back

    @functools.cached_property
    def _shared(self) -> dict[int, Any]:
        found: dict[int, Any] = {}
        pending = [value for frame in self._frames for value in frame.f_locals.values()]
        while pending:
            if id(value := pending.pop()) not in found:
                found[id(value)] = value
                pending += _get_parts(value)
        return found

    def shares(self, value: Any) -> bool:
        """Returns whether a local variable from before the loop leads to `value`."""
        return id(value) in self._shared
