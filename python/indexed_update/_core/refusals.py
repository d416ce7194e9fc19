"""The errors for code that needs the elements of a traced array.

Many mistakes reach the same method, such as `__index__`, so the advice depends on the user's
current instruction.
"""

import builtins
import threading
from types import CodeType, FrameType, TracebackType
from typing import NoReturn

import numpy as np

from .reads import get_reads
from .trace import find_user_frame, is_library

STORE_IN_NUMPY = (
    "cannot write traced values, or at traced positions, into a NumPy array or a list; create "
    "the array with `iu.zeros` or `iu.asarray`, or `import indexed_update.numpy as np`"
)
_INDEX_NUMPY = (
    "cannot index a NumPy array or a list with a traced value; write `iu.asarray(table)[ids]`"
)
_STATIC = "list the argument in `static_argnums`"
_CREATORS = {"arange": "arange", "empty": "zeros", "full": "full", "ones": "ones", "zeros": "zeros"}


class _Latest(threading.local):
    """The user's instruction that was last refused, and the message."""

    refusal: tuple[CodeType, int, str] | None = None


_latest = _Latest()


class UnsupportedAttributeError(AttributeError, TypeError):
    """A method or an attribute of NumPy's arrays that traced ones lack."""


def _find_activity() -> tuple[str, str]:
    """Returns the user's current instruction, and the name of what that calls, if known."""
    if (frame := find_user_frame()) is None:
        return "", ""
    reads = get_reads(frame.f_code)
    site = reads.bytecode.find_current(frame)
    callee = reads.callees.get(site)
    name = (callee.root.name, *callee.steps)[-1] if callee else ""
    return reads.bytecode.instructions[site].name, name if isinstance(name, str) else ""


def _refuse(message: str) -> NoReturn:
    """Raises `message`, unless the user's instruction has a more telling one."""
    instruction, callee = _find_activity()
    if instruction in ("BINARY_SUBSCR", "STORE_SUBSCR"):
        message = _INDEX_NUMPY if instruction == "BINARY_SUBSCR" else STORE_IN_NUMPY
    elif callee == "take":
        message = _INDEX_NUMPY
    elif callee in _CREATORS:
        message = f"`np.{callee}` cannot take a traced value; write `iu.{_CREATORS[callee]}`"
    elif callee in np.sctypeDict and callee not in vars(builtins):
        message = f"`np.{callee}` cannot take a traced value; write `x.astype(np.{callee})`"
    elif callee == "range":
        message = f"`range` cannot take a traced value; write `iu.fori_loop`, or {_STATIC}"
    if frame := find_user_frame():
        _latest.refusal = frame.f_code, frame.f_lasti, message
    raise TypeError(message)


def take_hidden_message(last: TracebackType) -> str | None:
    """Returns the refusal that NumPy has replaced by a vaguer error, which ends at `last`."""
    refusal, _latest.refusal = _latest.refusal, None
    return refusal[2] if refusal and refusal[:2] == (last.tb_frame.f_code, last.tb_lasti) else None


def refuse_array() -> NoReturn:
    _refuse("a traced array has no elements yet for NumPy to convert; write `iu.asarray(x)`")


def refuse_index() -> NoReturn:
    _refuse(f"this needs a Python integer, but is given a traced one; {_STATIC}")


def refuse_number(name: str) -> NoReturn:
    if name in ("item", "tolist"):
        _refuse(f"a traced array has no elements yet for `{name}()`; use the array, or return it")
    callee = _find_activity()[1]
    if callee not in ("", name) and isinstance(getattr(np, callee, None), np.ufunc):
        _refuse(f"this `{callee}` takes only Python's numbers; write `np.{callee}`")
    _refuse(f"a traced value cannot become a Python {name}; write `x.astype({name})`")


def refuse_test() -> NoReturn:
    callee = _find_activity()[1]
    if callee in ("all", "any", "max", "min"):
        advice = {"max": "maximum", "min": "minimum"}.get(callee, callee)
        raise TypeError(f"Python's `{callee}` cannot test traced values; write `np.{advice}`")
    raise TypeError(
        "`if`, `while`, `and`, `or` and `not` cannot test a traced value; write `np.where`, "
        f"`iu.cond` or `iu.while_loop`, or {_STATIC}"
    )


def refuse_iteration() -> NoReturn:
    if _find_activity()[0] in ("GET_ITER", "UNPACK_EX", "UNPACK_SEQUENCE"):
        raise TypeError("iteration over a 0-d array")
    _refuse(
        "iteration over a 0-d array; an argument that names an axis belongs in `static_argnums`"
    )


def verify_not_shuffling() -> None:
    """NumPy's `shuffle` swaps the rows of a traced array as if they were not views."""
    frame = find_user_frame()
    if frame and "shuffle" in frame.f_code.co_names and _find_activity()[0] == "CALL":
        raise ValueError(
            "`shuffle` cannot swap traced rows; write `x = x[rng.permutation(len(x))]`"
        )


def is_probing(frame: FrameType) -> bool:
    """Returns whether `frame` is the user's, and asks whether an attribute exists."""
    if is_library(frame):
        return False
    reads = get_reads(frame.f_code)
    call = reads.bytecode.find_current(frame)
    name = reads.callees[call].root.name if call in reads.callees else ""
    return name == "hasattr" or (name == "getattr" and reads.count_arguments(call) == 3)


def verify_abstract_test(frame: FrameType, traced: type, plain: type) -> None:
    """Raises if `frame` is an ABC's `isinstance` test that `traced` passes but `plain` fails."""
    tested = frame.f_locals.get("cls") if frame.f_code.co_name == "__instancecheck__" else None
    if isinstance(tested, type) and issubclass(traced, tested) and not issubclass(plain, tested):
        raise TypeError(
            f"`isinstance` cannot tell whether a traced value is {tested.__name__}; write "
            "`np.ndim(x) > 0`"
        )


def refuse_attribute(name: str) -> NoReturn:
    if hasattr(np.ndarray, name) and not name.startswith("_"):
        raise UnsupportedAttributeError(f"numpy.ndarray.{name} is not supported on traced arrays")
    raise AttributeError(f"a traced array has no attribute {name!r}")
