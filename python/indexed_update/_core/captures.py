"""The arrays that a traced function closes over.

An outside array that is used with a traced one becomes a hidden argument, read at each call.
If NumPy itself computes with one, the result is a constant, so its elements are guarded.
"""

import weakref
from collections.abc import Callable, Hashable
from types import CodeType
from typing import Any, TypeAlias

import numpy as np

from .. import _native
from .device import fetch, is_remote, to_any_array
from .dtypes import HostArray, to_dtype, to_host_array
from .guards import CALL, Guards, get_owner
from .layout import Layout
from .trace import Location, Scope, Trace, emit
from .tracer import Tracer

# A code object and an instruction index.
Site: TypeAlias = tuple[CodeType, int]

_ADVICE = "write `iu.asarray(array).copy()`"


def is_array(value: Any) -> bool:
    return isinstance(value, np.ndarray) or hasattr(type(value), "__dlpack__")


def _identify(array: Any) -> Hashable:
    """Returns a key under which two NumPy views of the same elements are equal."""
    if type(array) is not np.ndarray:
        return id(array)
    return array.__array_interface__["data"][0], array.shape, array.strides, array.dtype


def _digest(array: Any) -> object:
    if isinstance(array, _native.Shard):
        return _native.digest(array._local)
    try:
        return _native.digest(fetch(array.detach() if hasattr(array, "detach") else array))
    except (TypeError, ValueError):
        return object()


def guard_elements(array: Any) -> _native.Guard:
    return _native.Guard(CALL, array, _native.digest if type(array) is np.ndarray else _digest)


def _overlap(x: Any, y: Any) -> bool:
    are_numpy = isinstance(x, np.ndarray) and isinstance(y, np.ndarray)
    return np.shares_memory(x, y) if are_numpy else x is y


