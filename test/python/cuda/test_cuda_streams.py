"""Calls run on the caller's stream, and wait only where they must."""

import ctypes
import gc
import sys
import types

import numpy as np
import pytest
from agreement import assert_same, ramp
from device import get_environment
from dlpack import get_tensor
from driver import DriverError, Graph, call, create_stream
from tools import run

import indexed_update as iu

pytestmark = pytest.mark.usefixtures("simulator")

X, IDS = ramp(40, 8), np.array([3, 39, 3])


def add(x, ids, mode=None):
    return x.at[ids].add(1, mode=mode)


add_in_place = iu.jit(add, static_argnums=2, donate_argnums=0)
double = iu.jit(lambda x: 2 * x)


class Lender:
    """Another framework's tensor, which notes the streams that ask for it."""

    def __init__(self, array):
        self.array, self.streams = array, []

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, stream, **_):
        self.streams.append(stream)
        return self.array.__dlpack__(stream=stream)


@pytest.mark.parametrize("own_stream", [False, True])
@pytest.mark.parametrize(
    ("step", "waits"),
    [
        (lambda x, ids: add_in_place(x, ids, "clip"), 0),
        (lambda x, ids: add_in_place(x, ids, "promise_in_bounds"), 0),
        (lambda x, ids: double(x), 0),
        (lambda x, ids: add_in_place(x, ids, None), 1),
        (lambda x, ids: iu.at(x)[ids].add(1), 1),
    ],
)
def test_warm_call_of_one_kernel(step, waits, own_stream, simulator):
    with iu.cuda_stream(create_stream() if own_stream else 0):
        x, ids = iu.device_put((X, IDS))
        for _ in range(5):
            simulator.take_counters()
            x = step(x, ids)
    counters = simulator.take_counters()
    assert (counters.launches, counters.synchronizations) == (1, waits)
    assert counters.driver_calls == 3 + own_stream


def test_long_program_without_checks_never_waits(simulator):
    def train(x, ids):
        x = iu.fori_loop(0, 400, lambda i, x: add(x, ids + i, "drop"), x)
        return x, x.sum()

    x, ids = ramp(300), np.arange(300)
    function, on_gpu = iu.jit(train), iu.device_put((x, ids))
    simulator.take_counters()
    found = function(*on_gpu)
    counters = simulator.take_counters()
    assert (counters.launches > 1024, counters.synchronizations) == (True, 0)
    assert_same(found, function(x, ids))


def test_scalars_stay_on_the_gpu(simulator):
    step = iu.jit(lambda x, total, count: (total + x.sum(), count + 1))
    x, total, count = *iu.device_put((X, 0.0)), 0
    simulator.take_counters()
    for _ in range(3):
        total, count = step(x, total, count)
    assert simulator.take_counters().synchronizations == 0
    assert (type(count), count, isinstance(total, iu.DeviceArray)) == (int, 3, True)
    wanted = 3 * X.sum()
    assert (total == wanted, 1 + total > wanted, total / total) == (True, True, 1)
    assert (float(total), f"{total:.1f}", round(total)) == (wanted, f"{wanted:.1f}", wanted)
    assert [4, 5][iu.device_put(1)] == 5


@pytest.mark.parametrize(
    "wrap",
    [
        int,
        lambda handle: types.SimpleNamespace(cuda_stream=handle),
        lambda handle: types.SimpleNamespace(ptr=handle),
        lambda handle: types.SimpleNamespace(__cuda_stream__=lambda: (0, handle)),
    ],
)
def test_choosing_a_stream(wrap, simulator):
    stream, x = create_stream(), Lender(iu.device_put(X))
    with iu.cuda_stream(wrap(stream)):
        assert_same(double(x), 2 * X)
    assert simulator.library.iuSimulatorGetStream() == stream
    assert_same(double(x), 2 * X)
    assert (simulator.library.iuSimulatorGetStream(), x.streams) == (None, [stream, 1])


@pytest.mark.parametrize("stream", [None, -1, "main", 1.0])
def test_what_is_no_stream(stream):
    with pytest.raises(TypeError, match="expected a CUDA stream"), iu.cuda_stream(stream):
        pass


def test_default_is_the_stream_of_pytorch(simulator, monkeypatch):
    stream = create_stream()
    torch = types.SimpleNamespace(
        cuda=types.SimpleNamespace(is_initialized=lambda: True),
        _C=types.SimpleNamespace(_cuda_getCurrentRawStream=[stream].__getitem__),
    )
    monkeypatch.setitem(sys.modules, "torch", torch)
    assert_same(double(iu.device_put(X)), 2 * X)
    assert simulator.library.iuSimulatorGetStream() == stream


def test_a_write_waits_for_reads_on_other_streams():
    x, ids = iu.device_put((X, IDS))
    with iu.cuda_stream(create_stream()):
        before = double(x)
    with iu.cuda_stream(create_stream()):
        after = double(add_in_place(x, ids, "clip"))
    assert_same(after, 2 * iu.at(X)[IDS].add(1))
    assert_same(before, 2 * X)


