"""Derivatives element by element: NumPy's arrays of objects record which number made which.

An element that reaches no result is not in the graph of any, so nothing here needs a mask.
"""

import itertools
import math

import numpy as np

_times = itertools.count()


class Node:
    """A number, and its partial derivative by each number that it was made from."""

    def __init__(self, value, *partials):
        self.value, self.partials, self.time = np.float64(value), partials, next(_times)

    def __add__(self, other):
        other = to_node(other)
        return Node(self.value + other.value, (self, 1), (other, 1))

    def __mul__(self, other):
        other = to_node(other)
        return Node(self.value * other.value, (self, other.value), (other, self.value))

    __radd__, __rmul__ = __add__, __mul__

    def __gt__(self, other):
        return self.value > other

    def sin(self):
        return Node(math.sin(self.value), (self, math.cos(self.value)))

    def cbrt(self):
        root = np.cbrt(self.value)
        return Node(root, (self, 1 / (3 * root * root)))


def to_node(number):
    return number if isinstance(number, Node) else Node(number)


to_nodes = np.vectorize(to_node, otypes=[object])


def greatest(*numbers):
    nodes = [to_node(number) for number in numbers]
    top = max(node.value for node in nodes)
    ties = [node for node in nodes if node.value == top]
    return Node(top, *((node, 1 / len(ties)) for node in ties))


def get_edges(results):
    """Returns each result, operand and partial derivative, in the order of the computation."""
    nodes, pending = set(), list(results.flat)
    while pending:
        if (node := pending.pop()) not in nodes:
            nodes.add(node)
            pending += [operand for operand, _ in node.partials]
    return [(n, *edge) for n in sorted(nodes, key=lambda n: n.time) for edge in n.partials]


def propagate(edges, sources, numbers, targets):
    sums = {}
    for node, number in zip(sources.flat, numbers.flat, strict=True):
        sums[node] = sums.get(node, 0) + number
    for source, target, partial in edges:
        if source in sums:
            sums[target] = sums.get(target, 0) + sums[source] * partial
    return np.reshape([sums.get(node, 0.0) for node in targets.flat], targets.shape)


def find_derivatives(function, point, tangent, seed):
    """Returns the tangent of the result and the gradient of the argument."""
    with np.errstate(all="ignore"):
        inputs = to_nodes(point)
        results = to_nodes(function(inputs))
        edges = get_edges(results)
        forward = [(operand, result, partial) for result, operand, partial in edges]
        return (
            propagate(forward, inputs, tangent, results),
            propagate(reversed(edges), results, seed, inputs),
        )
