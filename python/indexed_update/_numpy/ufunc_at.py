"""`ufunc.at` on traced arrays."""

from typing import Any

import numpy as np

from .._core.dtypes import (
    DType,
    get_kind,
)
from .._core.formulas import get_formula
from .._core.scalars import Scalar
from .._core.tracer import Tracer
from .._core.values import (
    cast,
    to_operand,
    to_tracer,
)
from .._indexing.assignments import modify, replace_part, to_target
from .._indexing.casts import OPS, from_formula, verify_exponent
from .._indexing.subscripts import Key
from .._indexing.updates import Settings, Update
from .promotion import compute, naming_kind, resolve_dtypes


def _has_op(ufunc: np.ufunc, dtype: DType, value: Any, computed: DType) -> bool:
    """Returns whether an update op in `dtype` matches NumPy, which computes in `computed`."""
    kinds = get_kind(dtype) + get_kind(computed)
    if ufunc not in OPS or ufunc is np.power or (ufunc is np.divide and kinds[0] not in "fc"):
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


def apply_at(ufunc: np.ufunc, target: Any, key: Any, *values: Any) -> None:
    """`ufunc.at`, which treats Python numbers as 64-bit and casts each result back."""
    array = to_target(target)
    operands = [x if isinstance(x, Tracer) else np.asarray(x) for x in map(to_operand, values)]
    operands = [cast(x, x.dtype) if isinstance(x, Tracer) else x for x in operands]
    *dtypes, computed = resolve_dtypes(ufunc, [array, *operands], None)
    if ufunc is np.power:
        verify_exponent(operands[0], computed)
    is_op = not array.part and ufunc.nin == 2 and _has_op(ufunc, array.dtype, operands[0], computed)

    def formula(element: Scalar, *others: Scalar) -> Scalar:
        own = getattr(element, array.part) if array.part else element
        result = (
            compute(get_formula(ufunc, dtypes[0]), dtypes, own, *others)
            .cast(computed)
            .cast(array.dtype)
        )
        return replace_part(element, array.part, result) if array.part else result

    value = to_tracer(operands[0]) if operands else None
    if is_op:
        update = Update(OPS[ufunc], cast(value, array.dtype))
    else:
        update = from_formula(formula, array.buffer.dtype, value, Settings())
    with naming_kind(ufunc, dtypes[0]):
        modify(array, Key(key), update)
