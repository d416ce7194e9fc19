"""Arrays on a GPU, which other frameworks can share through DLPack."""

import math
import operator
import sys
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from .. import _native
from .dtypes import DType, HostArray, to_dtype, to_host_array
from .frameworks import is_torch, resolve
from .streams import find_torch_stream, get_stream

# The device number of the host.
HOST = -1
_CUDA = 2
# DLPack's codes, by NumPy's kind. That of bfloat16 is "V".
_CODES = {"i": 0, "u": 1, "f": 2, "V": 4, "c": 5, "b": 6}
# DLPack's names for CUDA's default stream, and for no stream at all.
_DEFAULT_STREAM, _NO_STREAM = 1, -1


class DeviceArray(_native.DeviceArray):
    """An array on a GPU, as from `device_put` or from a function of such arrays.

    `numpy.asarray` copies it to the host, and `torch.from_dlpack` shares it. Both come after the
    work that computes it, which may still be queued.
    """

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def device(self) -> int:
        """The number of its GPU."""
        return self.__dlpack_device__()[1]

    def block_until_ready(self) -> Self:
        """Waits for the work that computes or uses the array, as a timer must."""
        self._wait(get_stream(self.device))
        return self

    def item(self) -> Any:
        """Copies the sole element to the host."""
        return np.asarray(self).item()

    def tolist(self) -> Any:
        return np.asarray(self).tolist()

    def __bool__(self) -> bool:
        return bool(np.asarray(self))

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array of rank 0 has no length")
        return self.shape[0]

    __hash__ = None  # type: ignore[assignment]

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        dl_device: Any = None,
        copy: bool | None = None,
        **_: Any,
    ) -> Any:
        """Has the consumer's stream wait for the calls that use the array. The host does not."""
        if copy or (dl_device is not None and tuple(dl_device) != self.__dlpack_device__()):
            raise BufferError("a DeviceArray is shared only where it lies; use `numpy.asarray`")
        return self._export(_CODES[self.dtype.kind], None if stream == _NO_STREAM else stream or 0)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> HostArray:
        if copy is False:
            raise ValueError("a DeviceArray cannot reach the host without a copy")
        return np.asarray(_native.transfer(self, self.dtype, HOST, get_stream(self.device)), dtype)

    def __repr__(self) -> str:
        return f"DeviceArray(shape={self.shape}, dtype={self.dtype}, device={self.device})"


class _DeviceScalar(DeviceArray):
    """An array of rank 0. Wherever a number is needed, it is fetched, as NumPy's scalar."""

    def __repr__(self) -> str:
        return f"DeviceArray({self}, dtype={self.dtype}, device={self.device})"


def _fetching(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda scalar, *rest: function(np.asarray(scalar)[()], *rest)


def _fetching_both(function: Callable[[Any, Any], Any], is_reflected: bool) -> Callable[..., Any]:
    def method(scalar: DeviceArray, other: Any) -> Any:
        if isinstance(other, _DeviceScalar):
            other = np.asarray(other)[()]
        if not isinstance(other, int | float | complex | np.generic | np.ndarray):
            return NotImplemented
        own = np.asarray(scalar)[()]
        return function(other, own) if is_reflected else function(own, other)

    return method


def _imitate_numbers() -> None:
    unary = bool, complex, float, format, hash, int, round, str
    operators = operator.abs, operator.index, operator.invert, operator.neg, operator.pos
    for function in (*unary, *operators):
        setattr(_DeviceScalar, f"__{function.__name__}__", _fetching(function))
    arithmetic = "add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or", "xor"
    for name in (*arithmetic, "lt", "le", "eq", "ne", "ge", "gt"):
        binary = getattr(operator, f"__{name}__")
        setattr(_DeviceScalar, f"__{name}__", _fetching_both(binary, is_reflected=False))
        if name in arithmetic:
            setattr(_DeviceScalar, f"__r{name}__", _fetching_both(binary, is_reflected=True))


_imitate_numbers()


def wrap(array: _native.DeviceArray) -> DeviceArray:
    return DeviceArray(array) if array.shape else _DeviceScalar(array)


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


def _export(tensor: Any, stream: int) -> Any:
    try:
        try:
            return tensor.__dlpack__(stream=stream or _DEFAULT_STREAM, max_version=(1, 0))
        except TypeError:
            return tensor.__dlpack__(stream=stream or _DEFAULT_STREAM)
    except BufferError as error:
        raise TypeError(f"cannot read this {type(tensor).__name__}: {error}") from error


def to_device_array(given: Any) -> DeviceArray:
    """Returns a `DeviceArray` that shares the memory of `given`, a tensor on a GPU."""
    if isinstance(given, DeviceArray):
        return given
    tensor, is_writable = resolve(given)
    device = int(tensor.__dlpack_device__()[1])
    stream, owners_stream = get_stream(device), None
    if is_torch(tensor):
        owners_stream = find_torch_stream(device)
        # PyTorch exports only from its current device.
        with sys.modules["torch"].cuda.device_of(tensor):
            capsule = _export(tensor, _NO_STREAM if stream == owners_stream else stream)
    else:
        capsule = _export(tensor, stream)
    return wrap(DeviceArray._import(capsule, _get_dtype, is_writable, owners_stream))


def is_remote(value: Any) -> bool:
    """Returns whether NumPy cannot read `value`, since it is on a GPU or is sharded."""
    return isinstance(value, _native.Shard) or is_on_device(value)


def to_any_array(value: Any) -> Any:
    """Returns a NumPy array, a `DeviceArray` or a `ShardedArray`, whichever needs no copy."""
    if isinstance(value, _native.Shard):
        return value
    return to_device_array(value) if is_on_device(value) else to_host_array(value)


def fetch(value: Any) -> HostArray:
    """Returns a NumPy array, from a GPU too."""
    return np.asarray(to_any_array(value))


def _transfer(array: HostArray | DeviceArray, device: int) -> DeviceArray:
    return wrap(_native.transfer(array, array.dtype, device, get_stream(device)))


def snapshot(value: Any) -> HostArray | DeviceArray:
    """Returns a copy, which lies where `value` does."""
    array = to_any_array(value)
    return _transfer(array, array.device) if isinstance(array, DeviceArray) else array.copy()


def device_put(x: Any, device: int | None = None) -> Any:
    """Copies the arrays of `x`, which may be a tuple, a list or a dict of them, to a GPU.

    An array that is already there is not copied: the result shares its memory. Without `device`,
    such an array stays on its GPU, and the others go to GPU 0.
    """
    if device is not None and (isinstance(device, str) or operator.index(device) < 0):
        raise ValueError(f"expected the number of a GPU, but found {device!r}")

    def put(leaf: Any) -> DeviceArray:
        array = to_any_array(leaf)
        if isinstance(array, DeviceArray) and device in (None, array.device):
            # Another framework has ordered its own work before only one stream.
            return array if array is leaf else array.block_until_ready()
        return _transfer(np.asarray(array, to_dtype(array.dtype)), device or 0)

    leaves, structure = _native.flatten(x)
    return structure.unflatten([put(leaf) for leaf in leaves])


def release_device_memory() -> None:
    """Waits for the GPUs, and frees the memory that is kept for later calls."""
    _native.release_device_memory()
