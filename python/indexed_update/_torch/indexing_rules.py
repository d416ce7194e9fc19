"""ATen's reads and updates, on traced arrays, with PyTorch's meaning.

Only `index`, `index_put` and `index_fill` take negative indices.
"""

import functools
import math
from typing import Any

import numpy as np
from torch.fx import Node

from .._core.creation import arange, full, zeros
from .._core.dtypes import BOOL, FLOAT32, INT64, get_kind, get_working_dtype, is_half
from .._core.trace import require
from .._core.values import cast
from .._numpy.segments import get_limits
from .rules import Kind, along, convert, get_argument, get_dtype, get_sample, is_tensor, rule, widen
from .sizes import are_equal, is_positive

indexing = functools.partial(rule, Kind.INDEXING)
ABSOLUTE: Any = {"wrap_negative_indices": False}
_METHODS = {
    "sum": "add",
    "add": "add",
    "mean": "add",
    "prod": "multiply",
    "multiply": "multiply",
    "amax": "max",
    "amin": "min",
}


def combine(x: Any, key: Any, method: str, values: Any, **options: Any) -> Any:
    """Half precision is rounded once for each position."""
    if is_half(x.dtype) and method != "set":
        options["accumulate"] = FLOAT32
    return getattr(x.at[key], method)(cast(values, x.dtype), **options)


def _keeping_rank(build: Any) -> Any:
    """PyTorch takes a tensor of rank 0 for a vector here, and gives one back."""

    @functools.wraps(build)
    def lifted(node: Node, *args: Any, **kwargs: Any) -> Any:
        given = (
            np.atleast_1d(x) if is_tensor(y) else x for x, y in zip(args, node.args, strict=True)
        )
        result = build(node, *given, **kwargs)
        return result if get_sample(node).ndim else result[0]

    return lifted


def _to_key(indices: list[Any]) -> tuple[Any, ...]:
    """Bytes are a mask too."""
    return tuple(
        slice(None) if x is None else cast(x, BOOL) if x.dtype == np.uint8 else x for x in indices
    )


indexing("index.Tensor")(lambda _, x, indices: x[_to_key(indices)])


@indexing("index_put", "_unsafe_index_put")
def _index_put(_: Node, x: Any, indices: list[Any], values: Any, accumulate: bool = False) -> Any:
    return combine(x, _to_key(indices), "add" if accumulate else "set", values)


def _reduce(x: Any, key: Any, values: Any, how: str, includes_old: bool, counted: Any) -> Any:
    """`counted` is a shape that broadcasts to `x`, and the subscript there that matches `key`."""
    shape, places = counted
    counts: Any = None
    if how == "mean" or not includes_old:
        counts = zeros(shape, INT64).at[places].add(1, **ABSOLUTE)
    method, dtype = _METHODS[how], x.dtype
    if not includes_old:
        least, greatest = get_limits(dtype)
        neutral = {"add": 0, "multiply": 1, "max": least, "min": greatest}[method]
        x = np.where(counts > 0, cast(neutral, dtype), x)
    result = combine(x, key, method, values, **ABSOLUTE)
    if how != "mean":
        return result
    divisors = np.maximum(counts + int(includes_old), 1)
    if get_kind(dtype) == "f":
        return widen(result, dtype) / widen(divisors, dtype)
    return cast(result, INT64) // divisors


def _count_rows(x: Any, dim: int, ids: Any) -> tuple[list[int], Any]:
    shape = [n if axis == dim % x.ndim else 1 for axis, n in enumerate(x.shape)]
    return shape, along(dim, x.ndim, ids)


@indexing("index_select")
@_keeping_rank
def _index_select(_: Node, x: Any, dim: int, ids: Any) -> Any:
    return x.at[along(dim, x.ndim, ids)].get(**ABSOLUTE)


@indexing("index_add")
@_keeping_rank
def _index_add(_: Node, x: Any, dim: int, ids: Any, source: Any, alpha: Any = 1) -> Any:
    if not isinstance(alpha, int) or alpha != 1:
        source = widen(source, x.dtype) * convert(alpha, get_working_dtype(x.dtype))
    return combine(x, along(dim, x.ndim, ids), "add", source, **ABSOLUTE)


@indexing("index_copy")
@_keeping_rank
def _index_copy(_: Node, x: Any, dim: int, ids: Any, source: Any) -> Any:
    return combine(x, along(dim, x.ndim, ids), "set", source, **ABSOLUTE)


@indexing("index_fill.int_Scalar", "index_fill.int_Tensor")
@_keeping_rank
def _index_fill(_: Node, x: Any, dim: int, ids: Any, value: Any) -> Any:
    return combine(x, along(dim, x.ndim, ids), "set", value)


