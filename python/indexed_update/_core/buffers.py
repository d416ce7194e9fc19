"""The elements that a traced array shares with its views."""

from collections.abc import Callable

from .. import _native
from .dtypes import DType
from .trace import Location, Update, get_trace

_UNUSED = (
    "nothing uses this assignment; a mask, an index array and `.copy()` give a new array, so "
    "`x[ids][0] = v` leaves `x` as it was"
)
_UNKNOWN_LAYOUT = (
    "whether NumPy's `reshape` or `ravel` makes a view depends on a memory layout that is not "
    "known here; reshape `x.copy()` for a copy, or set `x = x.copy()` first for a view"
)


class Buffer:
    """The latest version of an array. An assignment replaces it by a new value of the IR."""

    __slots__ = (
        "_doubt",
        "_twins",
        "dtype",
        "is_argument",
        "is_donated",
        "scope",
        "update",
        "value",
        "verify_source",
        "writes",
    )

    def __init__(self, value: _native.Value, dtype: DType) -> None:
        self.value, self.dtype = value, dtype
        self.scope = get_trace().scope
        # The value after each assignment, and the line of that.
        self.writes: list[tuple[_native.Value, Location | None]] = []
        # The update that made the latest value, which something ought to use.
        self.update: Update | None = None
        self.is_argument = self.is_donated = False
        # For an array that shares a NumPy array's elements. It is told whether this is a write.
        self.verify_source: Callable[[bool], None] | None = None
        # The buffers that may be this one in NumPy, and a write to one of them.
        self._twins: list[Buffer] | None = None
        self._doubt: str | None = None

    def use(self) -> _native.Value:
        if self._doubt:
            raise ValueError(self._doubt)
        if self.verify_source:
            self.verify_source(False)
        if self.update:
            self.update.is_used = True
        return self.value

    def verify_writable(self) -> None:
        scope = get_trace().scope
        if self.scope is not scope:
            raise TypeError(
                f"cannot assign to an array from outside this {scope.kind}, or to a view of one; "
                "pass the array in and return it, or assign to a `.copy()`"
            )
        if self.verify_source:
            self.verify_source(True)

    def write(self, value: _native.Value) -> None:
        location = get_trace().locate()
        self.use()
        self.value = value
        self.writes.append((value, location))
        self.update = None if self.is_argument else self.scope.watch(_UNUSED)
        for twin in self._twins or ():
            if twin is not self:
                twin.note_doubt(_UNKNOWN_LAYOUT)

    def note_doubt(self, reason: str) -> None:
        """Refuses any further use, since the current line may have changed these elements."""
        self._doubt = (
            f"the assignment at {get_trace().locate()} may have changed this array: {reason}"
        )

    def may_be(self, copy: "Buffer") -> None:
        """Notes that NumPy might have made a view of this in place of the new `copy`."""
        self._twins = copy._twins = self._twins or [self]
        self._twins.append(copy)
