"""Arrays on a GPU, which other frameworks can share through DLPack."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .. import _native
from .dtypes import DType, HostArray, to_dtype, to_host_array
from .frameworks import resolve

_CUDA = 2
# DLPack's codes, by NumPy's kind. That of bfloat16 is "V".
_CODES = {"i": 0, "u": 1, "f": 2, "V": 4, "c": 5, "b": 6}
# The protocol's name for CUDA's default stream, on which calls run.
_DEFAULT_STREAM = 1


class DeviceArray(_native.DeviceArray):
    """An array on a GPU, as from `device_put` or a function with `target="cuda"`.

    `numpy.asarray` copies it to the host, and `torch.from_dlpack` shares it.
    """

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def item(self) -> Any:
        """Copies the sole element to the host."""
        return np.asarray(self).item()

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        dl_device: Any = None,
        copy: bool | None = None,
        **_: Any,
    ) -> Any:
        """A call has finished when it returns, so the consumer's stream has nothing to wait for."""
        if copy or (dl_device is not None and tuple(dl_device) != self.__dlpack_device__()):
            raise BufferError("a DeviceArray is shared only where it lies; use `numpy.asarray`")
        return self._export(_CODES[self.dtype.kind], stream not in (None, _DEFAULT_STREAM))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> HostArray:
        if copy is False:
            raise ValueError("a DeviceArray cannot reach the host without a copy")
        return np.asarray(_native.transfer(self, self.dtype, -1), dtype)

    def __repr__(self) -> str:
        return f"DeviceArray(shape={self.shape}, dtype={self.dtype})"


def _get_dtype(code: int, bits: int) -> DType:
    kind = next((kind for kind, known in _CODES.items() if known == code), None)
    if kind is None or bits % 8:
        raise TypeError(f"DLPack's type of code {code} and {bits} bits is not supported")
    if kind != "V":
        return to_dtype(f"{kind}{bits // 8}")
    import ml_dtypes  # Needed only by those who use the dtype.

    dtype: DType = np.dtype(ml_dtypes.bfloat16)
    return dtype


def is_on_device(value: Any) -> bool:
    return hasattr(value, "__dlpack_device__") and value.__dlpack_device__()[0] == _CUDA


def to_device_array(given: Any) -> DeviceArray:
    """Returns a `DeviceArray` that shares the memory of `given`, a tensor on a GPU."""
    if isinstance(given, DeviceArray):
        return given
    tensor, is_writable = resolve(given)
    try:
        capsule = tensor.__dlpack__(stream=_DEFAULT_STREAM, max_version=(1, 0))
    except TypeError:
        capsule = tensor.__dlpack__(stream=_DEFAULT_STREAM)
    return DeviceArray(DeviceArray._import(capsule, _get_dtype, is_writable))


def device_put(x: Any, device: int = 0) -> Any:
    """Copies the arrays of `x`, which may be a tuple, a list or a dict of them, to a GPU.

    An array that is already on a GPU is not copied: the result shares its memory.
    """
    if device < 0:
        raise ValueError(f"expected the number of a GPU, but found {device}")

    def put(leaf: Any) -> DeviceArray:
        if is_on_device(leaf):
            return to_device_array(leaf)
        array = to_host_array(leaf)
        dtype = to_dtype(array.dtype)
        return DeviceArray(_native.transfer(np.asarray(array, dtype), dtype, device))

    leaves, structure = _native.flatten(x)
    return structure.unflatten([put(leaf) for leaf in leaves])
