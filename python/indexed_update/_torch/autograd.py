"""Tells autograd and `torch.func` how to differentiate and to batch a `Call`."""

import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch.autograd import forward_ad

from .. import _native
from .._transforms.derivable import Derivable, Static, Wanted
from . import operators
from .calls import Call, Stamp


def _get_runner(call: Call) -> Any:
    """A tracer sees only operators, which take longer to call, and give dense gradients."""
    return operators if torch._C._len_torch_dispatch_stack() and not call.sparse else Call


def _is_differentiable(tensor: torch.Tensor) -> bool:
    return bool(tensor.is_floating_point() or tensor.is_complex())


def _is_transformed() -> bool:
    return bool(torch._C._are_functorch_transforms_active() or forward_ad._current_level >= 0)


def _keep(ctx: Any, call: Call, leaves: Sequence[Any], results: Any, ticket: Any) -> None:
    tensors, others = [], {}
    for i, leaf in enumerate(leaves):
        if isinstance(leaf, torch.Tensor):
            tensors.append(leaf)
        else:
            others[i] = leaf
    ctx.call, ctx.others, ctx.has_tangents = call, others, list(map(_is_differentiable, results))
    ctx.save_for_backward(*tensors, ticket)
    ctx.save_for_forward(*tensors, ticket)
    # A result that has no cotangent takes no part, whereas zero times infinity would be NaN.
    ctx.set_materialize_grads(False)


def _recall(ctx: Any) -> tuple[list[Any], Any]:
    """Returns the leaves and the ticket."""
    *leaves, ticket = ctx.saved_tensors
    for i, leaf in ctx.others.items():
        leaves.insert(i, leaf)
    return leaves, ticket


def _pull_back(ctx: Any, *given: torch.Tensor | None) -> tuple[Any, ...]:
    call, (leaves, ticket) = ctx.call, _recall(ctx)
    numbers = tuple(i for i, is_needed in enumerate(ctx.needs_input_grad[1:]) if is_needed)
    cotangents = {
        i: x.to_dense() if x.is_sparse else x
        for i, x in enumerate(given)
        if x is not None and ctx.has_tangents[i]
    }
    gradients: list[Any] = [None] * len(leaves)
    if not cotangents:
        return None, *gradients
    if torch.is_grad_enabled() or _is_transformed():
        # What was saved has no derivatives, so this starts from the operands.
        call.verify_repeatable()
        operands = call.tree.unflatten(leaves), Static(Wanted(numbers)), cotangents
        found = call_function(call.function.pull_back, operands)
    else:
        ticket = ticket if len(cotangents) == sum(ctx.has_tangents) else None
        found = _get_runner(call).run_backward(call, leaves, numbers, cotangents, ticket)
    for i, gradient in zip(numbers, found, strict=True):
        gradients[i] = gradient
    return None, *gradients


def _push_forward(ctx: Any, _: None, *given: torch.Tensor | None) -> tuple[Any, ...]:
    ctx.call.verify_repeatable()
    # PyTorch turns forward mode off here, for which a nested `jvp` would give zeros.
    with forward_ad._set_fwd_grad_enabled(True):
        leaves = [
            forward_ad.unpack_dual(x, level=0).primal if isinstance(x, torch.Tensor) else x
            for x in _recall(ctx)[0]
        ]
        tangents = {i: x for i, x in enumerate(given) if x is not None}
        operands = ctx.call.tree.unflatten(leaves), tangents
        found = call_function(ctx.call.function.push_forward, operands)
    return tuple(map(found.get, range(len(ctx.has_tangents))))


class _Recorded(torch.autograd.Function):  # type: ignore[misc]
    """Saves values for its backward pass. A class with `setup_context` is far slower to apply."""

    @staticmethod
    def forward(ctx: Any, call: Call, *leaves: Any) -> tuple[torch.Tensor, ...]:
        numbers = [i for i, is_needed in enumerate(ctx.needs_input_grad[1:]) if is_needed]
        *results, ticket = _get_runner(call).run_forward(call, leaves, numbers)
        _keep(ctx, call, leaves, results, ticket)
        return tuple(results)

    backward, jvp = staticmethod(_pull_back), staticmethod(_push_forward)


class _Transformed(torch.autograd.Function):  # type: ignore[misc]
    """Saves only its operands, and serves `torch.func` too."""

    @staticmethod
    def forward(call: Call, *leaves: Any) -> tuple[torch.Tensor, ...]:
        return tuple(_get_runner(call).run(call, leaves))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        call, *leaves = inputs
        if call.surroundings and not call.stamp:
            call.stamp = Stamp(call.surroundings)
        _keep(ctx, call, leaves, output, None)

    backward, jvp = staticmethod(_pull_back), staticmethod(_push_forward)

    @staticmethod
    def vmap(_: Any, axes: tuple[Any, ...], call: Call, *given: Any) -> tuple[Any, Any]:
        leaves, tree = _native.flatten((call.tree.unflatten(given), Static(axes[1:])))
        batch = Call(call.function.batched, tree)
        results = apply(batch, leaves)
        call.result_tree, call.surroundings = batch.result_tree, batch.surroundings
        return tuple(results), (0,) * len(results)


def apply(call: Call, leaves: Sequence[Any]) -> Any:
    """Returns the leaves of the results."""
    if _is_transformed() or torch._C._get_tracing_state():
        return _Transformed.apply(call, *leaves)
    if torch.is_grad_enabled() and torch._C._any_requires_grad(*leaves):
        return _Recorded.apply(call, *leaves)
    # In a graph that is being traced, forward mode does not show.
    if torch._C._len_torch_dispatch_stack():
        return _Transformed.apply(call, *leaves)
    return call.run(leaves)


def call_function(function: Derivable, operands: Any) -> Any:
    leaves, tree = _native.flatten(operands)
    call = Call(function, tree)
    results = apply(call, leaves)
    return call.result_tree.unflatten(results)


@functools.partial(operators.LIBRARY.impl, "call", dispatch_key="Autograd")
def _call_operator(key: str, operands: list[torch.Tensor], extents: list[int]) -> Any:
    results = list(apply(*operators.look_up(key, operands)))
    if not torch._C._len_torch_dispatch_stack():
        operators.verify_results(key, results, extents)
    return results
