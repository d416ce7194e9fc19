"""`x.at[...]` on traced arrays, and `iu.at(x)[...]` on any."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import Any, NoReturn, TypedDict, Unpack

import numpy as np
from numpy.typing import DTypeLike

from .. import _native
from .._core.bytecode import is_result_dropped
from .._core.device import to_any_array
from .._core.dtypes import to_dtype
from .._core.errors import naming_user_line
from .._core.keys import Unpacked, Window, to_items
from .._core.ranks import announcing
from .._core.trace import is_library, is_tracing, locate, warn_dropped
from .._core.tracer import Tracer
from .._core.values import is_captured, to_tracer, verify_scalar_fits
from .._transforms.jit import Jitted, jit_for_all
from .casts import from_method, prepare_value
from .subscripts import Key, to_bound, to_index, to_start
from .updates import Settings, read, to_fill

_ALONE = contextlib.nullcontext()
_NO_ARRAY = (
    "`x.at[i]` is not an array; write `x[i]` or `x.at[i].get()` to read, and "
    "`x = x.at[i].set(v)` or `x = x.at[i].add(v)` to update"
)


class IndexOptions(TypedDict, total=False):
    mode: str | None
    indices_are_sorted: bool
    unique_indices: bool
    wrap_negative_indices: bool


class UpdateOptions(IndexOptions, total=False):
    unordered: bool
    accumulate: DTypeLike | None
    inplace: bool


def _split_key(key: Any) -> tuple[tuple[Any, ...], list[Any]]:
    """Splits a subscript into its form and its numbers, so `x[1]` and `x[2]` share a program."""
    form: list[Any] = []
    numbers = []
    for item in to_items(key):
        if item is None or item is ...:
            form.append((item,))
        elif isinstance(item, slice):
            form.append((slice, to_bound(item.step)))
            numbers += [to_bound(item.start), to_bound(item.stop)]
        elif isinstance(item, Window):
            form.append((Window, item.size))
            numbers.append(to_start(item))
        else:
            form.append((int,))
            numbers.append(to_index(item))
    return tuple(form), numbers


def _join_key(form: tuple[Any, ...], numbers: Iterator[Any]) -> Iterator[Any]:
    for kind, *fixed in form:
        if kind is slice:
            yield slice(next(numbers), next(numbers), *fixed)
        elif kind is Window:
            yield Window(next(numbers), *fixed)
        else:
            yield next(numbers) if kind is int else kind


def _access(method: str, array: Tracer, key: Any, value: Any, settings: Settings) -> Tracer:
    if method == "get":
        return read(array, key, settings)
    is_scalar = isinstance(value, np.generic) or (isinstance(value, Tracer) and value.is_scalar)
    if method == "set" and is_scalar and not isinstance(key, Unpacked) and Key(key).is_basic:
        verify_scalar_fits(value, array.dtype)
    result = from_method(method, value, array.dtype, settings).build(array, key)
    result.watch()
    return result


def _at(plan: tuple[Any, ...], array: Any, numbers: list[Any], value: Any) -> Tracer:
    method, form, settings, function = plan
    key = tuple(_join_key(form, iter(numbers)))
    return _access(method, array, key, function if method == "apply" else value, settings)


_compiled_at = jit_for_all(_at, static_argnums=0)


def _warn_if_dropped(depth: int) -> None:
    """Warns if the call that the frame at `depth` is making is a statement of its own."""
    frame = sys._getframe(depth + 1)
    if is_result_dropped(frame) and not is_library(frame):
        warn_dropped(locate(frame))


def _refuse_as_value(*args: Any, **kwargs: Any) -> NoReturn:
    raise TypeError(_NO_ARRAY)


class Selection:
    """`x.at[i]`. Each update returns a new array, and applies repeated indices in order."""

    __slots__ = ("_array", "_key")

    def __init__(self, array: Any, key: Any) -> None:
        self._array = array
        self._key = key

    def get(self, *, fill_value: Any = None, **options: Unpack[IndexOptions]) -> Any:
        """`x[i]`. Giving `fill_value` makes "fill" the default mode."""
        return self._run("get", None, {**options}, fill_value)

    def set(self, values: Any, **options: Unpack[UpdateOptions]) -> Any:
        """`x[i] = values`. Of repeated indices the last wins."""
        return self._run("set", values, {**options})

    def add(self, values: Any, **options: Unpack[UpdateOptions]) -> Any:
        """`numpy.add.at(x, i, values)`."""
        return self._run("add", values, {**options})

    def subtract(self, values: Any, **options: Unpack[UpdateOptions]) -> Any:
        """`numpy.subtract.at(x, i, values)`."""
        return self._run("subtract", values, {**options})

    def multiply(self, values: Any, **options: Unpack[UpdateOptions]) -> Any:
        """`numpy.multiply.at(x, i, values)`."""
        return self._run("multiply", values, {**options})

    def divide(self, values: Any, **options: Unpack[UpdateOptions]) -> Any:
        """`numpy.divide.at(x, i, values)`. Integers truncate, and give 0 for a zero divisor."""
        return self._run("divide", values, {**options})

    def power(self, values: Any, **options: Unpack[UpdateOptions]) -> Any:
        """`numpy.power.at(x, i, values)`."""
        return self._run("power", values, {**options})

    def min(self, values: Any, **options: Unpack[UpdateOptions]) -> Any:
        """`numpy.minimum.at(x, i, values)`."""
        return self._run("min", values, {**options})

    def max(self, values: Any, **options: Unpack[UpdateOptions]) -> Any:
        """`numpy.maximum.at(x, i, values)`."""
        return self._run("max", values, {**options})

    def apply(self, func: Callable[[Any], Any], **options: Unpack[UpdateOptions]) -> Any:
        """`func.at(x, i)`, for any function from a traced scalar to a scalar."""
        return self._run("apply", func, {**options})

    def _run(self, method: str, value: Any, options: dict[str, Any], fill_value: Any = None) -> Any:
        known = IndexOptions if method == "get" else UpdateOptions
        if unknown := options.keys() - known.__optional_keys__:
            raise TypeError(f"{method}() got an unexpected keyword argument {unknown.pop()!r}")
        if is_tracing():
            settings = Settings(fill_value=fill_value, **options)
            return _access(method, to_tracer(self._array), self._key, value, settings)

        ranks = self._array._ranks if isinstance(self._array, _native.Shard) else None
        with announcing(ranks) if ranks else _ALONE, naming_user_line, _native.DefaultFloatMode():
            array = to_any_array(self._array)
            dtype = to_dtype(array.dtype)
            form, numbers = _split_key(self._key)
            fill_value = None if fill_value is None else to_fill(fill_value, dtype)
            function = value if method == "apply" else None
            if method in ("get", "apply"):
                value = None
            elif not isinstance(value, np.generic):
                value = prepare_value(method, value, dtype)
        plan = method, form, Settings(fill_value=fill_value, **options), function
        # A function of the user's may close over values that have changed since its last use.
        is_reusable = function is None or isinstance(function, np.ufunc)
        compiled = _compiled_at if is_reusable else Jitted(_at, static_argnums=0)
        result = compiled(plan, array, numbers, value)
        if method != "get":
            _warn_if_dropped(depth=2)
        return result

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"there is no `.{name}`, since {_NO_ARRAY}")

    __array__ = __array_ufunc__ = __array_function__ = _refuse_as_value
    __bool__ = __float__ = __index__ = __len__ = __getitem__ = __setitem__ = _refuse_as_value
    __add__ = __sub__ = __mul__ = __truediv__ = __floordiv__ = __mod__ = _refuse_as_value
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __pow__ = __matmul__ = _refuse_as_value
    __lt__ = __le__ = __gt__ = __ge__ = __eq__ = __neg__ = __abs__ = _refuse_as_value


class Indexer:
    """`x.at`, waiting for its subscript."""

    __slots__ = ("_array",)

    def __init__(self, array: Any) -> None:
        self._array = array

    def __getitem__(self, key: Any) -> Selection:
        return Selection(self._array, key)

    def __setitem__(self, key: Any, value: Any) -> NoReturn:
        raise TypeError("`x.at[i]` cannot be assigned to; write `x = x.at[i].set(v)`")

    def __call__(self, *args: Any) -> NoReturn:
        raise TypeError("`x.at` takes brackets; write `x.at[i]`")

    __iter__ = __array__ = _refuse_as_value


def at(array: Any) -> Indexer:
    """Gives any array JAX's `.at`: `y = iu.at(x)[:, 2].set(0)` leaves `x` as it was.

    Outside `jit` each form of subscript is compiled for each set of dtypes, and for all sizes
    once they change. But `apply` compiles anew for any function but a ufunc.
    """
    return Indexer(to_tracer(array) if is_captured(array) else array)
