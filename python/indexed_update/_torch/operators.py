"""The methods of a `Call` as operators of PyTorch, which its tracers record.

An operator takes only tensors, and a key that stands for the function and its other operands. It
is also told its results' extents, since only sizes that are symbols there can be symbols in those.
"""

import functools
import itertools
import uuid
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch.fx.experimental.symbolic_shapes import guard_int

from .. import _native
from .._core.shape_dtype import ShapeDtype
from .._transforms.lowered import Lowered
from .calls import Call
from .sizes import get_hint, get_static
from .tensors import DTYPES, TORCH_DTYPES, find_gpu, verify_tensor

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


def _lower(call: Call, leaves: Sequence[Any], get_extent: Callable[[Any], int | None]) -> Lowered:
    stand_ins = [
        ShapeDtype(map(get_extent, x.shape), DTYPES[x.dtype]) if isinstance(x, torch.Tensor) else x
        for x in leaves
    ]
    return call.function.run.lower(call.tree.unflatten(stand_ins))


def _describe(call: Call, leaves: Sequence[Any]) -> list[ShapeDtype]:
    """Traces at the sizes of the sample."""
    _, results = _lower(call, leaves, get_hint)._describe_results().popitem()
    flat, call.result_tree = _native.flatten(results)
    return flat


def _prove_extents(call: Call, leaves: Sequence[Any], found: list[int | None]) -> list[Any] | None:
    """Traces for all sizes, and returns the extents if each is static or is one of an operand.

    Those that are None in `found` depend on data.
    """
    try:
        lowered = _lower(call, leaves, get_static)
    except (TypeError, ValueError):  # The function needs to know the sizes, as for `len`.
        return None
    arguments = [x for x in leaves if not isinstance(x, range)]
    places = [(x, axis) for x in lowered._results for axis in range(len(x.shape))]
    extents: list[Any] = []
    for (result, axis), sampled in zip(places, found, strict=True):
        if sampled is None or result.shape[axis] is not None:
            extents.append(sampled)
        elif origin := _native.find_argument_extent(result, axis):
            extents.append(arguments[origin[0]].shape[origin[1]])
        else:
            return None
    return extents


def _find_extents(call: Call, leaves: Sequence[Any], results: list[ShapeDtype]) -> list[Any]:
    """Without a proof for all sizes, this makes the graph hold only for those of the sample."""
    extents = [n for result in results for n in result.shape]
    sizes = (n for x in leaves if isinstance(x, torch.Tensor) for n in x.shape)
    if symbolic := [n for n in sizes if get_static(n) is None]:
        proven = _prove_extents(call, leaves, extents)
        if proven is not None:
            extents = proven
        for size in symbolic:
            if proven is None and get_hint(size) is not None:
                guard_int(size)
    return [_UNKNOWN if n is None else n for n in extents]


def _prepare(call: Call, leaves: Sequence[Any]) -> tuple[str, list[torch.Tensor], list[Any]]:
    """Returns the key, the tensors and the results' extents."""
    tensors = [x for x in leaves if isinstance(x, torch.Tensor)]
    for tensor in tensors:
        verify_tensor(tensor)
    results = _describe(call, leaves)
    others = [... if isinstance(x, torch.Tensor) else x for x in leaves]
    key = _register(_Entry(call, others, [(TORCH_DTYPES[x.dtype], x.ndim) for x in results]))
    return key, tensors, _find_extents(call, leaves, results)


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


def verify_results(key: str, results: list[torch.Tensor], extents: list[int]) -> None:
    """A change to one of the function's globals may have changed them."""
    found = [n for result in results for n in result.shape]
    if [(x.dtype, x.ndim) for x in results] != _entries[key].results or any(
        wanted not in (n, _UNKNOWN) for n, wanted in zip(found, extents, strict=True)
    ):
        raise RuntimeError(
            "the shapes or the dtypes that a function from `iu.to_torch` gives are not those that "
            "the graph was compiled for; call `torch.compiler.reset()` if its globals changed"
        )


def _implement(name: str) -> Callable[[Callable[..., Any]], Any]:
    qualified = f"indexed_update::{name}"
    return functools.partial(torch.library.impl, qualified, ("cpu", "cuda"), lib=LIBRARY)


@_implement("call")
def _call(key: str, operands: list[torch.Tensor], extents: list[int]) -> list[torch.Tensor]:
    call, leaves = look_up(key, operands)
    results = call.run(leaves)
    verify_results(key, results, extents)
    return results


@_implement("forward")
def _forward(
    key: str, operands: list[torch.Tensor], extents: list[int], numbers: list[int]
) -> list[torch.Tensor]:
    call, leaves = look_up(key, operands)
    results = call.run_forward(leaves, numbers)
    verify_results(key, results[:-1], extents)
    return results


@_implement("backward")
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


def _make_fakes(key: str, operands: list[torch.Tensor], extents: list[Any]) -> list[torch.Tensor]:
    def to_size(extent: Any) -> Any:
        is_unknown = isinstance(extent, int) and extent == _UNKNOWN
        return torch.library.get_ctx().new_dynamic_size() if is_unknown else extent

    device = find_gpu(operands) or "cpu"
    sizes: Iterator[Any] = map(to_size, extents)
    return [
        torch.empty([*itertools.islice(sizes, rank)], dtype=dtype, device=device)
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
