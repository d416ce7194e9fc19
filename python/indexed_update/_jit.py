"""`jit`: traces a function once for each set of argument types, and compiles it."""

import contextlib
import dis
import functools
import hashlib
import inspect
import operator
import re
import sys
import traceback
import types
from collections.abc import Callable, Iterable, Iterator
from typing import Any, overload

import numpy as np

from . import _native
from ._copies import Copy, find_copies
from ._device import DeviceArray, is_on_device, to_device_array
from ._dtypes import WEAK_DTYPES, get_element, to_dtype, to_host_array
from ._trace import (
    Location,
    Trace,
    emit,
    find_user_frame,
    get_trace,
    is_library,
    is_library_code,
    locate,
)
from ._tracer import Tracer, is_number
from ._values import alias, to_tracer

# By `IuStatusCode`.
_EXCEPTIONS = {1: IndexError, 2: ValueError, 3: MemoryError, 4: TypeError, 6: RuntimeError}
_MISTAKES = (AttributeError, IndexError, NotImplementedError, OverflowError, TypeError, ValueError)
_LOCATED = re.compile(r".+:\d+: ")


class _NamingUserLine:
    """Starts the message of an error that this package raises with the user's line."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: Any, error: Any, trail: types.TracebackType | None) -> None:
        if kind not in _MISTAKES:
            return
        frames = list(traceback.walk_tb(trail))
        if not is_library(frames[-1][0]) or _LOCATED.match(str(error)):
            return
        lines = [f"{f.f_code.co_filename}:{line}" for f, line in frames if not is_library(f)]
        if location := lines[-1] if lines else locate(find_user_frame()):
            error.args = (f"{location}: {error}",)


naming_user_line = _NamingUserLine()


def _explain(exceptions: dict[str, type[Exception]], code: int, report: bytes) -> Exception:
    """Makes an exception of the report of a failed call."""
    place, marker, message = report.decode(errors="replace").rpartition("error: ")
    exception = exceptions.get(message, _EXCEPTIONS[code])
    # An op has no location if the function that was traced is one of this package's.
    location = place.removesuffix(":0: ") or locate(find_user_frame())
    return exception(f"{location}: {message}" if marker and location else message)


def _to_leaf(value: Any) -> Any:
    """Returns a NumPy array, a `DeviceArray` or one of Python's own numbers."""
    if is_on_device(value):
        return to_device_array(value)
    if isinstance(value, int) and not isinstance(value, bool) and not -(2**63) <= value < 2**63:
        raise OverflowError(f"the argument {value} does not fit in int64; pass a NumPy scalar")
    if isinstance(value, np.generic) or hasattr(value, "__array__") or hasattr(value, "__dlpack__"):
        return to_host_array(value)
    for number in (bool, *WEAK_DTYPES):
        if isinstance(value, number):
            return number(value)
    raise TypeError(
        "expected arrays and numbers, or tuples, lists and plain dicts of them, but found an "
        f"object of type {type(value).__name__}; an argument of another type belongs in "
        "`static_argnums`"
    )


def _to_results(returned: Any) -> tuple[list[Tracer], _native.Tree]:
    leaves, tree = _native.flatten(returned)
    return [to_tracer(x if isinstance(x, Tracer) else _to_leaf(x)) for x in leaves], tree


def get_name(function: Callable[..., Any]) -> str:
    """Returns a name for the function in the IR."""
    return re.sub(r"\W", "", getattr(function, "__name__", ""), flags=re.ASCII) or "main"


def _locate_return(function: Callable[..., Any]) -> Location | None:
    """Returns the line of the function's `return`, or of its head if it has several."""
    code = getattr(inspect.unwrap(function), "__code__", None)
    if code is None or is_library_code(code):
        return None
    returns = (op for op in dis.get_instructions(code) if op.opname == "RETURN_VALUE")
    lines = {op.positions.lineno for op in returns if op.positions and op.positions.lineno}
    return Location(code.co_filename, lines.pop() if len(lines) == 1 else code.co_firstlineno)


