"""Makes views of traced arrays wherever NumPy would."""

from collections.abc import Callable, Sequence
from typing import Any

from .._core.layout import Layout, StaticShape
from .._core.tracer import Tracer
from .._core.values import get_part
from . import views
from .subscripts import Key
from .updates import Settings, read
from .views import View

_BROADCAST = "cannot assign to a broadcast, whose elements are shared; assign to a `.copy()` of it"


def get_view(array: Tracer) -> View:
    return array.view or View.whole(array.shape)


def _share(source: Tracer, value: Tracer, view: View, layout: Layout) -> Tracer:
    """Turns the new array `value` into a view of `source`, unless that is a scalar."""
    if source.is_scalar:
        return value
    value.become_view(source, view, layout)
    return value


def read_view(array: Tracer, view: View, key: Key | None = None) -> Tracer:
    elements = view.read(array.get_base(), key)
    return get_part(elements, array.part) if array.part else elements


def index(array: Tracer, given: Any) -> Tracer:
    key = Key(given)
    if not key.is_basic:
        if array.view:
            return _lay_out_pick(read_view(array, array.view, key), array, key)
        return _lay_out_pick(read(array, key.items, Settings()), array, key)

    view = get_view(array).select(key, array.shape)
    value = read_view(array, view)
    if not value.ndim and not key.has_ellipsis:
        return value
    layout = array.layout.select(key.expand(array.ndim), value.static_shape)
    if key.has_mutable_position:
        return value.as_array(layout.copy(value.static_shape))
    result = _share(array, value.as_array(), view, layout)
    result.origin = (array, given) if key.is_immutable else None
    return result


def _lay_out_pick(picked: Tracer, array: Tracer, key: Key) -> Tracer:
    """Sets the layout of an advanced read: NumPy puts index axes outermost in memory."""
    is_plain = array.is_row_major and key.is_row_major and key.place_advanced(array.ndim) == 0
    return picked if is_plain else picked.as_array(Layout.unordered(picked.static_shape))


def transpose(array: Tracer, order: Sequence[int]) -> Tracer:
    view = get_view(array).transpose(order)
    return _share(array, read_view(array, view), view, array.layout.transpose(order))


def broadcast(array: Tracer, shape: Any) -> Tracer:
    value = views.broadcast(array, shape)
    layout = array.layout.broadcast(value.static_shape)
    _share(array, value.as_array(layout), View.whole(value.shape, array.view, "broadcast"), layout)
    value.read_only = _BROADCAST
    return value


def derive(
    array: Tracer,
    pick: Callable[[Tracer], Tracer],
    get_layout: Callable[[StaticShape], Layout],
    name: str,
) -> Tracer:
    """Returns a read-only view of the elements that `pick` reads from `array`."""
    value = pick(array)
    _share(array, value, View.whole(value.shape, array.view, pick), get_layout(value.static_shape))
    value.read_only = f"cannot assign to {name}, as in NumPy; assign to a `.copy()`"
    return value


def reshape(array: Tracer, shape: Any, *, is_ravel: bool = False) -> Tracer:
    """`ravel` makes a view only of a contiguous array, and `reshape` wherever strides can."""
    value, old = views.reshape(array, shape), array.layout
    layout = None if is_ravel and not old.is_contiguous else old.reshape(value.static_shape)
    if layout is not None:
        return _share(array, value, get_view(array).reshape(value.shape), layout)
    if not old.is_exact or None in value.static_shape:
        array.buffer.note_possible_alias(value.buffer)
        value.buffer.verify_source, value.read_only = array.buffer.verify_source, array.read_only
        if not is_ravel:
            return value.as_array(Layout.unknown(value.static_shape))
    return value.as_array()


def flatten(array: Tracer) -> Tracer:
    """The elements in row-major order, shared whatever their layout, as by `x.flat`."""
    value = views.reshape(array, -1)
    view = get_view(array).reshape(value.shape)
    return _share(array, value, view, Layout.unknown(value.static_shape))


def take_part(array: Tracer, name: str) -> Tracer:
    """`x.real` or `x.imag`."""
    if array.dtype.kind != "c" and name == "real":
        return array
    value = get_part(array, name)
    if array.dtype.kind == "c":
        _share(array, value, get_view(array), array.layout.take_part())
        value.part = None if array.is_scalar else name
    elif not array.is_scalar:
        value.as_array().read_only = "a real array has no imaginary part to assign to"
    return value
