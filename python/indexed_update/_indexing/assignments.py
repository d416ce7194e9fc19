"""NumPy's ways to change an array: `x[i] = v`, `out=`, `ufunc.at`, `x.flat[i] = v`."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .._core.creation import arange, asarray
from .._core.refusals import STORE_IN_NUMPY, verify_not_shuffling
from .._core.scalars import Scalar
from .._core.tracer import Tracer
from .._core.values import cast, verify_scalar_fits
from . import sharing, views
from .casts import from_formula, from_method
from .subscripts import Key
from .updates import Settings, Update


def to_target(target: Any) -> Tracer:
    """Returns `target`, if it can be assigned to."""
    if not isinstance(target, Tracer):
        raise TypeError(STORE_IN_NUMPY)
    if target.is_scalar:
        raise TypeError("cannot assign to a scalar; `iu.asarray(x)` makes an array of it")
    if target.read_only:
        raise ValueError(target.read_only)
    target.verify_alive()
    target.buffer.verify_writable()
    return target


def modify(target: Tracer, key: Key, update: Update) -> None:
    """Updates `target[key]`. For `z.real` or `z.imag`, `update` must apply to `z`."""
    base = target.get_base()
    if target.view:
        updated = target.view.write(base, target.shape, key, update)
    else:
        updated = update.build(base, key.items)
    target.buffer.write(updated.use())


def replace_part(whole: Scalar, name: str, part: Scalar) -> Scalar:
    real, imag = (part, whole.imag) if name == "real" else (whole.real, part)
    return real.apply("complex.create", imag, dtype=whole.dtype)


def _set(target: Tracer, key: Key, value: Any) -> None:
    update = from_method("set", value, target.dtype, Settings())
    if name := target.part:
        update = from_formula(
            lambda z, x: replace_part(z, name, x), target.buffer.dtype, update.value, Settings()
        )
    modify(target, key, update)


def assign(target: Tracer, given: Any, value: Any) -> None:
    to_target(target)
    # `x[i] += v` updates the view `x[i]`, and then assigns that to itself.
    origin = value.origin if isinstance(value, Tracer) else None
    if origin and origin[0] is target:
        if origin[1] is given:
            return
        verify_not_shuffling()
    key = Key(given)
    if key.is_basic:
        verify_scalar_fits(value, target.dtype)
    _set(target, key, value)


def store(result: Tracer, target: Tracer) -> None:
    """Gives `target` the elements of `result`, which has its dtype, as `out=` does."""
    if result.static_shape != target.static_shape:
        result = views.broadcast(result, target.shape)
    # `iu.set` keeps a donated array in place, and checks dynamic extents.
    if target.view or target.buffer.is_donated or None in target.static_shape:
        _set(target, Key(...), result)
    else:
        target.buffer.write(result.use())


def assign_attribute(array: Tracer, name: str, value: Any) -> None:
    if name == "flat":
        array.flat[:] = value
        return
    part = sharing.take_part(array, name)
    # `x.real += v` ends with the assignment of `x.real` to itself.
    is_same = isinstance(value, Tracer) and value.buffer is array.buffer and value.part == name
    if not (value is part or (is_same and array.view and value.view is array.view)):
        part[...] = asarray(value)


class Flat:
    """`x.flat`. A read is a copy, and an assignment changes `x`."""

    def __init__(self, array: Tracer) -> None:
        self._elements = sharing.flatten(array)

    def __len__(self) -> int:
        return len(self._elements)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._elements)

    def __getitem__(self, key: Any) -> Any:
        return self._elements[key].copy()

    def __setitem__(self, key: Any, value: Any) -> None:
        """A value is not broadcast, but repeated or cut to the length of the selection."""
        elements = self._elements
        if np.ndim(value):
            if isinstance(value, Tracer) and value.buffer is elements.buffer:
                raise ValueError(
                    "the value overlaps the array of `.flat`; assign a `.copy()` of it"
                )
            selection, value = elements[key], cast(value, elements.dtype).flatten()
            if not selection.ndim:
                raise ValueError(f"cannot assign {value} to one element")
            if value.static_shape == (0,):
                return
            value = value[arange(selection.size) % value.size].reshape(selection.shape)
        elif isinstance(key, slice) and not (isinstance(value, Tracer) and value.is_number):
            value = cast(value, elements.dtype)
        elements[key] = value

    def copy(self) -> Any:
        return self._elements.copy()

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        raise TypeError("`x.flat` can be indexed, assigned to and iterated; or write `x.ravel()`")
