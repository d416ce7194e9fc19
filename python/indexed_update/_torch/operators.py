"""The methods of a `Call` as operators of PyTorch, which its tracers record.

An operator takes only tensors, and a key that stands for the function and its other operands. It
is also told its results' extents, since only sizes that are symbols there can be symbols in those.
"""

import functools
import itertools
import uuid
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch

from .. import _native
from .._core.shape_dtype import ShapeDtype
from .calls import Call
from .tensors import DTYPES, TORCH_DTYPES, verify_tensor

LIBRARY = torch.library.Library("indexed_update", "DEF")
LIBRARY.define("call(str key, Tensor[] operands, SymInt[] extents) -> Tensor[]")
LIBRARY.define("forward(str key, Tensor[] operands, SymInt[] extents, int[] numbers) -> Tensor[]")
LIBRARY.define(
    "backward(str key, Tensor[] operands, int[] numbers, Tensor[] cotangents, int[] results,"
    " Tensor? ticket) -> Tensor[]"
)
_OPERATORS = torch.ops.indexed_update
# Stands for an extent that depends on data.
_UNKNOWN = -1


class _Entry(NamedTuple):
    call: Call
    # The leaves, with `...` for each tensor.
    others: list[Any]
    # The dtype and the rank of each result.
    results: list[tuple[torch.dtype, int]]


_entries: dict[str, _Entry] = {}
_keys: dict[tuple[Any, ...], list[str]] = {}


def look_up(key: str, tensors: Sequence[torch.Tensor]) -> tuple[Call, list[Any]]:
    """Returns a call, and all its leaves."""
    call, others, _ = _entries[key]
    rest = iter(tensors)
    return Call(call.function, call.tree), [next(rest) if x is ... else x for x in others]


def _register(entry: _Entry) -> str:
    """A key is new in each process, so that no graph from PyTorch's disk cache has it."""
    operands = entry.call.tree.unflatten(entry.others)
    alike = _keys.setdefault((entry.call.function, repr(operands), *entry.results), [])
    for key in alike:
        if _entries[key].call.tree.unflatten(_entries[key].others) == operands:
            return key
    alike.append(uuid.uuid4().hex)
    _entries[alike[-1]] = entry
    return alike[-1]


def _evaluate(extent: Any, factors: dict[Any, int]) -> int:
    """Returns an extent, at the sample's sizes times `factors`. This adds no guard."""
    if isinstance(extent, int):
        return extent
    node = extent.node
    sizes = {x: node.shape_env.size_hint(x) * factors.get(x, 1) for x in node.expr.free_symbols}
    return int(node.expr.subs(sizes))


def _describe(call: Call, leaves: Sequence[Any], factors: dict[Any, int]) -> list[ShapeDtype]:
    stand_ins = [
        ShapeDtype([_evaluate(n, factors) for n in x.shape], DTYPES[x.dtype])
        if isinstance(x, torch.Tensor)
        else x
        for x in leaves
    ]
    lowered = call.function.run.lower(call.tree.unflatten(stand_ins))
    results, call.result_tree = _native.flatten(lowered._describe_results())
    return results


def _list_extents(results: list[ShapeDtype]) -> list[int]:
    return [_UNKNOWN if n is None else n for result in results for n in result.shape]


def _predict_extents(call: Call, leaves: Sequence[Any], found: list[int]) -> list[Any]:
    """Traces at other sizes, to see which of the extents `found` follow those of the operands.

    If one is neither such nor constant, the graph is made to hold only for the present sizes.
    """
    shapes = (x.shape for x in leaves if isinstance(x, torch.Tensor))
    symbolic = [n for shape in shapes for n in shape if not isinstance(n, int)]
    if not symbolic:
        return found
    symbols = dict.fromkeys(x for n in symbolic for x in n.node.expr.free_symbols)
    factors = dict(zip(symbols, itertools.count(2)))
    known = {(_evaluate(n, {}), _evaluate(n, factors)): n for n in symbolic}
    try:
        others = _list_extents(_describe(Call(call.function, call.tree), leaves, factors))
        return [n if n == m else known[n, m] for n, m in zip(found, others, strict=True)]
    except Exception:  # The function may refuse those sizes in any way.
        for extent in symbolic:
            int(extent)
        return found


