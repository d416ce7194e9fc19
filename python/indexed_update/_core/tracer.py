"""The stand-in for an array while a function is traced."""

import dataclasses
import functools
import math
import operator
import sys
import weakref
from collections.abc import Callable, Iterator, Mapping
from types import FrameType
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
from numpy.typing import DTypeLike

from .. import _native
from . import refusals
from .buffers import Buffer
from .dtypes import BOOL, INT64, WEAK_DTYPES, WEAK_TYPES, DType
from .keys import MAX_INDEX
from .known import Known
from .layout import Layout
from .trace import DROPPED, emit, get_trace

if TYPE_CHECKING:
    from .._indexing.at import Indexer
    from .._indexing.views import View


@dataclasses.dataclass(frozen=True)
class Operations:
    """The `Tracer` methods that higher packages implement. See `_numpy/table.py`."""

    # By NumPy's function.
    functions: Mapping[Any, Callable[..., Any]]
    apply_ufunc: Callable[..., Any]
    # `**`, which differs from `np.power`.
    power: Callable[..., Any]
    # An operator on Python's own numbers.
    apply_to_numbers: Callable[..., Any]
    # Python's `round`.
    round: Callable[["Tracer", Any], Any]
    # A call whose traced arguments may all have known elements.
    fold: Callable[[Any, Any, Any, Any], Any]
    index: Callable[["Tracer", Any], "Tracer"]
    read_view: Callable[["Tracer", "View"], "Tracer"]
    assign: Callable[["Tracer", Any, Any], None]
    assign_attribute: Callable[["Tracer", str, Any], None]
    flat: Callable[["Tracer"], Any]
    at: Callable[["Tracer"], "Indexer"]


_operations: Operations


def set_operations(operations: Operations) -> None:
    global _operations
    _operations = operations


def is_number(value: Any) -> bool:
    return value.is_number if isinstance(value, Tracer) else type(value) in (bool, *WEAK_DTYPES)


def is_weak(value: Any) -> bool:
    return value.is_weak if isinstance(value, Tracer) else type(value) in WEAK_DTYPES


def operate(ufunc: np.ufunc, *operands: Any, **options: Any) -> Any:
    """Calls the ufunc of an operator; `**` is special."""
    return (_operations.power if ufunc is np.power else ufunc)(*operands, **options)


def _operator(ufunc: np.ufunc, *, is_reflected: bool = False) -> Callable[..., Any]:
    def apply(*operands: Any) -> Any:
        operands = operands[::-1] if is_reflected else operands
        if all(map(is_number, operands)):
            return _operations.apply_to_numbers(ufunc, *operands)
        return operate(ufunc, *operands)

    return apply


def _operators(ufunc: np.ufunc) -> tuple[Callable[..., Any], ...]:
    """Returns the plain, the reflected and the augmented form."""
    plain = _operator(ufunc)

    def augmented(self: "Tracer", other: Any) -> Any:
        return plain(self, other) if self.is_scalar else operate(ufunc, self, other, out=self)

    return plain, _operator(ufunc, is_reflected=True), augmented


def _method(function: Any) -> Callable[..., Any]:
    def method(self: "Tracer", *args: Any, **kwargs: Any) -> Any:
        return function(self, *args, **kwargs)

    method.__doc__ = f"As `numpy.{function.__name__}`."
    return method


def _assignable(name: str, read: Callable[[Any], Any]) -> property:
    def assign(self: "Tracer", value: Any) -> None:
        _operations.assign_attribute(self, name, value)

    return property(read, assign)


def _conversion(name: str) -> Callable[..., Any]:
    def convert(self: "Tracer", *args: Any) -> Any:
        if not self.known:
            refusals.refuse_number(name)
        return getattr(reveal(self), name if hasattr(np.ndarray, name) else f"__{name}__")(*args)

    return convert