@pytest.mark.parametrize("lend", [lambda x: x, Lender], ids=["own", "foreign"])
def test_memory_outlasts_its_use_on_another_stream(lend):
    x = double(iu.device_put(X))
    with iu.cuda_stream(create_stream()):
        found = double(lend(x))
    del x
    # This would take the memory of `x`, and write it first.
    iu.device_put(-X)
    assert_same(found, 4 * X)


@pytest.mark.parametrize("asks", [True, False])
def test_consumer_on_another_stream(asks):
    """The consumer copies the array on its own stream, after it has released the capsule."""
    stream, found = ctypes.c_void_p(create_stream()), np.zeros_like(X)
    x = double(iu.device_put(X))
    if not asks:
        x.block_until_ready()
    capsule = x.__dlpack__(stream=stream.value if asks else -1)
    words = map(ctypes.c_uint64, (found.ctypes.data, get_tensor(capsule).data, X.nbytes))
    call("cuMemcpyDtoHAsync_v2", *words, stream)
    del x, capsule
    if not asks:
        iu.device_put(-X)
    call("cuStreamSynchronize", stream)
    assert_same(found, 2 * X)


def test_stream_may_be_destroyed_before_its_results():
    stream = create_stream()
    with iu.cuda_stream(stream):
        found = double(double(iu.device_put(X)))
    call("cuStreamDestroy_v2", ctypes.c_void_p(stream))
    assert_same(found, 4 * X)


@pytest.mark.parametrize("is_pinned", [False, True])
def test_host_array_may_change_once_the_call_returns(is_pinned):
    x, address = iu.device_put(X), ctypes.c_void_p()
    call("cuMemHostAlloc", ctypes.byref(address), ctypes.c_size_t(IDS.nbytes), 0)
    pinned = np.frombuffer((ctypes.c_char * IDS.nbytes).from_address(address.value), IDS.dtype)
    ids = pinned if is_pinned else np.empty_like(IDS)
    ids[:] = IDS
    found = add_in_place(x, ids, "clip")
    ids[:] = 0
    assert_same(found, iu.at(X)[IDS].add(1))
    call("cuMemFreeHost", address)


def test_code_outlasts_its_function():
    found = iu.jit(lambda x: x + iu.asarray([[1.0, 5.0] * 4]))(iu.device_put(X))
    gc.collect()
    assert_same(found, X + [1, 5] * 4)


def test_graph():
    def step(x, ids, values):
        x[...] = x.at[ids].add(values * iu.asarray([1.0, 3.0] * 4), mode="drop")
        return x.at[ids].get(mode="clip").sum(axis=0)

    ids, values = np.arange(600) % 41, ramp(600, 8)
    x, graph, function = iu.device_put(X), Graph(), iu.jit(step, donate_argnums=0)
    on_gpu, on_host = iu.device_put(ids), values.copy()
    with graph.capture():
        function(x, on_gpu, on_host)
        sums = double(function(x, on_gpu, on_host))
    # The graph keeps its code, its memory, and the elements that came from the host.
    on_host[:] = 0
    del function
    gc.collect()
    iu.release_device_memory()

    wanted, on_cpu = X.copy(), iu.jit(step, donate_argnums=0)
    for _ in range(2):
        graph.launch()
        on_cpu(wanted, ids, values)
        assert_same((sums, x), (2 * on_cpu(wanted, ids, values), wanted))
    graph.destroy()


@pytest.mark.parametrize(
    ("function", "purpose"),
    [(add, "to check indices"), (lambda x, _: x[x > 0], "to bring a result or a size")],
)
def test_call_that_waits_cannot_be_captured(function, purpose):
    graph, arguments = Graph(), iu.device_put((X, IDS))
    with graph.capture(), pytest.raises(RuntimeError, match=f"CUDA graph.*wait.*{purpose}"):
        iu.jit(function)(*arguments)
    graph.destroy()


def test_simulator_refuses_a_wait_in_a_capture():
    graph = Graph()
    with pytest.raises(DriverError, match="capture has failed"), graph.capture():
        call("cuStreamSynchronize", graph.stream)


def test_unused_memory_is_bounded():
    script = """
import numpy as np, indexed_update as iu
from device import get_simulator
from driver import create_stream
simulator, double = get_simulator(), iu.jit(lambda x: 2 * x, dynamic=True)
for stream in (0, create_stream(), create_stream()):
    with iu.cuda_stream(stream):
        for size in range(1, 200):
            double(iu.device_put(np.ones(size))).__dlpack__(stream=77)
print(simulator.take_counters().allocations)
"""
    environment = get_environment(memory=32 * 20 * 2**16) | {"PYTHONPATH": ":".join(sys.path)}
    assert int(run(sys.executable, "-c", script, env=environment)) <= 22
