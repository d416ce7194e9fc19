"""NumPy's ufuncs on traced arrays."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .._core.formulas import COMPARISONS, FORMULAS, get_formula
from .._core.tracer import Tracer, is_weak
from .._core.values import (
    adapt_weak,
    cast,
    get_dtype,
    map_elements,
    promote,
    to_operand,
)
from .._indexing import views
from .._indexing.assignments import store, to_target
from .._indexing.casts import verify_exponent
from .arguments import to_array, to_mask, verify_cast
from .grouping import reduceat
from .powers import choose_power
from .products import matmul
from .promotion import compute, naming_kind, resolve_dtypes
from .reductions import accumulate, reduce
from .ufunc_at import apply_at


def _prepare_comparison(operands: list[Any]) -> list[Any]:
    """Python's integers compare exactly, even with a dtype that cannot hold them."""
    if any(get_dtype(x).kind not in "iu" for x in operands):
        return operands
    limits = np.iinfo(promote(*operands)) if any(map(is_weak, operands)) else None

    def prepare(x: Any) -> Any:
        if isinstance(x, Tracer):
            return cast(x, x.dtype)
        if limits is None or not is_weak(x) or limits.min <= x <= limits.max:
            return x
        return np.asarray(x if -(2**63) <= x < 2**64 else np.sign(x) * np.inf)

    return [prepare(x) for x in operands]


def _apply(
    ufunc: np.ufunc,
    inputs: tuple[Any, ...],
    dtype: DTypeLike | None,
    casting: str = "same_kind",
    *,
    is_operator: bool = False,
) -> Tracer:
    operands = [to_operand(x) for x in inputs]
    if ufunc in COMPARISONS:
        operands = _prepare_comparison(operands)
    *dtypes, result_dtype = resolve_dtypes(ufunc, operands, dtype, casting)
    if ufunc is np.matmul:
        return matmul(*map(cast, operands, dtypes))
    chosen = get_formula(ufunc, dtypes[0])
    if ufunc is np.power:
        verify_exponent(operands[1], result_dtype)
        chosen = choose_power(operands[0], operands[1], result_dtype, is_operator=is_operator)

    formula = functools.partial(compute, chosen, dtypes)
    with naming_kind(ufunc, dtypes[0]):
        return map_elements(formula, result_dtype, *map(adapt_weak, operands, dtypes))


def _store(result: Tracer, target: Tracer, casting: str = "same_kind", mask: Any = None) -> Tracer:
    verify_cast(result.dtype, target.dtype, casting)
    values: Any = cast(result, target.dtype)
    if mask is not None:
        values = np.where(views.broadcast(mask, target.shape), values, target)
    store(values, target)
    return target


def _verify_product_fits(product: Tracer, target: Tracer, matrix_axes: int) -> None:
    """For `matmul(out=)`: only the batch axes may broadcast."""
    start = product.ndim - matrix_axes
    pairs = zip(product.static_shape[start:], target.static_shape[start:], strict=True)
    if product.ndim != target.ndim or any(have == 1 != want for have, want in pairs):
        raise ValueError(f"cannot store the product, {product}, in {target}")


def _call(
    ufunc: np.ufunc,
    *inputs: Any,
    out: Any = None,
    where: Any = True,
    dtype: Any = None,
    casting: str = "same_kind",
) -> Any:
    mask = None if where is True else to_mask(where)
    if ufunc is np.power and mask is not None and get_dtype(to_operand(inputs[1])).kind == "i":
        # An exponent that is left out may be negative.
        exponent = inputs[1] if is_weak(inputs[1]) else np.where(mask, inputs[1], 0)
        inputs = inputs[0], exponent
    result = _apply(ufunc, inputs, dtype, casting)
    if out is None:
        # NumPy leaves the other elements unspecified.
        return result if mask is None else np.where(mask, result, np.zeros((), result.dtype))[()]
    target = to_target(out)
    if ufunc is np.matmul:
        _verify_product_fits(result, target, sum(np.ndim(x) > 1 for x in inputs))
    return _store(result, target, casting, mask)


def _outer(ufunc: np.ufunc, a: Any, b: Any, **options: Any) -> Any:
    left, right = to_array(a), to_array(b)
    return _call(ufunc, left[(..., *[None] * right.ndim)], right, **options)


_CALL_OPTIONS = {"casting", "dtype", "out", "where"}
# The implementation of each method, and the options that it takes.
_METHODS: dict[str, tuple[Callable[..., Any], set[str]]] = {
    "__call__": (_call, _CALL_OPTIONS),
    "outer": (_outer, _CALL_OPTIONS),
    "reduce": (reduce, {"axis", "dtype", "initial", "keepdims", "out", "where"}),
    "accumulate": (accumulate, {"axis", "dtype", "out"}),
}
# The ufuncs that have no formula, and can only be called.
_OTHER_OPTIONS: dict[Any, set[str]] = {np.matmul: {"dtype", "out"}, np.divmod: set()}


def dispatch(ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
    if method == "at" and ufunc in FORMULAS:
        return apply_at(ufunc, *inputs)
    if method == "reduceat" and ufunc in FORMULAS and "out" not in kwargs:
        return reduceat(ufunc, *inputs, **kwargs)

    name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
    is_other = method == "__call__" and ufunc in _OTHER_OPTIONS
    if method not in _METHODS or not (ufunc in FORMULAS or is_other):
        raise TypeError(f"numpy.{name} is not supported on traced arrays")
    implementation, allowed = _METHODS[method]
    if unsupported := sorted(kwargs.keys() - _OTHER_OPTIONS.get(ufunc, allowed)):
        raise TypeError(f"numpy.{name} does not support `{unsupported[0]}=` on traced arrays")
    if ufunc is np.divmod:
        return np.floor_divide(*inputs), np.remainder(*inputs)
    if "out" in kwargs:
        (kwargs["out"],) = kwargs["out"]
    return implementation(ufunc, *inputs, **kwargs)


def power(base: Any, exponent: Any, out: Tracer | None = None) -> Tracer:
    """`**`. Unlike `np.power`, it squares an array of booleans in `int8`."""
    if type(exponent) is int and exponent == 2 and base.ndim:
        result = _apply(np.square, (base,), None)
    else:
        result = _apply(np.power, (base, exponent), None, is_operator=True)
    return result if out is None else _store(result, to_target(out))
