"""ATen's views, constants, elementwise ops, reductions and products, on traced arrays.

The caller of a builder casts its result to the node's dtype.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch.fx import Node

from .._core.creation import arange, full
from .._core.dtypes import BOOL, get_working_dtype
from .._core.values import cast, to_tracer
from .._indexing.views import broadcast, reshape
from .rules import (
    Kind,
    along,
    convert,
    get_argument,
    get_dtype,
    get_sample,
    is_backward,
    is_tensor,
    rule,
    widen,
)
from .sizes import are_equal, get_static
from .tensors import DTYPES

# A product gains from fusion if it is bound by memory: if two extents are up to the first of these,
# or a layer's width is up to the second.
_MAX_SMALL_EXTENT, _MAX_NARROW_WIDTH = 512, 128

free = functools.partial(rule, Kind.FREE)
dense = functools.partial(rule, Kind.DENSE)

free("alias", "detach")(lambda _, x: x)
free("t")(lambda _, x: np.transpose(x))
free("permute")(lambda _, x, axes: np.transpose(x, axes))
free("transpose.int")(lambda _, x, i, j: np.swapaxes(x, i, j) if x.ndim else x)
free("select.int")(lambda _, x, axis, i: x[along(axis, x.ndim, i)])
free("full")(lambda node, shape, value, **_: full(shape, value, get_dtype(node)))
free("zeros")(lambda node, shape, **_: full(shape, 0, get_dtype(node)))
free("ones")(lambda node, shape, **_: full(shape, 1, get_dtype(node)))
free("scalar_tensor")(lambda node, value, **_: full((), value, get_dtype(node)))


@free("view", "_unsafe_view", "squeeze", "squeeze.dim", "squeeze.dims", "unsqueeze")
def _reshape(node: Node, x: Any, given: Any = None) -> Any:
    """An extent that stays is named as such, so that the reshape can be fused."""
    old = get_sample(node.args[0]).shape
    axes = (axis for axis, size in enumerate(old) if get_static(size) is None)

    def find_extent(axis: int, size: Any) -> Any:
        if (static := get_static(size)) is not None:
            return static
        own = next(axes, None)
        return x.shape[own] if own is not None and are_equal(old[own], size) else given[axis]

    return reshape(x, [find_extent(*pair) for pair in enumerate(get_sample(node).shape)])


@free("slice.Tensor")
def _slice(_: Node, x: Any, dim: int = 0, start: Any = None, end: Any = None, step: int = 1) -> Any:
    return x[along(dim, x.ndim, slice(start, end, step))]


@free("expand")
def _expand(_: Node, x: Any, shape: list[int], implicit: bool = False) -> Any:
    stays = (isinstance(n, int) and n < 0 for n in shape)
    return broadcast(x, [x.shape[i - len(shape)] if y else shape[i] for i, y in enumerate(stays)])


def _refuse_floats(node: Node) -> str | None:
    numbers = node, *node.args
    is_float = any(isinstance(get_sample(x), float | torch.SymFloat) for x in numbers)
    return "PyTorch rounds it in its own way" if is_float or get_dtype(node).kind != "i" else None


free("arange", "arange.start", "arange.start_step", refuse=_refuse_floats)(
    lambda _, *bounds, **__: arange(*bounds)
)


def _refuse_integers(node: Node) -> str | None:
    return None if get_sample(node).is_floating_point() else "it is taken only for floats"


def _arithmetic(names: str, formula: Callable[..., Any], **options: Any) -> None:
    """The arguments that are numbers or tensors are first given the result's dtype."""

    def build(node: Node, *args: Any, **kwargs: Any) -> Any:
        def adapt(x: Any) -> Any:
            return None if x is None else convert(x, get_working_dtype(get_dtype(node)))

        return formula(*map(adapt, args), **{name: adapt(x) for name, x in kwargs.items()})

    dense(*names.split(), **options)(build)


def _clamp(x: Any, min: Any = None, max: Any = None) -> Any:
    x = x if min is None else np.maximum(x, min)
    return x if max is None else np.minimum(x, max)


def _scale(x: Any, alpha: Any) -> Any:
    return x if alpha is None else alpha * x


_arithmetic("add.Tensor add.Scalar", lambda x, y, alpha=None: x + _scale(y, alpha))
_arithmetic("sub.Tensor sub.Scalar", lambda x, y, alpha=None: x - _scale(y, alpha))
_arithmetic("rsub.Tensor rsub.Scalar", lambda x, y, alpha=None: y - _scale(x, alpha))
_arithmetic("mul.Tensor mul.Scalar", np.multiply)
_arithmetic("div.Tensor div.Scalar", np.divide)
_arithmetic("maximum", np.maximum)
_arithmetic("minimum", np.minimum)
_arithmetic("bitwise_and.Tensor", np.bitwise_and)
_arithmetic("bitwise_or.Tensor", np.bitwise_or)
_arithmetic("bitwise_not", np.invert)
_arithmetic("logical_and", np.logical_and)
_arithmetic("logical_or", np.logical_or)
_arithmetic("logical_not", np.logical_not)
_arithmetic("neg", np.negative)
_arithmetic("abs", np.abs)
for _name in "cos", "exp", "log", "reciprocal", "sin", "sqrt", "tanh":
    _arithmetic(_name, getattr(np, _name))
