"""Follows the user's code line by line while it is traced, and guards what it reads."""

from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any

from . import _native
from ._captures import Captures, Site, is_array
from ._guards import ATOMS, Guards, is_watched
from ._lookups import UNKNOWN, Lookup
from ._reads import Action, Read, get_reads
from ._tracer import Tracer
from ._uses import Uses


class Watcher:
    def __init__(self, guards: Guards, captures: Captures) -> None:
        self._guards, self._uses = guards, Uses(guards, captures)
        # The frames that are running, each with the line that it has reached.
        self._lines: dict[FrameType, int | None] = {}
        # The code of the functions that the trace may have defined.
        self._defined: set[CodeType] = set()
        self._import: FrameType | None = None
        captures.find_site = self._find_site

    def run(self, function: Callable[[], Any]) -> Any:
        result, is_complete = _native.watch_lines(function, is_watched, self._notify)
        if not is_complete:
            self._guards.give_up()
        return result

    def _find_site(self) -> Site | None:
        frame = next(reversed(self._lines), None)
        return frame and (frame.f_code, get_reads(frame.f_code).bytecode.find_current(frame))

    def _notify(self, frame: FrameType, event: str) -> None:
        code = frame.f_code
        # What a module reads while it is imported does not count.
        if self._import or code.co_name == "<module>":
            is_over = event == "return" and frame is self._import
            self._import = None if is_over else self._import or frame
            return
        if event == "call":
            self._defined.update(x for x in code.co_consts if isinstance(x, CodeType))
        reads, previous = get_reads(code), self._lines.pop(frame, None)
        due = [*reads.late.get(previous, ())]
        if event != "return":
            self._lines[frame] = frame.f_lineno
            due += reads.by_line.get(frame.f_lineno, ())
        if due:
            lookup = Lookup(self._guards, self._uses, frame, code in self._defined)
            for read in due:
                if not isinstance(lookup.peek(read.root), (*ATOMS, Tracer)):
                    self._see(lookup, code, read)

    def _see(self, lookup: Lookup, code: CodeType, read: Read) -> None:
        action, site = read.uses[0]
        if action not in (Action.ASSIGN, Action.AUGMENT):

            def find_callee(call: int) -> Any:
                callee = get_reads(code).callees.get(call)
                return lookup.evaluate(callee.root, callee.steps) if callee else UNKNOWN

            self._uses.follow(lookup.evaluate(read.root, read.steps), code, read.uses, find_callee)
            return

        holder = lookup.evaluate(read.root, read.steps[:-1]) if read.steps else None
        if is_array(holder):
            self._uses.use(holder)
        elif action == Action.AUGMENT:
            found = lookup.step(holder, read.steps[-1]) if read.steps else lookup.find(read.root)
            if is_array(found.value):
                self._uses.use(lookup.accept(found), (code, site))
            for _, changed, key in found.places:
                self._guards.note_change(changed, key)
