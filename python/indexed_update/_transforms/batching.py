"""`vmap`, named as in JAX. The compiler does the batching."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _native
from .._core import records
from .._core.errors import naming_user_line
from .._core.trace import emit, get_trace
from .._core.tracer import Tracer
from .._core.values import alias, imitate
from .arguments import RETURN, Arguments, copy_if_array, is_array_like
from .jit import run_traced
from .lowered import get_name, leaf_to_tracer

_Values = list[_native.Value]


def _is_axis(axes: Any) -> bool:
    return axes is None or (isinstance(axes, int | np.integer) and not isinstance(axes, bool))


def _verify_axes(axes: Any, name: str) -> None:
    for leaf in _native.flatten(axes)[0]:
        if not _is_axis(leaf):
            raise TypeError(f"expected integers and None in {name}, but found {leaf!r}")


def _get_children(node: Any) -> dict[Any, Any]:
    if records.is_record(node):
        (_, names, _), children = records.split(node)
        return dict(zip(names, children, strict=True))
    if isinstance(node, tuple | list):
        return dict(enumerate(node))
    return node if isinstance(node, dict) else {}


def _describe(node: Any) -> str:
    if is_array_like(node):
        return "an array"
    kind, keys = f"a {type(node).__name__}", list(_get_children(node))
    if isinstance(node, tuple | list):
        return f"{kind} of {len(keys)}"
    return f"{kind} with the keys {keys}" if keys else kind


def _spread(axes: Any, tree: Any, name: str) -> list[int | None]:
    """Returns the axis of each leaf of `tree`, of which `axes` is a prefix."""
    if _is_axis(axes):
        return [axes] * len(_native.flatten(tree)[0])
    given, children = _get_children(axes), _get_children(tree)
    if type(axes) is not type(tree) or given.keys() != children.keys():
        raise ValueError(f"{name} has {axes!r} in the place of {_describe(tree)}")
    return [axis for key, child in children.items() for axis in _spread(given[key], child, name)]


def _verify_axis(axis: int, rank: int, name: str) -> None:
    if not -rank <= axis < rank:
        raise ValueError(f"{name} has the axis {axis} for an array of {rank} dimensions")


def _to_batch(leaf: Any, axis: int) -> Any:
    array: Any = leaf_to_tracer(leaf)
    if not array.static_shape:
        raise ValueError(
            f"in_axes has the axis {axis} for an array of 0 dimensions; give None for an argument "
            "that all rows share, or close over it"
        )
    _verify_axis(axis, len(array.static_shape), "in_axes")
    return np.moveaxis(array, axis, 0) if axis else array


def _to_row(value: _native.Value, batch: Tracer) -> Tracer:
    return imitate(value, batch) if value.shape else Tracer(value, batch.dtype)


def _to_result(value: _native.Value, row: Tracer, axis: int | None) -> Tracer:
    batch: Any = Tracer(value, row.dtype)
    if axis is not None:
        _verify_axis(axis, batch.ndim, "out_axes")
        return alias(np.moveaxis(batch, 0, axis)) if axis else batch
    if batch.static_shape[0] == 0:
        raise ValueError("out_axes has None, which needs a batch that is not empty")
    return imitate(batch[0].use(), row)


class _Mapping:
    """One call of a mapped function. `tree` is the structure of `(args, kwargs)`."""

    def __init__(self, fun: Callable[..., Any], tree: _native.Tree, out_axes: Any) -> None:
        self._fun, self._input_tree, self._out_axes = fun, tree, out_axes

    def _trace_row(self, leaves: list[Any], rows: _Values) -> _Values:
        arguments = Arguments()
        args, kwargs = arguments.add(self._input_tree, leaves, "an argument", RETURN)
        returned = self._fun(*args, **kwargs)
        outputs, self._output_tree = _native.flatten(returned)
        self._axes = _spread(self._out_axes, returned, "out_axes")
        self._outputs = [leaf_to_tracer(leaf) for leaf in outputs]
        results = [output.use() for output in self._outputs]
        arguments.verify(results)
        shared = [x for x, axis in zip(results, self._axes, strict=True) if axis is None]
        if _native.depends_on(shared, rows):
            raise ValueError("out_axes has None for a result that depends on a mapped argument")
        return results

    def run(self, axes: dict[int, int], mapped: dict[int, Any], leaves: list[Any]) -> Any:
        """`mapped` has, by their number, those of the leaves that have one of `axes`."""
        batches = {i: _to_batch(mapped[i], axis) for i, axis in axes.items()}

        def body(values: _Values) -> _Values:
            with get_trace().enter_scope("mapped function") as scope:
                rows = dict(zip(batches, map(_to_row, values, batches.values()), strict=True))
                given = [rows[i] if i in rows else copy_if_array(x) for i, x in enumerate(leaves)]
                results = self._trace_row(given, values)
            get_trace().captures.end_iteration(scope)
            return results

        operands = [batch.use() for batch in batches.values()]
        values = emit().vmap(get_name(self._fun), operands, body)
        return self._output_tree.unflatten(list(map(_to_result, values, self._outputs, self._axes)))


def vmap(fun: Callable[..., Any], in_axes: Any = 0, out_axes: Any = 0) -> Callable[..., Any]:
    """Returns a function that applies `fun` to each row of a batch, and stacks the results.

    `in_axes` gives each positional argument's batch axis, or None if all rows share the argument.
    It is one such value for all, or a tuple with an item for each argument, which may itself
    follow that argument's containers. Keyword arguments are mapped along axis 0. `out_axes`
    likewise says where each result has the batch axis.
    """
    if not callable(fun):
        raise TypeError(f"expected a function, but found {type(fun).__name__}")
    if not (_is_axis(in_axes) or isinstance(in_axes, tuple | list)):
        raise TypeError(
            "expected in_axes to be an integer, None, or a tuple with an item for each positional "
            f"argument, but found {in_axes!r}"
        )
    _verify_axes(in_axes, "in_axes")
    _verify_axes(out_axes, "out_axes")
    prefix = in_axes if _is_axis(in_axes) else tuple(in_axes)

    @functools.wraps(fun, updated=())
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        leaves, tree = _native.flatten((args, kwargs))
        with naming_user_line:
            spread = _spread((prefix, 0), (args, kwargs), "in_axes")
        axes = {i: axis for i, axis in enumerate(spread) if axis is not None}
        shared = [0 if i in axes else leaf for i, leaf in enumerate(leaves)]
        run = functools.partial(_Mapping(fun, tree, out_axes).run, axes)
        return run_traced(run, {i: leaves[i] for i in axes}, shared)

    return wrapper
