"""A stand-in for an array whose elements do not matter."""

import operator
from collections.abc import Iterable

from numpy.typing import DTypeLike

from .dtypes import to_dtype


class ShapeDtype:
    """The shape and the dtype of an array, for `lower` and `eval_shape`.

    `None` stands for an extent that is known only at run time, as in `ShapeDtype((None, 3), "f4")`.
    """

    __slots__ = ("dtype", "shape")

    def __init__(self, shape: int | Iterable[int | None], dtype: DTypeLike) -> None:
        extents = shape if isinstance(shape, Iterable) else [operator.index(shape)]
        self.shape = tuple(None if n is None else operator.index(n) for n in extents)
        self.dtype = to_dtype(dtype)
        if not all(n is None or 0 <= n < 2**63 for n in self.shape):
            raise ValueError(
                f"expected extents that are not negative and fit in int64, or None for an unknown "
                f"one, but found {self.shape}"
            )

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, ShapeDtype):
            return NotImplemented
        return (self.shape, self.dtype) == (other.shape, other.dtype)

    def __hash__(self) -> int:
        return hash((self.shape, self.dtype))

    def __repr__(self) -> str:
        return f"ShapeDtype({self.shape}, {self.dtype.name!r})"
