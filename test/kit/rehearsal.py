"""Has the CPU builds of PyTorch and JAX pass their tensors as if those lay on the simulated GPU.

The simulator then works in the host's memory. All of our own code for CUDA runs. What cannot is
the frameworks' side: their streams, their allocators and their own DLPack code for CUDA.
"""

import contextlib
import ctypes
import functools
import re
from ctypes import c_void_p
from pathlib import Path

import numpy as np
from dlpack import get_pointer, get_tensor

import indexed_update as iu

CUDA = 2
# What a callback returns or is given must outlive it.
KEPT = []


def disguise_torch(patch):
    import torch

    from indexed_update._torch import tensors

    export, import_ = torch.Tensor.__dlpack__, torch.from_dlpack

    def export_from_gpu(tensor, *, stream):
        assert stream == -1, "PyTorch's own stream needs no ordering"
        capsule = export(tensor)
        get_tensor(capsule).device_type = CUDA
        return capsule

    def import_from_gpu(array):
        if not isinstance(array, iu.DeviceArray):
            return import_(array)
        array.__dlpack__(stream=1)
        return tensors.to_tensor(np.asarray(array))

    patch(torch.Tensor, "__dlpack__", export_from_gpu)
    patch(torch.Tensor, "__dlpack_device__", lambda _: (CUDA, 0))
    patch(torch, "from_dlpack", import_from_gpu)
    patch(tensors, "is_on_gpu", lambda _: True)


@functools.cache
def register_xla_stand_in():
    """Registers a handler for the CPU that calls ours, with a stream and a device number.

    The places of those two functions come from JAX's own header.
    """
    import jax

    header = (Path(jax.ffi.include_dir()) / "xla/ffi/api/c_api.h").read_text()
    fields = re.findall(r"FIELD\(XLA_FFI_(\w+)\);", header.split("struct XLA_FFI_Api {")[1])
    # In words: the table's head, and a frame's and a request's fields behind their own heads.
    first_field, api_in_frame, answer_in_request = 6, 2, 3
    function_type = ctypes.CFUNCTYPE(c_void_p, ctypes.POINTER(ctypes.c_uint64))
    ours = function_type(get_pointer(iu._native.xla_handler, None))

    def answer(value):
        def fill(request):
            request[answer_in_request] = value

        KEPT.append(function_type(fill))
        return ctypes.cast(KEPT[-1], c_void_p).value

    answers = {"Stream_Get": answer(0x1000), "DeviceOrdinal_Get": answer(0)}

    def handle(frame):
        table_type, original = ctypes.c_uint64 * (first_field + len(fields)), frame[api_in_frame]
        table = table_type.from_buffer_copy(table_type.from_address(original))
        for name, function in answers.items():
            table[first_field + fields.index(name)] = function
        frame[api_in_frame] = ctypes.addressof(table)
        try:
            return ours(frame)
        finally:
            frame[api_in_frame] = original

    KEPT.append(function_type(handle))
    jax.ffi.register_ffi_target("rehearsal", jax.ffi.pycapsule(KEPT[-1]), platform="cpu")


def disguise_jax(patch):
    from indexed_update._jax import primitive

    register_xla_stand_in()
    compile_for = primitive.compile_for_xla
    patch(primitive, "_TARGET", "rehearsal")
    patch(primitive, "compile_for_xla", lambda lowered, _: compile_for(lowered, True))


@contextlib.contextmanager
def rehearse():
    """The simulator must be what `libcuda.so.1` names."""
    simulator = ctypes.CDLL("libcuda.so.1")
    with contextlib.ExitStack() as stack:

        def patch(owner, name, value):
            stack.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, value)

        simulator.iuSimulatorShareHost(True)
        stack.callback(simulator.iuSimulatorShareHost, False)
        disguise_torch(patch)
        disguise_jax(patch)
        yield
