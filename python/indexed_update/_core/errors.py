"""Starts the message of an error that this package raises with the user's line."""

import re
import traceback
from types import TracebackType
from typing import Any

from .refusals import UnsupportedAttributeError, take_hidden_message
from .trace import find_user_frame, is_library, locate

_MISTAKES = (
    *(AttributeError, IndexError, NotImplementedError, OverflowError, TypeError, ValueError),
    *(UnsupportedAttributeError, ZeroDivisionError),
)
_LOCATED = re.compile(r".+:\d+: ")


def _name_line(error: BaseException, trail: TracebackType | None) -> None:
    if _LOCATED.match(str(error)):
        return
    frames = traceback.walk_tb(trail)
    lines = [f"{f.f_code.co_filename}:{line}" for f, line in frames if not is_library(f)]
    if location := lines[-1] if lines else locate(find_user_frame()):
        error.args = (f"{location}: {error}",)


class _NamingUserLine:
    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: Any, error: Any, trail: TracebackType | None) -> None:
        if kind not in _MISTAKES or trail is None:
            return
        last = trail
        while last.tb_next:
            last = last.tb_next
        message = take_hidden_message(last)
        if is_library(last.tb_frame):
            _name_line(error, trail)
        elif message:
            _name_line(refusal := TypeError(message), trail)
            raise refusal.with_traceback(trail) from None


naming_user_line = _NamingUserLine()
