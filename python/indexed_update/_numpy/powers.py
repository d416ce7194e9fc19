"""The simpler functions that NumPy computes in place of some powers.

They differ from C's `pow` at zeros and infinities: the root of -inf is NaN, but its power is inf.
"""

import operator
from typing import Any

import numpy as np

from .._core.dtypes import FLOAT32, FLOAT64, DType, get_kind
from .._core.formulas import FORMULAS, Formula
from .._core.scalars import Scalar
from .._core.tracer import Tracer, is_weak
from .._core.values import get_dtype

_Shortcuts = dict[float, np.ufunc]

_ROOT: _Shortcuts = {0.5: np.sqrt}
_WHOLE: _Shortcuts = {-1: np.reciprocal, 2: np.square}


def _find_shortcuts(base: Any, exponent: Any, dtype: DType, is_operator: bool) -> _Shortcuts:
    """Returns the shortcuts that NumPy takes here, if they change more than the rounding."""
    if np.ndim(exponent) or (is_operator and not np.ndim(base)):
        return {}
    kind = get_kind(get_dtype(exponent))
    by_operator = is_operator and is_weak(exponent) and get_dtype(base).kind in "fc"
    if kind == "f" and (by_operator or dtype in (FLOAT32, FLOAT64)):
        return _ROOT
    return _WHOLE if by_operator and kind == "i" and dtype.kind == "c" else {}


def _choose_at_run_time(shortcuts: _Shortcuts) -> Formula:
    """The side that is not chosen gets a base of 1, so that it adds no NaN to a derivative."""

    def formula(x: Scalar, y: Scalar) -> Scalar:
        base, choices = x, []
        for exponent, ufunc in shortcuts.items():
            applies = y.equals(exponent)
            if ufunc is np.sqrt:
                # Use sqrt only where it differs from pow, which has a derivative in `y`.
                applies = applies & (x.equals(0) | ~FORMULAS[np.isfinite](x))
            choices.append((applies, FORMULAS[ufunc](applies.select(x, 1))))
            base = applies.select(x.like(1), base)
        result = base**y
        for applies, shortcut in choices:
            result = applies.select(shortcut, result)
        return result

    return formula


def choose_power(base: Any, exponent: Any, dtype: DType, *, is_operator: bool) -> Formula:
    """Returns the formula of `base ** exponent`, or else of `np.power`, in `dtype`."""
    shortcuts = _find_shortcuts(base, exponent, dtype, is_operator)
    if isinstance(exponent, Tracer):
        return _choose_at_run_time(shortcuts)
    if get_kind(dtype) == "f":
        shortcuts = {**shortcuts, **_WHOLE, 1: np.positive}
    ufunc = None if np.ndim(exponent) else shortcuts.get(np.asarray(exponent).item())
    return operator.pow if ufunc is None else lambda x, _: FORMULAS[ufunc](x)