class Lowered:
    """A function that has been traced for one set of argument types."""

    def __init__(self, trace: Trace, results: list[Tracer], tree: _native.Tree) -> None:
        self._trace = trace
        self._tree = tree
        self._dtypes = tuple(result.dtype for result in results)

    def as_text(self, stage: str = "iu", *, debug_info: bool = False) -> str:
        """Returns the program as "iu" IR, as optimized "llvm" IR, as "asm" or as "ptx".

        With `debug_info`, the iu IR shows the Python line of each op.
        """
        return self._trace.builder.print(stage, debug_info)

    def copies(self) -> list[Copy]:
        """Returns each copy of a whole array that remains, even one that `inplace=` forbids."""
        return find_copies(self._trace.builder)

    def _replay(self, *args: Any) -> Any:
        """Adds the program to the current trace, without running the function again."""
        trace, leaves = get_trace(), _native.flatten(args)[0]
        trace.exceptions.update(self._trace.exceptions)
        operands = [*(x.use() for x in leaves), *map(trace.add_constant, self._trace.constants)]
        values = emit().replay(self._trace.builder, operands)
        return self._tree.unflatten(list(map(Tracer, values, self._dtypes)))

    def _compile(self, twin: _native.Program | None = None) -> _native.Program:
        trace = self._trace
        explain = functools.partial(_explain, trace.exceptions)
        constants = tuple(trace.constants)
        return trace.builder.compile(
            constants, self._tree, self._dtypes, explain, DeviceArray, twin
        )


def _select_arguments(
    function: Callable[..., Any], numbers: int | Iterable[int], names: str | Iterable[str]
) -> frozenset[int | str]:
    """Returns the positions and the names under which the arguments may be passed."""
    positions = [
        operator.index(n) for n in (numbers if isinstance(numbers, Iterable) else [numbers])
    ]
    chosen: set[int | str] = {names} if isinstance(names, str) else set(names)
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except ValueError:
        return frozenset(chosen.union(positions))

    kinds = {parameter.kind for parameter in parameters}
    ordered = [p.name for p in parameters if p.kind <= inspect.Parameter.POSITIONAL_OR_KEYWORD]
    has_more = inspect.Parameter.VAR_POSITIONAL in kinds
    for name in chosen - {parameter.name for parameter in parameters}:
        if inspect.Parameter.VAR_KEYWORD not in kinds:
            raise ValueError(f"the function has no argument {name!r}")
    for position in positions:
        if not (position >= 0 if has_more else -len(ordered) <= position < len(ordered)):
            raise ValueError(f"the function has no argument {position}")
        chosen.add(position if has_more else position % len(ordered))
    for pair in enumerate(ordered):
        if chosen.intersection(pair):
            chosen.update(pair)
    return frozenset(chosen)


