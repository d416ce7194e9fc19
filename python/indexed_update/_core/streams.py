"""Chooses the CUDA stream of a call. A stream is named by its handle, and 0 is the default."""

import contextlib
import contextvars
import sys
from collections.abc import Iterator
from typing import Any

_chosen: contextvars.ContextVar[int | None] = contextvars.ContextVar("stream", default=None)


def _to_handle(stream: Any) -> int:
    protocol = getattr(stream, "__cuda_stream__", None)
    if protocol is not None:
        stream = (protocol() if callable(protocol) else protocol)[1]
    # PyTorch's name, and CuPy's.
    handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if type(handle) is not int or handle < 0:
        raise TypeError(f"expected a CUDA stream or its handle, but found {stream!r}")
    return handle


@contextlib.contextmanager
def cuda_stream(stream: Any) -> Iterator[None]:
    """Within a `with` block, queues all work for a GPU on `stream`.

    That is a stream of PyTorch, CuPy or `cuda.core`, or a `cudaStream_t` as an integer.
    """
    token = _chosen.set(_to_handle(stream))
    try:
        yield
    finally:
        _chosen.reset(token)


def find_torch_stream(device: int) -> int:
    torch = sys.modules.get("torch")
    if torch is None or not torch.cuda.is_initialized():
        return 0
    return int(torch._C._cuda_getCurrentRawStream(device))


def _find_cupy_stream(device: int) -> int:
    cupy = sys.modules.get("cupy")
    return 0 if cupy is None else int(cupy.cuda.get_current_stream(device).ptr)


def get_stream(device: int) -> int:
    """Returns the stream of `cuda_stream`, or else the current one of PyTorch or of CuPy."""
    chosen = _chosen.get()
    return find_torch_stream(device) or _find_cupy_stream(device) if chosen is None else chosen
