"""The ways into PyTorch and JAX. Each imports its framework only when it is called."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from ._transforms.jit import Jitted

if TYPE_CHECKING:
    from ._torch.report import Report


def _to_jitted(fun: Callable[..., Any], **options: Any) -> Jitted:
    """Adds `options`, which list arguments, to those that `fun` may have from `jit`."""
    if not isinstance(fun, Jitted):
        return Jitted(fun, **options)
    merged, added = fun._get_options(), Jitted(fun._function, **options)._get_options()
    merged |= {name: merged[name] + x for name, x in added.items() if isinstance(x, list)}
    # The framework says where its tensors lie.
    merged["target"] = None
    return Jitted(fun._function, **merged)


def to_torch(
    fun: Callable[..., Any],
    /,
    *,
    static_argnums: int | Iterable[int] = (),
    sparse_argnums: int | Iterable[int] = (),
) -> Callable[..., Any]:
    """Makes a function of PyTorch's tensors, with autograd, from one that `jit` can trace.

    An argument in `sparse_argnums` gets a sparse gradient, which lists the rows that are not zero.
    """
    from ._torch.wrapper import wrap

    return wrap(_to_jitted(fun, static_argnums=static_argnums), sparse_argnums)


def to_jax(
    fun: Callable[..., Any],
    /,
    *,
    static_argnums: int | Iterable[int] = (),
    donate_argnums: int | Iterable[int] = (),
) -> Callable[..., Any]:
    """Makes a function of JAX's arrays, for all its transforms, from one that `jit` can trace.

    A result that is an indexed update of an argument is computed in that argument's buffer, which
    XLA copies first if it is still needed. `donate_argnums` offers further arguments in that way.
    """
    from ._jax.wrapper import wrap

    return wrap(_to_jitted(fun, static_argnums=static_argnums, donate_argnums=donate_argnums))


def explain_torch(model: Callable[..., Any], /, *args: Any, **kwargs: Any) -> "Report":
    """Calls `model` once through the back end of `torch.compile`.

    Returns which of its ops, forward and backward, are taken, and why each other is not.
    """
    from ._torch.backend import explain

    return explain(model, args, kwargs)
