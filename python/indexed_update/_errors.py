"""Starts the message of an error that this package raises with the user's line."""

import re
import traceback
from types import TracebackType
from typing import Any

from ._refusals import ConversionError, UnsupportedAttributeError
from ._trace import find_user_frame, is_library, locate

_MISTAKES = (
    *(AttributeError, IndexError, NotImplementedError, OverflowError, TypeError, ValueError),
    *(ConversionError, UnsupportedAttributeError, ZeroDivisionError),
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
        if kind not in _MISTAKES:
            return
        # NumPy turns this into "setting an array element with a sequence".
        if isinstance(cause := error.__cause__, ConversionError):
            _name_line(cause, trail)
            raise cause.with_traceback(trail) from None
        if is_library(list(traceback.walk_tb(trail))[-1][0]):
            _name_line(error, trail)


naming_user_line = _NamingUserLine()