def _get_layout(array: HostArray) -> Layout | None:
    if array.flags.c_contiguous:
        return None
    if any(stride % array.itemsize for stride in array.strides):
        return Layout.unknown(array.shape)
    return Layout(array.shape, tuple(stride // array.itemsize for stride in array.strides))


def _find_packed_order(array: HostArray) -> list[int]:
    """Returns an axis order that makes `array` C-contiguous, or else the identity."""
    order = sorted(range(array.ndim), key=lambda axis: -array.strides[axis])
    is_better = not array.flags.c_contiguous and array.transpose(order).flags.c_contiguous
    return order if is_better else sorted(order)


class _SharedArray:
    """A NumPy array, and the traced one that `iu.asarray` has made of it."""

    def __init__(self, captures: "Captures", array: Any, tracer: Tracer) -> None:
        self.array, self.tracer, self._captures = array, tracer, captures
        is_live = captures.is_outside(array) or is_remote(array)
        self.digest = None if is_live else _digest(array)
        tracer.buffer.verify_source = self._verify

    @property
    def is_stale(self) -> bool:
        is_open = self.digest is not None and not self.tracer.buffer.writes
        return is_open and self.digest != _digest(self.array)

    def _verify(self, is_write: bool) -> None:
        if self.is_stale:
            raise ValueError(f"the NumPy array has changed since `iu.asarray` took it; {_ADVICE}")
        if is_write:
            self._captures.note_write(self)


class Captures:
    def __init__(self, trace: Trace, guards: Guards) -> None:
        self._trace, self._guards = trace, guards
        self.is_outside = guards.is_outside
        self.find_site: Callable[[], Site | None] = lambda: None
        # The hidden arguments, each with the order of its axes.
        self._live: dict[Hashable, tuple[Any, _native.Value, list[int]]] = {}
        # `_uses` has each (outside array, instruction) pair, and `_traced` those where the array
        # became a tracer. In the others NumPy computed with it, so it needs a guard.
        self._uses: dict[tuple[Hashable, Site | None], Any] = {}
        self._traced: set[tuple[int, Site | None]] = set()
        # Outside arrays stored in variables. Each needs a guard unless it is in `_uses`.
        self._stored: dict[Hashable, Any] = {}
        # For each array that the function may write, a guard on its original elements.
        self._before: dict[Hashable, tuple[Any, _native.Guard]] = {}
        self._shares: dict[Hashable, _SharedArray] = {}
        self._written: list[_SharedArray] = []
        self._uses_after_write: dict[tuple[int, Site | None], Location | None] = {}

    def note_use(self, array: Any, site: Site | None, is_pure: bool) -> None:
        """Notes that an instruction is about to read `array`, and unless `is_pure` to write it."""
        if any(_overlap(array, share.array) for share in self._written):
            self._uses_after_write[id(get_owner(array)), site] = self._trace.locate()
        if self.is_outside(array):
            key = _identify(array)
            self._uses[key, site] = array
            if not is_pure and key not in self._before:
                self._before[key] = array, guard_elements(array)

    def note_stored(self, array: Any) -> None:
        if self.is_outside(array):
            self._stored[_identify(array)] = array

    def must_be_traced(self, array: Any) -> bool:
        """Returns whether `array` must be traced, rather than read now."""
        return (
            self.is_outside(array)
            or any(_overlap(array, x.array) for x in self._written)
            or is_remote(array)
        )

    def read(self, given: Any) -> Tracer:
        """Returns the elements of a NumPy array or a tensor."""
        key = _identify(given)
        if site := self.find_site():
            self._traced.add((id(get_owner(given)), site))
        for share in self._written:
            if _overlap(given, share.array):
                if share is not self._shares.get(key) or not share.tracer.buffer.scope.is_open:
                    raise ValueError(
                        "cannot read this NumPy array, since the function has assigned to its "
                        f"elements through `iu.asarray`; {_ADVICE}"
                    )
                return share.tracer

        if is_remote(given):
            return self._read_remote(given, key)
        array, builder = to_host_array(given), emit()
        dtype = to_dtype(array.dtype)
        if key not in self._live and self.is_outside(given) and not self._has_changed(given):
            order = _find_packed_order(array) if given is array else [*range(array.ndim)]
            passed = given if order == sorted(order) else array.transpose(order)
            operand = _native.Operand(passed, lambda leaf, _: to_host_array(leaf), False)
            argument = self._trace.add_argument(operand, dtype, "captured")
            self._trace.captured.append(passed)
            self._live[key] = given, argument, [order.index(axis) for axis in range(array.ndim)]
        if key in self._live:
            tracer = Tracer(builder.transpose(*self._live[key][1:]), dtype)
        else:
            tracer = Tracer(self._trace.add_constant(array), dtype)
        return tracer.as_array(_get_layout(array))

    def _read_remote(self, given: Any, key: Hashable) -> Tracer:
        """Such an array never becomes a constant, which would have to be fetched."""
        emit()
        array = to_any_array(given)
        if key not in self._live:
            operand = _native.Operand(array, lambda leaf, _: leaf, False)
            self._live[key] = given, self._trace.add_argument(operand, array.dtype, "captured"), []
            self._trace.captured.append(given)
        return Tracer(self._live[key][1], array.dtype).as_array()

    def share(self, given: Any) -> Tracer:
        """As `read`, for a result that the function may assign to."""
        tracer, key = self.read(given), _identify(given)
        known = self._shares.get(key)
        if known and known.tracer.buffer.scope.is_open and not known.is_stale:
            return known.tracer
        self._shares[key] = _SharedArray(self, given, tracer)
        return tracer

    def note_write(self, share: _SharedArray) -> None:
        if share in self._written:
            return
        for other in self._shares.values():
            if other is not share and _overlap(share.array, other.array):
                other.tracer.buffer.invalidate(f"their NumPy arrays overlap; {_ADVICE}")
        self._written.append(share)
        share.tracer.buffer.is_argument = self.is_outside(share.array)

    def get_assigned(self) -> list[Tracer]:
        """Returns the outside arrays that the function has assigned to."""
        buffers = ((x.tracer, x.tracer.buffer) for x in self._written)
        return [x for x, buffer in buffers if buffer.is_argument and buffer.scope.is_open]

    def end_iteration(self, body: Scope) -> None:
        """Refuses a write that NumPy would carry into the loop's next iteration."""
        for share in [x for x in self._written if x.tracer.buffer.scope is body]:
            owner = weakref.ref(get_owner(share.array))
            self._written.remove(share)
            del self._shares[_identify(share.array)], share.array
            if owner() is not None:
                raise TypeError(
                    f"{share.tracer.buffer.writes[0][1]}: cannot assign to an array from outside "
                    f"this {body.kind}; pass the array in and return it, or assign to a `.copy()`"
                )

    def _has_changed(self, array: Any) -> bool:
        return any(_overlap(array, x) and not guard.holds() for x, guard in self._before.values())

    def finish(self) -> None:
        """Adds the guards on elements."""
        for use, location in self._uses_after_write.items():
            if use not in self._traced:
                raise ValueError(
                    f"{location}: NumPy would read an array that the function has assigned to "
                    f"through `iu.asarray`; use the result of that here, or {_ADVICE}"
                )
        seen = {key for key, _ in self._uses}
        read = {key: x for key, x in self._stored.items() if key not in seen}
        for (key, site), array in self._uses.items():
            if (id(get_owner(array)), site) not in self._traced:
                read[key] = array
        for key, array in read.items():
            self._guards.keep(
                self._before[key][1] if key in self._before else guard_elements(array)
            )
        self._before = {key: pair for key, pair in self._before.items() if key in read}
        if any(self._has_changed(array) for array, _, _ in self._live.values()):
            raise ValueError(
                "the function changes a NumPy array that it closes over, after it has used that "
                "with a traced one; use a `.copy()` there, or pass the array as a donated argument"
            )

        # An array that became a constant and outlives the trace is held by something outside, such
        # as a cache, which the watcher could not see into.
        for share in (*self._shares.values(), *self._written):
            share.array = None
        for array in self._trace.find_surviving_constants():
            if not self.is_outside(array):
                self._guards.keep(guard_elements(array))
