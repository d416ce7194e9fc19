"""Raises if an assignment to an argument would be silently lost."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import _native
from .._core.tracer import Tracer
from .._core.values import copy_argument

DONATE_OR_RETURN = "donate it with `donate_argnums`, or return it"
RETURN = "return it"


def is_array_like(leaf: Any) -> bool:
    return isinstance(leaf, Tracer | np.ndarray) or hasattr(leaf, "__dlpack__")


def copy_if_array(leaf: Any) -> Any:
    return copy_argument(leaf) if is_array_like(leaf) else leaf


def verify_write_seen(array: Tracer, results: list[_native.Value], name: str, advice: str) -> None:
    writes = array.buffer.writes
    if writes and not _native.depends_on(results, [value for value, _ in writes]):
        raise ValueError(
            f"{writes[0][1]}: this assigns to a copy of {name}, and no result depends on it; "
            + advice
        )


class Arguments:
    """The arguments of a function, a loop body or a branch. Each is a copy unless donated."""

    def __init__(self) -> None:
        self.leaves: list[Tracer] = []
        self._lent: dict[int, Tracer] = {}
        # For each argument: its value, name, advice for errors, and original leaves.
        self._trees: list[tuple[Any, str, str, list[Tracer]]] = []

    def bind(self, given: Any, name: str, advice: str, convert: Callable[[Any], Any]) -> Any:
        """Returns `given` with `convert(leaf)` for each leaf."""
        leaves, tree = _native.flatten(given)
        return self.add(tree, [convert(leaf) for leaf in leaves], name, advice)

    def add(self, tree: _native.Tree, leaves: list[Any], name: str, advice: str) -> Any:
        traced = [leaf for leaf in leaves if isinstance(leaf, Tracer)]
        for leaf in filter(self._is_own, traced):
            leaf.buffer.is_argument = True
        self.leaves += traced
        self._trees.append((tree.unflatten(leaves), name, advice, traced))
        return self._trees[-1][0]

    def lend(self, array: Tracer) -> None:
        """Notes that the traced caller has donated `array` itself."""
        self._lent[id(array)] = array

    def _is_own(self, leaf: Tracer) -> bool:
        return id(leaf) not in self._lent

    @property
    def has_writes(self) -> bool:
        return any(leaf.buffer.writes for leaf in self.leaves)

    def verify(self, results: Sequence[_native.Value]) -> None:
        values = [
            *results,
            *(array.get_base().use() for array in self._lent.values() if array.buffer.writes),
        ]
        known = set(map(id, self.leaves))
        for argument, name, advice, leaves in self._trees:
            for leaf in filter(self._is_own, leaves):
                if not leaf.buffer.is_donated:
                    verify_write_seen(leaf, values, name, advice)
            # The caller's container is never changed, donated or not.
            for leaf in _native.flatten(argument)[0]:
                is_new = isinstance(leaf, Tracer) and id(leaf) not in known
                if is_new and not _native.depends_on(values, [leaf.use()]):
                    raise ValueError(
                        f"the function replaces an item in a copy of {name} by {leaf}, and no "
                        "result depends on it; return it, since donation keeps only what is "
                        "assigned into an array, as by `items[key][...] = value`"
                    )