_arithmetic("rsqrt", lambda x: 1 / np.sqrt(x))
_arithmetic("sigmoid", lambda x: 1 / (1 + np.exp(-x)))
_arithmetic("clamp clamp_min", _clamp)
_arithmetic("clamp_max", lambda x, max: _clamp(x, None, max))
_arithmetic("relu", lambda x: np.maximum(x, 0))
_arithmetic("leaky_relu", lambda x, slope=0.01: np.where(x > 0, x, x * slope))
_arithmetic("threshold_backward", lambda grad, x, least: np.where(x <= least, 0, grad))
_arithmetic("leaky_relu_backward", lambda g, x, slope, _: np.where(x > 0, g, g * slope))
_arithmetic("sigmoid_backward", lambda grad, y: grad * (1 - y) * y)
_arithmetic("tanh_backward", lambda grad, y: grad * (1 - y * y))

# For these exponents PyTorch does not call `pow`, which differs at -0 and at -inf.
_POWERS: dict[float, Callable[[Any], Any]] = {
    -2: lambda x: 1 / (x * x),
    -1: lambda x: 1 / x,
    -0.5: lambda x: 1 / np.sqrt(x),
    0.5: np.sqrt,
    2: lambda x: x * x,
    3: lambda x: x * x * x,
}


@dense("pow.Tensor_Scalar", refuse=_refuse_integers)
def _power(node: Node, x: Any, exponent: Any) -> Any:
    base = widen(x, get_dtype(node))
    is_special = isinstance(exponent, int | float) and exponent in _POWERS
    return _POWERS[exponent](base) if is_special else np.power(base, exponent)


def _compare(test: np.ufunc, node: Node, x: Any, y: Any) -> Any:
    # Only the kind of a number matters, and a symbolic one would gain a guard.
    first, second = map(get_sample, node.args)
    if not isinstance(second, torch.Tensor):
        second = to_tracer(y).dtype.type(0).item()
    dtype = DTYPES[torch.result_type(first, second)]
    return test(cast(x, dtype), convert(y, dtype))


for _name, _test in {
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
}.items():
    dense(f"{_name}.Tensor", f"{_name}.Scalar")(functools.partial(_compare, _test))


@dense("where.self")
def _where(node: Node, test: Any, x: Any, y: Any) -> Any:
    return np.where(cast(test, BOOL), cast(x, get_dtype(node)), cast(y, get_dtype(node)))


def _refuse_truncation(node: Node) -> str | None:
    source = get_sample([x for x in node.args if is_tensor(x)][-1])
    is_truncation = source.is_floating_point() and get_dtype(node).kind in "iu"
    return "a float that does not fit would give another integer" if is_truncation else None


dense("isnan")(lambda _, x: np.isnan(x))
dense("clone", "_to_copy", refuse=_refuse_truncation)(lambda _, x, **__: x)
dense("zeros_like")(lambda node, x, **_: full(x.shape, 0, get_dtype(node)))
dense("ones_like")(lambda node, x, **_: full(x.shape, 1, get_dtype(node)))
dense("repeat")(lambda _, x, counts: np.tile(x, counts))


@dense("copy", refuse=_refuse_truncation)
def _copy(_: Node, x: Any, source: Any, non_blocking: bool = False) -> Any:
    return np.broadcast_to(source, x.shape)


@dense("cat")
def _concatenate(node: Node, arrays: list[Any], dim: int = 0) -> Any:
    # PyTorch skips an empty vector among arrays of any rank.
    rank = get_sample(node).ndim
    return np.concatenate([cast(x, get_dtype(node)) for x in arrays if x.ndim == rank], dim)


def _reduce(
    reduce: Callable[..., Any], node: Node, x: Any, dim: Any = None, keepdim: bool = False, **_: Any
) -> Any:
    axes = tuple(dim) if dim and x.ndim else None
    return reduce(widen(cast(x, get_dtype(node)), get_dtype(node)), axis=axes, keepdims=keepdim)


dense("sum", "sum.dim_IntList")(functools.partial(_reduce, np.sum))
dense("mean", "mean.dim")(functools.partial(_reduce, np.mean))
dense("amax")(functools.partial(_reduce, np.max))
dense("amin")(functools.partial(_reduce, np.min))


def _refuse_product(node: Node) -> str | None:
    if get_sample(node).dtype not in (torch.float32, torch.float64):
        return "products are taken only in float32 and float64"
    if len(node.args) == 3 and (get_argument(node, "alpha"), get_argument(node, "beta")) != (1, 1):
        return "it is scaled"
    extents = *get_sample(node.args[-2]).shape, get_sample(node).shape[1]
    rows, *others = (math.inf if n is None else n for n in map(get_static, extents))
    widths = [rows, *others] if is_backward(node) else others
    if sorted([rows, *others])[1] > _MAX_SMALL_EXTENT and min(widths) > _MAX_NARROW_WIDTH:
        return "so large a product gains nothing from fusion"
    return None


dense("mm", refuse=_refuse_product)(lambda _, x, y: x @ y)
dense("addmm", refuse=_refuse_product)(lambda _, bias, x, y, **__: bias + x @ y)
