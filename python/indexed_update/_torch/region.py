"""Compiles a connected part of a graph."""

import functools
import operator
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch.fx import Node
from torch.fx.node import map_arg

from .. import _native
from .._core.frameworks import announce_write
from .._core.trace import Location, get_trace
from .._core.tracer import Tracer
from .._core.values import alias, cast
from .._indexing.views import reshape
from .._transforms.calls import to_leaf
from .._transforms.jit import Jitted
from .._transforms.lowered import Lowered, add_argument
from .report import locate
from .rewrites import ASSIGN
from .rules import RULES, get_sample, is_tensor
from .sizes import get_hint, get_static, is_positive
from .tensors import DTYPES, call_on_threads, find_gpu, to_array, to_tensor


def _order_axes(sample: torch.Tensor) -> list[int]:
    """Returns the axes from the outermost in memory to the innermost."""
    strides: list[Any] = list(map(get_hint, sample.stride()))
    if None in strides or sample.is_contiguous():
        return list(range(sample.ndim))
    return sorted(range(sample.ndim), key=lambda axis: -strides[axis])


def _find_unknown_axes(node: Node) -> list[int]:
    shape = get_sample(node).shape if is_tensor(node) else ()
    return [axis for axis, extent in enumerate(shape) if get_static(extent) is None]


class _RefusedError(Exception):
    """A region could not be compiled, as opposed to having failed when it ran."""


class _ForAllSizes(Jitted):
    """Is traced once for each set of layouts, with the extents that PyTorch leaves open unknown."""

    _is_watched = False

    def __init__(self, function: Callable[..., Any], inputs: Sequence[Node]) -> None:
        super().__init__(function, donate_argnums=0, dynamic=False)
        self._unknown = [*map(_find_unknown_axes, inputs), []]
        self._shared: dict[Any, _native.Program] = {}

    def _trace(self, args: Any, kwargs: Any, _: Any, note_trace: Any = lambda _: None) -> Lowered:
        unknown = iter(self._unknown)

        def bind(leaf: Any, which: int | str) -> Tracer:
            return add_argument(_native.Operand(leaf, to_leaf, which == 0), which, next(unknown))

        return super()._trace(args, kwargs, bind, note_trace)

    def _compile(self, args: Any, kwargs: Any, operands: Any, is_stale: bool) -> _native.Program:
        def describe(operand: _native.Operand, unknown: list[int]) -> Any:
            array: Any = np.asarray(operand.value) if operand.is_scalar else operand.value
            shape = (None if i in unknown else n for i, n in enumerate(array.shape))
            return (
                array.dtype,
                tuple(shape),
                tuple(operand.layout),
                operand.is_writable,
                operand.device,
            )

        key = tuple(map(describe, operands, self._unknown))
        if key not in self._shared:
            try:
                self._shared[key] = super()._compile(args, kwargs, operands, is_stale)
            except Exception as error:
                raise _RefusedError(error) from error
        return self._shared[key]


class _Values:
    """The traced value of each node. Sizes that are equal as symbols come from one extent."""

    def __init__(self, inputs: dict[Node, Any]) -> None:
        self._values = inputs
        self._extents: dict[Any, tuple[Any, int]] = {}
        builder = get_trace().builder
        for node, array in inputs.items():
            for axis in _find_unknown_axes(node):
                size = get_sample(node).shape[axis]
                first, number = self._extents.setdefault(size.node.expr, (array, axis))
                if first is not array or number != axis:
                    builder.add_premise((first.use(), number), (array.use(), axis))
                elif is_positive(size):
                    builder.add_premise((array.use(), axis), None)

    def __getitem__(self, node: Node) -> Any:
        size = get_sample(node)
        if isinstance(size, int | torch.SymInt) and not isinstance(size, bool):
            if (static := get_static(size)) is not None:
                return static
            if known := self._extents.get(get_sample(node).node.expr):
                return known[0].shape[known[1]]
        return self._values[node]

    def __setitem__(self, node: Node, result: Any) -> None:
        if not is_tensor(node):
            self._values[node] = list(map(alias, result))
            return
        sample = get_sample(node)
        array = alias(cast(result, DTYPES[sample.dtype]))
        # A slice with traced bounds may have a static length, which broadcasts if it is 1.
        pairs = list(zip(map(get_static, sample.shape), array.static_shape, strict=True))
        if any(own is None and n is not None for n, own in pairs):
            array = reshape(
                array, [array.shape[i] if x[0] is None else x[0] for i, x in enumerate(pairs)]
            )
        self._values[node] = array
        for axis in _find_unknown_axes(node):
            self._extents.setdefault(sample.shape[axis].node.expr, (array, axis))


