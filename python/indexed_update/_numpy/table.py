"""Everything that a traced array can do, and where each thing is implemented.

The elementwise ufuncs have a table of their own, `FORMULAS` in `_core/formulas.py`.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._core.tracer import Operations
from .._indexing import assignments, at, sharing
from . import elementwise, grouping, like, numbers, ordering, reductions, shapes, ufuncs

FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.astype: elementwise.astype,
    np.clip: elementwise.clip,
    np.copy: elementwise.copy,
    np.imag: elementwise.imag,
    np.real: elementwise.real,
    np.result_type: elementwise.result_type,
    np.where: elementwise.where,
    np.all: reductions.all_,
    np.amax: reductions.max_,
    np.amin: reductions.min_,
    np.any: reductions.any_,
    np.argmax: reductions.argmax,
    np.argmin: reductions.argmin,
    np.cumsum: reductions.cumsum,
    np.dot: reductions.dot,
    np.max: reductions.max_,
    np.mean: reductions.mean,
    np.min: reductions.min_,
    np.prod: reductions.prod,
    np.sum: reductions.sum_,
    np.broadcast_to: shapes.broadcast_to,
    np.concatenate: shapes.concatenate,
    np.expand_dims: shapes.expand_dims,
    np.flip: shapes.flip,
    np.fliplr: shapes.fliplr,
    np.flipud: shapes.flipud,
    np.moveaxis: shapes.moveaxis,
    np.ndim: shapes.ndim,
    np.nonzero: shapes.nonzero,
    np.ravel: shapes.ravel,
    np.reshape: shapes.reshape,
    np.shape: shapes.shape,
    np.size: shapes.size,
    np.squeeze: shapes.squeeze,
    np.stack: shapes.stack,
    np.swapaxes: shapes.swapaxes,
    np.take: shapes.take,
    np.take_along_axis: shapes.take_along_axis,
    np.transpose: shapes.transpose,
    np.argpartition: ordering.argpartition,
    np.argsort: ordering.argsort,
    np.lexsort: ordering.lexsort,
    np.median: ordering.median,
    np.partition: ordering.partition,
    np.percentile: ordering.percentile,
    np.quantile: ordering.quantile,
    np.sort: ordering.sort,
    np.argwhere: grouping.argwhere,
    np.bincount: grouping.bincount,
    np.count_nonzero: grouping.count_nonzero,
    np.digitize: grouping.digitize,
    np.flatnonzero: grouping.flatnonzero,
    np.histogram: grouping.histogram,
    np.intersect1d: grouping.intersect1d,
    np.isin: grouping.isin,
    np.repeat: grouping.repeat,
    np.searchsorted: grouping.searchsorted,
    np.setdiff1d: grouping.setdiff1d,
    np.union1d: grouping.union1d,
    np.unique: grouping.unique,
    np.unique_all: grouping.unique_all,
    np.unique_counts: grouping.unique_counts,
    np.unique_inverse: grouping.unique_inverse,
    np.unique_values: grouping.unique_values,
    np.empty_like: like.zeros_like,
    np.full_like: like.full_like,
    np.ones_like: like.ones_like,
    np.zeros_like: like.zeros_like,
}
# Make a TypeError about arguments name NumPy's function.
for _function, _implementation in FUNCTIONS.items():
    _implementation.__qualname__ = _function.__name__

OPERATIONS = Operations(
    functions=FUNCTIONS,
    apply_ufunc=ufuncs.dispatch,
    power=ufuncs.power,
    apply_to_numbers=numbers.apply_operator,
    index=sharing.index,
    read_view=sharing.read_view,
    assign=assignments.assign,
    assign_attribute=assignments.assign_attribute,
    flat=assignments.Flat,
    at=at.at,
)
