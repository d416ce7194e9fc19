"""A function with its derivatives and its batched form, for another framework to differentiate.

Each of those is again such a function, so they nest to any order. All take one argument, a tree of
*operands*. They name an operand or a result by its number among the leaves.
"""

import contextlib
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .. import _native
from .._core.dtypes import DType
from .._core.shape_dtype import ShapeDtype
from .._core.trace import emit
from .._core.tracer import Tracer
from .batching import vmap
from .derivatives import Outlined, is_differentiable
from .jit import Jitted, jit_sealed
from .lowered import Lowered, add_stand_in, leaf_to_tracer

Function: TypeAlias = Callable[[Any], Any]
Numbers: TypeAlias = tuple[int, ...]


@dataclass(frozen=True)
class Static:
    """Holds a hashable value in a tree of operands, without being a leaf of it."""

    value: Any = field(metadata={"static": True})


def call_with(function: Callable[..., Any], operands: tuple[Sequence[Any], dict[str, Any]]) -> Any:
    """Calls `function` with `(args, kwargs)`, in which each static argument is a `Static`."""

    def reveal(argument: Any) -> Any:
        return argument.value if isinstance(argument, Static) else argument

    args, kwargs = operands
    return function(*map(reveal, args), **{name: reveal(x) for name, x in kwargs.items()})


class Wanted(NamedTuple):
    """The operands to differentiate by. A `sparse` one's gradient is `(rows, their values)`."""

    numbers: Numbers
    sparse: Numbers = ()


class Convention(NamedTuple):
    """What frameworks differ in."""

    # Whether the gradient of `|z|²` is `2 z`, and not `2 conj(z)`.
    conjugates: bool = False
    # A context manager that each trace runs in.
    tracing: Callable[[], contextlib.AbstractContextManager[Any]] = contextlib.nullcontext


def _outline(function: Function, operands: Any, numbers: Numbers) -> Outlined:
    """Traces `function` as one of the operands `numbers`."""
    leaves, tree = _native.flatten(operands)

    def partial(others: dict[int, Any], *chosen: Tracer) -> Any:
        given = others | dict(zip(numbers, chosen, strict=True))
        return function(tree.unflatten([given[i] for i in range(len(leaves))]))

    others = {i: leaf for i, leaf in enumerate(leaves) if i not in numbers}
    return Outlined("differentiated", partial, [leaves[i] for i in numbers], False, others)


def _select(function: Function, numbers: Sequence[int], operands: Any) -> list[Any]:
    results = _native.flatten(function(operands))[0]
    return [results[i] for i in numbers]


def _list_rows(gradient: Any) -> tuple[Any, Any]:
    """If the gradient is row-sparse, this costs its rows, and a byte for each other row."""
    rows = np.flatnonzero((gradient != 0).any(axis=tuple(range(1, gradient.ndim))))
    return rows, gradient[rows]


def _find_gradients(
    outlined: Outlined, cotangents: Any, wanted: Wanted, conjugates: bool
) -> list[Any]:
    def adapt(x: Any) -> Any:
        return np.conj(x) if conjugates and x.dtype.kind == "c" else x

    leaves, tree = _native.flatten(cotangents)
    gradients = map(adapt, outlined.pull_back(tree.unflatten(list(map(adapt, leaves)))))
    pairs = zip(wanted.numbers, gradients, strict=True)
    return [_list_rows(gradient) if i in wanted.sparse else gradient for i, gradient in pairs]


def _pull_back(function: Function, conjugates: bool, given: Any) -> list[Any]:
    operands, wanted, cotangents = given
    selected = functools.partial(_select, function, list(cotangents))
    outlined = _outline(selected, operands, wanted.value.numbers)
    return _find_gradients(outlined, list(cotangents.values()), wanted.value, conjugates)


def _push_forward(function: Function, given: Any) -> dict[int, Any]:
    operands, tangents = given
    _, found, _ = _outline(function, operands, tuple(tangents)).push_forward([*tangents.values()])
    return {i: x for i, x in enumerate(_native.flatten(found)[0]) if is_differentiable(x)}


def _map_rows(function: Function, given: Any) -> Any:
    operands, axes = given
    leaves, tree = _native.flatten(operands)
    return vmap(lambda *rows: function(tree.unflatten(rows)), axes.value)(*leaves)