class Region:
    """Computes `outputs` by `nodes`, which are in order, and writes the buffers that they assign.

    A call takes the values of `inputs`.
    """

    def __init__(self, nodes: Sequence[Node], outputs: Sequence[Node]) -> None:
        self._nodes, self._outputs = nodes, outputs
        own = set(nodes)
        buffers = [node.all_input_nodes[0] for node in nodes if node.target is ASSIGN]
        used = (x for node in nodes for x in node.all_input_nodes if x not in own)
        self.inputs, self._num_buffers = list(dict.fromkeys([*buffers, *used])), len(buffers)
        # Each result has PyTorch's layout, which later views rely on.
        self._orders = [_order_axes(get_sample(x)) for x in outputs]
        self._inverses = [None if x == sorted(x) else np.argsort(x).tolist() for x in self._orders]
        # A call runs where its arrays lie, so a region that takes none brings an empty one.
        self._gpu = None
        if not any(map(is_tensor, self.inputs)):
            self._gpu = find_gpu(map(get_sample, nodes))
        self._is_refused = False
        # FX names the function that it calls.
        self.__name__ = "region"

    @functools.cached_property
    def compiled(self) -> Jitted:
        return _ForAllSizes(self.compute, self.inputs)

    def compute(self, buffers: list[Any], others: list[Any], *_: Any) -> list[Any]:
        values = _Values(dict(zip(self.inputs, map(alias, buffers + others), strict=True)))
        assigned = []
        for node in self._nodes:
            # PyTorch's own modules leave no line, if they are compiled by themselves.
            get_trace().line = locate(node) or Location(f"<{node.target}>", 1)
            args, kwargs = map_arg((node.args, node.kwargs), values.__getitem__)
            if node.target is ASSIGN:
                assigned.append(args[1])
                values[node] = args[1]
            elif node.target is operator.getitem:
                values[node] = args[0][args[1]]
            else:
                values[node] = RULES[node.target].build(node, *args, **kwargs)
        for buffer, value in zip(buffers, assigned, strict=True):
            buffer[...] = value
        return [
            np.transpose(values[x], y) for x, y in zip(self._outputs, self._orders, strict=True)
        ]

    def _run_in_pytorch(self, *inputs: Any) -> list[torch.Tensor]:
        values = dict(zip(self.inputs, inputs, strict=True))
        for node in self._nodes:
            args, kwargs = map_arg((node.args, node.kwargs), values.__getitem__)
            values[node] = node.target(*args, **kwargs)
        return [values[node] for node in self._outputs]

    def __call__(self, *values: Any) -> list[torch.Tensor]:
        if self._is_refused:
            return self._run_in_pytorch(*values)
        try:
            return self._run(*values)
        except _RefusedError as error:
            # If the fault is the model's, PyTorch now says so.
            results, self._is_refused = self._run_in_pytorch(*values), True
            warnings.warn(f"indexed_update leaves some ops to PyTorch: {error}", stacklevel=1)
            return results

    def _run(self, *values: Any) -> list[torch.Tensor]:
        given = [to_array(x) if isinstance(x, torch.Tensor) else x for x in values]
        count = self._num_buffers
        for buffer in values[:count]:
            announce_write(buffer)
        anchors = [to_array(torch.empty(0, device=self._gpu))] if self._gpu else []
        results = call_on_threads(self.compiled, given[:count], given[count:], *anchors)
        return [
            to_tensor(result).permute(inverse) if inverse else to_tensor(result)
            for result, inverse in zip(results, self._inverses, strict=True)
        ]
