"""`to_jax`: turns the arguments of a call into a list of operands."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from .. import _native
from .._core.dtypes import WEAK_DTYPES, WEAK_TYPES, get_kind
from .._core.shape_dtype import ShapeDtype
from .._core.tracer import Tracer
from .._core.values import cast
from .._transforms.derivable import Convention, Derivable, Static, call_with
from .._transforms.jit import Jitted
from .._transforms.lowered import Lowered, leaf_to_tracer
from .primitive import Call, freeze

jax.tree_util.register_static(Static)


def _to_number(operand: Tracer) -> Tracer:
    """JAX has made a weak array of one of Python's numbers. This makes it a number again."""
    kind = WEAK_TYPES.get(get_kind(operand.dtype))
    if kind is None:
        return operand
    return Tracer(cast(operand, WEAK_DTYPES[kind]).use(), WEAK_DTYPES[kind], is_number=True)


class _Adapter:
    """Gives the function a list of operands, and takes a list of results from it."""

    # JAX's structure of the results, which is known after a trace.
    result_tree: Any

    def __init__(self, tree: Any, is_weak: list[bool]) -> None:
        self._tree, self._is_weak = tree, is_weak
        # Unless 64 bits are enabled, JAX narrows them.
        wide = map(np.dtype, (np.int64, np.uint64, np.float64, np.complex128))
        self._dtypes = {dtype: jax.dtypes.canonicalize_dtype(dtype) for dtype in wide}

    def call(self, function: Callable[..., Any], operands: list[Tracer]) -> list[Tracer]:
        pairs = zip(operands, self._is_weak, strict=True)
        given = self._tree.unflatten(_to_number(x) if is_weak else x for x, is_weak in pairs)
        returned = call_with(function, given)
        leaves, self.result_tree = jax.tree_util.default_registry.flatten(returned)
        return [cast(x, self._dtypes.get(x.dtype, x.dtype)) for x in map(leaf_to_tracer, leaves)]


def _pair_buffers(
    lowered: Lowered, operands: list[ShapeDtype], donated: list[int]
) -> dict[int, int]:
    """Returns, for some operands, the result that is to take its buffer."""
    pairs: dict[int, int] = {}
    for i, updated in enumerate(map(_native.find_updated_argument, lowered._results)):
        if updated is not None and updated < len(operands):
            pairs.setdefault(updated, i)
    for number in donated:
        alike = (i for i, x in enumerate(lowered._describe_results()) if x == operands[number])
        if free := [i for i in alike if i not in pairs.values()]:
            pairs.setdefault(number, free[0])
    return pairs


def wrap(jitted: Jitted) -> Callable[..., Any]:
    fun, static = jitted._function, jitted._static

    def hide(which: int | str, argument: Any) -> Any:
        return Static(argument) if which in static else argument

    def wrapper(*args: Any, **kwargs: Any) -> Any:
        hidden = [*map(hide, range(len(args)), args)], {k: hide(k, x) for k, x in kwargs.items()}
        places, tree = jax.tree.flatten_with_path(hidden)
        leaves = [leaf for _, leaf in places]
        types = list(map(jax.typeof, leaves))
        adapter = _Adapter(tree, [x.weak_type and not x.shape for x in types])
        operands = [ShapeDtype(x.shape, x.dtype) for x in types]
        # The function runs only now, so that its derivatives see the same globals as its results.
        lowered = Jitted(functools.partial(adapter.call, fun)).lower(operands)
        freeze(lowered)
        owners = (path[1].key if path[0].idx else path[1].idx for path, _ in places)
        donated = [i for i, which in enumerate(owners) if which in jitted._donated]
        function = Derivable(lowered._replay, Convention())
        aliases = _pair_buffers(lowered, operands, donated)
        results = Call(function, _native.flatten(operands)[1], aliases).bind(leaves)
        return adapter.result_tree.unflatten(results)

    options = jitted._get_options()
    compiled: Callable[..., Any] = jax.jit(
        functools.wraps(fun, updated=())(wrapper),
        static_argnums=options["static_argnums"],
        static_argnames=options["static_argnames"],
    )
    return compiled
