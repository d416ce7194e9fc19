"""Loops and branches that are compiled, rather than unrolled. The names follow `jax.lax`."""

import collections
import contextlib
import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import _native
from .._core.creation import zeros
from .._core.dtypes import BOOL, INT64, UINT64
from .._core.keys import MAX_INDEX
from .._core.layout import Layout
from .._core.trace import emit, get_trace, is_tracing, require
from .._core.tracer import Tracer
from .._core.values import cast, copy_argument, get_bounds, imitate, promote, to_tracer
from .arguments import RETURN, Arguments
from .jit import run_once

_Values = list[_native.Value]


class _RetraceError(BaseException):
    """Abandons the block that is being traced. The user's `except Exception` lets it pass."""


def _flatten(tree: Any) -> tuple[list[Tracer], _native.Tree]:
    leaves, structure = _native.flatten(tree)
    return [to_tracer(leaf) for leaf in leaves], structure


def _flatten_alike(structure: _native.Tree, tree: Any, complaint: str) -> list[Tracer]:
    leaves = structure.flatten_alike(tree)
    if leaves is None:
        raise TypeError(f"{complaint}, but found {tree!r}")
    return [to_tracer(leaf) for leaf in leaves]


def _wrap(values: _Values, likes: Sequence[Tracer]) -> list[Tracer]:
    pairs = zip(values, likes, strict=True)
    return [Tracer(x, like.dtype, is_number=like.is_number) for x, like in pairs]


def _unify(first: Tracer, second: Tracer, complaint: str) -> Tracer:
    """Returns the operand whose dtype suits both. Only a Python number may change its dtype."""
    dtype = promote(first, second)
    arrays = [x for x in (first, second) if not x.is_weak]
    if any(array.dtype != dtype for array in arrays):
        raise TypeError(complaint.format(first.dtype, second.dtype))
    return next(x for x in arrays or (first, second) if x.dtype == dtype)


def _find_change(old: Tracer, new: Tracer) -> tuple[Tracer, list[int], bool]:
    like = _unify(old, new, "the loop starts with {}, but its body returns {}")
    pairs = enumerate(zip(old.static_shape, new.static_shape, strict=False))
    varying_axes = [axis for axis, (before, after) in pairs if after is None and before is not None]
    is_permuted = old.ndim == new.ndim and not new.is_row_major and old.is_row_major
    return like, varying_axes, is_permuted and not Layout.unknown(old.static_shape).is_row_major


def _widen(array: Tracer, like: Tracer, varying_axes: list[int], is_permuted: bool) -> Tracer:
    value = cast(array, like.dtype).use()
    result = imitate(emit().forget_extents(value, varying_axes), like)
    return result.as_array(Layout.unknown(result.static_shape)) if is_permuted else result


def _to_condition(value: Any) -> _native.Value:
    condition = to_tracer(value)
    if condition.ndim:
        raise TypeError(f"expected a scalar as the condition, but found {condition}")
    return cast(condition, BOOL).use()


def _to_counter(value: Any) -> _native.Value:
    bound = to_tracer(value)
    if bound.ndim or bound.dtype.kind not in "iu":
        raise TypeError(f"expected an integer as the bound of a loop, but found {bound}")
    if bound.dtype == UINT64:
        require(bound < 2**63, OverflowError, "the bound of a loop does not fit in int64")
    return cast(bound, INT64).use()


def _keep(results: list[Tracer], name: str) -> None:
    """Raises later if no result is used, since the block's assignments would be lost."""
    complaint = f"{name} assigns to copies of its operands, and nothing uses its result; keep that"
    update = get_trace().scope.watch(complaint, is_vital=True)
    for result in results:
        result.buffer.update = update


def _verify_apart(carried: list[Tracer], results: list[Tracer]) -> None:
    """Refuses carries that alias and are written: Python would share them, but a loop copies."""
    successors = {old.buffer: new.buffer for old, new in zip(carried, results, strict=True)}
    counts = collections.Counter(x.buffer for x in results if not x.is_scalar)
    written = [x.buffer for x in carried if x.buffer.writes]
    while written:
        if (buffer := successors.pop(written.pop(), None)) is None:
            continue
        written.append(buffer)
        if buffer.scope is not get_trace().scope or counts[buffer] > 1:
            raise ValueError(
                "the loop body assigns to an array that it carries, but returns in its place one "
                "that shares its elements with another array; return a `.copy()`"
            )


