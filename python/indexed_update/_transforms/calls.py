"""The Python side of a call to a compiled function. The rest of a call runs in C++.

This module converts the arguments that C++ cannot take directly, turns a failed call into an
exception, and copies results back into the arguments that the function assigned to.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _native
from .._core.device import is_on_device, to_device_array, wrap
from .._core.dtypes import WEAK_DTYPES, to_host_array
from .._core.frameworks import announce_write, make_read_only
from .._core.ranks import EXCEPTION_OF_CODE, make_serial
from .._core.shape_dtype import ShapeDtype
from .._core.streams import get_stream
from .._core.trace import CAUSES, Location, find_user_frame, locate

_EXCEPTION_OF_CAUSE = {cause: exception for exception, cause in CAUSES.items()}
# By cause: how many leading format arguments are extents that NumPy broadcasts if 1.
_BROADCAST_ARGS = {"operand_sizes": 2, "value_size": 1}


def to_leaf(value: Any, is_donated: bool = False) -> Any:
    """Returns a NumPy array or scalar, a device or sharded array, or a Python number."""
    if isinstance(value, _native.Shard):
        return value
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
        # This may be a copy, so a write to it would not reach the caller's object.
        return make_read_only(to_host_array(value))
    for number in (bool, *WEAK_DTYPES):
        if isinstance(value, number):
            return number(value)
    if isinstance(value, ShapeDtype):
        raise TypeError("a ShapeDtype has no elements; only `lower` and `eval_shape` take one")
    raise TypeError(
        "expected arrays and numbers, or tuples, lists, dicts and dataclasses of them, but found "
        f"an object of type {type(value).__name__}; an argument of another type belongs in "
        '`static_argnums`, or in a dataclass field with `metadata={"static": True}`'
    )


class Handler:
    """The Python side of a `Program`. `assignments` pairs assigned arguments with their results."""

    wrap = staticmethod(wrap)

    def __init__(
        self,
        assignments: list[tuple[int, int]],
        device: int,
        ranks: _native.Communicator | None,
        shapes: Sequence[Sequence[Any]],
    ) -> None:
        """`shapes` are those of the results, of which a rank may have only some rows."""
        self._assignments, self._device = assignments, device
        self.ranks, self._shapes = ranks, shapes

    def wrap_shard(self, local: Any, result: int) -> Any:
        from .._sharding.array import ShardedArray  # That module compiles functions of its own.

        assert self.ranks
        return ShardedArray(
            local, self._shapes[result][0], self.ranks, make_serial(self.ranks, result)
        )

    def get_stream(self) -> int:
        return get_stream(self._device)

    def make_exception(
        self,
        code: int,
        cause: str,
        text: bytes,
        format_args: list[int],
        place: tuple[bytes, int] | None,
    ) -> Exception:
        """Returns the exception for a failed call, given the fields of its `runtime::Status`."""
        exception = _EXCEPTION_OF_CAUSE.get(cause, EXCEPTION_OF_CODE[code])
        message = text.decode(errors="replace")
        if 1 in format_args[: _BROADCAST_ARGS.get(cause, 0)]:
            message += "; an extent that depends on data does not broadcast, so index it by 0"
        if place is None:
            return exception(message)
        # An op has no location if the function that was traced is one of this package's.
        file, line = place
        location = (
            Location(file.decode(errors="replace"), line) if file else locate(find_user_frame())
        )
        return exception(f"{location}: {message}" if location else message)

    def verify_apart(self, first: Any, second: Any) -> None:
        """Raises if two arrays whose address ranges overlap also share an element."""
        if isinstance(first, _native.DeviceArray) or np.shares_memory(first, second):
            raise ValueError(
                f"{locate(find_user_frame())}: the function assigns to two donated arguments that "
                "share memory; pass a copy for one, or pass their base and slice it inside"
            )

    def write_back(self, arguments: list[Any], results: list[Any], donors: list[Any]) -> list[Any]:
        """Copies into each assigned argument that was not updated in place. Returns `results`."""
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
