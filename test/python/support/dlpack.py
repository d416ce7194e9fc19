"""The C interface's types, for ctypes."""

import ctypes
from ctypes import POINTER, c_char_p, c_int, c_int32, c_int64, c_uint8, c_uint16, c_uint64, c_void_p

import numpy as np
from numpy.lib.stride_tricks import as_strided

INDEX_ERROR, VALUE_ERROR, MEMORY_ERROR, TYPE_ERROR, COMPILE_ERROR, DEVICE_ERROR = range(1, 7)
KINDS = {"i": 0, "u": 1, "f": 2, "V": 4, "c": 5, "b": 6}


class Status(ctypes.Structure):
    _fields_ = (("code", c_int), ("message", c_char_p))

    def check(self):
        if self.code:
            raise StatusError(self.code, self.message.decode())
        assert self.message == b""


class StatusError(Exception):
    """The arguments are the code and the message."""


class Tensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device_type", c_int),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


class ManagedTensor(ctypes.Structure):
    _fields_ = (
        ("tensor", Tensor),
        ("context", c_void_p),
        ("deleter", ctypes.CFUNCTYPE(None, c_void_p)),
    )


Result = POINTER(ManagedTensor)


def describe(array, **changes):
    """The caller keeps `array` alive."""
    numbers = c_int64 * array.ndim
    fields = {
        "data": array.ctypes.data,
        "device_type": 1,
        "ndim": array.ndim,
        "code": KINDS[array.dtype.kind],
        "bits": 8 * array.itemsize,
        "lanes": 1,
        "shape": numbers(*array.shape),
        "strides": numbers(*(stride // array.itemsize for stride in array.strides)),
    }
    return Tensor(**fields | changes)


def take(result):
    """Copies a result, and frees it."""
    tensor = result.contents.tensor
    (kind,) = (kind for kind, code in KINDS.items() if code == tensor.code)
    array = np.empty(tensor.shape[: tensor.ndim], f"{kind}{tensor.bits // 8}")
    if array.size:
        first = (c_uint8 * array.itemsize).from_address(tensor.data + tensor.byte_offset)
        strides = [stride * array.itemsize for stride in tensor.strides[: tensor.ndim]]
        array[...] = as_strided(np.frombuffer(first, array.dtype), array.shape, strides)
    result.contents.deleter(result)
    return array


def compile_module(api, text, options=0):
    module, source = c_void_p(), text.encode()
    size = ctypes.c_size_t(len(source))
    api.iuModuleCompile(source, size, b"p.mlir", options, ctypes.byref(module)).check()
    return module


def get_pointer(capsule, name):
    prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    return prototype(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, name)


def get_tensor(capsule):
    return ManagedTensor.from_address(get_pointer(capsule, b"dltensor")).tensor
