"""Chooses the nodes of a graph to take: those that index, and what is connected to them."""

import operator
from collections.abc import Iterator

import torch
from torch import _prims_common
from torch.fx import Graph, Node
from torch.utils import _pytree as pytree

from . import dense_rules, embedding_rules, indexing_rules  # noqa: F401 (these fill the table)
from .report import Op, locate
from .rules import RULES, Kind, get_sample, is_backward
from .tensors import explain_refusal, find_gpu

# A key of `Node.meta`, which stays with a node when the graph is cut into its two passes.
_TAKEN = "indexed_update_takes"
_PRODUCTS = torch.ops.aten.addmm.default, torch.ops.aten.mm.default


def _get_tensors(node: Node) -> list[torch.Tensor]:
    return [x for x in pytree.tree_leaves(get_sample(node)) if isinstance(x, torch.Tensor)]


def get_device(node: Node) -> torch.device:
    """Returns the device of a node that is taken."""
    return _get_tensors(node)[0].device


def _explain_refusal(node: Node) -> str | None:
    """Says why compiled code cannot compute a call, if it cannot."""
    rule = RULES.get(node.target)
    if rule is None:
        return "the back end has no rule for it"
    tensors = [x for source in (node, *node.all_input_nodes) for x in _get_tensors(source)]
    for tensor in tensors:
        if reason := explain_refusal(tensor):
            return f"of one of its tensors, {reason}"
        if tensor.is_complex():
            return "it is complex"
    if len({tensor.device for tensor in tensors}) > 1:
        return "its tensors lie on several devices"
    if node.target in _PRODUCTS and find_gpu(tensors):
        return "on a GPU, matrix products are left to cuBLAS"
    # Later views have been traced for PyTorch's own layout.
    if rule.kind != Kind.FREE and not all(map(_is_packed, _get_tensors(node))):
        return "its result has gaps in memory"
    return rule.refuse(node)


def _is_packed(tensor: torch.Tensor) -> bool:
    offset = tensor.storage_offset()
    # PyTorch 2.11 has renamed the function.
    name = "is_non_overlapping_and_dense"
    is_dense = getattr(_prims_common, f"{name}_or_false", None) or getattr(_prims_common, name)
    return isinstance(offset, int) and offset == 0 and is_dense(tensor)


def is_free(node: Node) -> bool:
    rule = RULES.get(node.target) if node.op == "call_function" else None
    return rule is not None and rule.kind == Kind.FREE and _explain_refusal(node) is None


def is_taken(node: Node) -> bool:
    if node.op != "call_function":
        return False
    if node.target is operator.getitem:
        return is_taken(node.all_input_nodes[0])
    return _TAKEN in node.meta


def take(node: Node) -> None:
    node.meta[_TAKEN] = True


def _find_neighbours(node: Node) -> Iterator[Node]:
    """Two users of one tensor are neighbours too, as are the gradients of a weight and a bias."""
    yield from node.users
    for source in filter(_get_tensors, node.all_input_nodes):
        yield from (source, *source.users)


def select(graph: Graph, leads_to_indexing: bool) -> list[Op]:
    """Marks the nodes to take, and returns the verdicts."""
    calls = [x for x in graph.nodes if x.op == "call_function" and _get_tensors(x)]
    reasons = {x: _explain_refusal(x) for x in calls if x.target is not operator.getitem}
    possible = {x for x, reason in reasons.items() if reason is None}
    work = [x for x in possible if leads_to_indexing or RULES[x.target].kind == Kind.INDEXING]
    possible.update(x for x in calls if x not in reasons and x.args[0] in possible)
    reached = set(work)
    while work:
        found = possible.intersection(_find_neighbours(work.pop())) - reached
        reached |= found
        work += found

    ops = []
    for node, reason in reasons.items():
        if is_free(node) or node.target is torch.ops.aten.copy_.default:
            continue
        if node in reached:
            take(node)
        elif reason is None:
            reason = "no indexing is connected to it"
        ops.append(Op(str(node.target), locate(node), is_backward(node), reason))
    return ops
