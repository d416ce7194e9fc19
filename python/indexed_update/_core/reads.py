"""Finds expressions such as `config.tables["a"]` in bytecode, and what is done with them.

Whatever is not recognized counts as a use of the whole object, which is always safe.
"""

import collections
import enum
import functools
from collections.abc import Iterator
from types import CodeType, FrameType
from typing import Any, NamedTuple, TypeAlias

from .bytecode import Bytecode, Instruction, get_bytecode


class Variable(NamedTuple):
    # The instruction that loads it.
    load: str
    name: str


class Part(NamedTuple):
    """A constant, a slice or a tuple in a subscript: `build(*items)`."""

    build: Any
    items: "tuple[Variable | Part, ...]" = ()


# The name of an attribute, or a subscript.
Step: TypeAlias = str | Variable | Part


class Action(enum.Enum):
    """What an instruction does with an object."""

    # Binds it to a variable, drops it, or tests it with `is`.
    KEEP = enum.auto()
    # Tests `is True` or `is False`.
    IDENTIFY = enum.auto()
    # Compares its `type` with something.
    CLASSIFY = enum.auto()
    # Puts it into a new container.
    WRAP = enum.auto()
    # Takes items out of it, for the next instruction or for variables.
    PICK = enum.auto()
    UNPACK = enum.auto()
    CALL = enum.auto()
    # Passes it to a function: `f(x)`, or `f(*x)`.
    PASS = enum.auto()
    SPREAD = enum.auto()
    # Assigns to the last step of the read, by `=` or by `+=` and its like.
    ASSIGN = enum.auto()
    AUGMENT = enum.auto()
    # Reads all of it, and changes nothing.
    COMPUTE = enum.auto()
    RETURN = enum.auto()
    OTHER = enum.auto()


class Use(NamedTuple):
    action: Action
    # The position of the instruction.
    site: int


class Read(NamedTuple):
    root: Variable
    steps: tuple[Step, ...]
    # The instruction that takes the object, the one that takes its result, and so on.
    uses: tuple[Use, ...]


_LOADS = ("LOAD_DEREF", "LOAD_FAST", "LOAD_GLOBAL")
_ACTIONS = {
    **dict.fromkeys(("IS_OP", "POP_TOP", "STORE_DEREF", "STORE_FAST"), Action.KEEP),
    **dict.fromkeys(("BUILD_CONST_KEY_MAP", "BUILD_LIST", "BUILD_MAP", "BUILD_TUPLE"), Action.WRAP),
    **dict.fromkeys(("DICT_MERGE", "LIST_EXTEND", "LIST_TO_TUPLE"), Action.PICK),
    **dict.fromkeys(("GET_ITER", "UNPACK_EX", "UNPACK_SEQUENCE"), Action.UNPACK),
    **dict.fromkeys(("BINARY_OP", "BINARY_SUBSCR", "COMPARE_OP"), Action.COMPUTE),
    "RETURN_VALUE": Action.RETURN,
    "CALL": Action.PASS,
    "CALL_FUNCTION_EX": Action.SPREAD,
}
_TESTS = (["COMPARE_OP"], ["CONTAINS_OP"], ["IS_OP"])
_FORWARDING = (Action.WRAP, Action.PICK, Action.CALL, Action.PASS)


def _takes(op: Instruction, height: int) -> bool:
    """Returns whether `op` takes the object that has `height` others above it on the stack."""
    if op.name in ("COPY", "SWAP"):
        return bool(op.argument > height)
    if op.name.startswith(("JUMP_", "POP_", "STORE_")):
        return height + op.effect < 0
    is_new = op.name.startswith(("BUILD_", "LOAD_", "PUSH_")) and op.name != "LOAD_ATTR"
    return height + op.effect <= 0 or (height == 0 and not is_new)


def _classify(op: Instruction, height: int) -> Action:
    if op.name.startswith("CALL") and op.name in _ACTIONS and height + op.effect >= -1:
        return Action.CALL
    if op.name == "BINARY_SUBSCR" and height == 1:
        return Action.PICK
    return Action.KEEP if op.name.endswith("_NONE") else _ACTIONS.get(op.name, Action.OTHER)


def _find_uses(bytecode: Bytecode, position: int) -> Iterator[Use]:
    """Follows the object that is on top of the stack at `position`."""
    height = 0
    while position < len(bytecode.instructions):
        op = bytecode.instructions[position]
        if _takes(op, height):
            use = Use(_classify(op, height), position)
            yield use
            if use.action not in _FORWARDING:
                return
            height = 0
        else:
            height += op.effect
        position = bytecode.find_target(op) if op.name == "JUMP_FORWARD" else position + 1
    yield Use(Action.OTHER, position)


