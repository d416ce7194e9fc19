"""Rebuilds a graph with one call for each region of the nodes that are taken."""

import operator
from collections.abc import Iterable, Iterator

from torch.fx import Graph, Node

from .region import Region
from .rewrites import ASSIGN
from .selection import get_device, is_free, is_taken


class _Grouper:
    """PyTorch's nodes keep their order. A taken one waits until one of those needs its result.

    A free node is repeated in each region that uses it, and once for PyTorch.
    """

    def __init__(self, graph: Graph) -> None:
        self.result = Graph()
        self._free = set(filter(is_free, graph.nodes))
        self._copies: dict[Node, Node] = {}
        self._waiting: set[Node] = set()

    def _reach(self, nodes: Iterable[Node], forward: bool) -> Iterator[Node]:
        """Yields the users or the inputs of `nodes`, and on through those that are free."""
        for node in nodes:
            for other in node.users if forward else node.all_input_nodes:
                yield other
                if other in self._free:
                    yield from self._reach([other], forward)

    def _copy(self, node: Node) -> Node:
        if node not in self._copies:
            self._copies[node] = self.result.node_copy(node, self._copy)
        return self._copies[node]

    def _emit_connected(self, start: Node) -> None:
        found = new = {start}
        while new:
            near = {*self._reach(new, forward=True), *self._reach(new, forward=False)}
            new = (near & self._waiting) - found
            found = found | new
        # Whatever still reads a buffer must not run after the write to it.
        self._emit(set(self._waiting) if any(x.target is ASSIGN for x in found) else found)

    def _emit(self, members: set[Node]) -> None:
        """No node that is taken joins two devices, so each device's nodes can run alone."""
        self._waiting -= members
        for device in dict.fromkeys(map(get_device, sorted(members))):
            self._emit_region({x for x in members if get_device(x) == device})

    def _emit_region(self, members: set[Node]) -> None:
        inside = members | self._free
        nodes = sorted(members | self._free.intersection(self._reach(members, forward=False)))
        outputs = [
            node
            for node in sorted(members)
            if node.target is not ASSIGN and not inside.issuperset(self._reach([node], True))
        ]
        region = Region(nodes, outputs)
        call = self.result.call_function(region, tuple(map(self._copy, region.inputs)))
        for i, node in enumerate(outputs):
            self._copies[node] = self.result.call_function(operator.getitem, (call, i))
        for node in members:
            if node.target is ASSIGN:
                self._copies[node] = self._copy(node.all_input_nodes[0])

    def add(self, node: Node) -> None:
        if is_taken(node) and node not in self._copies:
            self._waiting |= {node, *(x for x in node.users if x.target is operator.getitem)}
        if is_taken(node) or node in self._free:
            return
        if self._waiting and node.op != "placeholder" and node.is_impure(impure_random=False):
            self._emit(set(self._waiting))
        for needed in list(self._reach([node], forward=False)):
            if needed in self._waiting:
                self._emit_connected(needed)
        self._copy(node)


def group(graph: Graph) -> Graph:
    grouper = _Grouper(graph)
    for node in graph.nodes:
        grouper.add(node)
    return grouper.result
