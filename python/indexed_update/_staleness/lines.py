"""Reports the lines that Python runs, beside any debugger or coverage tool."""

import sys
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any

_Hook = Callable[[FrameType, str, Any], Any]


def watch_lines(
    function: Callable[[], Any],
    is_watched: Callable[[FrameType], bool],
    notify: Callable[[FrameType, str], None],
) -> tuple[Any, bool]:
    """Calls `function`, and `notify` at each call, line and return of the frames that are watched.

    Returns the result, and whether every line was seen: a debugger may install a hook of its own.
    """
    previous: Any = sys.gettrace()
    # By id, since equal code objects may come from different files. The entry keeps the id in use.
    verdicts: dict[int, tuple[CodeType, bool]] = {}

    def follow(other: _Hook | None) -> _Hook:
        def see_event(frame: FrameType, event: str, detail: Any) -> _Hook:
            nonlocal other
            # A generator keeps this hook after the watch has ended.
            if verdicts and event in ("line", "return"):
                notify(frame, event)
            if other is not None:
                other = other(frame, event, detail) or other
            return see_event

        return see_event

    def see_call(frame: FrameType, event: str, detail: Any) -> _Hook | None:
        other = None
        if previous is not None:
            hook = sys.gettrace()
            other = previous(frame, event, detail)
            # The hook of coverage.py reinstalls itself when it is called.
            if sys.gettrace() is previous:
                sys.settrace(hook)
        code = frame.f_code
        verdict = verdicts.get(id(code))
        if verdict is None:
            verdict = verdicts[id(code)] = code, is_watched(frame)
        if not verdict[1]:
            return other
        notify(frame, event)
        return follow(other)

    sys.settrace(see_call)
    try:
        return function(), sys.gettrace() is see_call
    finally:
        # Python removes a hook that has raised.
        if sys.gettrace() in (see_call, None):
            sys.settrace(previous)
        verdicts.clear()