@indexing("index_reduce")
@_keeping_rank
def _index_reduce(
    _: Node, x: Any, dim: int, ids: Any, source: Any, reduce: str, include_self: bool = True
) -> Any:
    key = along(dim, x.ndim, ids)
    return _reduce(x, key, source, reduce, include_self, _count_rows(x, dim, ids))


def _find_row_ids(node: Node, dim: int, index: Any) -> Any:
    """If the `index` of a `gather` or a `scatter` is an expanded vector, returns that vector."""
    sample = get_sample(get_argument(node, "index"))
    for axis, (size, stride) in enumerate(zip(sample.shape, sample.stride(), strict=True)):
        if axis != dim and not (are_equal(size, 1) or (are_equal(stride, 0) and is_positive(size))):
            return None
    return index[tuple(slice(None) if axis == dim else 0 for axis in range(index.ndim))]


def _trim(node: Node, name: str, index: Any) -> list[slice]:
    """Returns the slices that cut the argument `name` to the shape of `index`."""
    shapes = (get_sample(get_argument(node, x)).shape or (1,) for x in (name, "index"))
    fits = map(are_equal, *shapes)
    return [slice(None if x else index.shape[axis]) for axis, x in enumerate(fits)]


def _select_points(node: Node, x: Any, dim: int, index: Any) -> tuple[Any, Any]:
    """Returns the subscript of a `gather` or a `scatter`, and how to count it, for `_reduce`."""
    dim %= x.ndim
    ids = _find_row_ids(node, dim, index)
    others = np.ix_(*map(arange, index.shape)) if ids is None else _trim(node, "self", index)
    key = (*others[:dim], index if ids is None else ids, *others[dim + 1 :])
    if ids is not None and all(y.stop is None for axis, y in enumerate(others) if axis != dim):
        return key, _count_rows(x, dim, ids)
    return key, (x.shape, key)


@indexing("gather")
@_keeping_rank
def _gather(node: Node, x: Any, dim: int, index: Any, sparse_grad: bool = False) -> Any:
    if 0 in index.static_shape:
        return zeros(index.shape, x.dtype)
    return x.at[_select_points(node, x, dim, index)[0]].get(**ABSOLUTE)


@indexing("scatter.src", "scatter.value", "scatter.reduce", "scatter.value_reduce")
@indexing("scatter_reduce.two")
@_keeping_rank
def _scatter(
    node: Node,
    x: Any,
    dim: int,
    index: Any,
    source: Any,
    reduce: str | None = None,
    include_self: bool = True,
) -> Any:
    if 0 in index.static_shape:
        return x
    key, counted = _select_points(node, x, dim, index)
    values = source[tuple(_trim(node, "src", index))] if is_tensor(node.args[3]) else source
    if reduce is None:
        return combine(x, key, "set", values, **ABSOLUTE)
    return _reduce(x, key, values, reduce, include_self, counted)


indexing("scatter_add")(functools.partial(_scatter, reduce="sum"))


@indexing("masked_fill.Scalar", "masked_fill.Tensor")
def _masked_fill(_: Node, x: Any, mask: Any, value: Any) -> Any:
    return np.where(mask, cast(value, x.dtype), x)


@indexing("masked_scatter")
def _masked_scatter(_: Node, x: Any, mask: Any, source: Any) -> Any:
    x, mask = np.broadcast_arrays(x, mask)
    count = np.count_nonzero(mask)
    require(count <= source.size, ValueError, "the source has fewer elements than the mask selects")
    return x.ravel().at[mask.ravel()].set(source.ravel()[:count]).reshape(x.shape)


@rule(Kind.DENSE, "masked_scatter_backward")
def _masked_scatter_backward(_: Node, grad: Any, mask: Any, shape: list[int]) -> Any:
    picked = np.ravel(grad)[np.ravel(np.broadcast_to(mask, grad.shape))]
    flat = zeros(math.prod(shape), grad.dtype)
    return flat.at[: picked.shape[0]].set(picked).reshape(shape)


@indexing("slice_scatter")
def _slice_scatter(
    _: Node, x: Any, source: Any, dim: int = 0, start: Any = None, end: Any = None, step: int = 1
) -> Any:
    return combine(x, along(dim, x.ndim, slice(start, end, step)), "set", source)


@indexing("select_scatter")
def _select_scatter(_: Node, x: Any, source: Any, dim: int, index: int) -> Any:
    return combine(x, along(dim, x.ndim, index), "set", source)


@rule(Kind.DENSE, "slice_backward")
def _slice_backward(node: Node, grad: Any, shape: list[int], *place: int) -> Any:
    return _slice_scatter(node, full(shape, 0, get_dtype(node)), grad, *place)


@rule(Kind.DENSE, "select_backward")
def _select_backward(node: Node, grad: Any, shape: list[int], *place: int) -> Any:
    return _select_scatter(node, full(shape, 0, get_dtype(node)), grad, *place)
