"""The stand-in for an array while a function is traced."""

import math
import operator
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from . import _native
from ._dtypes import BOOL, INT64, WEAK_DTYPES, DType
from ._trace import Update, emit, get_trace

if TYPE_CHECKING:
    from ._at import Indexer

_F = TypeVar("_F", bound=Callable[..., Any])

# What NumPy's functions, and a few of Python's, do on traced arrays.
IMPLEMENTATIONS: dict[Any, Callable[..., Any]] = {}
_LOGIC = (np.bitwise_and, np.bitwise_or, np.bitwise_xor, np.invert)


def implements(*functions: Any) -> Callable[[_F], _F]:
    def register(implementation: _F) -> _F:
        # This is the name in Python's message about an unexpected argument.
        implementation.__qualname__ = functions[0].__name__
        IMPLEMENTATIONS.update(dict.fromkeys(functions, implementation))
        return implementation

    return register


def is_number(value: Any) -> bool:
    return value.is_number if isinstance(value, Tracer) else type(value) in (bool, *WEAK_DTYPES)


def is_weak(value: Any) -> bool:
    return value.is_weak if isinstance(value, Tracer) else type(value) in WEAK_DTYPES


def _is_bool(number: Any) -> bool:
    return number.dtype == BOOL if isinstance(number, Tracer) else type(number) is bool


def _operate(ufunc: np.ufunc, *operands: Any, **options: Any) -> Any:
    """An operator is its ufunc, but for `**`."""
    return (IMPLEMENTATIONS[pow] if ufunc is np.power else ufunc)(*operands, **options)


def _operator(ufunc: np.ufunc, *, is_reflected: bool = False) -> Callable[..., Any]:
    def apply(*operands: Any) -> Any:
        operands = operands[::-1] if is_reflected else operands
        if not all(map(is_number, operands)):
            return _operate(ufunc, *operands)
        # Arithmetic on Python's numbers gives one again, and counts a boolean as an integer.
        if ufunc not in _LOGIC and all(map(_is_bool, operands)):
            operands = tuple(np.add(x, 0) for x in operands)
        results = _operate(ufunc, *operands)
        for result in results if ufunc.nout > 1 else (results,):
            result.is_number = True
        return results

    return apply


def _operators(ufunc: np.ufunc) -> tuple[Callable[..., Any], ...]:
    """Returns the plain, the reflected and the augmented form."""
    plain = _operator(ufunc)

    def augmented(self: "Tracer", other: Any) -> Any:
        # NumPy's scalars, like Python's, are immutable.
        return _operate(ufunc, self, other, out=self) if self.ndim else plain(self, other)

    return plain, _operator(ufunc, is_reflected=True), augmented


def _method(function: Any) -> Callable[..., Any]:
    def method(self: "Tracer", *args: Any, **kwargs: Any) -> Any:
        return function(self, *args, **kwargs)

    method.__doc__ = f"As `numpy.{function.__name__}`."
    return method


def _unpack_sole(arguments: tuple[Any, ...]) -> Any:
    return arguments[0] if len(arguments) == 1 else arguments


