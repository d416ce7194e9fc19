"""Runs a derivable function on real tensors, below autograd."""

import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from .. import _native
from .._core.captures import guard_elements
from .._transforms.derivable import Backward, Derivable, Static, Surroundings, Wanted
from .tensors import call_on_threads, find_gpu, to_array, to_tensor

# A *ticket* is a tensor whose memory keeps alive what a forward pass has saved. So PyTorch frees
# that when it would free saved tensors, and a compiled graph need not know how many there are.
_saved_by_address: weakref.WeakValueDictionary[int, "_Saved"] = weakref.WeakValueDictionary()


class Stamp:
    """Tells whether what a function has read from outside is still as it was during a call."""

    def __init__(self, surroundings: Surroundings) -> None:
        self._guards = surroundings.guards
        self._elements = list(map(guard_elements, surroundings.captured))

    def verify(self, *, runs_again: bool) -> None:
        """A saved backward function reads only the arrays."""
        guards = self._elements + self._guards if runs_again else self._elements
        if guards and not all(guard.holds() for guard in guards):
            raise RuntimeError(
                "a derivative needs the globals and the closure of a function from `iu.to_torch` "
                "as they were when it was called, but they have changed, or it draws random "
                "numbers; pass what changes as an argument"
            )


class _Saved(np.ndarray[Any, Any]):
    """The memory of a ticket."""

    backward: Backward
    values: list[Any]
    stamp: Stamp


def _to_arrays(leaves: Sequence[Any]) -> list[Any]:
    return [to_array(x) if isinstance(x, torch.Tensor) else x for x in leaves]


def _to_gradient(found: Any, like: torch.Tensor) -> torch.Tensor:
    if not isinstance(found, tuple):
        return to_tensor(found)
    rows, values = map(to_tensor, found)
    return torch.sparse_coo_tensor(
        rows[None], values, like.shape, is_coalesced=True, check_invariants=False
    )


class Call:
    """A function, and the structure of its operands. Its methods take their leaves."""

    __slots__ = ("function", "result_tree", "sparse", "stamp", "surroundings", "tree")
    # This is known once the function has run, or has been described.
    result_tree: _native.Tree

    def __init__(self, function: Derivable, tree: _native.Tree, sparse: Sequence[int] = ()) -> None:
        self.function, self.tree, self.sparse = function, tree, tuple(sparse)
        self.surroundings: Surroundings | None = None
        # Only a call that may be differentiated has one, since it hashes arrays.
        self.stamp: Stamp | None = None

    def _take_results(self, results: Any, operands: Sequence[Any]) -> list[torch.Tensor]:
        leaves, self.result_tree = _native.flatten(results)
        tensors, gpu = list(map(to_tensor, leaves)), find_gpu(operands)
        # One of Python's own numbers comes from the host.
        return [x.to(gpu) for x in tensors] if gpu else tensors

    def run(self, leaves: Sequence[Any]) -> list[torch.Tensor]:
        operands = self.tree.unflatten(_to_arrays(leaves))
        self.surroundings, results = call_on_threads(self.function.run, operands).popitem()
        return self._take_results(results, leaves)

    def run_forward(self, leaves: Sequence[Any], numbers: Sequence[int]) -> list[torch.Tensor]:
        """Appends a ticket for the gradients of the operands `numbers`."""
        given = self.tree.unflatten(_to_arrays(leaves)), Wanted(tuple(numbers), self.sparse)
        saved = _Saved((), np.uint8, bytearray(1))
        found = call_on_threads(self.function.run_forward, *given)
        saved.backward, (results, saved.values) = found.popitem()
        saved.stamp = self.stamp = Stamp(saved.backward)
        ticket = torch.from_numpy(saved)
        _saved_by_address[ticket.data_ptr()] = saved
        return [*self._take_results(results, leaves), ticket]

    def verify_repeatable(self) -> None:
        if self.stamp:
            self.stamp.verify(runs_again=True)

    def run_backward(
        self,
        leaves: Sequence[Any],
        numbers: Sequence[int],
        cotangents: dict[int, torch.Tensor],
        ticket: torch.Tensor | None,
    ) -> list[torch.Tensor]:
        """Without a `ticket`, or with a copy of one, the forward pass runs again."""
        arrays, seeds = _to_arrays(leaves), _to_arrays([*cotangents.values()])
        saved = None if ticket is None else _saved_by_address.get(ticket.data_ptr())
        if saved is not None:
            saved.stamp.verify(runs_again=False)
            run = self.function.run_backward
            found = call_on_threads(run, saved.backward, arrays, seeds, saved.values)
        else:
            self.verify_repeatable()
            wanted = Static(Wanted(tuple(numbers), self.sparse))
            given = self.tree.unflatten(arrays), wanted, dict(zip(cotangents, seeds, strict=True))
            _, found = call_on_threads(self.function.pull_back.run, given).popitem()
        return [_to_gradient(x, leaves[i]) for i, x in zip(numbers, found, strict=True)]
