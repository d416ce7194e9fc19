"""The primitive that calls a derivable function, and its rules."""

import functools
import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import jax
import numpy as np
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from .. import _native
from .._core.device import fetch
from .._core.shape_dtype import ShapeDtype
from .._core.tracer import Tracer
from .._transforms.derivable import Derivable, Static, Wanted
from .._transforms.derivatives import is_differentiable
from .._transforms.jit import Jitted
from .._transforms.lowered import Lowered

_TARGET = "indexed_update"
# JAX keeps a handler for CUDA aside until that platform starts, if it ever does.
for _platform in ("cpu", "CUDA"):
    jax.ffi.register_ffi_target(_TARGET, _native.xla_handler, platform=_platform)

_primitive = Primitive(_TARGET)
_primitive.multiple_results = True


@dataclass(frozen=True, eq=False)
class Call:
    """A function, and the structure of its operands, whose leaves the primitive takes."""

    function: Derivable
    tree: _native.Tree
    # For some leaves, the result that is to take its buffer.
    aliases: dict[int, int] = field(default_factory=dict)
    # If the function is the `push_forward` of another, the call of that other.
    primal: "Call | None" = None

    def __repr__(self) -> str:
        return "..."

    def lower(self, types: Sequence[Any], donated: Sequence[int] = ()) -> Lowered:
        def call(function: Callable[[Any], Any], *leaves: Tracer) -> Any:
            return function(self.tree.unflatten(leaves))

        jitted = Jitted(functools.partial(call, self.function.function), donate_argnums=donated)
        return jitted.lower(*(ShapeDtype(x.shape, x.dtype) for x in types))

    def bind(self, leaves: Sequence[Any]) -> Any:
        return _primitive.bind(*leaves, call=self)


def _bind(function: Derivable, operands: Any, primal: Call | None = None) -> Any:
    leaves, tree = _native.flatten(operands)
    return Call(function, tree, primal=primal).bind(leaves)


def _describe(lowered: Lowered) -> list[Any]:
    results = _native.flatten(lowered._describe_results())[0]
    if any(None in result.shape for result in results):
        raise TypeError(
            "JAX needs the shape of each result, but one depends on data; give it a fixed size, "
            "as by `np.where` in place of a mask"
        )
    return [jax.core.ShapedArray(result.shape, result.dtype) for result in results]


def freeze(lowered: Lowered) -> None:
    """The arrays that the function closes over become constants of XLA's."""
    lowered._freeze(lambda array: fetch(array).copy())


def compile_for_xla(lowered: Lowered, is_for_cuda: bool) -> int:
    """Returns the key under which the handler finds the code."""
    builder = lowered._trace.builder
    builder.place_results()
    if is_for_cuda:
        lowered._keep_scalars_on_gpu()
    # The same program gets the same key, also in an executable from JAX's disk cache.
    text = lowered.as_text(debug_info=True).encode() + bytes([is_for_cuda])
    key = int.from_bytes(hashlib.blake2b(text, digest_size=8).digest()) >> 1
    _native.register_with_xla(key, builder.compile())
    return key


def _lower(ctx: Any, *values: Any, call: Call, is_for_cuda: bool = False) -> Any:
    lowered = call.lower(ctx.avals_in, list(call.aliases))
    freeze(lowered)
    key = compile_for_xla(lowered, is_for_cuda)
    custom_call = jax.ffi.ffi_call(_TARGET, ctx.avals_out, input_output_aliases=call.aliases)
    return mlir.lower_fun(
        lambda *leaves: custom_call(*leaves, *lowered._trace.captured, key=np.uint64(key))
    )(ctx, *values)


def _jvp(primals: Sequence[Any], given: Sequence[Any], *, call: Call) -> tuple[Any, Any]:
    """The tangents come from a call of their own, which reverse mode can transpose."""
    results = call.bind(primals)
    tangents = {
        i: x
        for i, x in enumerate(given)
        if not isinstance(x, ad.Zero) and is_differentiable(primals[i])
    }
    operands = call.tree.unflatten(primals), tangents
    found = iter(_bind(call.function.push_forward, operands, call) if tangents else ())
    return results, [
        next(found)
        if tangents and is_differentiable(result)
        else ad.Zero(jax.typeof(result).to_tangent_aval())
        for result in results
    ]


def _pull_back(
    call: Call, leaves: Sequence[Any], numbers: Sequence[int], cotangents: dict[int, Any]
) -> Any:
    operands = call.tree.unflatten(leaves), Static(Wanted(tuple(numbers))), cotangents
    return _bind(call.function.pull_back, operands)


def _transpose(given: Sequence[Any], *leaves: Any, call: Call) -> list[Any]:
    """The function is linear in its undefined operands, so its gradient anywhere will do."""
    linear = [i for i, x in enumerate(leaves) if ad.is_undefined_primal(x)]
    cotangents = {i: x for i, x in enumerate(given) if not isinstance(x, ad.Zero)}
    if not cotangents:
        return [None] * len(leaves)

    operands, tangents = call.tree.unflatten(range(len(leaves))) if call.primal else (None, {})
    operand_of = {leaf: operand for operand, leaf in tangents.items()}
    if call.primal and operand_of.keys() >= set(linear):
        # The transpose of a function's forward mode is its reverse mode.
        primals = [leaves[i] for i in _native.flatten(operands)[0]]
        types = _describe(call.primal.lower(list(map(jax.typeof, primals))))
        results = [i for i, x in enumerate(types) if is_differentiable(x)]
        seeds = {results[i]: x for i, x in cotangents.items()}
        found = _pull_back(call.primal, primals, [operand_of[i] for i in linear], seeds)
    else:
        point = [
            jax.numpy.zeros(x.aval.shape, x.aval.dtype) if i in linear else x
            for i, x in enumerate(leaves)
        ]
        found = _pull_back(call, point, linear, cotangents)
    return list(map(dict(zip(linear, found, strict=True)).get, range(len(leaves))))


def _batch(leaves: Sequence[Any], axes: Sequence[int | None], *, call: Call) -> tuple[Any, Any]:
    results = _bind(call.function.batched, (call.tree.unflatten(leaves), Static(tuple(axes))))
    return results, [0] * len(results)


@_primitive.def_impl  # type: ignore[untyped-decorator]
def _run(*leaves: Any, call: Call) -> Any:
    with jax.disable_jit(False):
        return jax.jit(call.bind)(leaves)


_primitive.def_abstract_eval(lambda *types, call: _describe(call.lower(types)))
mlir.register_lowering(_primitive, _lower, platform="cpu")
mlir.register_lowering(_primitive, functools.partial(_lower, is_for_cuda=True), platform="cuda")
ad.primitive_jvps[_primitive] = _jvp
ad.primitive_transposes[_primitive] = _transpose
batching.primitive_batchers[_primitive] = _batch