def _prepare(call: Call, leaves: Sequence[Any]) -> tuple[str, list[torch.Tensor], list[Any]]:
    """Returns the key, the tensors and the results' extents."""
    tensors = [x for x in leaves if isinstance(x, torch.Tensor)]
    for tensor in tensors:
        verify_tensor(tensor)
    results = _describe(call, leaves, {})
    others = [... if isinstance(x, torch.Tensor) else x for x in leaves]
    key = _register(_Entry(call, others, [(TORCH_DTYPES[x.dtype], x.ndim) for x in results]))
    return key, tensors, _predict_extents(call, leaves, _list_extents(results))


def run(call: Call, leaves: Sequence[Any]) -> Any:
    with torch._C._AutoDispatchBelowAutograd():
        return _OPERATORS.call(*_prepare(call, leaves))


def run_forward(call: Call, leaves: Sequence[Any], numbers: Sequence[int]) -> Any:
    with torch._C._AutoDispatchBelowAutograd():
        return _OPERATORS.forward(*_prepare(call, leaves), numbers)


def run_backward(
    call: Call,
    leaves: Sequence[Any],
    numbers: Sequence[int],
    cotangents: dict[int, torch.Tensor],
    ticket: torch.Tensor | None,
) -> Any:
    key, tensors, _ = _prepare(call, leaves)
    with torch._C._AutoDispatchBelowAutograd():
        seeds = [*cotangents.values()]
        return _OPERATORS.backward(key, tensors, numbers, seeds, [*cotangents], ticket)


def _verify_prediction(key: str, results: list[torch.Tensor], extents: list[int]) -> None:
    found = [n for result in results for n in result.shape]
    if [(x.dtype, x.ndim) for x in results] != _entries[key].results or any(
        wanted not in (n, _UNKNOWN) for n, wanted in zip(found, extents, strict=True)
    ):
        raise RuntimeError(
            "the shapes or the dtypes that a function from `iu.to_torch` gives are not those that "
            "the graph was compiled for; use `torch.compile(..., dynamic=False)`"
        )


@functools.partial(LIBRARY.impl, "call", dispatch_key="CPU")
def _call(key: str, operands: list[torch.Tensor], extents: list[int]) -> list[torch.Tensor]:
    call, leaves = look_up(key, operands)
    results = call.run(leaves)
    _verify_prediction(key, results, extents)
    return results


@functools.partial(LIBRARY.impl, "forward", dispatch_key="CPU")
def _forward(
    key: str, operands: list[torch.Tensor], extents: list[int], numbers: list[int]
) -> list[torch.Tensor]:
    call, leaves = look_up(key, operands)
    results = call.run_forward(leaves, numbers)
    _verify_prediction(key, results[:-1], extents)
    return results


@functools.partial(LIBRARY.impl, "backward", dispatch_key="CPU")
def _backward(
    key: str,
    operands: list[torch.Tensor],
    numbers: list[int],
    cotangents: list[torch.Tensor],
    results: list[int],
    ticket: torch.Tensor | None,
) -> list[torch.Tensor]:
    call, leaves = look_up(key, operands)
    return call.run_backward(leaves, numbers, dict(zip(results, cotangents, strict=True)), ticket)


def _make_fakes(key: str, _: list[torch.Tensor], extents: list[Any]) -> list[torch.Tensor]:
    def to_size(extent: Any) -> Any:
        is_unknown = isinstance(extent, int) and extent == _UNKNOWN
        return torch.library.get_ctx().new_dynamic_size() if is_unknown else extent

    sizes: Iterator[Any] = map(to_size, extents)
    return [
        torch.empty([*itertools.islice(sizes, rank)], dtype=dtype, device="cpu")
        for dtype, rank in _entries[key].results
    ]


def _fake_forward(key: str, operands: list[torch.Tensor], extents: list[Any], _: Any) -> Any:
    return [*_make_fakes(key, operands, extents), torch.empty((), dtype=torch.uint8, device="cpu")]


def _fake_backward(key: str, operands: list[torch.Tensor], numbers: list[int], *_: Any) -> Any:
    leaves = look_up(key, operands)[1]
    return [leaves[i].new_empty(leaves[i].shape) for i in numbers]


torch.library.register_fake("indexed_update::call", _make_fakes, lib=LIBRARY)
torch.library.register_fake("indexed_update::forward", _fake_forward, lib=LIBRARY)
torch.library.register_fake("indexed_update::backward", _fake_backward, lib=LIBRARY)
