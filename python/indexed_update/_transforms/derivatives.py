"""Derivatives, named as in JAX. The compiler does the differentiation."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import _native
from .._core.device import snapshot
from .._core.dtypes import get_kind, verify_same_kind
from .._core.trace import emit, get_trace, is_tracing
from .._core.tracer import Tracer
from .._core.values import cast, copy_argument, imitate, to_tracer
from .arguments import Arguments, copy_if_array, is_array_like
from .jit import Jitted, run_once, run_traced
from .lowered import get_name

_Values = list[_native.Value]
_ADVICE = "a derivative takes no donation, so return it, with `has_aux=True`"


def is_differentiable(array: Any) -> bool:
    return get_kind(array.dtype) in "fc"


def _map_leaves(function: Callable[[Any], Any], tree: Any) -> Any:
    leaves, structure = _native.flatten(tree)
    return structure.unflatten([function(leaf) for leaf in leaves])


def _wrap(values: _Values, likes: Sequence[Tracer]) -> list[Tracer]:
    pairs = zip(values, likes, strict=True)
    return [Tracer(value, like.dtype, is_number=like.is_number) for value, like in pairs]


def _to_direction(given: Any, like: Tracer) -> _native.Value:
    direction = to_tracer(given)
    verify_same_kind(direction.dtype, like.dtype, is_weak=direction.is_weak)
    return cast(direction, like.dtype).use()


class Outlined:
    """A function of `primals`, traced on its own. Its `aux`, if any, follows its outputs."""

    def __init__(
        self,
        name: str,
        function: Callable[..., Any],
        primals: Sequence[Any],
        has_aux: bool,
        others: Any = None,
    ) -> None:
        """`others`, if given, is passed first, and is not differentiated."""
        leaves, self._input_tree = _native.flatten(tuple(primals))
        self._inputs = [copy_argument(leaf) for leaf in leaves]
        for x in self._inputs:
            if not is_differentiable(x):
                raise TypeError(
                    f"only floats and complex numbers have derivatives, but found {x.dtype}; "
                    "convert it, or pass it apart from what is differentiated"
                )
        self._outputs: list[Tracer] = []
        self._aux: list[Any] = []

        def body(values: _Values) -> _Values:
            with get_trace().enter_scope("differentiated function"):
                arguments, inputs = Arguments(), list(map(imitate, values, self._inputs))
                given = arguments.add(self._input_tree, inputs, "an argument", _ADVICE)
                if others is not None:
                    given = arguments.bind(others, "an argument", _ADVICE, copy_if_array), *given
                returned = function(*given)
                if has_aux and not (isinstance(returned, tuple | list) and len(returned) == 2):
                    raise TypeError(f"expected (output, aux) with has_aux, but found {returned!r}")
                output, aux = returned if has_aux else (returned, ())
                outputs, self._output_tree = _native.flatten(output)
                self._outputs = [to_tracer(leaf) for leaf in outputs]
                self._aux, self._aux_tree = _native.flatten(aux)
                results = [x.use() for x in self._get_results()]
                arguments.verify(results)
                return results

        operands = [x.use() for x in self._inputs]
        self._function = emit().outline(name, operands, body)

    def _get_results(self) -> list[Tracer]:
        return self._outputs + [leaf for leaf in self._aux if isinstance(leaf, Tracer)]

    def _unpack(self, values: _Values) -> tuple[Any, Any]:
        results = iter(_wrap(values, self._get_results()))
        output = self._output_tree.unflatten([next(results) for _ in self._outputs])
        aux = [next(results) if isinstance(leaf, Tracer) else leaf for leaf in self._aux]
        return output, self._aux_tree.unflatten(aux)

    def call(self) -> tuple[Any, Any]:
        """Returns the output and the `aux`."""
        return self._unpack(emit().call(self._function))

    def pull_back(self, cotangent: Any) -> Any:
        # This fails if the scope that the function was traced in has ended.
        for x in self._inputs:
            x.use()
        leaves = self._output_tree.flatten_alike(cotangent)
        if leaves is None:
            raise TypeError("expected a cotangent with the structure of the function's output")
        pairs = zip(leaves, self._outputs, strict=True)
        seeds = [_to_direction(leaf, like) for leaf, like in pairs if is_differentiable(like)]
        gradients = zip(emit().pull_back(self._function, seeds), self._inputs, strict=True)
        return self._input_tree.unflatten([Tracer(value, x.dtype) for value, x in gradients])

    def push_forward(self, tangents: Sequence[Any]) -> tuple[Any, Any, Any]:
        """Returns the output, its tangent and the `aux`."""
        leaves = self._input_tree.flatten_alike(tuple(tangents))
        if leaves is None:
            raise TypeError("expected tangents with the structure of the primals")
        given = [_to_direction(*pair) for pair in zip(leaves, self._inputs, strict=True)]
        values, count = emit().push_forward(self._function, given), len(self._get_results())
        output, aux = self._unpack(values[:count])
        derivatives = iter(values[count:])

        def get_tangent(y: Tracer) -> Any:
            return Tracer(next(derivatives), y.dtype) if is_differentiable(y) else np.zeros_like(y)

        return output, _map_leaves(get_tangent, output), aux


def _verify_loss(output: Any, holomorphic: bool) -> None:
    if not isinstance(output, Tracer) or output.ndim:
        raise TypeError(
            f"expected a function that returns a scalar, but found {output!r}; sum the result, "
            "or use `has_aux=True` or `vjp`"
        )
    if get_kind(output.dtype) != ("c" if holomorphic else "f"):
        wanted = "complex, with holomorphic=True" if holomorphic else "a real float"
        raise TypeError(f"expected the function's result to be {wanted}, but found {output.dtype}")


def value_and_grad(
    fun: Callable[..., Any],
    argnums: int | Sequence[int] = 0,
    has_aux: bool = False,
    holomorphic: bool = False,
) -> Callable[..., tuple[Any, Any]]:
    """Returns a function that gives `fun`'s result and its gradient, in one pass. See `grad`."""
    if not callable(fun):
        raise TypeError(f"expected a function, but found {type(fun).__name__}")
    is_sole = not isinstance(argnums, Sequence)
    numbers = [operator.index(n) for n in (argnums if isinstance(argnums, Sequence) else [argnums])]

    @functools.wraps(fun, updated=())
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        if any(not -len(args) <= n < len(args) for n in numbers):
            raise TypeError(f"argnums is {argnums}, but there are {len(args)} positional arguments")
        positions = [n % len(args) for n in numbers]
        if len(set(positions)) < len(positions):
            raise ValueError(f"expected each argument once in argnums, but found {argnums}")

        def differentiate(primals: list[Any], others: tuple[list[Any], dict[str, Any]]) -> Any:
            def partial(copies: tuple[list[Any], dict[str, Any]], *traced: Any) -> Any:
                (rest, named), chosen = copies, dict(zip(positions, traced, strict=True))
                return fun(*(chosen.get(*pair) for pair in enumerate(rest)), **named)

            outlined = Outlined(get_name(fun), partial, primals, has_aux, others)
            loss, aux = outlined.call()
            _verify_loss(loss, holomorphic)
            gradients = outlined.pull_back(1)
            return (loss, aux) if has_aux else loss, gradients[0] if is_sole else gradients

        rest = [None if i in positions else x for i, x in enumerate(args)]
        return run_traced(differentiate, [args[i] for i in positions], (rest, kwargs))

    return wrapper