def _trace_both_passes(function: Function, conjugates: bool, operands: Any, wanted: Wanted) -> Any:
    """Adds an argument for the cotangent of each result that can have one."""
    outlined = _outline(function, operands, wanted.numbers)
    results = outlined.call()[0]
    leaves, tree = _native.flatten(results)
    cotangents = [
        add_stand_in(ShapeDtype(x.static_shape, x.dtype), "cotangent", False)
        if is_differentiable(x)
        else x
        for x in leaves
    ]
    gradients = _find_gradients(outlined, tree.unflatten(cotangents), wanted, conjugates)
    return results, gradients, Static(tuple(x.use() for x in filter(is_differentiable, cotangents)))


@dataclass(eq=False)
class Surroundings:
    """What one trace has read from outside."""

    guards: list[_native.Guard]
    # The arrays that each call reads where they lie.
    captured: list[Any]


@dataclass(eq=False)
class Backward(Surroundings):
    """The backward function for one trace of a forward one."""

    text: str
    dtypes: list[DType]
    tree: _native.Tree


def _replay_backward(backward: Backward, operands: list[Any]) -> Any:
    values = [leaf_to_tracer(x).use() for x in operands if not isinstance(x, range)]
    results = emit().replay(backward.text, values)
    return backward.tree.unflatten(list(map(Tracer, results, backward.dtypes)))


class _Traced(Jitted):
    """Returns `{Surroundings: results}`. A key, unlike a `Static`, adds no Python to a call."""

    def __init__(
        self, function: Callable[..., Any], convention: Convention, **options: Any
    ) -> None:
        super().__init__(function, **options)
        self._log.is_silent, self._convention = True, convention

    def _finish(self, lowered: Lowered) -> dict[Surroundings, Any]:
        return {Surroundings(lowered._guards, lowered._trace.captured): lowered._describe_results()}

    def _trace(
        self, args: Any, kwargs: Any, bind: Any, note_trace: Any = lambda _: None
    ) -> Lowered:
        with self._convention.tracing():
            lowered = super()._trace(args, kwargs, bind, note_trace)
        lowered._tree = _native.flatten(self._finish(lowered))[1]
        return lowered


class _Forward(_Traced):
    """Compiles the forward part of `_trace_both_passes`."""

    def _finish(self, lowered: Lowered) -> dict[Surroundings, Any]:
        results, gradients, seeds = lowered._describe_results()
        text, count = lowered._split_backward(results, seeds.value)
        leaves, tree = _native.flatten(gradients)
        dtypes = [x.dtype for x in leaves]
        backward = Backward(lowered._guards, lowered._trace.captured, text, dtypes, tree)
        return {backward: (results, [0] * count)}


class Derivable:
    def __init__(
        self, function: Function, convention: Convention, dynamic: bool | None = None
    ) -> None:
        self.function, self._convention, self._dynamic = function, convention, dynamic
        self.run = _Traced(function, convention, dynamic=dynamic)

    def _derive(self, transform: Callable[..., Any], *options: Any) -> "Derivable":
        derived = functools.partial(transform, self.function, *options)
        return Derivable(derived, self._convention, self._dynamic)

    @functools.cached_property
    def pull_back(self) -> "Derivable":
        """From `(operands, Static(Wanted), {result: cotangent})` to a list of gradients."""
        return self._derive(_pull_back, self._convention.conjugates)

    @functools.cached_property
    def push_forward(self) -> "Derivable":
        """From `(operands, {operand: tangent})` to `{result: tangent}`."""
        return self._derive(_push_forward)

    @functools.cached_property
    def batched(self) -> "Derivable":
        """From `(operands, Static(axes))` to the results, with the batch on their axis 0."""
        return self._derive(_map_rows)

    @functools.cached_property
    def run_forward(self) -> Jitted:
        """Takes the operands and a `Wanted`, and gives `{Backward: (results, saved)}`."""
        both = functools.partial(_trace_both_passes, self.function, self._convention.conjugates)
        return _Forward(both, self._convention, static_argnums=1, dynamic=self._dynamic)

    @functools.cached_property
    def _run_backward(self) -> Jitted:
        return jit_sealed(_replay_backward, static_argnums=0, dynamic=self._dynamic)

    def run_backward(
        self, backward: Backward, leaves: list[Any], cotangents: list[Any], saved: list[Any]
    ) -> Any:
        """Returns what `pull_back` would, given a cotangent for each result that can have one."""
        return self._run_backward(backward, [*leaves, *backward.captured, *cotangents, *saved])
