"""The MPI ranks that work together, and how one's failure reaches the others."""

import atexit
import contextlib
import functools
from collections.abc import Iterator
from typing import Any, NoReturn

from .. import _native

# By `IuStatusCode`.
EXCEPTION_OF_CODE = {1: IndexError, 2: ValueError, 3: MemoryError, 4: TypeError, 6: RuntimeError}
# The cause of a failed system call, whose one number is `errno`.
SYSTEM_CAUSE = "system"


@functools.cache
def _leave_at_exit() -> None:
    """This must come before mpi4py finalizes MPI, which it does after Python has ended."""
    atexit.register(_native.Communicator.leave_all)


def get_ranks(comm: Any) -> _native.Communicator:
    """`comm` is a communicator of mpi4py, or None for all processes."""
    if comm is not None:
        if not (hasattr(comm, "py2f") and hasattr(comm, "Is_inter")):
            raise TypeError(f"expected a communicator of mpi4py, but found {type(comm).__name__}")
        if not comm or comm.Is_inter():
            raise ValueError("expected a communicator of one group that has this process")
    ranks = _native.Communicator.get(None if comm is None else comm.py2f())
    _leave_at_exit()
    return ranks


def raise_failure(code: int, cause: str, text: bytes, numbers: list[int]) -> NoReturn:
    """Raises what all ranks have agreed on, given the fields of its `runtime::Status`."""
    message = text.decode(errors="replace")
    raise (
        OSError(numbers[0], message) if cause == SYSTEM_CAUSE else EXCEPTION_OF_CODE[code](message)
    )


def announce(ranks: _native.Communicator, error: Exception) -> None:
    """Has the other ranks raise `error` too, where they next wait for this one."""
    code = next((code for code, kind in EXCEPTION_OF_CODE.items() if isinstance(error, kind)), 6)
    cause, message, numbers = "", str(error), []
    if isinstance(error, OSError) and error.errno:
        cause, numbers = SYSTEM_CAUSE, [error.errno]
        message = message.removeprefix(f"[Errno {error.errno}] ")
    ranks.announce(code, cause, message.encode(errors="backslashreplace"), numbers)


@contextlib.contextmanager
def announcing(ranks: _native.Communicator) -> Iterator[None]:
    """Surrounds what a rank does alone, right before a step that all take together."""
    try:
        yield
    except Exception as error:
        announce(ranks, error)
        raise


def find_ranks(arguments: Any) -> _native.Communicator | None:
    """Returns the ranks of the first sharded table in `arguments`, if there is any."""
    leaves = _native.flatten(arguments)[0]
    return next((x._ranks for x in leaves if isinstance(x, _native.Shard)), None)


def make_serial(ranks: _native.Communicator, result: int = 0) -> int:
    """Numbers a table that all ranks have just made together, as that result of a call."""
    return hash((ranks.agreements, result)) % 2**64
