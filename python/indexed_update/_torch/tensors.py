"""Shares memory and threads with PyTorch."""

import ctypes
import functools
import importlib.util
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import torch

from .. import _native
from .._core.device import DeviceArray, to_device_array
from .._core.dtypes import DType, from_element

_NAMES = [
    *("bool", "float16", "float32", "float64", "complex64", "complex128"),
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
]
DTYPES: dict[torch.dtype, DType] = {getattr(torch, name): np.dtype(name) for name in _NAMES}
if importlib.util.find_spec("ml_dtypes"):
    DTYPES[torch.bfloat16] = from_element("bf16")
TORCH_DTYPES = {own: theirs for theirs, own in DTYPES.items()}


def explain_refusal(tensor: torch.Tensor) -> str | None:
    """Says why compiled code cannot take `tensor`, if it cannot."""
    if not tensor.is_cpu and not (tensor.is_cuda and torch.version.hip is None):
        return f"it is on the device {tensor.device}, and not on the CPU or an NVIDIA GPU"
    if tensor.layout != torch.strided or tensor.is_nested:
        return "it is sparse or nested"
    if tensor.dtype not in DTYPES:
        needs = tensor.dtype == torch.bfloat16
        return f"its dtype {tensor.dtype} " + ("needs ml_dtypes" if needs else "is not supported")
    return None


def verify_tensor(tensor: torch.Tensor) -> None:
    if reason := explain_refusal(tensor):
        raise TypeError(f"cannot take a tensor, since {reason}")


def is_on_gpu(tensor: torch.Tensor) -> bool:
    return bool(tensor.is_cuda)


def find_gpu(leaves: Iterable[Any]) -> torch.device | None:
    """Returns the GPU that holds some of the tensors, if one does."""
    for leaf in leaves:
        if isinstance(leaf, torch.Tensor) and is_on_gpu(leaf):
            return leaf.device
    return None


def to_array(tensor: torch.Tensor) -> Any:
    """Returns a view, unless the tensor has a conjugation or a negation pending."""
    if is_on_gpu(tensor):
        verify_tensor(tensor)
        plain = tensor.clone() if tensor._is_zerotensor() else tensor
        return to_device_array(plain.detach().resolve_conj())
    if tensor.dtype is torch.bfloat16:
        verify_tensor(tensor)
        array = to_array(tensor.resolve_neg().view(torch.int16))
        return array.view(DTYPES[torch.bfloat16])
    try:
        array = tensor.numpy()
    except (RuntimeError, TypeError):
        verify_tensor(tensor)
        # Autograd has zeros that take no memory.
        array = (tensor.clone() if tensor._is_zerotensor() else tensor).numpy(force=True)
    return array


def to_tensor(result: Any) -> torch.Tensor:
    if isinstance(result, DeviceArray):
        return torch.from_dlpack(result)
    array = np.asarray(result)
    if array.dtype.kind == "V":
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


@functools.cache
def _find_openmp() -> int | None:
    """Returns the address of `GOMP_parallel` in the library that PyTorch itself uses."""
    function = getattr(ctypes.CDLL(torch._C.__file__), "GOMP_parallel", None)
    return function and ctypes.cast(function, ctypes.c_void_p).value


def call_on_threads(function: Callable[..., Any], *args: Any) -> Any:
    """Calls compiled code, which runs on PyTorch's threads if those are OpenMP's."""
    if parallel := _find_openmp():
        return _native.call_on_openmp(parallel, torch.get_num_threads(), function, args)
    return function(*args)
