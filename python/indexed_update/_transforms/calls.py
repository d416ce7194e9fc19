"""The parts of a call that are rare, or slow in any case. The rest runs no Python code."""

import re
from typing import Any

import numpy as np

from .. import _native
from .._core.device import DeviceArray, is_on_device, to_device_array
from .._core.dtypes import WEAK_DTYPES, to_host_array
from .._core.frameworks import announce_write, make_read_only
from .._core.trace import find_user_frame, locate

# By `IuStatusCode`.
_EXCEPTIONS = {1: IndexError, 2: ValueError, 3: MemoryError, 4: TypeError, 6: RuntimeError}
_EXTENT_OF_ONE = re.compile(r"(has size|of sizes( \d+ and)?) 1\b")


def to_leaf(value: Any, is_donated: bool = False) -> Any:
    """Returns a NumPy array or scalar, a `DeviceArray` or one of Python's own numbers."""
    if is_donated:
        announce_write(value)
    if is_on_device(value):
        return to_device_array(value)
    if isinstance(value, int) and not isinstance(value, bool) and not -(2**63) <= value < 2**63:
        raise OverflowError(f"the Python integer {value} does not fit in int64; use a NumPy scalar")
    if isinstance(value, np.generic):
        return value
    if isinstance(value, np.ndarray) or hasattr(value, "__dlpack__"):
        return to_host_array(value)
    if isinstance(value, range) or hasattr(value, "__array__"):
        # This may be a copy, which a write would not get beyond.
        return make_read_only(to_host_array(value))
    for number in (bool, *WEAK_DTYPES):
        if isinstance(value, number):
            return number(value)
    raise TypeError(
        "expected arrays and numbers, or tuples, lists, dicts and dataclasses of them, but found "
        f"an object of type {type(value).__name__}; an argument of another type belongs in "
        '`static_argnums`, or in a dataclass field with `metadata={"static": True}`'
    )


class Handler:
    """What a `Program` calls on. `assignments` pairs each assigned argument with its result."""

    wrap = DeviceArray

    def __init__(
        self, exceptions: dict[str, type[Exception]], assignments: list[tuple[int, int]]
    ) -> None:
        self._exceptions, self._assignments = exceptions, assignments

    def explain(self, code: int, report: bytes) -> Exception:
        """Makes an exception of the report of a failed call."""
        place, marker, message = report.decode(errors="replace").rpartition("error: ")
        exception = self._exceptions.get(message, _EXCEPTIONS[code])
        if exception is ValueError and _EXTENT_OF_ONE.search(message):
            message += "; an extent that depends on data does not broadcast, so index it by 0"
        # An op has no location if the function that was traced is one of this package's.
        location = place.removesuffix(":0: ") or locate(find_user_frame())
        return exception(f"{location}: {message}" if marker and location else message)

    def verify_apart(self, first: Any, second: Any) -> None:
        """The spans of these two overlap, but their elements may only alternate."""
        if isinstance(first, _native.DeviceArray) or np.shares_memory(first, second):
            raise ValueError(
                f"{locate(find_user_frame())}: the function assigns to two donated arguments that "
                "share memory; pass a copy for one, or pass their base and slice it inside"
            )

    def write_back(self, arguments: list[Any], results: list[Any], donors: list[Any]) -> list[Any]:
        """Stores what could not be updated where it lies. Returns the results."""
        from . import device_writes  # That module compiles functions of its own.

        due = {argument: i for argument, i in self._assignments if donors[i] != argument}
        for i, donor in enumerate(donors):
            if donor in due:
                is_host = isinstance(results[i], np.ndarray | np.generic)
                results[i] = results[i].copy() if is_host else device_writes.copy(results[i])
        for argument, i in due.items():
            target = arguments[argument]
            if isinstance(target, np.ndarray):
                target[...] = np.asarray(results[i]).reshape(target.shape)
            else:
                device_writes.store(target, results[i])
        return results
