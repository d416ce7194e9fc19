"""The table of the ATen ops that the back end can take, and what their rules share."""

import enum
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import torch
from torch.fx import Node

from .._core.creation import asarray
from .._core.dtypes import DType, get_working_dtype
from .._core.values import cast
from .tensors import DTYPES


class Kind(enum.Enum):
    # A reason to compile the ops around it.
    INDEXING = enum.auto()
    # Worth taking only beside indexing.
    DENSE = enum.auto()
    # A view or a new constant, which costs nothing to repeat wherever it is used.
    FREE = enum.auto()


# Takes the node, and its arguments with a traced array for each tensor.
Builder: TypeAlias = Callable[..., Any]


class Rule(NamedTuple):
    kind: Kind
    build: Builder
    # Says why a node of this op is left to PyTorch, if it is.
    refuse: Callable[[Node], str | None]


RULES: dict[Any, Rule] = {}


def rule(
    kind: Kind, *names: str, refuse: Callable[[Node], str | None] = lambda _: None
) -> Callable[[Builder], Builder]:
    """Registers a builder for ops such as "add.Tensor", or "neg" for a default overload."""

    def register(build: Builder) -> Builder:
        for name in names:
            packet, _, overload = name.partition(".")
            op = getattr(getattr(torch.ops.aten, packet), overload or "default")
            RULES[op] = Rule(kind, build, refuse)
        return build

    return register


def get_sample(argument: Any) -> Any:
    """Returns the fake tensor or the symbolic number that describes a node's result."""
    return argument.meta.get("val") if isinstance(argument, Node) else argument


def is_tensor(node: Any) -> bool:
    return isinstance(get_sample(node), torch.Tensor)


def is_backward(node: Node) -> bool:
    return bool(node.meta.get("partitioner_tag") == "is_backward")


def get_argument(node: Node, name: str) -> Any:
    schema = node.target._schema
    position, parameter = next((i, x) for i, x in enumerate(schema.arguments) if x.name == name)
    if position < len(node.args):
        return node.args[position]
    return node.kwargs.get(name, parameter.default_value)


def get_dtype(node: Node) -> DType:
    return DTYPES[get_sample(node).dtype]


def convert(value: Any, dtype: DType) -> Any:
    """Unlike NumPy, PyTorch wraps a number that an integer dtype cannot hold."""
    return cast(asarray(value), dtype)


def widen(value: Any, dtype: DType) -> Any:
    """Converts to the dtype that PyTorch computes a result of `dtype` in."""
    return cast(value, get_working_dtype(dtype))


def along(axis: int, rank: int, item: Any) -> tuple[Any, ...]:
    """Returns the subscript that has `item` at `axis`."""
    return (*[slice(None)] * (axis % rank), item)
