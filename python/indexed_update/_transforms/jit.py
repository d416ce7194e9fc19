"""`jit`: traces a function once for each set of argument types, and compiles it."""

import contextlib
import functools
import inspect
import operator
import sys
import types
from collections.abc import Callable, Iterable
from typing import Any, overload

from .. import _native
from .._core.captures import is_array
from .._core.errors import naming_user_line
from .._core.ranks import announce, find_ranks
from .._core.shape_dtype import ShapeDtype
from .._core.trace import Trace, find_user_frame, get_trace, is_tracing, locate
from .._core.tracer import Tracer
from .._core.values import alias, copy_argument
from .arguments import DONATE_OR_RETURN, Arguments, is_array_like
from .calls import to_leaf
from .code_cache import CodeCache
from .lowered import Lowered, add_argument, add_like, add_stand_in, get_name, leaf_to_tracer
from .recompilation import CompilationLog

_NOT_WRITABLE = "only an array that can be written is donated, so return it"


def select_arguments(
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

    # Whether a trace looks for what the function reads from outside, which takes most of its time.
    _is_watched = True

    def __init__(
        self,
        function: Callable[..., Any],
        *,
        static_argnums: int | Iterable[int] = (),
        static_argnames: str | Iterable[str] = (),
        donate_argnums: int | Iterable[int] = (),
        donate_argnames: str | Iterable[str] = (),
        target: str | None = None,
        dynamic: bool | None = None,
    ) -> None:
        if not callable(function):
            raise TypeError(f"expected a function, but found {type(function).__name__}")
        functools.update_wrapper(self, function, updated=())
        self._function = function
        if target not in (None, "cpu", "cuda"):
            raise ValueError(f"expected the target 'cpu' or 'cuda', but found {target!r}")
        self._target = target
        self._static = select_arguments(function, static_argnums, static_argnames)
        self._donated = select_arguments(function, donate_argnums, donate_argnames)
        if self._static & self._donated:
            raise ValueError("an argument cannot be both static and donated")
        if not isinstance(dynamic, bool | None):
            raise TypeError(f"expected None, True or False for `dynamic`, but found {dynamic!r}")
        self._code = CodeCache(dynamic)
        self._log = CompilationLog(get_name(function), is_silent=dynamic is False)
        super().__init__(self._static, self._donated, to_leaf)

    @property
    def compilations(self) -> int:
        """How many times the function has been compiled, or loaded from the disk cache."""
        return self._log.total

    def lower(self, *args: Any, **kwargs: Any) -> Lowered:
        """Traces the function for these arguments, without running it.

        A `ShapeDtype` may stand for any array.
        """

        def bind(leaf: Any, which: int | str) -> Tracer:
            is_donated = which in self._donated
            if isinstance(leaf, ShapeDtype):
                return add_stand_in(leaf, which, is_donated)
            if isinstance(leaf, Tracer):
                return add_like(leaf, which, is_donated)
            return add_argument(_native.Operand(to_leaf(leaf), to_leaf, is_donated), which)

        lowered = self._trace(args, kwargs, bind)
        if self._code.dynamic:
            lowered._make_dynamic()
        return lowered

    def clear_cache(self) -> None:
        """Frees the compiled code, so that the next call traces again."""
        self._programs.clear()
        self._code.clear()
        self._log.forget()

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
        options: dict[str, Any] = {"target": self._target, "dynamic": self._code.dynamic}
        for prefix, chosen in (("static", self._static), ("donate", self._donated)):
            options[f"{prefix}_argnums"] = [x for x in chosen if isinstance(x, int)]
            options[f"{prefix}_argnames"] = [x for x in chosen if isinstance(x, str)]
        return options

    def _call(
        self,
        arguments: Arguments,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        bind: Callable[[Any, int | str], Tracer],
    ) -> Any:
        """Calls the function, with `bind(leaf, argument)` for each leaf that is traced."""

        def convert(which: int | str, argument: Any) -> Any:
            if which in self._static:
                return argument
            advice = _NOT_WRITABLE if which in self._donated else DONATE_OR_RETURN
            return arguments.bind(
                argument,
                f"argument {which!r}",
                advice,
                lambda leaf: leaf if isinstance(leaf, range) else bind(leaf, which),
            )

        positional = [convert(*pair) for pair in enumerate(args)]
        named = {name: convert(name, argument) for name, argument in kwargs.items()}
        return self._function(*positional, **named)

    def _get_statics(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[int | str, Any]:
        return {
            which: x for which, x in (*enumerate(args), *kwargs.items()) if which in self._static
        }

    def _trace(
        self,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        bind: Callable[[Any, int | str], Tracer],
        note_trace: Callable[[Trace], object] = lambda _: None,
    ) -> Lowered:
        def call(arguments: Arguments) -> Any:
            note_trace(get_trace())
            return self._call(arguments, args, kwargs, bind)

        statics = [*self._get_statics(args, kwargs).values()]
        return Lowered(self._function, call, statics, self._target, self._is_watched)

    def _compile(
        self,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        operands: list[_native.Operand],
        is_stale: bool,
    ) -> _native.Program:
        traces: list[Trace] = []
        try:
            return self._build(args, kwargs, operands, is_stale, traces.append)
        except Exception as error:
            self._announce([x.value for x in operands], error, *traces)
            raise

    def _announce(self, arguments: Any, error: Exception, trace: Trace | None = None) -> None:
        """The other ranks may have begun the call, so they must hear of a failure."""
        if ranks := find_ranks(arguments) or (trace and trace.get_ranks()):
            announce(ranks, error)

    def _build(
        self,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        operands: list[_native.Operand],
        is_stale: bool,
        note_trace: Callable[[Trace], object],
    ) -> _native.Program:
        for which, argument in self._get_statics(args, kwargs).items():
            try:
                hash(argument)
            except TypeError as error:
                raise TypeError(f"static argument {which!r} must be hashable: {error}") from None
        # Drop all stale programs, whose guards keep old objects alive.
        for key, program in list(self._programs.items()) if is_stale else ():
            if not program.is_current():
                self._programs.pop(key, None)
        rest = iter(operands)
        lowered = self._trace(
            args, kwargs, lambda _, which: add_argument(next(rest), which), note_trace
        )
        sample = lowered._trace.builder.scan()
        match = self._code.find(lowered._trace.builder, sample, lowered._choose_target())
        self._log.total += match.is_new
        if match.is_new and match.is_special:
            self._log.add(dict((*enumerate(args), *kwargs.items())), self._static, operands, sample)
        return lowered._link(match.code, match.extras)

    def _inline(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        arguments = Arguments()

        def bind(leaf: Any, which: int | str) -> Tracer:
            if which not in self._donated:
                return copy_argument(leaf_to_tracer(leaf))
            array = get_trace().captures.share(leaf) if is_array(leaf) else leaf_to_tracer(leaf)
            if array.is_scalar or array.read_only:
                return copy_argument(array)
            arguments.lend(array)
            return array

        leaves, tree = _native.flatten(self._call(arguments, args, kwargs, bind))
        results = [alias(leaf_to_tracer(leaf)) for leaf in leaves]
        arguments.verify([result.use() for result in results])
        return tree.unflatten(results)


def jit_for_all(function: Callable[..., Any], **options: Any) -> Jitted:
    """Compiles a function that serves unrelated callers, and so may be compiled often."""
    jitted = Jitted(function, **options)
    jitted._log.is_silent = True
    return jitted


def jit_sealed(function: Callable[..., Any], **options: Any) -> Jitted:
    """Likewise, for a function of this package that reads nothing that may change."""
    jitted = jit_for_all(function, **options)
    jitted._is_watched = False
    return jitted


_transient_code = CodeCache(dynamic=None)
_get_transient_log = functools.lru_cache(maxsize=256)(lambda caller: CompilationLog(None))


def run_once(function: Callable[..., Any], *args: Any, **options: Any) -> Any:
    """Traces and runs `function`. Code is cached by its IR."""
    transient = Jitted(function, **options)
    transient._code = _transient_code
    transient._log = _get_transient_log(locate(find_user_frame()))
    return transient(*args)


def run_traced(
    function: Callable[[Any, Any], Any], primals: Any, others: Any, **options: Any
) -> Any:
    """Calls `function`, with all of `primals` traced, and the arrays among `others`."""
    leaves, structure = _native.flatten(others)
    arrays = [leaf for leaf in leaves if is_array_like(leaf)]

    def call(primals: Any, arrays: list[Any]) -> Any:
        traced = iter(arrays)
        given = [next(traced) if is_array_like(leaf) else leaf for leaf in leaves]
        return function(primals, structure.unflatten(given))

    with naming_user_line:
        return call(primals, arrays) if is_tracing() else run_once(call, primals, arrays, **options)


@overload
def jit(
    fun: Callable[..., Any],
    /,
    *,
    static_argnums: int | Iterable[int] = (),
    static_argnames: str | Iterable[str] = (),
    donate_argnums: int | Iterable[int] = (),
    donate_argnames: str | Iterable[str] = (),
    target: str | None = None,
    dynamic: bool | None = None,
) -> Jitted: ...
@overload
def jit(
    *,
    static_argnums: int | Iterable[int] = (),
    static_argnames: str | Iterable[str] = (),
    donate_argnums: int | Iterable[int] = (),
    donate_argnames: str | Iterable[str] = (),
    target: str | None = None,
    dynamic: bool | None = None,
) -> Callable[[Callable[..., Any]], Jitted]: ...
def jit(
    fun: Callable[..., Any] | None = None, /, *, target: str | None = None, **options: Any
) -> Any:
    """Traces `fun` once for each set of dtypes, shapes, layouts and static arguments.

    Traces that differ only in extents and constants share compiled code. By default an extent is
    static until it changes. With `dynamic=True` none is static, and with `dynamic=False` all are.

    A static argument is passed as it is, and must be hashable. Every assignment to a donated
    array reaches the caller's, and a result may reuse its memory. No other argument is written.

    Without a `target`, the function runs on the GPU that holds any of its arrays, or else the CPU.
    """
    if fun is None:
        return functools.partial(Jitted, target=target, **options)
    return Jitted(fun, target=target, **options)


def eval_shape(fun: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Returns what `fun` would, with a `ShapeDtype` for each array. Nothing is computed.

    The arguments may be `ShapeDtype`s too. An extent that is not known until run time is `None`.
    """
    jitted = fun if isinstance(fun, Jitted) else Jitted(fun)
    return jitted.lower(*args, **kwargs)._describe_results()


def set_num_threads(count: int) -> None:
    """Sets how many threads a call may use. The default follows `IU_NUM_THREADS`."""
    _native.set_num_threads(operator.index(count))
