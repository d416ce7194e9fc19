"""Shares the memory of other frameworks' tensors, within what each framework allows."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _native

# Frameworks with immutable tensors, whatever DLPack says.
_IMMUTABLE = ("jax", "jaxlib", "tensorflow")


def is_torch(tensor: Any) -> bool:
    return isinstance(tensor, getattr(sys.modules.get("torch"), "Tensor", ()))


def resolve(tensor: Any) -> tuple[Any, bool | None]:
    """Returns a tensor that can be exported, and whether it may be written, if that is known."""
    if any(kind.__module__.partition(".")[0] in _IMMUTABLE for kind in type(tensor).__mro__):
        return tensor, False
    # PyTorch may keep a negation pending, and does not export it.
    if hasattr(tensor, "resolve_neg") and (resolved := tensor.resolve_neg()) is not tensor:
        return resolved, False
    return tensor, True if is_torch(tensor) else None


def announce_write(tensor: Any) -> None:
    """Bumps a PyTorch tensor's version, so that autograd refuses a value it saved before."""
    if is_torch(tensor) and not tensor.is_inference():
        sys.modules["torch"].autograd.graph.increment_version(tensor)


def make_read_only(array: NDArray[Any]) -> NDArray[Any]:
    view = array.view()
    view.flags.writeable = False
    return view


def _view_bfloat16(tensor: Any) -> NDArray[Any]:
    import ml_dtypes  # Needed only by those who use the dtype.

    if is_torch(tensor) and not tensor.requires_grad:
        bits = tensor.view(sys.modules["torch"].int16).numpy()
    else:
        bits = _native.view_bfloat16(tensor)
    array: NDArray[Any] = bits.view(ml_dtypes.bfloat16)
    return array


def import_host_tensor(given: Any) -> NDArray[Any]:
    tensor, is_writable = resolve(given)
    try:
        if "bfloat16" in str(getattr(tensor, "dtype", "")):
            array = _view_bfloat16(tensor)
        else:
            array = tensor.numpy() if is_writable else np.from_dlpack(tensor)
    except (BufferError, RuntimeError, TypeError) as error:
        raise TypeError(f"cannot read this {type(given).__name__}: {error}") from error
    return make_read_only(array) if is_writable is False else array
