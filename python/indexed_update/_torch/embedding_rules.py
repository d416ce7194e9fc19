"""ATen's embeddings and bags of embeddings, and their gradients, on traced arrays."""

from typing import Any, NamedTuple

import numpy as np
from torch.fx import Node

from .._core.creation import arange, full, zeros
from .._core.dtypes import INT64, get_working_dtype
from .._core.trace import require
from .._core.values import cast
from .indexing_rules import ABSOLUTE, combine, indexing
from .rules import get_argument, get_sample, widen
from .sizes import are_equal

_SUM, _MEAN, _MAX = range(3)


@indexing("embedding")
def _embedding(_: Node, table: Any, ids: Any, *__: Any) -> Any:
    return table.at[ids].get(**ABSOLUTE)


def _add_rows(count: Any, ids: Any, rows: Any, padding: int) -> Any:
    """Returns the gradient of a table, whose `padding` row has none."""
    table = combine(zeros((count, rows.shape[-1]), rows.dtype), ids, "add", rows, **ABSOLUTE)
    return table.at[padding].set(0) if padding >= 0 else table


@indexing("embedding_dense_backward")
def _embedding_backward(
    _: Node, grad: Any, ids: Any, count: Any, padding: int, divides_by_frequency: bool
) -> Any:
    if divides_by_frequency:
        frequencies = zeros(count, INT64).at[ids].add(1)[ids]
        grad = widen(grad, grad.dtype) / widen(np.expand_dims(frequencies, -1), grad.dtype)
    return _add_rows(count, ids, grad, padding)


class _Bags(NamedTuple):
    count: Any
    # The bag of each id. That of an id which is in none is `count`.
    owners: Any
    is_sorted: bool

    @staticmethod
    def find(ids: Any, offsets: Any, count: Any, padding: int) -> "_Bags":
        starts = zeros(ids.shape[0], INT64).at[offsets[1:]].add(1, mode="drop", **ABSOLUTE)
        owners = np.cumsum(starts)
        if padding < 0:
            return _Bags(count, owners, is_sorted=True)
        return _Bags(count, np.where(ids == padding, count, owners), is_sorted=False)

    def reduce(self, method: str, values: Any, neutral: Any) -> Any:
        start = full((self.count, *values.shape[1:]), neutral, values.dtype)
        options = {"mode": "drop", "indices_are_sorted": self.is_sorted, **ABSOLUTE}
        return combine(start, self.owners, method, values, **options)

    def spread(self, totals: Any) -> Any:
        return totals.at[self.owners].get(fill_value=0, **ABSOLUTE)

    def measure(self) -> Any:
        return self.reduce("add", full(self.owners.shape[0], 1, INT64), 0)


def _find_maxima(bags: _Bags, ids: Any, rows: Any) -> Any:
    """Returns the id of each bag's first maximum. A NaN wins only if it comes first."""
    places = arange(ids.shape[0])
    is_first = places == bags.spread(bags.reduce("min", places, ids.shape[0]))
    keys = np.where(np.isnan(rows), np.where(is_first, np.inf, -np.inf)[:, None], rows)
    is_greatest = keys == bags.spread(bags.reduce("max", keys, -np.inf))
    firsts = bags.reduce("min", np.where(is_greatest, places[:, None], ids.shape[0]), ids.shape[0])
    return ids.at[firsts].get(fill_value=0)


def _refuse_bags(node: Node) -> str | None:
    if get_argument(node, "sparse") or get_argument(node, "scale_grad_by_freq"):
        return "its gradient is sparse, or scaled by frequency"
    return None


@indexing("_embedding_bag", "_embedding_bag_forward_only", refuse=_refuse_bags)
def _embedding_bag(
    node: Node,
    table: Any,
    ids: Any,
    offsets: Any,
    divides_by_frequency: bool = False,
    mode: int = _SUM,
    is_sparse: bool = False,
    weights: Any = None,
    has_last_offset: bool = False,
    padding: int = -1,
) -> Any:
    """Gives the bags, and the bag of each id, the size of each bag, and the ids of the maxima."""
    in_order = np.all(offsets[:1] == 0) & np.all(offsets[:-1] <= offsets[1:])
    message = "expected offsets that start at 0, never fall, and do not pass the last id"
    require(in_order & np.all(offsets[-1:] <= ids.shape[0]), ValueError, message)
    bags = _Bags.find(ids, offsets, offsets.shape[0] - has_last_offset, padding)
    rows, sizes = widen(table.at[ids].get(**ABSOLUTE), table.dtype), bags.measure()
    if mode == _MAX:
        maxima = _find_maxima(bags, ids, rows)
        result = np.where(sizes[:, None] > 0, table[maxima, arange(table.shape[1])], 0)
    else:
        maxima = sizes
        result = bags.reduce("add", rows if weights is None else rows * weights[:, None], 0)
    if mode == _MEAN:
        result = result / cast(np.maximum(sizes, 1), result.dtype)[:, None]
    # PyTorch leaves the second empty where its own kernel has no need of it.
    owners = bags.owners[: 0 if are_equal(get_sample(node)[1].shape[0], 0) else None]
    return result, owners, sizes, maxima


@indexing("_embedding_bag_backward", refuse=_refuse_bags)
def _embedding_bag_backward(
    _: Node,
    grad: Any,
    ids: Any,
    offsets: Any,
    owners: Any,
    sizes: Any,
    maxima: Any,
    count: Any,
    divides_by_frequency: bool,
    mode: int,
    is_sparse: bool,
    weights: Any,
    padding: int = -1,
) -> Any:
    bags = _Bags.find(ids, offsets, grad.shape[0], padding)
    grad = widen(grad, grad.dtype)
    if mode == _MAX:
        values = np.where(bags.measure()[:, None] > 0, grad, 0)
        table = zeros((count, grad.shape[1]), grad.dtype)
        return table.at[maxima, arange(grad.shape[1])].add(values)
    if mode == _MEAN:
        grad = grad / cast(np.maximum(bags.measure(), 1), grad.dtype)[:, None]
    rows = bags.spread(grad)
    return _add_rows(count, ids, rows if weights is None else rows * weights[:, None], -1)


@indexing("_embedding_bag_per_sample_weights_backward")
def _weights_backward(
    _: Node,
    grad: Any,
    table: Any,
    ids: Any,
    offsets: Any,
    owners: Any,
    mode: int,
    padding: int = -1,
) -> Any:
    bags, dtype = _Bags.find(ids, offsets, grad.shape[0], padding), get_working_dtype(grad.dtype)
    products = (cast(bags.spread(grad), dtype) * cast(table[ids], dtype)).sum(axis=1)
    return np.where(bags.owners < bags.count, products, 0)
