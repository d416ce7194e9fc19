"""Keeps track of the traced arrays that depend on no argument, such as `np.arange(3) * 2`.

Such an array is traced like any other, and also remembers how NumPy would compute it. So it can
serve where Python or NumPy needs its elements, as in a shape, an `if` or a function that cannot be
traced.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _native
from .._core.captures import is_array
from .._core.creation import asarray
from .._core.dtypes import is_supported
from .._core.guards import ATOMS
from .._core.known import Known
from .._core.trace import get_trace
from .._core.tracer import Tracer
from .._core.values import is_captured, to_tracer

# NumPy may order ties otherwise than compiled code, so its result stands for both.
_UNSTABLE = (np.argpartition, np.argsort, np.partition)


def _map(function: Callable[[Any], Any], value: Any) -> Any:
    """Applies `function` to each leaf of some arguments or of a subscript."""
    if type(value) in (list, tuple):
        return type(value)(_map(function, item) for item in value)
    if type(value) is dict:
        return {key: _map(function, item) for key, item in value.items()}
    if type(value) is slice:
        return slice(*_map(function, (value.start, value.stop, value.step)))
    return function(value)


def _can_freeze(leaf: Any) -> bool:
    return isinstance(leaf, (Tracer, type, *ATOMS)) or (
        type(leaf) is np.ndarray and not is_captured(leaf)
    )


def _freeze(leaf: Any) -> Any:
    if isinstance(leaf, Tracer):
        return leaf.known
    return leaf.copy() if isinstance(leaf, np.ndarray) else leaf


def _defer(function: Any, frozen: Any, inputs: list[Any], target: Known | None = None) -> Known:
    """Returns what a call gives, or else what it makes of the array `target`."""

    def compute() -> Any:
        copy = None if target is None else np.copy(target.evaluate())
        args, kwargs = _map(
            lambda x: copy if x is target else x.evaluate() if isinstance(x, Known) else x, frozen
        )
        result = function(*args, **kwargs)
        return result if target is None else copy

    return Known(compute, inputs)


def _to_known_tracer(value: Any) -> Any:
    """Makes a traced array of a NumPy array, and leaves anything else alone."""
    if type(value) is not np.ndarray or not is_supported(value.dtype):
        return value
    if is_captured(value):
        return asarray(value)
    # A temporary copy, since a constant that outlives the trace is hashed at each call.
    tracer = to_tracer(np.copy(value))
    tracer.known = Known(lambda: value, [])
    return tracer


def adopt(result: Any) -> Any:
    """Makes traced arrays of the new arrays in a result of NumPy's."""
    return _map(_to_known_tracer, result)


def _note_result(leaf: Any, whole: Known, position: int) -> Any:
    """A scalar is computed now, and so is an array whose shape would depend on data."""
    if not isinstance(leaf, Tracer) or leaf.known:
        return leaf
    known = Known(lambda: _native.flatten(whole.evaluate())[0][position], [whole])
    if leaf.is_scalar or (None in leaf.static_shape and not leaf.view):
        return _to_known_tracer(known.evaluate())
    leaf.known = known
    return leaf


def _lend(leaf: Any) -> Any:
    if is_array(leaf):
        get_trace().captures.note_use(leaf, None, is_pure=False)
    return np.asarray(leaf) if isinstance(leaf, Tracer) else leaf


def call(function: Any, implementation: Any, args: Any, kwargs: Any) -> Any:
    """Traces NumPy's `function` by its `implementation`, or else leaves it to NumPy."""
    leaves: list[Any] = []
    _map(leaves.append, (args, kwargs))
    tracers = [x for x in leaves if isinstance(x, Tracer)]
    inputs = [x.known for x in tracers]
    if not all(inputs):
        return implementation(*args, **kwargs)
    frozen = _map(_freeze, (args, kwargs)) if all(map(_can_freeze, leaves)) else None
    try:
        result = implementation(*args, **kwargs)
    except TypeError:
        args, kwargs = _map(_lend, (args, kwargs))
        return function(*args, **kwargs)
    if frozen is None:
        return result

    written = {id(x): (x, known) for x, known in zip(tracers, inputs, strict=True) if not x.known}
    if len(written) == 1:
        ((target, before),) = written.values()
        target.known = _defer(function, frozen, inputs, before)
    if written:
        return result
    results, tree = _native.flatten(result)
    whole = _defer(function, frozen, inputs)
    if function in _UNSTABLE:
        return adopt(whole.evaluate())
    return tree.unflatten([_note_result(x, whole, i) for i, x in enumerate(results)])
