"""The state of a trace: its builder, its open scopes, and the user's line."""

import collections
import contextlib
import os
import sys
import threading
import warnings
import weakref
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from types import CodeType, FrameType
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .. import _native
from .bytecode import get_bytecode, is_result_dropped
from .device import HOST
from .dtypes import INT64, DType, HostArray, get_element, to_dtype
from .loop_state import Loop
from .ranks import get_ranks

if TYPE_CHECKING:
    from .captures import Captures

# A larger constant becomes an argument, to keep the IR small.
_MAX_INLINE_ELEMENTS = 256
_LIBRARY_FOLDERS = tuple(os.path.dirname(str(x.__file__)) + os.sep for x in (_native, np))
# The `iu.cause` of an assertion that raises something other than a ValueError.
CAUSES: dict[type[Exception], str] = {
    OverflowError: "overflow",
    ZeroDivisionError: "division_by_zero",
}
DROPPED = (
    "the result of this update is never used; `.at` leaves its array as it was, so keep the "
    "result, as in `x = x.at[i].set(v)`, and return it"
)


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
    """Returns the innermost user frame, searching outwards up to `limit`."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and frame is not limit:
        if not is_library(frame):
            return frame
        frame = frame.f_back
    return None


def locate(frame: FrameType | None) -> Location | None:
    return frame and Location(frame.f_code.co_filename, frame.f_lineno)


def warn_dropped(location: Location | None, message: str = DROPPED) -> None:
    warnings.warn_explicit(message, DroppedUpdateWarning, *(location or Location("<unknown>", 0)))


@dataclass
class UpdateWatch:
    """Watches whether anything uses the result of an update."""

    location: Location | None
    complaint: str
    # Whether an unused result is an error, since NumPy would have updated in place.
    is_vital: bool
    is_in_loop: bool
    is_used: bool = False


@dataclass(eq=False)
class Scope:
    """A function, a loop body or a branch. Its values do not exist outside it."""

    trace: "Trace"
    # Its name in errors.
    kind: str
    # Whether it may run other than once for each call.
    is_conditional: bool = False
    # The innermost loop that it is part of, while it is open.
    loop: Loop | None = None
    is_open: bool = True
    updates: list[UpdateWatch] = field(default_factory=list)

    def watch(self, complaint: str, *, is_vital: bool = False) -> UpdateWatch:
        trace = self.trace
        self.updates.append(
            UpdateWatch(trace.locate(), complaint, is_vital, trace.is_in_python_loop())
        )
        return self.updates[-1]

    def report_dropped_updates(self) -> None:
        """Warns of each line whose updates are all unused.

        One unused update among several is normal: the last turn of an unrolled loop makes it.
        """
        by_line = collections.defaultdict(list)
        for update in self.updates:
            by_line[update.location, update.complaint].append(update)
        for first, *others in by_line.values():
            if any(x.is_used for x in (first, *others)) or (first.is_in_loop and not others):
                continue
            if first.is_vital:
                raise ValueError(f"{first.location}: {first.complaint}")
            warn_dropped(first.location, first.complaint)


class Trace:
    """One function that is being traced. `root` is the frame that calls it."""

    captures: "Captures"

    def __init__(self, name: str, root: FrameType, target: str | None) -> None:
        self.builder = _native.Builder(name)
        self._target = target
        # The GPU that holds arguments, if one does, and those arguments, with their names.
        self.device: int | None = None
        self.on_device: list[tuple[_native.Value, str]] = []
        # Whether all ranks call the function together, and which, if the function says.
        self.is_collective = False
        self.ranks: _native.Communicator | None = None
        self.scope = Scope(self, "function")
        # The arrays that are passed after the function's own arguments.
        self.captured: list[Any] = []
        # The line of the coming ops, if they do not come from Python code of the user's.
        self.line: Location | None = None
        self._root: FrameType | None = root
        self._snapshots: dict[int, tuple[HostArray, _native.Value]] = {}
        self._sources: list[weakref.ref[HostArray]] = []

    def locate(self) -> Location | None:
        return self.line or locate(find_user_frame(self._root))

    def is_in_python_loop(self) -> bool:
        """Returns whether the current line is in a Python loop and keeps its result."""
        frame = find_user_frame(self._root)
        if frame is None or is_result_dropped(frame):
            return False
        while frame is not None and frame is not self._root:
            if not is_library(frame) and get_bytecode(frame.f_code).is_in_loop(frame):
                return True
            frame = frame.f_back
        return False

    def set_location(self, location: Location | None) -> None:
        file, line = location or ("", 0)
        self.builder.set_location(file.encode(errors="backslashreplace").decode(), line)

    @contextlib.contextmanager
    def activate(self) -> Iterator[None]:
        outer, _local.trace = _local.trace, self
        _native.set_tracing(True)
        try:
            with _native.DefaultFloatMode(), self.enter_scope("function"):
                yield
        finally:
            _local.trace, self._root = outer, None
            _native.set_tracing(outer is not None)

    @contextlib.contextmanager
    def enter_scope(self, kind: str) -> Iterator[Scope]:
        outer = self.scope
        loop = Loop(self._root) if kind.startswith(("loop", "mapped")) else outer.loop
        self.scope = Scope(self, kind, outer.is_conditional or kind == "branch" or bool(loop), loop)
        try:
            yield self.scope
            self.scope.report_dropped_updates()
        finally:
            self.scope.is_open, self.scope.loop = False, None
            self.scope = outer

    def add_argument(
        self, operand: _native.Operand, dtype: DType, name: str, unknown: Container[int] = ()
    ) -> _native.Value:
        """Adds an argument like `operand`, but for the extents of the `unknown` axes.

        On the CPU, a strided one is used where it lies.
        """
        shape = [
            None if i in unknown else n for i, n in enumerate(getattr(operand.value, "shape", ()))
        ]
        value = self.builder.add_argument(get_element(dtype), shape, operand.is_writable, name)
        if operand.layout and self._target != "cuda":
            self.builder.set_layout(value, operand.layout)
        if operand.device != HOST:
            self._note_device(operand.device, value, name)
        if isinstance(operand.value, _native.Shard):
            self.builder.set_sharded(value)
            self.note_ranks(operand.value._ranks)
        return value

    def note_ranks(self, ranks: _native.Communicator | None) -> None:
        if ranks and self.ranks not in (None, ranks):
            raise ValueError("the tables and sums of one function must share one communicator")
        self.is_collective, self.ranks = True, ranks or self.ranks

    def get_ranks(self) -> _native.Communicator | None:
        return self.ranks or (get_ranks(None) if self.is_collective else None)

    def _note_device(self, device: int, value: _native.Value, name: str) -> None:
        name = "an array that the function closes over" if name == "captured" else name
        if self._target == "cpu":
            raise TypeError(f"{name} is on a GPU, but the function's target is 'cpu'")
        if self.device not in (None, device):
            raise TypeError(
                f"{name} is on GPU {device}, but {self.on_device[0][1]} is on GPU {self.device}; "
                "move one of them with `iu.device_put`"
            )
        self.device = device
        self.on_device.append((value, name))

    @property
    def is_for_cuda(self) -> bool:
        return self._target == "cuda" or self.device is not None

    def add_constant(self, array: HostArray) -> _native.Value:
        """Adds a snapshot of `array` to the IR."""
        dtype = to_dtype(array.dtype)
        element = get_element(dtype)
        snapshot = np.array(array, dtype, order="C")
        self._sources.append(weakref.ref(array))
        if array.size > 1 and (computed := self._compute_constant(snapshot)):
            return computed
        if array.size <= _MAX_INLINE_ELEMENTS:
            return self.builder.constant(element, array.shape, snapshot.tobytes())

        known, value = self._snapshots.get(id(array), (snapshot, None))
        if value is None or not _have_same_bits(known, snapshot):
            value = self.builder.add_argument(element, array.shape, False, "constant")
            self.captured.append(snapshot)
            self._snapshots[id(array)] = snapshot, value
        return value

    def _compute_constant(self, array: HostArray) -> _native.Value | None:
        """Builds `np.full` or `np.arange`, which then take no memory and are alike at any size."""
        builder, element, flat = self.builder, get_element(array.dtype), array.reshape(-1)
        if _have_same_bits(flat[1:], flat[:-1]):
            return builder.broadcast(builder.constant(element, (), flat[:1].tobytes()), array.shape)
        if array.dtype != INT64 or array.size not in array.shape or flat[-1] != array.size - 1:
            return None
        if not np.array_equal(flat, np.arange(array.size)):
            return None
        axis = array.shape.index(array.size)
        return builder.generate(array.shape, element, lambda _: [builder.coordinate(axis)])

    def find_surviving_constants(self) -> list[HostArray]:
        arrays = {id(array): array for source in self._sources if (array := source()) is not None}
        return list(arrays.values())

    def require(self, condition: _native.Value, exception: type[Exception], message: str) -> None:
        """Makes the call raise `exception` unless `condition` holds."""
        cause = "" if exception is ValueError else CAUSES[exception]
        self.builder.require(condition, message, cause)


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


def require(condition: Any, exception: type[Exception], message: str) -> None:
    """Raises `exception` unless `condition` holds: now, or at each call if it is traced."""
    if not isinstance(condition, bool | np.bool_):
        emit()
        get_trace().require(condition.use(), exception, message)
    elif not condition:
        raise exception(message)