class _Carry:
    """The carries of a loop.

    The body is traced again if it changes a Python number's dtype, makes an extent dynamic or
    changes a layout.
    """

    def __init__(self, initial: Any) -> None:
        self._leaves, self._structure = _flatten(initial)
        # For each leaf, the arguments of `_widen`.
        self._changes: list[tuple[Tracer, list[int], bool]] = []
        self._has_writes = False

    def peek(self, values: _Values) -> Any:
        leaves = list(map(imitate, values, self._leaves))
        for leaf in leaves:
            leaf.read_only = (
                "the test of a loop cannot assign to what it carries; do that in the body"
            )
        return self._structure.unflatten(leaves)

    def step(self, body: Callable[[Any], Any], values: _Values) -> _Values:
        with get_trace().enter_scope("loop body") as scope:
            arguments, carried = Arguments(), list(map(imitate, values, self._leaves))
            results = _flatten_alike(
                self._structure,
                body(arguments.add(self._structure, carried, "what the loop carries", RETURN)),
                "expected the body to return the structure that the loop starts with",
            )
            pairs = list(zip(self._leaves, results, strict=True))
            self._changes = [_find_change(old, new) for old, new in pairs]
            for old, (like, varying_axes, is_permuted) in zip(
                self._leaves, self._changes, strict=True
            ):
                if like is not old or varying_axes or is_permuted:
                    raise _RetraceError
            yielded = [cast(new, old.dtype).use() for old, new in pairs]
            arguments.verify(yielded)
            _verify_apart(carried, results)
            self._has_writes = arguments.has_writes
        get_trace().captures.end_iteration(scope)
        return yielded

    def run(self, build: Callable[[_Values], _Values]) -> Any:
        while True:
            try:
                results = _wrap(build([leaf.use() for leaf in self._leaves]), self._leaves)
                break
            except _RetraceError:
                pairs = zip(self._leaves, self._changes, strict=True)
                self._leaves = [_widen(leaf, *change) for leaf, change in pairs]
        if self._has_writes:
            _keep(results, "this loop")
        return self._structure.unflatten(results)


def fori_loop(lower: Any, upper: Any, body_fun: Callable[[Any, Any], Any], init_val: Any) -> Any:
    """`for i in range(lower, upper): val = body_fun(i, val)`. The bounds may be traced."""
    if not is_tracing():
        return run_once(lambda i, n, val: fori_loop(i, n, body_fun, val), lower, upper, init_val)
    lower, upper = to_tracer(lower), to_tracer(upper)
    begin, end, carry = _to_counter(lower), _to_counter(upper), _Carry(init_val)
    least, greatest = get_bounds(lower)[0], get_bounds(upper)[1]

    def body(values: _Values) -> _Values:
        def visit(val: Any) -> Any:
            counter = Tracer(values[0], INT64, is_number=True)
            counter.bounds = least, max(least, min(greatest, MAX_INDEX) - 1)
            return body_fun(counter, val)

        return carry.step(visit, values[1:])

    return carry.run(lambda initial: emit().for_loop(begin, end, initial, body))


def while_loop(
    cond_fun: Callable[[Any], Any], body_fun: Callable[[Any], Any], init_val: Any
) -> Any:
    """`while cond_fun(val): val = body_fun(val)`."""
    if not is_tracing():
        return run_once(lambda val: while_loop(cond_fun, body_fun, val), init_val)
    carry = _Carry(init_val)

    def test(values: _Values) -> _Values:
        with get_trace().enter_scope("loop's test"):
            return [_to_condition(cond_fun(carry.peek(values)))]

    body = functools.partial(carry.step, body_fun)
    return carry.run(lambda initial: emit().while_loop(initial, test, body))


