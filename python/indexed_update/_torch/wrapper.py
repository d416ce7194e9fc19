"""`to_torch`: turns the arguments of a call into a tree of operands."""

import contextlib
import functools
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import torch
from torch.utils._python_dispatch import _disable_current_modes

from .. import _native
from .._transforms.derivable import Convention, Derivable, Static, call_with
from .._transforms.jit import Jitted, select_arguments
from .autograd import apply
from .calls import Call
from .tensors import find_gpu, to_tensor

# What stands for each kind of leaf that PyTorch would not understand, or we would not.
_CONVERSIONS: dict[type, Callable[[Any], Any]] = {
    np.ndarray: lambda array: to_tensor(array.copy()),
    torch.SymBool: bool,
    torch.SymFloat: float,
    torch.SymInt: int,
}


@contextlib.contextmanager
def _tracing() -> Iterator[None]:
    """With gradients on, a trace refuses to close over a tensor that requires one."""
    try:
        with _disable_current_modes(), torch.enable_grad():
            yield
    except TypeError as error:
        if not re.search("requires? grad", str(error.__cause__)):
            raise
        raise TypeError(
            "the function closes over a tensor that requires grad; pass that as an argument"
        ) from error


def _bring(leaf: Any, gpu: torch.device) -> Any:
    """As in PyTorch, only indices and scalars may come from the CPU to meet tensors on a GPU."""
    if isinstance(leaf, np.ndarray):
        return to_tensor(leaf.copy()).to(gpu)
    if not isinstance(leaf, torch.Tensor) or leaf.device == gpu:
        return leaf
    if not leaf.is_cpu or (leaf.ndim and (leaf.is_floating_point() or leaf.is_complex())):
        raise TypeError(f"expected all tensors on one device, but found {gpu} and {leaf.device}")
    return leaf


def _find_leaves(args: Any, kwargs: Any, chosen: frozenset[int | str]) -> list[int]:
    """Returns the numbers of the leaves of the `chosen` arguments, which must be tables."""
    numbers, count = [], 0
    for which, argument in (*enumerate(args), *kwargs.items()):
        for leaf in _native.flatten(argument)[0]:
            if which in chosen:
                if not getattr(leaf, "ndim", 0):
                    raise TypeError(f"argument {which!r} has no rows for a sparse gradient")
                numbers.append(count)
            count += 1
    return numbers


def wrap(jitted: Jitted, sparse_argnums: int | Iterable[int]) -> Callable[..., Any]:
    fun, static = jitted._function, jitted._static
    sparse = select_arguments(fun, sparse_argnums, ())
    convention = Convention(conjugates=True, tracing=_tracing)
    function = Derivable(functools.partial(call_with, fun), convention, jitted._code.dynamic)

    def hide(which: int | str, argument: Any) -> Any:
        if which not in static:
            return argument
        is_symbol = isinstance(argument, torch.SymBool | torch.SymFloat | torch.SymInt)
        return Static(_CONVERSIONS[type(argument)](argument) if is_symbol else argument)

    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def run(args: Any, kwargs: dict[str, Any]) -> Any:
        if static:
            args = [hide(*pair) for pair in enumerate(args)]
            kwargs = {name: hide(name, x) for name, x in kwargs.items()}
        leaves, tree = _native.flatten((args, kwargs))
        if gpu := find_gpu(leaves):
            leaves = [_bring(leaf, gpu) for leaf in leaves]
        if not _CONVERSIONS.keys().isdisjoint(map(type, leaves)):
            leaves = [_CONVERSIONS[type(x)](x) if type(x) in _CONVERSIONS else x for x in leaves]
        call = Call(function, tree, _find_leaves(args, kwargs, sparse) if sparse else ())
        results = apply(call, leaves)
        return call.result_tree.unflatten(results)

    def run_in_graph(*args: Any, **kwargs: Any) -> Any:
        return run(args, kwargs)

    torch.compiler.allow_in_graph(run_in_graph)
    # A compiled graph has no sparse gradients.
    may_be_in_graph = not sparse

    @functools.wraps(fun, updated=())
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        if may_be_in_graph and torch.compiler.is_dynamo_compiling():
            return run_in_graph(*args, **kwargs)
        return run(args, kwargs)

    return wrapper
