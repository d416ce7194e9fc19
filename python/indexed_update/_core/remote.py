"""Gives NumPy's operations to the arrays that NumPy cannot read: those on a GPU, and sharded ones.

A function that closes over such an array may compute with it as with an argument.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _native
from .device import DeviceArray
from .trace import is_tracing
from .tracer import Tracer
from .values import to_tracer

ARITHMETIC = (
    *("add", "sub", "mul", "matmul", "truediv", "floordiv", "mod", "pow"),
    *("and", "or", "xor", "lshift", "rshift"),
)
_OTHERS = "lt", "le", "eq", "ne", "ge", "gt", "abs", "invert", "neg", "pos", "getitem"

# Takes a function, its arguments and its keyword arguments.
Call = Callable[[Callable[..., Any], Any, Any], Any]


def _call_converted(kind: type, convert: Callable[[Any], Any]) -> Call:
    def call(function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        leaves, tree = _native.flatten((args, kwargs))
        args, kwargs = tree.unflatten([convert(x) if isinstance(x, kind) else x for x in leaves])
        return function(*args, **kwargs)

    return call


def add_operations(kind: type, call_numpy: Call, call_own: Call) -> None:
    """Outside a trace, NumPy's functions go to `call_numpy`, and the others to `call_own`."""
    call_traced = _call_converted(kind, to_tracer)
    call_on_shapes = _call_converted(
        kind, lambda x: np.broadcast_to(np.empty((), x.dtype), x.shape)
    )

    def call(outside: Call, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        return (call_traced if is_tracing() else outside)(function, args, kwargs)

    def get_member(self: Any, name: str) -> Any:
        if name.startswith("_") or not hasattr(Tracer, name):
            raise AttributeError(f"{kind.__name__!r} object has no attribute {name!r}")
        member = getattr(Tracer, name)
        if not callable(member):
            return call(call_own, operator.attrgetter(name), (self,), {})
        return lambda *args, **kwargs: call(call_own, member, (self, *args), kwargs)

    def call_function(self: Any, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if function in (np.ndim, np.result_type, np.shape, np.size):
            return call_on_shapes(function, args, kwargs)
        return call(call_numpy, function, args, kwargs)

    def forward(name: str, order: int = 1) -> Callable[..., Any]:
        function = getattr(operator, f"__{name}__")
        return lambda *operands: call(call_own, function, operands[::order], {})

    methods = {
        "getattr": get_member,
        "array_ufunc": lambda _, ufunc, method, *args, **kwargs: call(
            call_numpy, getattr(ufunc, method), args, kwargs
        ),
        "array_function": call_function,
        "iter": lambda self: call(call_own, iter, (self,), {}),
        **{name: forward(name) for name in (*ARITHMETIC, *_OTHERS)},
        **{f"r{name}": forward(name, -1) for name in ARITHMETIC},
    }
    for name, method in methods.items():
        if f"__{name}__" not in vars(kind):
            setattr(kind, f"__{name}__", method)


def _refuse_on_device(function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    # `hasattr` expects the first, and `==` must not fall back on comparing identities.
    exception = AttributeError if isinstance(function, operator.attrgetter) else TypeError
    raise exception(
        "a DeviceArray has no operators outside `jit`; use it in a compiled function, or fetch it "
        "with `numpy.asarray`"
    )


add_operations(DeviceArray, _call_converted(DeviceArray, np.asarray), _refuse_on_device)
