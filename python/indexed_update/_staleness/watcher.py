"""Follows the user's code line by line while it is traced, and guards what it reads."""

import gc
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any

from .._core.bytecode import Bytecode
from .._core.captures import Captures, Site, is_array
from .._core.guards import ATOMS, Guards, is_watched
from .._core.reads import Action, Read, get_reads, parse_read
from .._core.trace import get_trace
from .._core.tracer import Tracer
from .lines import watch_lines
from .lookups import Found, Lookup
from .uses import Uses

_REFLECTIONS = (Action.CLASSIFY, Action.IDENTIFY)


def _is_watched_frame(frame: FrameType) -> bool:
    """Like `is_watched`, but also tests the module, as generated methods have no file."""
    module = str(frame.f_globals.get("__name__"))
    return is_watched(frame.f_code) and not module.startswith(("namedtuple_", "indexed_update."))


def _is_importing(frame: FrameType) -> bool:
    """Reads during an import are not guarded."""
    caller = frame.f_back.f_code.co_filename if frame.f_back else ""
    return frame.f_code.co_name == "<module>" or caller.startswith("<frozen importlib")


def _verify_identity_known(value: Any) -> None:
    if isinstance(value, Tracer) and value.is_number and value.dtype.kind == "b":
        raise TypeError(
            "`is` and `match` cannot test a traced boolean; write `np.where` or `iu.cond`, or list "
            "the argument in `static_argnums`"
        )


def _verify_type_known(value: Any, bytecode: Bytecode, call: int, test: int) -> None:
    names = [op.argument for op in bytecode.instructions[call:test]]
    if isinstance(value, Tracer) and value.plain_type.__name__ in names:
        raise TypeError("the `type` of a traced value is `iu.Tracer`; write `isinstance`")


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
        # Otherwise reads in finalizers and GC callbacks would be guarded.
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            result, is_complete = watch_lines(function, _is_watched_frame, self._notify)
        finally:
            if was_collecting:
                gc.enable()
        if not is_complete:
            self._guards.retrace_at_each_call()
        return result

    def _find_site(self) -> Site | None:
        frame = next(reversed(self._lines), None)
        return frame and (frame.f_code, get_reads(frame.f_code).bytecode.find_current(frame))

    def _notify(self, frame: FrameType, event: str) -> None:
        code = frame.f_code
        if self._import or _is_importing(frame):
            is_over = event == "return" and frame is self._import
            self._import = None if is_over else self._import or frame
            return
        if event == "call":
            self._defined.update(x for x in code.co_consts if isinstance(x, CodeType))
        reads, previous = get_reads(code), self._lines.pop(frame, None)
        due = [*reads.late.get(previous, ())]
        if event != "return":
            self._lines[frame] = frame.f_lineno
            due += reads.find_coming(frame)
        lookup = self._look_into(frame) if due else None
        for read in due:
            is_plain = lookup is None or isinstance(lookup.peek(read.root), (*ATOMS, Tracer))
            if lookup and (not is_plain or read.uses[0].action in _REFLECTIONS):
                self._see(lookup, read, lookup.find(read.root))

    def _look_into(self, frame: FrameType) -> Lookup:
        return Lookup(self._guards, self._uses, frame, frame.f_code in self._defined)

    def _see(self, lookup: Lookup, read: Read, root: Found) -> None:
        code, (action, site) = lookup.frame.f_code, read.uses[0]
        if action == Action.CLASSIFY:
            holder = lookup.follow(root, read.steps[:-1]) if read.steps else None
            found = lookup.step(holder, read.steps[-1]) if read.steps else root
            _verify_type_known(found.value, get_reads(code).bytecode, site, read.uses[1].site)
            lookup.accept(found)
            return
        if action not in (Action.ASSIGN, Action.AUGMENT, Action.IDENTIFY):
            value = lookup.follow(root, read.steps)
            if action != Action.RETURN or not self._see_in_caller(lookup.frame, value):
                self._uses.follow(value, code, read.uses, lookup.find_callee)
            return

        holder = lookup.follow(root, read.steps[:-1]) if read.steps else None
        if is_array(holder) and action != Action.IDENTIFY:
            self._verify_change(lookup.frame, read, holder, self._guards.is_outside(holder))
            self._uses.use(holder)
        elif action != Action.ASSIGN:
            found = lookup.step(holder, read.steps[-1]) if read.steps else root
            if action == Action.IDENTIFY:
                _verify_identity_known(found.value)
                lookup.accept(found)
                return
            self._verify_change(lookup.frame, read, found.value, bool(found.places))
            if is_array(found.value):
                self._uses.use(lookup.accept(found), (code, site))
            for _, changed, key in found.places:
                self._guards.note_change(changed, key)

    def _verify_change(self, frame: FrameType, read: Read, value: Any, is_outside: bool) -> None:
        """Rejects a change to outside state in a loop body or a branch."""
        scope, code = get_trace().scope, frame.f_code
        is_free = read.root.name in code.co_freevars and frame.f_back not in self._lines
        if not (scope.is_conditional and (is_outside or is_free)) or isinstance(value, Tracer):
            return
        others = (x for reads in get_reads(code).by_line.values() for x in reads)
        if is_array(value) or any(x[:2] == read[:2] and x.uses != read.uses for x in others):
            raise TypeError(
                f"this {scope.kind} is traced once, so it cannot change a NumPy array or a number "
                "from outside; pass that in and return it"
            )

    def _see_in_caller(self, frame: FrameType, result: Any) -> bool:
        """Follows what `frame` returns, if that goes straight to a frame that is watched."""
        caller = frame.f_back
        if isinstance(result, ATOMS) or caller is None or caller not in self._lines:
            return False
        lookup, bytecode = self._look_into(caller), get_reads(caller.f_code).bytecode
        site = bytecode.find_current(caller)
        is_getter = bytecode.instructions[site].name == "LOAD_ATTR"
        callee = lookup.find_callee(site)
        if not is_getter and getattr(callee, "__code__", None) is not frame.f_code:
            return False
        self._see(lookup, parse_read(bytecode, site), Found(result))
        return True
