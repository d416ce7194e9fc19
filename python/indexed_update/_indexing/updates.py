"""Builds the op of a read or an update, with the options of `x.at[...]`."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .. import _native
from .._core.dtypes import DType, get_working_dtype, to_dtype
from .._core.trace import emit
from .._core.tracer import Tracer
from .._core.values import holds_tracer, to_tracer
from .subscripts import build_access

_MODES = {
    "error": "error",
    "drop": "drop",
    "fill": "drop",
    "clip": "clip",
    "wrap": "wrap",
    "promise_in_bounds": "unchecked",
}
# The ops that would take an unsigned integer for a signed one.
_SIGNED_OPS = ("iu.div", "iu.pow", "iu.min", "iu.max")


class Settings(NamedTuple):
    """The options of one read or update."""

    mode: str | None = None
    indices_are_sorted: bool = False
    unique_indices: bool = False
    wrap_negative_indices: bool = True
    fill_value: Any = None
    unordered: bool = False
    accumulate: Any = None
    inplace: bool = False

    def get_oob(self) -> str:
        default = "error" if self.fill_value is None else "fill"
        mode = default if self.mode is None else self.mode
        if mode not in _MODES:
            raise ValueError(f"expected a mode of {', '.join(_MODES)}, but found {mode!r}")
        if self.fill_value is not None and _MODES[mode] != "drop":
            raise ValueError(f"fill_value needs the mode 'fill' or 'drop', but found {mode!r}")
        return _MODES[mode]

    def accumulates_widely(self, dtype: DType) -> bool:
        wanted = dtype if self.accumulate is None else to_dtype(self.accumulate)
        if wanted not in (dtype, get_working_dtype(dtype)):
            raise ValueError(
                f"cannot accumulate {dtype} in {wanted}; only float16 and bfloat16 can be "
                "accumulated in another dtype, which is float32"
            )
        return bool(wanted != dtype)

    def get_flags(self) -> list[str]:
        flags = {
            "sorted": self.indices_are_sorted,
            "unique": self.unique_indices,
            "absolute": not self.wrap_negative_indices,
            "unordered": self.unordered,
            "inplace": self.inplace,
        }
        return [name for name, is_set in flags.items() if is_set]


def to_fill(fill_value: Any, dtype: DType) -> Any:
    """Returns a Python number that `dtype` holds. The defaults are JAX's."""
    if fill_value is None and dtype.kind in "iu":
        return np.iinfo(dtype).min if dtype.kind == "i" else np.iinfo(dtype).max
    if holds_tracer(fill_value) or np.ndim(fill_value):
        raise TypeError("fill_value must be one number that is not traced; write `np.where`")
    return np.array(np.nan if fill_value is None else fill_value, dtype).item()


def read(array: Tracer, key: Any, settings: Settings) -> Tracer:
    oob, fill = settings.get_oob(), None
    access = build_access(array, key, oob, settings.get_flags())
    if oob == "drop":
        fill = to_tracer(np.array(to_fill(settings.fill_value, array.dtype), array.dtype)).use()
    return Tracer(emit().read(access, fill), array.dtype)


class Update(NamedTuple):
    """An update whose value has been cast. It lacks only its array and its subscript."""

    op: str
    value: Tracer | None
    settings: Settings = Settings()
    # Traces the region of an `iu.apply`.
    body: Callable[[list[_native.Value]], list[_native.Value]] | None = None

    def build(self, array: Tracer, key: Any) -> Tracer:
        dtype, flags = array.dtype, self.settings.get_flags()
        if dtype.kind == "u" and self.op in _SIGNED_OPS:
            flags.append("unsigned")
        accumulates = self.settings.accumulates_widely(dtype) and self.body is None
        access = build_access(array, key, self.settings.get_oob(), flags)
        value = None if self.value is None else self.value.use()
        return Tracer(emit().update(self.op, access, value, self.body, accumulates), dtype)