class Jitted(_native.Dispatcher):
    """What `jit` returns."""

    def __init__(
        self,
        function: Callable[..., Any],
        *,
        static_argnums: int | Iterable[int] = (),
        static_argnames: str | Iterable[str] = (),
        donate_argnums: int | Iterable[int] = (),
        donate_argnames: str | Iterable[str] = (),
        target: str = "cpu",
    ) -> None:
        if not callable(function):
            raise TypeError(f"expected a function, but found {type(function).__name__}")
        functools.update_wrapper(self, function, updated=())
        self._function = function
        self._target = target
        self._static = _select_arguments(function, static_argnums, static_argnames)
        self._donated = _select_arguments(function, donate_argnums, donate_argnames)
        if self._static & self._donated:
            raise ValueError("an argument cannot be both static and donated")
        super().__init__(self._static, _to_leaf)

    def lower(self, *args: Any, **kwargs: Any) -> Lowered:
        """Traces the function for these arguments, without running it."""
        return self._trace(args, kwargs, _to_leaf)

    def clear_cache(self) -> None:
        """Frees the compiled code, so that the next call traces again."""
        self._programs.clear()

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __reduce__(self) -> str | tuple[Any, ...]:
        """Pickles by name if this has taken the function's name, and otherwise by its parts."""
        name = getattr(self._function, "__qualname__", "")
        with contextlib.suppress(AttributeError):
            if operator.attrgetter(name)(sys.modules.get(self.__module__)) is self:
                return name
        return functools.partial(Jitted, **self._get_options()), (self._function,)

    def __repr__(self) -> str:
        return f"jit({self._function!r})"

    def _get_options(self) -> dict[str, Any]:
        options: dict[str, Any] = {"target": self._target}
        for prefix, chosen in (("static", self._static), ("donate", self._donated)):
            options[f"{prefix}_argnums"] = [x for x in chosen if isinstance(x, int)]
            options[f"{prefix}_argnames"] = [x for x in chosen if isinstance(x, str)]
        return options

    def _call(
        self,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        bind: Callable[[Any, int | str], Tracer],
    ) -> Any:
        """Calls the function, with `bind(leaf, argument)` for each leaf that is not static."""

        def convert(which: int | str, argument: Any) -> Any:
            if which in self._static:
                return argument
            leaves, tree = _native.flatten(argument)
            return tree.unflatten([bind(leaf, which) for leaf in leaves])

        positional = [convert(*pair) for pair in enumerate(args)]
        named = {name: convert(name, argument) for name, argument in kwargs.items()}
        return self._function(*positional, **named)

    def _trace(
        self, args: tuple[Any, ...], kwargs: dict[str, Any], convert: Callable[[Any], Any]
    ) -> Lowered:
        trace = Trace(get_name(self._function), sys._getframe(), self._target)

        def add_argument(leaf: Any, which: int | str) -> Tracer:
            given = convert(leaf)
            dtype = to_dtype((given if hasattr(given, "dtype") else np.asarray(given)).dtype)
            value = trace.builder.add_argument(
                get_element(dtype), np.shape(given), which in self._donated, f"argument {which!r}"
            )
            return Tracer(value, dtype, is_number=is_number(given))

        with naming_user_line, trace.activate():
            results, tree = _to_results(self._call(args, kwargs, add_argument))
            values = [result.use() for result in results]
            trace.set_location(_locate_return(self._function))
            trace.builder.finish(values)
        return Lowered(trace, results, tree)

    def _compile(
        self, args: tuple[Any, ...], kwargs: dict[str, Any], leaves: list[Any]
    ) -> _native.Program:
        for which, argument in (*enumerate(args), *kwargs.items()):
            if which in self._static:
                try:
                    hash(argument)
                except TypeError as error:
                    raise TypeError(
                        f"static argument {which!r} must be hashable: {error}"
                    ) from None
        converted: Iterator[Any] = iter(leaves)
        return self._build(self._trace(args, kwargs, lambda _: next(converted)))

    def _build(self, lowered: Lowered) -> _native.Program:
        return lowered._compile()

    def _inline(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        def bind(leaf: Any, which: int | str) -> Tracer:
            return alias(leaf if isinstance(leaf, Tracer) else _to_leaf(leaf))

        results, tree = _to_results(self._call(args, kwargs, bind))
        return tree.unflatten([alias(result) for result in results])


@functools.lru_cache(maxsize=64)
def _get_programs(digest: bytes) -> list[_native.Program]:
    """Returns a list that keeps the program of one IR text, while it is among the recent ones."""
    return []


class _Transient(Jitted):
    def _build(self, lowered: Lowered) -> _native.Program:
        known = _get_programs(hashlib.sha256(lowered.as_text(debug_info=True).encode()).digest())
        known[:] = [lowered._compile(*known)]
        return known[0]


def run_once(function: Callable[..., Any], *args: Any) -> Any:
    """Traces `function`, so it sees today's globals, and compiles it unless its IR is familiar."""
    return _Transient(function)(*args)


@overload
def jit(
    fun: Callable[..., Any],
    /,
    *,
    static_argnums: int | Iterable[int] = (),
    static_argnames: str | Iterable[str] = (),
    donate_argnums: int | Iterable[int] = (),
    donate_argnames: str | Iterable[str] = (),
    target: str = "cpu",
) -> Jitted: ...
@overload
def jit(
    *,
    static_argnums: int | Iterable[int] = (),
    static_argnames: str | Iterable[str] = (),
    donate_argnums: int | Iterable[int] = (),
    donate_argnames: str | Iterable[str] = (),
    target: str = "cpu",
) -> Callable[[Callable[..., Any]], Jitted]: ...
def jit(fun: Callable[..., Any] | None = None, /, *, target: str = "cpu", **options: Any) -> Any:
    """Compiles `fun`, once for each set of dtypes, shapes and static arguments.

    A static argument is passed as it is, and must be hashable. A donated array may be updated
    where it lies, so use only the result afterwards. No other argument is ever written.
    """
    if target not in ("cpu", "cuda"):
        raise ValueError(f"expected the target 'cpu' or 'cuda', but found {target!r}")
    if fun is None:
        return functools.partial(Jitted, target=target, **options)
    return Jitted(fun, target=target, **options)


def set_num_threads(count: int) -> None:
    """Sets how many threads a call may use. The default is `IU_NUM_THREADS`, or one per core."""
    _native.set_num_threads(operator.index(count))