def grad(
    fun: Callable[..., Any],
    argnums: int | Sequence[int] = 0,
    has_aux: bool = False,
    holomorphic: bool = False,
) -> Callable[..., Any]:
    """Returns a function that gives the gradient of `fun`, which returns a real scalar.

    The gradient has the structure of the argument `argnums`, or is a tuple if that is one. With
    `has_aux`, `fun` returns `(loss, aux)`, and the result is `(gradient, aux)`. With
    `holomorphic`, `fun` returns a complex scalar.
    """
    both = value_and_grad(fun, argnums, has_aux, holomorphic)

    @functools.wraps(fun, updated=())
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        value, gradient = both(*args, **kwargs)
        return (gradient, value[1]) if has_aux else gradient

    return wrapper


def vjp(fun: Callable[..., Any], *primals: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """Returns `fun(*primals)` and a function that pulls a cotangent back to a tuple of gradients.

    With `has_aux`, `fun` returns `(output, aux)`, and `aux` is a third result.
    """
    if is_tracing():
        outlined = Outlined(get_name(fun), fun, primals, has_aux)
        (output, aux), pull_back = outlined.call(), outlined.pull_back
    else:
        # The caller may change its arrays before it pulls back.
        kept = _map_leaves(lambda x: snapshot(x) if is_array_like(x) else x, primals)
        # `fun` runs once: the next time, it might draw other numbers or see other globals.
        lowered = Jitted(lambda *x: Outlined(get_name(fun), fun, x, has_aux).call()).lower(*kept)
        lowered._freeze()

        def differentiate(pair: Any, _: Any) -> Any:
            return Outlined(get_name(fun), lowered._replay, pair[0], True).pull_back(pair[1])

        def pull_back(cotangent: Any) -> Any:
            return run_traced(differentiate, (kept, cotangent), ())

        output, aux = run_once(lowered._replay, *kept)
    return (output, pull_back, aux) if has_aux else (output, pull_back)


def jvp(
    fun: Callable[..., Any], primals: Sequence[Any], tangents: Sequence[Any], has_aux: bool = False
) -> tuple[Any, ...]:
    """Returns `fun(*primals)` and its derivative in the direction `tangents`.

    With `has_aux`, `fun` returns `(output, aux)`, and `aux` is a third result.
    """
    if not isinstance(primals, tuple | list) or not isinstance(tangents, tuple | list):
        raise TypeError("expected primals and tangents as tuples or lists, an item an argument")

    def differentiate(pair: Any, _: Any) -> Any:
        results = Outlined(get_name(fun), fun, pair[0], has_aux).push_forward(pair[1])
        return results if has_aux else results[:2]

    results: tuple[Any, ...] = run_traced(differentiate, (primals, tangents), ())
    return results


def stop_gradient(x: Any) -> Any:
    """Returns copies of the arrays of `x`, which every derivative takes for constants."""

    def stop(leaf: Any) -> Any:
        if not isinstance(leaf, Tracer):
            return leaf.copy() if isinstance(leaf, np.ndarray) and not is_tracing() else leaf
        return Tracer(emit().stop_gradient(leaf.use()), leaf.dtype, is_number=leaf.is_number)

    return _map_leaves(stop, x)
