"""NumPy's elementwise functions on traced arrays. NumPy itself chooses the dtypes."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .._core.dtypes import (
    BOOL,
    INT64,
    WEAK_TYPES,
    DType,
    get_kind,
    get_working_dtype,
    to_dtype,
    verify_same_kind,
)
from .._core.formulas import COMPARISONS, FORMULAS, Formula, get_formula
from .._core.scalars import Scalar, UnsupportedKindError
from .._core.tracer import IMPLEMENTATIONS, Tracer, implements, is_weak
from .._core.values import (
    adapt_weak,
    alias,
    cast,
    get_dtype,
    map_elements,
    promote,
    to_operand,
    to_tracer,
)
from .._indexing.assignments import modify, replace_part, store, to_target
from .._indexing.sharing import take_part
from .._indexing.subscripts import Key
from .._indexing.updates import Settings, combine, update, verify_exponent
from .powers import choose_power

_UPDATES: dict[Any, str] = {
    np.add: "add",
    np.subtract: "subtract",
    np.multiply: "multiply",
    np.divide: "divide",
    np.minimum: "min",
    np.maximum: "max",
}


def _resolve_dtypes(ufunc: np.ufunc, operands: list[Any], dtype: Any) -> list[DType]:
    given = [WEAK_TYPES[get_dtype(x).kind] if is_weak(x) else get_dtype(x) for x in operands]
    options: dict[str, Any] = {}
    if dtype is not None:
        options["signature"] = (*[None] * ufunc.nin, np.dtype(dtype))
    return [to_dtype(found) for found in ufunc.resolve_dtypes((*given, None), **options)]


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


def _compute(formula: Formula, dtypes: list[DType], *elements: Scalar) -> Scalar:
    pairs = zip(elements, dtypes, strict=False)
    return formula(*(x.cast(to).cast(get_working_dtype(to)) for x, to in pairs))


@contextlib.contextmanager
def _naming_kind(ufunc: np.ufunc, dtype: DType) -> Iterator[None]:
    try:
        yield
    except UnsupportedKindError:
        raise TypeError(
            f"numpy.{ufunc.__name__} is not supported on traced arrays of {dtype}"
        ) from None


def _apply(
    ufunc: np.ufunc, inputs: tuple[Any, ...], dtype: DTypeLike | None, *, is_operator: bool = False
) -> Tracer:
    operands = [to_operand(x) for x in inputs]
    if ufunc in COMPARISONS:
        operands = _prepare_comparison(operands)
    *dtypes, result_dtype = _resolve_dtypes(ufunc, operands, dtype)
    if ufunc is np.matmul:
        product: Tracer = IMPLEMENTATIONS[ufunc](*map(cast, operands, dtypes))
        return product
    chosen = get_formula(ufunc, dtypes[0])
    if ufunc is np.power:
        verify_exponent(operands[1], result_dtype)
        chosen = choose_power(operands[0], operands[1], result_dtype, is_operator=is_operator)

    formula = functools.partial(_compute, chosen, dtypes)
    with _naming_kind(ufunc, dtypes[0]):
        return map_elements(formula, result_dtype, *map(adapt_weak, operands, dtypes))


def _store(result: Tracer, target: Tracer) -> Tracer:
    verify_same_kind(result.dtype, target.dtype)
    store(cast(result, target.dtype), target)
    return target


def _has_op(ufunc: np.ufunc, dtype: DType, value: Any, computed: DType) -> bool:
    """Returns whether an update op, given `value` in `dtype`, equals NumPy's in `computed`."""
    kinds = get_kind(dtype) + get_kind(computed)
    if ufunc not in _UPDATES or (ufunc is np.divide and kinds[0] not in "fc"):
        return False
    if ufunc in (np.minimum, np.maximum):
        return kinds == "ff" or (computed == dtype and kinds != "cc")
    if computed == dtype or set(kinds) <= {"i", "u"}:
        return True
    # Rounding twice does no harm where the first format has twice the precision.
    if kinds != "ff" or isinstance(value, Tracer):
        return False
    with np.errstate(all="ignore"):
        return np.array_equal(value.astype(dtype).astype(computed), value.astype(computed))


def _apply_at(ufunc: np.ufunc, target: Any, key: Any, *values: Any) -> None:
    """`ufunc.at` takes Python's numbers for 64-bit arrays, and casts each result back."""
    array = to_target(target)
    operands = [x if isinstance(x, Tracer) else np.asarray(x) for x in map(to_operand, values)]
    operands = [cast(x, x.dtype) if isinstance(x, Tracer) else x for x in operands]
    *dtypes, computed = _resolve_dtypes(ufunc, [array, *operands], None)
    if ufunc is np.power:
        verify_exponent(operands[0], computed)
    is_op = not array.part and ufunc.nin == 2 and _has_op(ufunc, array.dtype, operands[0], computed)

    def formula(element: Scalar, *others: Scalar) -> Scalar:
        own = getattr(element, array.part) if array.part else element
        result = (
            _compute(get_formula(ufunc, dtypes[0]), dtypes, own, *others)
            .cast(computed)
            .cast(array.dtype)
        )
        return replace_part(element, array.part, result) if array.part else result

    def change(base: Tracer, items: Any, value: Tracer | None) -> Tracer:
        if is_op:
            return update(_UPDATES[ufunc], base, items, cast(value, base.dtype), Settings())
        return combine(formula, base, items, value, Settings())

    with _naming_kind(ufunc, dtypes[0]):
        modify(array, Key(key), to_tracer(operands[0]) if operands else None, change)


