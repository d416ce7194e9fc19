"""The dtypes in which a ufunc computes. NumPy itself chooses them."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._core.dtypes import (
    WEAK_TYPES,
    DType,
    get_working_dtype,
    to_dtype,
)
from .._core.formulas import Formula
from .._core.scalars import Scalar, UnsupportedKindError
from .._core.tracer import is_weak
from .._core.values import (
    get_dtype,
)


def resolve_dtypes(
    ufunc: np.ufunc, operands: list[Any], dtype: Any, casting: str = "same_kind"
) -> list[DType]:
    given = [WEAK_TYPES[get_dtype(x).kind] if is_weak(x) else get_dtype(x) for x in operands]
    options: dict[str, Any] = {"casting": casting}
    if dtype is not None:
        options["signature"] = (*[None] * ufunc.nin, np.dtype(dtype))
    return [to_dtype(found) for found in ufunc.resolve_dtypes((*given, None), **options)]


def compute(formula: Formula, dtypes: list[DType], *elements: Scalar) -> Scalar:
    pairs = zip(elements, dtypes, strict=False)
    return formula(*(x.cast(to).cast(get_working_dtype(to)) for x, to in pairs))


@contextlib.contextmanager
def naming_kind(ufunc: np.ufunc, dtype: DType) -> Iterator[None]:
    try:
        yield
    except UnsupportedKindError:
        raise TypeError(
            f"numpy.{ufunc.__name__} is not supported on traced arrays of {dtype}"
        ) from None
