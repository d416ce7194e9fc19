"""One element in the IR, with the primitive operations on it and NumPy's casts."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from .. import _native
from .dtypes import (
    BOOL,
    FLOAT32,
    INT32,
    INT64,
    UINT64,
    DType,
    get_element,
    get_kind,
    get_part_dtype,
    is_half,
)
from .trace import get_trace

Operand: TypeAlias = "Scalar | complex"


class UnsupportedKindError(TypeError):
    """An operation is not defined on this kind of number."""


def is_bfloat16(dtype: DType) -> bool:
    return get_element(dtype) == "bf16"


def by_kind(**names: str) -> Callable[..., "Scalar"]:
    """Picks an op by dtype kind: `iu="arith.addi"` covers kinds "i" and "u". "" is a no-op."""
    table = {kind: name for kinds, name in names.items() for kind in kinds}

    def apply(x: "Scalar", *others: Operand) -> "Scalar":
        if x.kind not in table:
            raise UnsupportedKindError
        return x.apply(table[x.kind], *others) if table[x.kind] else x

    return apply


def _comparison(name: str) -> Callable[["Scalar", Operand], "Scalar"]:
    def compare(x: "Scalar", other: Operand) -> "Scalar":
        if x.kind == "c":
            raise UnsupportedKindError
        return x.compare({"f": "o", "i": "s"}.get(x.kind, "u") + name, other)

    return compare


class Scalar:
    """An SSA scalar. An operator's operands share a dtype, which a Python number adopts."""

    def __init__(self, value: _native.Value, dtype: DType) -> None:
        self.value = value
        self.dtype = dtype
        self.kind = get_kind(dtype)

    @staticmethod
    def constant(number: Any, dtype: DType) -> "Scalar":
        return Scalar(get_trace().add_constant(np.array(number, dtype)), dtype)

    def like(self, other: Operand) -> "Scalar":
        return other if isinstance(other, Scalar) else Scalar.constant(other, self.dtype)

    def apply(self, name: str, *others: Operand, dtype: DType | None = None) -> "Scalar":
        dtype = self.dtype if dtype is None else dtype
        operands = [self.value, *(self.like(other).value for other in others)]
        return Scalar(get_trace().builder.operation(name, operands, get_element(dtype)), dtype)

    def compare(self, predicate: str, other: Operand) -> "Scalar":
        builder = get_trace().builder
        return Scalar(builder.compare(predicate, self.value, self.like(other).value), BOOL)

    def equals(self, other: Operand) -> "Scalar":
        if self.kind == "c":
            return self.apply("complex.eq", other, dtype=BOOL)
        return self.compare("oeq" if self.kind == "f" else "eq", other)

    def select(self, if_true: "Scalar", if_false: Operand) -> "Scalar":
        return self.apply("arith.select", if_true, if_true.like(if_false), dtype=if_true.dtype)

    __add__ = by_kind(b="arith.ori", iu="arith.addi", f="arith.addf", c="complex.add")
    __sub__ = by_kind(iu="arith.subi", f="arith.subf", c="complex.sub")
    __mul__ = by_kind(b="arith.andi", iu="arith.muli", f="arith.mulf", c="complex.mul")
    __and__ = by_kind(biu="arith.andi")
    __or__ = by_kind(biu="arith.ori")
    __xor__ = by_kind(biu="arith.xori")
    __lt__, __le__ = _comparison("lt"), _comparison("le")
    __gt__, __ge__ = _comparison("gt"), _comparison("ge")

    def __invert__(self) -> "Scalar":
        return self ^ Scalar.constant(~np.zeros((), self.dtype), self.dtype)

    def __truediv__(self, other: Operand) -> "Scalar":
        """Integers truncate, and give 0 for a zero divisor."""
        divide = get_trace().builder.divide
        return Scalar(divide(self.value, self.like(other).value, self.kind == "u"), self.dtype)

    def __pow__(self, other: Operand) -> "Scalar":
        power = get_trace().builder.power
        return Scalar(power(self.value, self.like(other).value, self.kind == "u"), self.dtype)

    @property
    def real(self) -> "Scalar":
        if self.kind != "c":
            return self
        return self.apply("complex.re", dtype=get_part_dtype(self.dtype))

    @property
    def imag(self) -> "Scalar":
        if self.kind != "c":
            return self.like(0)
        return self.apply("complex.im", dtype=get_part_dtype(self.dtype))

    def cast(self, dtype: DType) -> "Scalar":
        """Converts as `numpy.ndarray.astype` does."""
        kind = get_kind(dtype)
        if dtype == self.dtype:
            return self
        if kind == "b":
            return ~self.equals(0)
        if kind == "c":
            part = get_part_dtype(dtype)
            return self.real.cast(part).apply("complex.create", self.imag.cast(part), dtype=dtype)
        if self.kind == "c":
            return self.real.cast(dtype)
        if self.kind == "f":
            return self._resize_float(dtype) if kind == "f" else self._truncate(dtype)
        if kind == "f":
            return self.apply("arith.sitofp" if self.kind == "i" else "arith.uitofp", dtype=dtype)
        if self.kind == "b" or self.dtype.itemsize < dtype.itemsize:
            return self.apply("arith.extsi" if self.kind == "i" else "arith.extui", dtype=dtype)
        if self.dtype.itemsize > dtype.itemsize:
            return self.apply("arith.trunci", dtype=dtype)
        return Scalar(self.value, dtype)

    def _resize_float(self, dtype: DType) -> "Scalar":
        if is_half(self.dtype) and is_half(dtype):
            return self.cast(FLOAT32).cast(dtype)
        is_wider = dtype.itemsize > self.dtype.itemsize
        return self.apply("arith.extf" if is_wider else "arith.truncf", dtype=dtype)

    def _truncate(self, dtype: DType) -> "Scalar":
        """Converts a float to an integer. Out of range it gives x86's result (0 for bfloat16),
        since poison would defeat a later bounds check."""
        x = self.cast(FLOAT32) if is_half(self.dtype) else self
        if is_bfloat16(self.dtype):
            limits = np.iinfo(dtype)
            x = ((x >= float(limits.min)) & (x < float(limits.max + 1))).select(x, 0)
        wide = INT32 if np.can_cast(dtype, INT32) else INT64
        lowest = np.iinfo(wide).min
        fits = x.apply("math.absf") < -float(lowest)
        result = fits.select(x.apply("arith.fptosi", dtype=wide), lowest).cast(dtype)
        if dtype != UINT64:
            return result
        is_large = (x >= 2.0**63) & (x < 2.0**64)
        return is_large.select(x.apply("arith.fptoui", dtype=dtype), result)
