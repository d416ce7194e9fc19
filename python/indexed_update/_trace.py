"""The state of a trace: its builder, its open scopes, and the user's line."""

import contextlib
import os
import sys
import threading
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from types import CodeType, FrameType
from typing import NamedTuple

import numpy as np

from . import _native
from ._dtypes import HostArray, get_element, to_dtype

# A larger constant is passed as an argument, which spares the compiler its elements.
_MAX_INLINE_ELEMENTS = 256
_LIBRARY_FOLDERS = tuple(os.path.dirname(file) + os.sep for file in (__file__, np.__file__))


class DroppedUpdateWarning(UserWarning):
    """The result of an update is never used, so the update has no effect."""


class Location(NamedTuple):
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


def is_library_code(code: CodeType) -> bool:
    return code.co_filename.startswith(_LIBRARY_FOLDERS)


def is_library(frame: FrameType) -> bool:
    return is_library_code(frame.f_code)


def find_user_frame(limit: FrameType | None = None) -> FrameType | None:
    """Returns the innermost frame of the user's code that `limit` has led to."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and frame is not limit:
        if not is_library(frame):
            return frame
        frame = frame.f_back
    return None


def locate(frame: FrameType | None) -> Location | None:
    return frame and Location(frame.f_code.co_filename, frame.f_lineno)


def warn_dropped(location: Location | None) -> None:
    warnings.warn_explicit(
        "the result of this update is never used; arrays are immutable here, so keep it, "
        "as in `x = x.at[i].set(v)`, and return it",
        DroppedUpdateWarning,
        *(location or Location("<unknown>", 0)),
    )


@dataclass
class Update:
    """Watches whether anything uses the result of an update."""

    location: Location | None
    # Whether it assigned into the result of indexing or reshaping.
    changes_temporary: bool
    is_used: bool = False


@dataclass
class Scope:
    """A function, a loop body or a branch. Its values do not exist outside it."""

    trace: "Trace"
    is_open: bool = True
    updates: list[Update] = field(default_factory=list)

    def report_dropped_updates(self) -> None:
        for update in self.updates:
            if update.is_used:
                continue
            if update.changes_temporary:
                raise TypeError(
                    f"{update.location}: this changes only a temporary, since `x[i]` and "
                    "`x.reshape(...)` are copies here, not views; in place of `x[i][j] = v`, "
                    "write `x[i, j] = v`"
                )
            warn_dropped(update.location)


class Trace:
    """One function that is being traced. `root` is the frame that calls it."""

    def __init__(self, name: str, root: FrameType, target: str) -> None:
        self.builder = _native.Builder(name, target == "cuda")
        self.scope = Scope(self)
        self.constants: list[HostArray] = []
        # The exception for each message of `require` that is no ValueError.
        self.exceptions: dict[str, type[Exception]] = {}
        self._root: FrameType | None = root
        self._captured: dict[int, tuple[HostArray, _native.Value]] = {}

    def locate(self) -> Location | None:
        return locate(find_user_frame(self._root))

    def set_location(self, location: Location | None) -> None:
        file, line = location or ("", 0)
        self.builder.set_location(file.encode(errors="backslashreplace").decode(), line)

    @contextlib.contextmanager
    def activate(self) -> Iterator[None]:
        outer, _local.trace = _local.trace, self
        _native.set_tracing(True)
        try:
            with _native.DefaultFloatMode(), self.enter_scope():
                yield
        finally:
            _local.trace, self._root = outer, None
            _native.set_tracing(outer is not None)

    @contextlib.contextmanager
    def enter_scope(self) -> Iterator[None]:
        outer, self.scope = self.scope, Scope(self)
        try:
            yield
            self.scope.report_dropped_updates()
        finally:
            self.scope.is_open = False
            self.scope = outer

    def add_constant(self, array: HostArray) -> _native.Value:
        """Returns the elements that `array` has now."""
        dtype = to_dtype(array.dtype)
        element = get_element(dtype)
        snapshot = np.array(array, dtype, order="C")
        if array.size <= _MAX_INLINE_ELEMENTS:
            return self.builder.constant(element, array.shape, snapshot.tobytes())

        # An array of one number is filled where it is needed, rather than kept and copied.
        flat = snapshot.reshape(-1)
        if _have_same_bits(flat[1:], flat[:-1]):
            number = self.builder.constant(element, (), flat[:1].tobytes())
            return self.builder.broadcast(number, array.shape)

        known, value = self._captured.get(id(array), (snapshot, None))
        if value is None or not _have_same_bits(known, snapshot):
            value = self.builder.add_argument(element, array.shape, False, "constant")
            self.constants.append(snapshot)
            self._captured[id(array)] = snapshot, value
        return value

    def require(self, condition: _native.Value, exception: type[Exception], message: str) -> None:
        """Makes the call raise `exception` unless `condition` holds."""
        self.exceptions[message] = exception
        self.builder.require(condition, message)


def _have_same_bits(x: HostArray, y: HostArray) -> bool:
    return x.dtype == y.dtype and np.array_equal(x.view(np.uint8), y.view(np.uint8))


class _Local(threading.local):
    trace: Trace | None = None


_local = _Local()


def is_tracing() -> bool:
    return _local.trace is not None


def get_trace() -> Trace:
    if _local.trace is None:
        raise TypeError(
            "a traced array was used after its function had returned; return it from the "
            "function instead of storing it elsewhere"
        )
    return _local.trace


def emit() -> _native.Builder:
    """Returns the builder, set to the user's current line."""
    trace = get_trace()
    trace.set_location(trace.locate())
    return trace.builder
