"""A function's bytecode, in a form that is the same for each version of Python."""

import bisect
import dis
import functools
from collections.abc import Iterator
from types import CodeType, FrameType
from typing import Any, NamedTuple

_CACHE, _POP_TOP = dis.opmap["CACHE"], dis.opmap["POP_TOP"]
_SKIPPED = {"EXTENDED_ARG", "KW_NAMES", "NOP", "NOT_TAKEN", "RESUME"}
# Later versions join two instructions into one, or split one into several kinds.
_PAIRS = {
    "LOAD_FAST_BORROW_LOAD_FAST_BORROW": ("LOAD_FAST", "LOAD_FAST"),
    "LOAD_FAST_LOAD_FAST": ("LOAD_FAST", "LOAD_FAST"),
    "STORE_FAST_LOAD_FAST": ("STORE_FAST", "LOAD_FAST"),
    "STORE_FAST_STORE_FAST": ("STORE_FAST", "STORE_FAST"),
}
_SYNONYMS = {
    "CALL_KW": "CALL",
    "LOAD_FAST_BORROW": "LOAD_FAST",
    "LOAD_FAST_CHECK": "LOAD_FAST",
    "LOAD_METHOD": "LOAD_ATTR",
    "LOAD_SMALL_INT": "LOAD_CONST",
    "PRECALL": "CALL",
}


class Instruction(NamedTuple):
    name: str
    argument: Any
    # By how much the stack grows, unless it jumps.
    effect: int
    offset: int
    line: int | None


def _decode(code: CodeType) -> Iterator[Instruction]:
    previous = ""
    for op in dis.get_instructions(code):
        name, argument = _SYNONYMS.get(op.opname, op.opname), op.argval
        effect = dis.stack_effect(op.opcode, op.arg, jump=False)
        place = op.offset, op.positions.lineno if op.positions else None
        if name in _PAIRS:
            for half, variable in zip(_PAIRS[name], argument, strict=True):
                yield Instruction(half, variable, 1 if half == "LOAD_FAST" else -1, *place)
        elif name in ("BINARY_SLICE", "STORE_SLICE"):
            yield Instruction("BUILD_SLICE", 2, -1, *place)
            yield Instruction(name.replace("SLICE", "SUBSCR"), None, effect + 1, *place)
        elif name == "BINARY_OP" and (op.argrepr == "[]" or op.argrepr.endswith("=")):
            name = "BINARY_SUBSCR" if op.argrepr == "[]" else "INPLACE_OP"
            yield Instruction(name, None, effect, *place)
        elif name not in _SKIPPED and previous != "PRECALL":
            yield Instruction(name, argument, effect - (op.opname == "PRECALL"), *place)
        previous = previous if name in _SKIPPED else op.opname


class Bytecode:
    def __init__(self, code: CodeType) -> None:
        self.instructions = list(_decode(code))
        self._offsets = [op.offset for op in self.instructions]
        jumps = (op for op in self.instructions if "JUMP_BACKWARD" in op.name)
        self._loops = [range(op.argument, op.offset) for op in jumps]

    def find_target(self, jump: Instruction) -> int:
        return bisect.bisect_left(self._offsets, jump.argument)

    def find_current(self, frame: FrameType) -> int:
        """Returns the position of the instruction that `frame` is running."""
        return bisect.bisect_right(self._offsets, frame.f_lasti) - 1

    def find_next(self, frame: FrameType) -> int:
        """Returns the position of the instruction that `frame`, at a new line, will run first."""
        return bisect.bisect_left(self._offsets, frame.f_lasti)

    def is_in_loop(self, frame: FrameType) -> bool:
        return any(frame.f_lasti in loop for loop in self._loops)


def is_result_dropped(frame: FrameType) -> bool:
    """Returns whether the call that `frame` is making is a statement of its own."""
    code, position = frame.f_code.co_code, frame.f_lasti + 2
    while position < len(code) and code[position] == _CACHE:
        position += 2
    return position < len(code) and code[position] == _POP_TOP


@functools.lru_cache(maxsize=4096)
def get_bytecode(code: CodeType) -> Bytecode:
    return Bytecode(code)
