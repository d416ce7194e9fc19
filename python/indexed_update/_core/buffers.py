"""The elements that a traced array shares with its views."""

import weakref
from collections.abc import Callable

from .. import _native
from .dtypes import DType, HostArray
from .trace import Location, UpdateWatch, get_trace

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
        "_possible_aliases",
        "_refusal",
        "dtype",
        "is_argument",
        "is_donated",
        "loans",
        "scope",
        "update",
        "value",
        "verify_source",
        "writes",
    )

    def __init__(self, value: _native.Value, dtype: DType) -> None:
        self.value, self.dtype = value, dtype
        self.scope = get_trace().scope
        # The value and the line of each assignment.
        self.writes: list[tuple[_native.Value, Location | None]] = []
        # The update that made the latest value, which something ought to use.
        self.update: UpdateWatch | None = None
        self.is_argument = self.is_donated = False
        # Set if `iu.asarray` wrapped a NumPy array. Each use calls it with `is_write`.
        self.verify_source: Callable[[bool], None] | None = None
        # The copies of known elements that NumPy has been given in place of this array.
        self.loans: tuple[weakref.ref[HostArray], ...] = ()
        # The buffers that might share memory with this one under NumPy.
        self._possible_aliases: list[Buffer] | None = None
        # The error that any use raises after a write to a possible alias.
        self._refusal: str | None = None

    def use(self) -> _native.Value:
        if self._refusal:
            raise ValueError(self._refusal)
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
        if any(loan() is not None for loan in self.loans):
            raise ValueError(
                "cannot assign to this array, since NumPy holds a view of it that would not "
                "change; give NumPy a `.copy()`"
            )
        if self.verify_source:
            self.verify_source(True)

    def write(self, value: _native.Value) -> None:
        location = get_trace().locate()
        self.use()
        self.value = value
        self.writes.append((value, location))
        self.update = None if self.is_argument else self.scope.watch(_UNUSED)
        for alias in self._possible_aliases or ():
            if alias is not self:
                alias.invalidate(_UNKNOWN_LAYOUT)

    def invalidate(self, reason: str) -> None:
        """Refuses any further use, since the current line may have changed these elements."""
        self._refusal = (
            f"the assignment at {get_trace().locate()} may have changed this array: {reason}"
        )

    def note_possible_alias(self, copy: "Buffer") -> None:
        """Notes that NumPy might have made a view of this in place of the new `copy`."""
        self._possible_aliases = copy._possible_aliases = self._possible_aliases or [self]
        self._possible_aliases.append(copy)
