"""NumPy's dtypes as element types, and the host's arrays and numbers."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .frameworks import import_host_tensor

DType: TypeAlias = np.dtype[Any]
HostArray: TypeAlias = NDArray[Any]

BOOL = np.dtype(np.bool_)
INT32 = np.dtype(np.int32)
INT64 = np.dtype(np.int64)
UINT64 = np.dtype(np.uint64)
FLOAT32 = np.dtype(np.float32)
FLOAT64 = np.dtype(np.float64)

# As in NumPy 2, Python's numbers are *weak*: they take the precision of the arrays they meet.
WEAK_DTYPES: dict[type, DType] = {int: INT64, float: FLOAT64, complex: np.dtype(np.complex128)}
WEAK_TYPES: dict[str, type] = {"i": int, "f": float, "c": complex}

_KINDS = "buifc"
_ELEMENTS = {
    "b1": "i1",
    **{f"{kind}{size}": f"i{8 * size}" for kind in "iu" for size in (1, 2, 4, 8)},
    **{f"f{size}": f"f{8 * size}" for size in (2, 4, 8)},
    "c8": "complex<f32>",
    "c16": "complex<f64>",
}


def _find_element(dtype: DType) -> str | None:
    if dtype.type.__name__ == "bfloat16":
        return "bf16"
    return _ELEMENTS.get(f"{dtype.kind}{dtype.itemsize}") if dtype.isbuiltin != 2 else None


def is_supported(dtype: DType) -> bool:
    return _find_element(dtype) is not None


def get_element(dtype: DType) -> str:
    """Returns the MLIR type of the elements."""
    element = _find_element(dtype)
    if element is None:
        raise TypeError(f"the dtype {dtype} is not supported")
    return element


def from_element(element: str) -> DType:
    """Returns a dtype whose MLIR type is `element`. An integer is signed."""
    if element == "bf16":
        import ml_dtypes  # Needed only by those who use the dtype.

        return to_dtype(ml_dtypes.bfloat16)
    return to_dtype(next(code for code, known in _ELEMENTS.items() if known == element))


def to_dtype(dtype: DTypeLike) -> DType:
    """Returns a supported dtype, in this machine's byte order."""
    given = np.dtype(dtype)
    get_element(given)
    return np.dtype(given.type)


def get_kind(dtype: DType) -> str:
    """Returns NumPy's letter for the kind, with bfloat16 among the floats."""
    return "f" if dtype.kind == "V" else dtype.kind


def is_half(dtype: DType) -> bool:
    return get_kind(dtype) == "f" and dtype.itemsize == 2


def get_working_dtype(dtype: DType) -> DType:
    """Returns the dtype that NumPy computes in."""
    return FLOAT32 if is_half(dtype) else dtype


def get_part_dtype(dtype: DType) -> DType:
    """Returns the dtype of the real part."""
    return np.dtype(f"f{dtype.itemsize // 2}") if dtype.kind == "c" else dtype


def verify_same_kind(source: DType, target: DType, *, is_weak: bool = False) -> None:
    kind = "u" if is_weak and source.kind == "i" else get_kind(source)
    if _KINDS.index(kind) > _KINDS.index(get_kind(target)):
        name = f"a Python {WEAK_TYPES[source.kind].__name__}" if is_weak else source
        raise TypeError(f"cannot cast {name} to {target} according to the rule 'same_kind'")


def to_host_array(value: Any) -> HostArray:
    """Returns a plain NumPy array, without copying one or anything with DLPack."""
    if type(value) is np.ndarray:
        return value
    if isinstance(value, np.ma.MaskedArray):
        raise TypeError("masked arrays are not supported; pass the data and the mask separately")
    if hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray):
        return import_host_tensor(value)
    kind = type(value)
    has_own_rules = isinstance(value, np.ndarray) and (
        kind.__array_ufunc__ is not np.ndarray.__array_ufunc__
        or kind.__mul__ is not np.ndarray.__mul__
    )
    if has_own_rules:
        raise TypeError(f"a {kind.__name__} has arithmetic of its own; pass `np.asarray(x)`")
    return np.asarray(value)