def _verify_product_fits(product: Tracer, target: Tracer, matrix_axes: int) -> None:
    """Of the axes of a product, only those of the batch broadcast."""
    start = product.ndim - matrix_axes
    pairs = zip(product.static_shape[start:], target.static_shape[start:], strict=True)
    if product.ndim != target.ndim or any(have == 1 != want for have, want in pairs):
        raise ValueError(f"cannot store the product, {product}, in {target}")


@implements(np.ufunc)
def _dispatch(ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
    if method == "at" and ufunc in FORMULAS:
        return _apply_at(ufunc, *inputs)

    name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
    if method != "__call__" or (ufunc not in FORMULAS and ufunc not in (np.matmul, np.divmod)):
        raise TypeError(f"numpy.{name} is not supported on traced arrays")
    allowed = {"out", "dtype"} if ufunc.nout == 1 else set()
    if unsupported := sorted(kwargs.keys() - allowed):
        raise TypeError(f"numpy.{name} does not support `{unsupported[0]}=` on traced arrays")
    if ufunc is np.divmod:
        return np.floor_divide(*inputs), np.remainder(*inputs)

    result = _apply(ufunc, inputs, kwargs.get("dtype"))
    if "out" not in kwargs:
        return result
    target = to_target(kwargs["out"][0])
    if ufunc is np.matmul:
        _verify_product_fits(result, target, sum(np.ndim(x) > 1 for x in inputs))
    return _store(result, target)


@implements(pow)
def _raise(base: Any, exponent: Any, out: Tracer | None = None) -> Tracer:
    """`**`. Unlike `np.power`, it squares an array of booleans in `int8`."""
    if type(exponent) is int and exponent == 2 and base.ndim:
        result = _apply(np.square, (base,), None)
    else:
        result = _apply(np.power, (base, exponent), None, is_operator=True)
    return result if out is None else _store(result, to_target(out))


@implements(np.astype)
def _astype(x: Tracer, dtype: DTypeLike, /, *, copy: bool = True) -> Tracer:
    if not copy and not x.is_number and x.dtype == dtype:
        return x
    return cast(Tracer(x.use(), x.dtype) if x.is_scalar else _copy(x), to_dtype(dtype))


@implements(np.copy)
def _copy(a: Tracer) -> Tracer:
    return Tracer(a.use(), a.dtype).as_array(a.get_copy_layout())


@implements(np.where)
def _where(condition: Any, /, *choices: Any) -> Any:
    if not choices:
        return np.nonzero(condition)
    if len(choices) != 2:
        raise ValueError("either both or neither of x and y should be given")
    operands = [to_operand(choice) for choice in choices]
    dtype = to_dtype(promote(*operands))
    result = map_elements(
        lambda test, x, y: test.cast(BOOL).select(x.cast(dtype), y.cast(dtype)),
        dtype,
        to_tracer(condition),
        *(adapt_weak(x, dtype) for x in operands),
    )
    return result if result.ndim else result.as_array()


def _limit(array: Tracer, ufunc: np.ufunc, bound: Any) -> Any:
    """A traced Python integer that lies beyond the dtype's range limits nothing."""
    if isinstance(bound, Tracer) and bound.is_weak and promote(array, bound).kind in "iu":
        limits = np.iinfo(promote(array, bound))
        extreme = limits.min if ufunc is np.maximum else min(limits.max, 2**63 - 1)
        bound = Tracer(ufunc(bound, extreme).use(), INT64, is_number=True)
    return array if bound is None else ufunc(array, bound)


@implements(np.clip)
def _clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    array = to_tracer(a)
    result = alias(array) if array.is_scalar else _copy(array)
    low, high = (min if a_min is None else a_min), (max if a_max is None else a_max)
    if result.dtype.kind in "iu":
        limits = np.iinfo(result.dtype)
        low = None if type(low) is int and low <= limits.min else low
        high = None if type(high) is int and high >= limits.max else high
    return _limit(_limit(result, np.maximum, low), np.minimum, high)


@implements(np.real)
def _real(val: Tracer) -> Tracer:
    return take_part(val, "real")


@implements(np.imag)
def _imag(val: Tracer) -> Tracer:
    return take_part(val, "imag")


@implements(np.result_type)
def _result_type(*arrays_and_dtypes: Any) -> DType:
    return np.result_type(
        *(
            (WEAK_TYPES[x.dtype.kind]() if x.is_weak else x.dtype) if isinstance(x, Tracer) else x
            for x in arrays_and_dtypes
        )
    )
