"""Changes a graph so that compiled code need not store what it could fuse, or copy a buffer."""

import math
import operator
from collections.abc import Callable
from typing import Any

import torch
from torch.fx import Graph, Node
from torch.utils._sympy.interp import sympy_interp
from torch.utils._sympy.reference import PythonReferenceAnalysis

from .rules import get_argument, get_sample, is_backward
from .selection import is_free, is_taken, take
from .sizes import get_hint
from .tensors import explain_refusal

aten = torch.ops.aten
ASSIGN = aten.copy_.default
_FILLS = {aten.new_zeros.default: 0, aten.new_ones.default: 1, aten.new_full.default: None}
_GATHERS = aten.embedding.default, aten.gather.default, aten.index.Tensor, aten.index_select.default


def detach_constants(graph: Graph) -> None:
    """`x.new_zeros(shape)` needs only the dtype of `x`, so `x` need not be stored for it."""
    for node in graph.nodes:
        if (
            node.op == "call_function"
            and node.target in _FILLS
            and not explain_refusal(get_sample(node))
        ):
            sample, value = get_sample(node), _FILLS[node.target]
            value = get_argument(node, "fill_value") if value is None else value
            node.args = get_argument(node, "size"), value
            node.kwargs = {"dtype": sample.dtype, "layout": sample.layout, "device": sample.device}
            node.target = aten.full.default


def _to_function(formula: Any, symbols: list[Any]) -> Callable[..., Any]:
    def find_size(*sizes: int) -> Any:
        known = dict(zip(symbols, sizes, strict=True))
        return sympy_interp(PythonReferenceAnalysis, known, formula)

    return find_size


def detach_sizes(graph: Graph) -> None:
    """Computes the sizes of results from those of the arguments, so none is stored for its size."""
    arguments = {
        get_sample(node).node.expr: node
        for node in graph.find_nodes(op="placeholder")
        if isinstance(get_sample(node), torch.SymInt)
    }
    for node in graph.find_nodes(op="call_function", target=aten.sym_size.int):
        size = get_sample(node)
        if _is_computed(node.args[0]) and isinstance(size, torch.SymInt):
            symbols = list(size.node.expr.free_symbols)
            if all(symbol in arguments for symbol in symbols):
                node.target = _to_function(size.node.expr, symbols)
                node.args = tuple(arguments[symbol] for symbol in symbols)


def _count_elements(node: Any) -> float:
    """Counts at the sample's sizes. An extent that depends on data is taken to be large."""
    extents = map(get_hint, get_sample(node).shape)
    return math.prod(math.inf if n is None else n for n in extents)


def _is_view(node: Node) -> bool:
    if node.target is operator.getitem:
        return _is_view(node.all_input_nodes[0])
    return bool(getattr(node.target, "is_view", node.target is aten._unsafe_view.default))


def _find_aliases(node: Node) -> list[Node]:
    """Returns `node` and its views."""
    aliases = [node]
    for alias in aliases:
        aliases += filter(_is_view, alias.users)
    return aliases


def repeat_in_backward(graph: Graph) -> None:
    """Has the backward pass make its own views, and repeat gathers that outgrow their source.

    The forward pass can then fuse such a gather. Neither pass stores it.
    """
    assigned = {
        alias for x in graph.nodes if x.target is ASSIGN for alias in _find_aliases(x.args[0])
    }
    copies: dict[Node, Node] = {}

    def is_repeated(node: Node) -> bool:
        if is_backward(node) or assigned.intersection(node.all_input_nodes):
            return False
        if is_taken(node) and node.target in _GATHERS:
            return _count_elements(node) > _count_elements(node.args[0])
        return is_free(node)

    def repeat(node: Node) -> Node:
        if node not in copies and is_repeated(node):
            copies[node] = graph.node_copy(node, repeat)
            copies[node].meta["partitioner_tag"] = "is_backward"
        return copies.get(node, node)

    for node in [x for x in graph.nodes if is_backward(x) and (is_taken(x) or is_free(x))]:
        with graph.inserting_before(node):
            for source in node.all_input_nodes:
                node.replace_input_with(source, repeat(source))


def _escapes(node: Node) -> bool:
    return any(user.op == "output" for alias in _find_aliases(node) for user in alias.users)


def _is_computed(node: Node) -> bool:
    return is_taken(node) or (is_free(node) and _is_view(node) and _is_computed(node.args[0]))


def assign_early(graph: Graph) -> None:
    """Moves the write to a buffer, which ends the graph, up to the value that it writes.

    Later ops then read the buffer, so compiled code can update it in place.
    """
    for node in graph.find_nodes(op="call_function", target=ASSIGN):
        buffer, value = node.args[:2]
        old, new = get_sample(buffer), get_sample(value)
        # Extents are compared as text, since that adds no guard.
        kinds = [(x.dtype, str(x.shape), str(x.stride())) for x in (old, new)]
        if buffer.op != "placeholder" or not _is_computed(value) or kinds[0] != kinds[1]:
            continue
        readers = (user for alias in _find_aliases(buffer) for user in alias.users)
        if any(user is not node and user > value for user in readers):
            continue
        value.append(node)
        take(node)
        for user in list(value.users):
            if user is not node and user.op != "output" and not (_is_view(user) and _escapes(user)):
                user.replace_input_with(value, node)