def _is_called_by_user() -> bool:
    frame = sys._getframe(1)
    while frame.f_globals is globals() and frame.f_back:
        frame = frame.f_back
    return not _is_own(frame)


def _is_own(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__package__")).startswith("indexed_update")


def _call(array: "Tracer", function: Any, implementation: Any, args: Any, kwargs: Any) -> Any:
    """Traces NumPy's `function`. Within this package, a result is always traced."""
    if array.known and _is_called_by_user():
        return _operations.fold(function, implementation, args, kwargs)
    return implementation(*args, **kwargs)


def _folding(name: str, implementation: Callable[..., Any]) -> Callable[..., Any]:
    """Makes a method of NumPy's arrays that does not go through one of its functions."""

    @functools.wraps(implementation)
    def method(self: "Tracer", *args: Any, **kwargs: Any) -> Any:
        return _call(self, getattr(np.ndarray, name), implementation, (self, *args), kwargs)

    return method


def _unpack_sole(arguments: tuple[Any, ...]) -> Any:
    return arguments[0] if len(arguments) == 1 else arguments


class Tracer:
    """An array inside `jit`. It has a dtype and a shape, but no elements yet."""

    __slots__ = (
        "_dtype",
        "_known",
        "_layout",
        "_scope",
        "_seen",
        "bounds",
        "buffer",
        "is_number",
        "is_scalar",
        "origin",
        "part",
        "read_only",
        "static_shape",
        "view",
    )

    def __init__(self, value: _native.Value, dtype: DType, *, is_number: bool = False) -> None:
        self._dtype = dtype
        self.buffer = Buffer(value, dtype)
        self._scope = self.buffer.scope
        # The shape, with None for an extent that depends on data.
        self.static_shape = tuple(value.shape)
        # Whether this array stands for one of Python's own numbers, such as an `int`.
        self.is_number = is_number
        # For an integer, the least and the greatest value that it can have, if they are known.
        self.bounds: tuple[int, int] | None = None
        # A scalar, unlike an array of rank 0, is immutable.
        self.is_scalar = not self.static_shape
        # The message that an assignment raises, if the array is read-only.
        self.read_only: str | None = None
        self._layout: Layout | None = None
        # For a view, which of the buffer's elements it has, and perhaps only "real" or "imag".
        self.view: View | None = None
        self.part: str | None = None
        # The array and the subscript that gave this view.
        self.origin: tuple[Tracer, Any] | None = None
        # Caches a view's elements: the buffer's count of writes, the scope, and the value.
        self._seen = (0, self._scope, value)
        # The known elements, and the buffer's count of writes until which they hold.
        self._known: tuple[Known | None, int] = (None, 0)

    def as_array(self, layout: Layout | None = None) -> "Tracer":
        """Makes this new value an array, even at rank 0. The default layout is row-major."""
        self.is_scalar = self.is_number = False
        self._layout = layout
        return self

    def become_view(self, source: "Tracer", view: "View", layout: Layout) -> None:
        """Turns this new array, which holds the elements of `view`, into a view of `source`."""
        self._seen = (len(source.buffer.writes), self._scope, self.buffer.value)
        self.buffer, self.part, self.read_only = source.buffer, source.part, source.read_only
        self.as_array(layout).view = view

    def use(self) -> _native.Value:
        """Returns the value in the IR, for an op to use."""
        self.verify_alive()
        value = self.buffer.use()
        if self.view is None:
            return value
        writes, scope, _ = self._seen
        if writes != len(self.buffer.writes) or not scope.is_open:
            value = _operations.read_view(self, self.view).use()
            self._seen = (len(self.buffer.writes), get_trace().scope, value)
        return self._seen[2]

    def get_base(self) -> "Tracer":
        """Returns the present elements of the array that this is a view of, or else its own."""
        self.verify_alive()
        return Tracer(self.buffer.use(), self.buffer.dtype)

    def watch(self) -> None:
        """Marks this as the result of an update, which something ought to use."""
        self.buffer.update = self._scope.watch(DROPPED)

    def verify_alive(self) -> None:
        if self._scope.trace is not get_trace() or not self._scope.is_open:
            raise TypeError(
                "a traced array was used outside the function, loop body or branch that made "
                "it; return it instead of storing it elsewhere"
            )

    @property
    def known(self) -> Known | None:
        """The elements, if `indexed_update.numpy` made them of constants alone."""
        self.verify_alive()
        known, writes = self._known
        return known if writes == len(self.buffer.writes) else None

    @known.setter
    def known(self, known: Known) -> None:
        self._known = known, len(self.buffer.writes)

    @property
    def layout(self) -> Layout:
        return self._layout or Layout.packed(self.static_shape)

    def get_copy_layout(self) -> Layout | None:
        """Returns the layout that `numpy.copy` and `astype` give."""
        return None if self.is_row_major else self.layout.copy(self.static_shape)

    @property
    def is_row_major(self) -> bool:
        return self._layout is None or self._layout.is_row_major

    @property
    def dtype(self) -> DType:
        self._hide_from_hasattr("dtype")
        return self._dtype

    @property
    def is_weak(self) -> bool:
        """Whether this takes the precision of the arrays that it meets."""
        return self.is_number and self.dtype != BOOL

    @property
    def shape(self) -> tuple[Any, ...]:
        """The extents. One that depends on data is a traced integer."""
        self._hide_from_hasattr("shape")
        pairs = enumerate(self.static_shape)
        return tuple(self._measure(axis) if size is None else size for axis, size in pairs)

    def _measure(self, axis: int) -> "Tracer":
        extent = Tracer(emit().extent(self.use(), axis), INT64, is_number=True)
        extent.bounds = 0, MAX_INDEX
        return extent

    @property
    def ndim(self) -> int:
        self._hide_from_hasattr("ndim")
        return len(self.static_shape)

    @property
    def size(self) -> Any:
        self._hide_from_hasattr("size")
        extents = self.shape
        if None not in self.static_shape:
            return math.prod(extents)
        # The size of an array that exists cannot overflow.
        size = functools.reduce(np.multiply, extents)
        size.is_number, size.bounds = True, (0, MAX_INDEX)
        return size

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def nbytes(self) -> Any:
        return self.size * self.itemsize

    @property
    def at(self) -> "Indexer":
        """Reads and updates: `x.at[i].add(v)` returns an updated array and leaves `x` alone."""
        return _operations.at(self)

    T, mT = property(np.transpose), property(np.matrix_transpose)  # noqa: N815
    real, imag = _assignable("real", np.real), _assignable("imag", np.imag)
    flat = _assignable("flat", lambda self: _operations.flat(self))

    def _astype(self, dtype: DTypeLike, *, copy: bool = True) -> Any:
        return _operations.functions[np.astype](self, dtype, copy=copy)

    def reshape(self, *shape: Any, order: Any = "C") -> Any:
        return np.reshape(self, _unpack_sole(shape), order=order)

    def transpose(self, *axes: Any) -> Any:
        return np.transpose(self, _unpack_sole(axes) if axes else None)

    def flatten(self, order: Any = "C") -> Any:
        return self.copy(order).ravel(order)

    def _copy(self, order: Any = "C") -> Any:
        """Unlike `numpy.copy`, this lays the elements out in row-major order by default."""
        if order != "C":
            return np.copy(self, order)
        copied = Tracer(self.use(), self.dtype)
        return copied if self.is_scalar else copied.as_array()

    astype, copy = _folding("astype", _astype), _folding("copy", _copy)

    def fill(self, value: Any) -> None:
        self[...] = value

    def sort(self, *args: Any, **kwargs: Any) -> None:
        self[...] = np.sort(self, *args, **kwargs)

    def partition(self, *args: Any, **kwargs: Any) -> None:
        self[...] = np.partition(self, *args, **kwargs)

    argpartition, argsort = map(_method, (np.argpartition, np.argsort))
    repeat, searchsorted = map(_method, (np.repeat, np.searchsorted))

    def conj(self) -> Any:
        return np.conj(self) if self.dtype.kind == "c" else self

    all, any, argmax, argmin = map(_method, (np.all, np.any, np.argmax, np.argmin))
    cumsum, max, mean, min = map(_method, (np.cumsum, np.max, np.mean, np.min))
    clip, dot = map(_method, (np.clip, np.dot))
    nonzero, prod, ravel, squeeze = map(_method, (np.nonzero, np.prod, np.ravel, np.squeeze))
    sum, swapaxes, take = map(_method, (np.sum, np.swapaxes, np.take))
    conjugate = conj
    choose, cumprod, diagonal, put = map(_method, (np.choose, np.cumprod, np.diagonal, np.put))
    round, std, trace, var = map(_method, (np.round, np.std, np.trace, np.var))

    def compress(self, condition: Any, axis: int | None = None) -> Any:
        return np.compress(condition, self, axis)

    def __round__(self, ndigits: int | None = None) -> Any:
        return _operations.round(self, ndigits)

    __add__, __radd__, __iadd__ = _operators(np.add)
    __sub__, __rsub__, __isub__ = _operators(np.subtract)
    __mul__, __rmul__, __imul__ = _operators(np.multiply)
    __matmul__, __rmatmul__, __imatmul__ = _operators(np.matmul)
    __truediv__, __rtruediv__, __itruediv__ = _operators(np.divide)
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators(np.floor_divide)
    __mod__, __rmod__, __imod__ = _operators(np.remainder)
    __pow__, __rpow__, __ipow__ = map(
        _folding, ("__pow__", "__rpow__", "__ipow__"), _operators(np.power)
    )
    __lshift__, __rlshift__, __ilshift__ = _operators(np.left_shift)
    __rshift__, __rrshift__, __irshift__ = _operators(np.right_shift)
    __and__, __rand__, __iand__ = _operators(np.bitwise_and)
    __or__, __ror__, __ior__ = _operators(np.bitwise_or)
    __xor__, __rxor__, __ixor__ = _operators(np.bitwise_xor)
    __divmod__, __rdivmod__ = _operators(np.divmod)[:2]
    __lt__, __le__ = _operator(np.less), _operator(np.less_equal)
    __gt__, __ge__ = _operator(np.greater), _operator(np.greater_equal)
    __eq__, __ne__ = _operator(np.equal), _operator(np.not_equal)
    __neg__, __pos__ = _operator(np.negative), _operator(np.positive)
    __abs__, __invert__ = _operator(np.absolute), _operator(np.invert)

    def __getitem__(self, key: Any) -> Any:
        return _call(self, operator.getitem, _operations.index, (self, key), {})

    def __setitem__(self, key: Any, value: Any) -> None:
        _call(self, operator.setitem, _operations.assign, (self, key, value), {})

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> NoReturn:
            refusals.refuse_attribute(name)

        @property
        def __class__(self) -> type:
            """Has `isinstance` and `np.isscalar` answer as under NumPy, except in this package."""
            caller = sys._getframe(1)
            if _is_own(caller):
                return Tracer
            refusals.verify_abstract_test(caller, Tracer, self.plain_type)
            return self.plain_type

    @property
    def plain_type(self) -> type:
        """The type that this would have under NumPy."""
        if self.is_number:
            return WEAK_TYPES.get(self._dtype.kind, bool)
        return self._dtype.type if self.is_scalar else np.ndarray

    def _hide_from_hasattr(self, name: str) -> None:
        """Makes `hasattr(x, name)` false for a traced Python number."""
        if self.is_number and refusals.is_probing(sys._getframe(2)):
            raise AttributeError(name)

    @property
    def __len__(self) -> Callable[[], int]:
        """A property, so that `hasattr` tells a scalar from an array."""
        if self.is_scalar:
            raise refusals.UnsupportedAttributeError("len() of unsized object")
        return self._count_rows

    def _count_rows(self) -> int:
        if not self.static_shape:
            raise TypeError("len() of unsized object")
        if self.static_shape[0] is None:
            raise TypeError(
                "this array's length depends on data, or was given as None; write `x.shape[0]`"
            )
        return self.static_shape[0]

    def __contains__(self, value: Any) -> bool:
        if self.known:
            return value in reveal(self)
        raise TypeError("`in` cannot test a traced array; write `(x == value).any()`")

    def __format__(self, specification: str) -> str:
        if specification:
            raise TypeError(
                "a traced array has no elements yet to format; return it, and format that"
            )
        return repr(self)

    @property
    def __iter__(self) -> Callable[[], Iterator[Any]]:
        if self.is_scalar and refusals.is_probing(sys._getframe(1)):
            raise AttributeError("__iter__")
        return self._iterate

    def _iterate(self) -> Iterator[Any]:
        if not self.static_shape:
            refusals.refuse_iteration()
        if self.static_shape[0] is None:
            raise TypeError(
                "this array's length depends on data, so Python cannot go through it; write "
                "`iu.fori_loop`, or for groups `iu.segment_sum` and its kin"
            )
        return (self[i] for i in range(self.static_shape[0]))

    def __copy__(self) -> Any:
        return self if self.is_scalar else np.copy(self)

    def __deepcopy__(self, memo: Any) -> Any:
        return self.__copy__()

    def __repr__(self) -> str:
        extents = ", ".join("?" if size is None else str(size) for size in self.static_shape)
        return f"Tracer({self.dtype}[{extents}])"

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        implementation = functools.partial(_operations.apply_ufunc, ufunc, method)
        return _call(self, getattr(ufunc, method), implementation, inputs, kwargs)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        def refuse(*args: Any, **kwargs: Any) -> NoReturn:
            raise TypeError(
                f"{function.__module__}.{function.__name__} is not supported on traced arrays"
            )

        return _call(self, function, _operations.functions.get(function, refuse), args, kwargs)

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        if not self.known:
            refusals.refuse_array()
        self.use()
        loan = self.known.lend()
        self.buffer.loans = (*(x for x in self.buffer.loans if x() is not None), weakref.ref(loan))
        return np.array(loan, dtype, copy=copy)

    def __bool__(self) -> bool:
        return bool(reveal(self)) if self.known else refusals.refuse_test()

    def __index__(self) -> int:
        return operator.index(reveal(self)) if self.known else refusals.refuse_index()

    __int__, __float__, __complex__ = map(_conversion, ("int", "float", "complex"))
    item, tolist = map(_conversion, ("item", "tolist"))


def reveal(value: Any) -> Any:
    """Returns a NumPy array for a traced one whose elements are known, and else `value`."""
    if not isinstance(value, Tracer) or not value.known:
        return value
    value.use()
    return np.copy(value.known.evaluate())


def _to_integer(extent: Any) -> Any:
    if not isinstance(extent, Tracer) or extent.known:
        size = operator.index(extent)
        if abs(size) >= 2**63:
            raise ValueError(f"the extent {size} is too big")
        return size
    if extent.ndim or extent.dtype.kind not in "iu":
        raise TypeError(f"expected an integer as an extent, but found {extent}")
    return extent.astype(INT64)


def to_shape(given: Any) -> tuple[Any, ...]:
    """Returns one integer or several as a tuple of Python's integers and traced ones."""
    shape = reveal(given)
    is_single = shape.ndim == 0 if hasattr(shape, "ndim") else hasattr(shape, "__index__")
    return tuple(map(_to_integer, (shape,) if is_single else shape))


def to_extents(shape: Any) -> list[int | _native.Value]:
    """Returns a shape as the builder takes it."""
    return [x.use() if isinstance(x, Tracer) else x for x in to_shape(shape)]