class _Branches:
    """Makes two branches agree on the structure and the dtypes of their results."""

    def __init__(self, operands: tuple[Any, ...]) -> None:
        self._operands = _flatten(operands)
        self._likes: list[Tracer] = []
        self._structure: _native.Tree | None = None
        self._has_writes = False

    def trace(self, function: Callable[..., Any], _: _Values) -> _Values:
        with get_trace().enter_scope("branch"):
            (leaves, structure), arguments = self._operands, Arguments()
            copies = list(map(copy_argument, leaves))
            returned = function(*arguments.add(structure, copies, "an operand of `cond`", RETURN))
            if self._structure is None:
                self._likes, self._structure = _flatten(returned)
            results = _flatten_alike(
                self._structure, returned, "expected both branches to return the same structure"
            )
            pairs = list(zip(self._likes, results, strict=True))
            complaint = "one branch returns {}, but the other returns {}"
            likes = [_unify(like, result, complaint) for like, result in pairs]
            if any(map(operator.is_not, likes, self._likes)):
                self._likes = likes
                raise _RetraceError
            yielded = [cast(result, like.dtype).use() for like, result in pairs]
            arguments.verify(yielded)
            self._has_writes |= arguments.has_writes
            return yielded

    def wrap(self, values: _Values) -> Any:
        assert self._structure is not None
        results = _wrap(values, self._likes)
        if self._has_writes:
            _keep(results, "this branch")
        return self._structure.unflatten(results)


def cond(
    pred: Any, true_fun: Callable[..., Any], false_fun: Callable[..., Any], *operands: Any
) -> Any:
    """`true_fun(*operands) if pred else false_fun(*operands)`. Only one of them runs."""
    if not is_tracing():
        return run_once(lambda test, given: cond(test, true_fun, false_fun, *given), pred, operands)
    condition, branches = _to_condition(pred), _Branches(operands)
    if_true, if_false = (functools.partial(branches.trace, f) for f in (true_fun, false_fun))
    while True:
        with contextlib.suppress(_RetraceError):
            return branches.wrap(emit().branch(condition, if_true, if_false))


def _rehearse(function: Callable[[], Any]) -> None:
    """Traces `function` into a block that is then thrown away."""

    def body(_: _Values) -> _Values:
        with get_trace().enter_scope("loop body"):
            function()
            raise _RetraceError

    with contextlib.suppress(_RetraceError):
        emit().branch(_to_condition(True), body, body)


def _get_length(rows: list[Tracer], length: Any) -> Any:
    if any(x.ndim == 0 for x in rows):
        raise ValueError("scan needs arrays with a leading axis")
    lengths = [x.shape[0] for x in rows] + ([] if length is None else [length])
    if not lengths:
        raise ValueError("scan needs either arrays or a length")
    if length is not None:
        require(length >= 0, ValueError, "the length of scan is negative")
    for other in lengths[1:]:
        agree = np.equal(lengths[0], other)
        if isinstance(agree, Tracer):
            get_trace().require(agree.use(), ValueError, "the lengths of scan differ")
        elif not agree:
            raise ValueError(f"the lengths of scan differ: {lengths[0]} and {other}")
    return lengths[0]


def _read_row(array: Tracer, position: Any) -> Tracer:
    row: Tracer = array.at[position].get()
    return (
        row
        if array.is_row_major or not row.ndim
        else row.as_array(Layout.unknown(row.static_shape))
    )


def scan(
    f: Callable[[Any, Any], tuple[Any, Any]],
    init: Any,
    xs: Any = None,
    length: Any = None,
    reverse: bool = False,
) -> tuple[Any, Any]:
    """Runs `carry, y = f(carry, x)` along the leading axis of `xs`.

    Returns the last carry, and the `y`s stacked.
    """
    if not is_tracing():
        results: tuple[Any, Any] = run_once(lambda a, b: scan(f, a, b, length, reverse), init, xs)
        return results
    rows, structure = _flatten(xs)
    count = _get_length(rows, length)
    outputs: list[tuple[list[Tracer], _native.Tree]] = []

    def step(i: Any, state: tuple[Any, list[Tracer]]) -> tuple[Any, list[Tracer]]:
        carry, stacks = state
        position = count - 1 - i if reverse else i
        pair = f(carry, structure.unflatten([_read_row(x, position) for x in rows]))
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise TypeError(f"expected scan's function to return (carry, y), but found {pair!r}")
        outputs.append(_flatten(pair[1]))
        ys = outputs[-1][0]
        if any(None in y.static_shape for y in ys):
            raise TypeError("scan cannot stack arrays whose shapes depend on data")
        for y in ys:
            y.use()
        return pair[0], [stack.at[position].set(y) for stack, y in zip(stacks, ys, strict=False)]

    # The types of the outputs are known only once the function has been traced.
    _rehearse(lambda: fori_loop(0, count, step, (init, [])))
    likes, output_structure = outputs[-1]
    empty = [zeros((count, *y.static_shape), y.dtype) for y in likes]
    last, stacked = fori_loop(0, count, step, (init, empty))
    return last, output_structure.unflatten(stacked)
