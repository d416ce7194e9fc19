"""The simulated device catches faults that are planted in small kernels."""

import ctypes
import errno
import sys
from ctypes import byref, c_size_t, c_uint64, c_void_p

import numpy as np
import pytest
from device import SIMULATOR, FaultError
from tools import run

# %i is the thread's number, and %q points to its word of the buffer at %p.
KERNEL = """
.version 7.8
.target sm_80
.address_size 64
.visible .entry planted(.param .u64 buffer) {
  .reg .b32 %r<4>;
  .reg .b64 %rd<3>;
  .reg .pred %p<1>;
  ld.param.u64 %rd0, [buffer];
  mov.u32 %r0, %ctaid.x;
  mov.u32 %r1, %ntid.x;
  mov.u32 %r2, %tid.x;
  mad.lo.s32 %r0, %r0, %r1, %r2;
  mul.wide.u32 %rd1, %r0, 4;
  add.s64 %rd1, %rd0, %rd1;
  BODY
  ret;
}
"""
NAMES = {"%i": "%r0", "%v": "%r3", "[%p": "[%rd0", "[%q": "[%rd1"}
WORDS = 128


@pytest.fixture
def launch(simulator):
    """Runs a kernel on a buffer of zeros, and returns the buffer."""
    call, context = simulator.call, c_void_p()

    def launch(body, blocks=2, threads=64, clears=True):
        for name, register in NAMES.items():
            body = body.replace(name, register)
        module, kernel, buffer = c_void_p(), c_void_p(), c_uint64()
        words, size = np.empty(WORDS, np.uint32), c_size_t(4 * WORDS)
        call("cuModuleLoadData", byref(module), KERNEL.replace("BODY", body).encode())
        call("cuModuleGetFunction", byref(kernel), module, b"planted")
        call("cuMemAlloc_v2", byref(buffer), size)
        try:
            if clears:
                call("cuMemsetD8Async", buffer, 0, size, None)
            arguments = (c_void_p * 1)(ctypes.addressof(buffer))
            call("cuLaunchKernel", kernel, blocks, 1, 1, threads, 1, 1, 0, None, arguments, None)
            call("cuMemcpyDtoHAsync_v2", c_void_p(words.ctypes.data), buffer, size, None)
            call("cuStreamSynchronize", None)
        finally:
            call("cuMemFreeAsync", buffer, None)
            call("cuStreamSynchronize", None)
            call("cuModuleUnload", module)
        return words

    call("cuDevicePrimaryCtxRetain", byref(context), 0)
    call("cuCtxPushCurrent_v2", context)
    yield launch
    call("cuCtxPopCurrent_v2", byref(context))


@pytest.mark.parametrize(
    ("body", "blocks", "threads", "is_race"),
    [
        ("st.global.u32 [%p], %i;", 1, 32, True),
        ("st.global.u32 [%p], %i;", 32, 1, True),
        ("ld.global.u32 %v, [%p]; add.s32 %v, %v, %i; st.global.u32 [%p], %v;", 2, 64, True),
        (
            "st.global.u32 [%q], %i; ld.global.u32 %v, [%p+252]; st.global.u32 [%q+256], %v;",
            1,
            64,
            True,
        ),
        (
            "st.global.u32 [%q], %i; bar.sync 0;"
            "ld.global.u32 %v, [%p+252]; st.global.u32 [%q+256], %v;",
            *(1, 64, False),
        ),
        ("red.relaxed.gpu.global.add.u32 [%p], %i;", 2, 64, False),
    ],
)
def test_race_changes_the_result(launch, simulator, body, blocks, threads, is_race):
    def run_with(seed):
        simulator.seed(seed)
        return launch(body, blocks, threads).tobytes()

    assert (len({run_with(seed) for seed in range(8)}) > 1) == is_race
    assert run_with(5) == run_with(5)


@pytest.mark.parametrize(
    ("body", "options", "message"),
    [
        ("st.global.u32 [%q+4], %i;", {}, "out-of-bounds"),
        ("ld.global.u32 %v, [%q+-4];", {}, "out-of-bounds"),
        ("st.global.u32 [%p+2], %i;", {}, "misaligned"),
        ("st.global.v2.u32 [%p+4], {%i, %i};", {}, "misaligned"),
        ("ld.global.u32 %v, [%q]; st.global.u32 [%q], %v;", {"clears": False}, "uninitiali"),
        ("", {"threads": 1025}, "bad launch size"),
        ("", {"blocks": 0}, "bad launch size"),
        ("membar.sys;", {}, "membar"),
    ],
)
def test_fault(launch, body, options, message):
    with pytest.raises(FaultError, match=message):
        launch(body, **options)


@pytest.mark.parametrize(
    ("body", "sectors", "atomics"),
    [
        ("st.global.u32 [%q], %i;", 16, 0),
        ("ld.global.u32 %v, [%p];", 4, 0),
        ("red.relaxed.gpu.global.add.u32 [%q], %i;", 16, 128),
    ],
)
def test_counters(launch, simulator, body, sectors, atomics):
    launch(body)
    sectors += WORDS // 8  # Clearing the buffer.
    counters = simulator.take_counters()
    assert (counters.launches, counters.sectors, counters.global_atomics) == (1, sectors, atomics)


def test_host_cannot_read_device_memory():
    script = f"""
import ctypes, os
cuda = ctypes.CDLL("{SIMULATOR}/libcuda.so.1")
context, address = ctypes.c_void_p(), ctypes.c_void_p()
cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
cuda.cuCtxPushCurrent_v2(context)
assert cuda.cuMemAlloc_v2(ctypes.byref(address), ctypes.c_size_t(8)) == 0
print(ctypes.CDLL(None, use_errno=True).write(os.pipe()[1], address, 8), ctypes.get_errno())
"""
    assert run(sys.executable, "-c", script).split() == ["-1", str(errno.EFAULT)]