def _parse_key(ops: list[Instruction], position: int) -> tuple[Variable | Part, int] | None:
    """Parses a subscript of constants and variables. Returns where it ends, too."""
    stack: list[Variable | Part] = []
    for end in range(position, len(ops)):
        name, argument = ops[end][:2]
        if name == "LOAD_CONST":
            stack.append(Part(lambda constant=argument: constant))
        elif name in _LOADS:
            stack.append(Variable(name, argument))
        elif name in ("BUILD_SLICE", "BUILD_TUPLE") and 0 < argument <= len(stack):
            build = slice if name == "BUILD_SLICE" else lambda *items: items
            stack[-argument:] = [Part(build, tuple(stack[-argument:]))]
        else:
            return (stack[0], end) if len(stack) == 1 else None
    return None


def parse_read(bytecode: Bytecode, position: int) -> Read:
    """Parses what follows the instruction at `position`, which gives the root."""
    ops = bytecode.instructions
    start, root = position, Variable(*ops[position][:2])
    steps: list[Step] = []

    def spell(start: int, count: int) -> list[str]:
        return [op.name for op in ops[start : start + count]]

    position += 1
    while True:
        key, end = _parse_key(ops, position) or (None, position)
        if spell(end, 1) in (["LOAD_ATTR"], ["STORE_ATTR"]) and key is None:
            steps.append(ops[end].argument)
        elif spell(end, 1) in (["BINARY_SUBSCR"], ["STORE_SUBSCR"]) and key is not None:
            steps.append(key)
        elif spell(end, 2) == ["COPY", "LOAD_ATTR"] and key is None:
            return Read(root, (*steps, ops[end + 1].argument), (Use(Action.AUGMENT, end),))
        elif spell(end, 3) == ["COPY", "COPY", "BINARY_SUBSCR"] and key is not None:
            return Read(root, (*steps, key), (Use(Action.AUGMENT, end),))
        else:
            break
        if ops[end].name.startswith("STORE_"):
            return Read(root, tuple(steps), (Use(Action.ASSIGN, end),))
        position = end + 1

    uses = tuple(_find_uses(bytecode, position))
    site = uses[0].site
    # `match` first emits a COPY.
    test = position + (spell(position, 1) == ["COPY"])
    if spell(test, 2) == ["LOAD_CONST", "IS_OP"] and type(ops[test].argument) is bool:
        uses = (Use(Action.IDENTIFY, test + 1),)
    is_typed = spell(start - 1, 1) == ["LOAD_GLOBAL"] and ops[start - 1].argument == "type"
    if is_typed and uses[0].action == Action.PASS and spell(uses[1].site, 1) in _TESTS:
        uses = (Use(Action.CLASSIFY, site), *uses[1:])
    is_stored_back = spell(site, 2) == ["INPLACE_OP", root.load.replace("LOAD", "STORE")]
    if is_stored_back and not steps and ops[site + 1].argument == root.name:
        uses = (Use(Action.AUGMENT, site),)
    return Read(root, tuple(steps), uses)


def _find_names(*steps: Step) -> Iterator[str]:
    for step in steps:
        if isinstance(step, Variable):
            yield step.name
        elif isinstance(step, Part):
            yield from _find_names(*step.items)


class Reads:
    """The reads of one function."""

    def __init__(self, code: CodeType) -> None:
        self.bytecode = get_bytecode(code)
        self.by_line: dict[int | None, list[Read]] = collections.defaultdict(list)
        # The read that gives each call's callee.
        self.callees: dict[int, Read] = {}
        # Reads of a variable that the same line may assign. They are checked again after the line.
        self.late: dict[int | None, list[Read]] = collections.defaultdict(list)

        ops, module = self.bytecode.instructions, ""
        bound: set[tuple[int | None, str]] = set()
        for position, op in enumerate(ops):
            if op.name in _LOADS:
                read = parse_read(self.bytecode, position)
                self.by_line[op.line].append(read)
                if any((op.line, name) in bound for name in _find_names(read.root, *read.steps)):
                    self.late[op.line].append(read)
                if read.uses[0].action == Action.CALL:
                    self.callees[read.uses[0].site] = read
            elif op.name == "IMPORT_NAME":
                module = "." * ops[position - 2].argument + op.argument
            elif op.name == "IMPORT_FROM":
                kept = (Use(Action.KEEP, position),)
                self.late[op.line].append(Read(Variable(op.name, module), (op.argument,), kept))
            elif op.name in ("STORE_DEREF", "STORE_FAST"):
                bound.add((op.line, op.argument))

    def find_coming(self, frame: FrameType) -> list[Read]:
        """Returns the reads of the line that `frame` is about to run.

        A `for` comes back to its line for each item, but does not evaluate its iterable again.
        """
        reads, position = self.by_line.get(frame.f_lineno, []), self.bytecode.find_next(frame)
        if all(op.name != "FOR_ITER" for op in self.bytecode.instructions[position : position + 1]):
            return reads
        return [read for read in reads if read.uses[-1].site >= position]

    def is_dropped(self, site: int) -> bool:
        return any(op.name == "POP_TOP" for op in self.bytecode.instructions[site : site + 1])

    def count_arguments(self, call: int) -> int:
        return -1 - self.bytecode.instructions[call].effect


@functools.lru_cache(maxsize=4096)
def get_reads(code: CodeType) -> Reads:
    return Reads(code)
