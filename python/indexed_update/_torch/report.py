"""What the back end has taken of a model, and why it has left the rest."""

import collections
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import torch
from torch.fx import Node

from .._core.trace import Location

_FRAME = re.compile(r'File "(.+)", line (\d+)')
_TORCH_FOLDER = torch.__file__.removesuffix("__init__.py")


def locate(node: Node) -> Location | None:
    """Returns the innermost line outside PyTorch that made the node, or its forward op."""
    frames = _FRAME.findall(node.meta.get("stack_trace") or "")
    own = [frame for frame in frames if not frame[0].startswith(_TORCH_FOLDER)] or frames
    return Location(own[-1][0], int(own[-1][1])) if own else None


class Op(NamedTuple):
    """`reason` says why PyTorch runs the op, and is None if it is taken."""

    name: str
    line: Location | None
    is_backward: bool
    reason: str | None


@dataclass
class Report:
    """The ops of all graphs of a call. Views and constants, which cost nothing, are left out."""

    ops: list[Op] = field(default_factory=list)

    @property
    def taken(self) -> list[Op]:
        return [op for op in self.ops if op.reason is None]

    @property
    def left(self) -> list[Op]:
        return [op for op in self.ops if op.reason is not None]

    def _describe(self) -> Iterator[str]:
        yield f"{len(self.taken)} of {len(self.ops)} ops are taken"
        for name, count in collections.Counter(op.name for op in self.taken).items():
            yield f"  {count} x {name}"
        if self.left:
            yield "PyTorch runs the others"
        for op, count in collections.Counter(self.left).items():
            place = f" {'for' if op.is_backward else 'at'} {op.line}" if op.line else ""
            name = f"{op.name}, in the backward pass" if op.is_backward else op.name
            yield f"  {count} x {name}{place}: {op.reason}"

    def __repr__(self) -> str:
        return "\n".join(self._describe())