class Tracer:
    """An array inside `jit`. It has a dtype and a shape, but no elements yet."""

    __slots__ = ("_dtype", "_scope", "_update", "_value", "is_number", "is_view", "static_shape")

    def __init__(self, value: _native.Value, dtype: DType, *, is_number: bool = False) -> None:
        self._dtype = dtype
        # Whether this stands for one of Python's numbers.
        self.is_number = is_number
        # Whether NumPy would have made this share the elements of another array.
        self.is_view = False
        # The shape, with None for an extent that depends on data.
        self.static_shape = tuple(value.shape)
        self._value = value
        self._scope = get_trace().scope
        self._update: Update | None = None

    def use(self) -> _native.Value:
        """Returns the value in the IR, for an op to use."""
        self._verify_alive()
        if self._update:
            self._update.is_used = True
        return self._value

    def watch(self, *, changes_temporary: bool = False) -> None:
        """Marks this as the result of an update, which something ought to use."""
        self._update = Update(get_trace().locate(), changes_temporary)
        self._scope.updates.append(self._update)

    def rebind(self, result: "Tracer") -> None:
        """Gives this array, under all its names, the elements of `result`."""
        if self._scope is not get_trace().scope:
            raise TypeError(
                "cannot assign to an array from outside this loop body, branch or differentiated "
                "function; pass it in as an operand, and return it"
            )
        self._value = result.use()
        self.static_shape = result.static_shape
        self.watch(changes_temporary=self.is_view)

    def _verify_alive(self) -> None:
        if self._scope.trace is not get_trace() or not self._scope.is_open:
            raise TypeError(
                "a traced array was used outside the function, loop body or branch that made "
                "it; return it instead of storing it elsewhere"
            )

    @property
    def dtype(self) -> DType:
        return self._dtype

    @property
    def is_weak(self) -> bool:
        """Whether this takes the precision of the arrays that it meets."""
        return self.is_number and self.dtype != BOOL

    @property
    def shape(self) -> tuple[Any, ...]:
        """The extents. One that depends on data is a traced integer."""
        return tuple(
            Tracer(emit().extent(self.use(), axis), INT64, is_number=True) if size is None else size
            for axis, size in enumerate(self.static_shape)
        )

    @property
    def ndim(self) -> int:
        return len(self.static_shape)

    @property
    def size(self) -> Any:
        return math.prod(self.shape)

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def at(self) -> "Indexer":
        """Reads and updates: `x.at[i].add(v)` returns an updated array and leaves `x` alone."""
        indexer: Indexer = IMPLEMENTATIONS[Tracer.at](self)
        return indexer

    T = property(np.transpose)
    real = property(np.real)
    imag = property(np.imag)

    def astype(self, dtype: DTypeLike, *, copy: bool = True) -> Any:
        return IMPLEMENTATIONS[np.astype](self, dtype, copy=copy)

    def reshape(self, *shape: Any) -> Any:
        return np.reshape(self, _unpack_sole(shape))

    def transpose(self, *axes: Any) -> Any:
        return np.transpose(self, _unpack_sole(axes) if axes else None)

    def flatten(self) -> Any:
        return self.ravel().copy()

    all, any, argmax, argmin = map(_method, (np.all, np.any, np.argmax, np.argmin))
    cumsum, max, mean, min = map(_method, (np.cumsum, np.max, np.mean, np.min))
    clip, conj, copy, dot = map(_method, (np.clip, np.conj, np.copy, np.dot))
    nonzero, prod, ravel, squeeze = map(_method, (np.nonzero, np.prod, np.ravel, np.squeeze))
    sum, swapaxes, take = map(_method, (np.sum, np.swapaxes, np.take))
    conjugate = conj

    __add__, __radd__, __iadd__ = _operators(np.add)
    __sub__, __rsub__, __isub__ = _operators(np.subtract)
    __mul__, __rmul__, __imul__ = _operators(np.multiply)
    __matmul__, __rmatmul__, __imatmul__ = _operators(np.matmul)
    __truediv__, __rtruediv__, __itruediv__ = _operators(np.divide)
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators(np.floor_divide)
    __mod__, __rmod__, __imod__ = _operators(np.remainder)
    __pow__, __rpow__, __ipow__ = _operators(np.power)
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
        result = self.at[key].get()
        result.is_view = True
        return result

    def __setitem__(self, key: Any, value: Any) -> None:
        self.rebind(self.at[key].set(value))

    def __len__(self) -> int:
        if not self.static_shape:
            raise TypeError("len() of unsized object")
        if self.static_shape[0] is None:
            raise TypeError("this array's length depends on data; write `x.shape[0]`")
        return self.static_shape[0]

    def __iter__(self) -> Iterator[Any]:
        if not self.static_shape:
            raise TypeError(
                "iteration over a 0-d array; an argument that names an axis belongs in "
                "`static_argnums`"
            )
        return (self[i] for i in range(len(self)))

    def __copy__(self) -> Any:
        return self.copy()

    def __deepcopy__(self, memo: Any) -> Any:
        return self.copy()

    def __repr__(self) -> str:
        extents = ", ".join("?" if size is None else str(size) for size in self.static_shape)
        return f"Tracer({self.dtype}[{extents}])"

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        return IMPLEMENTATIONS[np.ufunc](ufunc, method, *inputs, **kwargs)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if function not in IMPLEMENTATIONS:
            raise TypeError(
                f"{function.__module__}.{function.__name__} is not supported on traced arrays"
            )
        return IMPLEMENTATIONS[function](*args, **kwargs)

    def __array__(self, dtype: Any = None, copy: Any = None) -> NoReturn:
        self._verify_alive()
        raise TypeError(
            "a traced array has no elements yet, so NumPy cannot convert it; write "
            "`iu.asarray(x)` for `np.asarray(x)`, and `iu.asarray(table)[ids]` to index a NumPy "
            "array with a traced one"
        )

    def __bool__(self) -> NoReturn:
        self._verify_alive()
        raise TypeError(
            "`if`, `while`, `and`, `or` and `not` cannot test a traced value; write `np.where`, "
            "`iu.cond` or `iu.while_loop`, or list the argument in `static_argnums`"
        )

    def __index__(self) -> NoReturn:
        self._verify_alive()
        raise TypeError(
            "a traced value is not a Python number; write `x.astype(...)` for `int(x)` or "
            "`float(x)`, `iu.fori_loop` for `range(x)`, and `iu.arange`, `iu.zeros` or `iu.ones` "
            "for NumPy's, or list the argument in `static_argnums`"
        )

    __int__ = __float__ = __complex__ = item = tolist = __index__


def to_extent(extent: Any) -> int | _native.Value:
    """Returns an extent of a shape as the builder takes it."""
    if not isinstance(extent, Tracer):
        size = operator.index(extent)
        if abs(size) >= 2**63:
            raise ValueError(f"the extent {size} is too big")
        return size
    if extent.ndim or extent.dtype.kind not in "iu":
        raise TypeError(f"expected an integer as an extent, but found {extent}")
    converted: Tracer = extent.astype(INT64)
    return converted.use()


def to_extents(shape: Any) -> list[int | _native.Value]:
    is_single = shape.ndim == 0 if hasattr(shape, "ndim") else hasattr(shape, "__index__")
    return [to_extent(extent) for extent in ((shape,) if is_single else shape)]
