"""Calls of functions for CUDA: where arrays lie, who owns them, and what goes wrong."""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from agreement import DTYPES, assert_same, ramp
from device import get_environment
from dlpack import get_tensor
from tools import run

import indexed_update as iu

pytestmark = pytest.mark.usefixtures("simulator")


def add_rows(x, ids, v):
    return x.at[ids].add(v)


def get_address(array):
    capsule = array.__dlpack__()
    return get_tensor(capsule).data


class Foreign:
    """Another framework's view of an array: elements `offset::step` of `size`."""

    def __init__(self, array, size=None, offset=0, step=1):
        self.array, self.size, self.offset, self.step = array, size, offset, step

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, stream):
        assert stream == 1
        capsule = self.array.__dlpack__()
        tensor = get_tensor(capsule)
        tensor.byte_offset += self.offset * tensor.bits // 8
        tensor.shape[0] = self.size or tensor.shape[0]
        tensor.strides[0] *= self.step
        return capsule


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_there_and_back(dtype):
    for x in (ramp(3, 4, dtype=dtype).T, ramp(0, 2, dtype=dtype), ramp(dtype=dtype)):
        array = iu.device_put(x)
        assert (array.shape, array.dtype, array.ndim) == (x.shape, x.dtype, x.ndim)
        assert_same(array, x)
        assert_same(iu.device_put(Foreign(array)) if x.ndim else array, x)


def test_results_lie_where_the_arguments_do():
    function = iu.jit(add_rows, target="cuda")
    x, ids = ramp(5, 4), np.array([1, 1, 4])
    wanted = iu.jit(add_rows)(x, ids, 2.0)
    on_host, on_device = function(x, ids, 2.0), function(iu.device_put(x), ids, 2.0)
    assert (type(on_host), type(on_device)) == (np.ndarray, iu.DeviceArray)
    assert_same([on_host, on_device], [wanted, wanted])


@pytest.mark.parametrize("donates", [False, True])
def test_only_a_donated_array_is_written(donates):
    x = iu.device_put(np.zeros((5, 4)))
    step = iu.jit(add_rows, donate_argnums=(0,) * donates, target="cuda")
    y = step(step(Foreign(x), np.array([1, 1]), 1.0), np.array([1, 2]), 1.0)
    assert (get_address(y) == get_address(x)) == donates
    assert np.asarray(x).any() == donates
    del x
    assert np.asarray(y)[:, 0].tolist() == [0, 3, 1, 0, 0]


def test_donated_array_that_is_passed_twice():
    x = iu.device_put(ramp(20_000))
    shift = iu.jit(lambda x, y: x.at[1:].set(y[:-1]), donate_argnums=0, target="cuda")
    assert_same(np.asarray(shift(x, x))[1:], ramp(20_000)[:-1])


@pytest.mark.parametrize("donated", [(), 0])
@pytest.mark.parametrize(("offset", "step"), [(1, 1), (0, 2), (40, -1)])
def test_views_that_are_strided_or_not_aligned(offset, step, donated):
    x = ramp(64, dtype=np.float32)
    double = iu.jit(lambda x: x.at[:].multiply(2), donate_argnums=donated, target="cuda")
    assert_same(double(Foreign(iu.device_put(x), 32, offset, step)), 2 * x[offset::step][:32])


@pytest.mark.parametrize(("offset", "step"), [(0, 1), (1, 1), (0, 2), (40, -1)])
def test_assignments_reach_a_donated_view(offset, step):
    def assign(x):
        x[::3] += 100
        return x.at[0].set(7)

    wanted = ramp(64, dtype=np.float32)
    array = iu.device_put(wanted)
    found = iu.jit(assign, donate_argnums=0, target="cuda")(Foreign(array, 32, offset, step))
    view = wanted[offset::step][:32]
    view[::3] += 100
    assert_same((array, found), (wanted, np.append(np.float32(7), view[1:])))


def test_immutable_array_is_never_written():
    x = iu.device_put(ramp(5, 4))
    immutable = type("Array", (Foreign,), {"__module__": "jaxlib._jax"})
    found = iu.jit(add_rows, donate_argnums=0, target="cuda")(immutable(x), np.array([1]), 1.0)
    assert_same((x, found), (ramp(5, 4), iu.at(ramp(5, 4))[1].add(1)))


def test_ufunc_at_with_a_wider_value():
    def lower(x, ids, v):
        np.minimum.at(x, ids, v)
        return x

    x, ids, v = ramp(9, dtype=np.int32), np.arange(2000) % 9, ramp(2000, dtype=np.int64) << 23
    assert_same(iu.jit(lower, target="cuda")(x, ids, v), lower(x.copy(), ids, v))


def test_arguments_that_are_returned_and_constants():
    table = ramp(300)
    function = iu.jit(lambda i: (i, iu.asarray(table)[i], i.sum(), iu.arange(3)), target="cuda")
    for ids in (np.array([3, 7]), iu.device_put(np.array([3, 7]))):
        assert_same(function(ids), (np.array([3, 7]), table[[3, 7]], np.int64(10), np.arange(3)))


@pytest.mark.parametrize("count", [3, 20_000])
@pytest.mark.parametrize(
    "function",
    [
        lambda x, i: x[i],
        lambda x, i: x.at[i].set(1),
        lambda x, i: x.at[i].add(1),
        lambda x, i: x.at[i].max(1),
        lambda x, i: x[i][x[i] > 0],
        lambda x, i: iu.fori_loop(0, len(i), lambda k, x: x.at[i[-1 - k]].add(1), x),
    ],
)
def test_failure_reads_as_on_the_cpu(function, count):
    x, ids = ramp(9, 4), np.arange(count) % 9
    ids[-2] = -10
    messages = []
    for target in ("cpu", "cuda"):
        with pytest.raises(IndexError, match=r"cuda_calls.py:\d+: index -10 .* size 9") as raised:
            iu.jit(function, target=target)(x, ids)
        messages.append(str(raised.value))
    assert messages[0] == messages[1]


@pytest.mark.parametrize("count", [3, 20_000])
def test_failure_leaves_a_donated_array_as_it_was(count):
    x, ids = iu.device_put(ramp(9, 4)), np.arange(count) % 9
    step = iu.jit(add_rows, donate_argnums=0, target="cuda")
    with pytest.raises(IndexError):
        step(x, np.append(ids[1:], 9), 1.0)
    assert_same(x, ramp(9, 4))
    assert_same(step(x, ids, 1.0), iu.jit(add_rows)(ramp(9, 4), ids, 1.0))


def test_failure_ends_a_loop_on_the_host(simulator):
    def repeat(x, ids):
        return iu.fori_loop(0, 2**60, lambda k, x: x.at[ids + k].add(1), x)

    with pytest.raises(IndexError):
        iu.jit(repeat, target="cuda")(ramp(9), np.full(300, 7))
    assert simulator.take_counters().launches <= 1024


def test_lack_of_memory():
    with pytest.raises(MemoryError, match=r"cuda_calls.py:\d+: "):
        iu.jit(lambda x: iu.zeros(2**32).at[0].set(x), target="cuda")(1.0)


def test_many_threads():
    function, ids = iu.jit(add_rows, target="cuda"), np.arange(200) % 7
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda v: function(np.zeros((7, 4)), ids, float(v)), range(16))
    for v, found in enumerate(results):
        assert_same(found, iu.jit(add_rows)(np.zeros((7, 4)), ids, float(v)))


def test_device_array_for_the_cpu():
    with pytest.raises(TypeError, match="GPU"):
        iu.jit(lambda x: x + 1, target="cpu")(iu.device_put(ramp(3)))


def test_no_such_device():
    with pytest.raises(RuntimeError, match="invalid device ordinal"):
        iu.device_put(ramp(3), device=1)


@pytest.mark.parametrize(
    ("chip", "message"),
    [(0, "the NVIDIA driver finds no GPU"), (75, "the GPU is sm_75, but sm_80")],
)
def test_unfit_machine(chip, message):
    script = """
import indexed_update as iu
function = iu.jit(lambda x: iu.arange(9) + x, target="cuda")
assert ".target sm_80" in function.lower(1).as_text("ptx")
try:
    function(1)
except RuntimeError as error:
    print(error)
"""
    found = run(sys.executable, "-c", script, env=get_environment(chip=chip))
    assert f"cannot use CUDA: {message}" in found


def test_huge_exponents_are_even():
    exponents = 2.0 ** np.arange(53, 1024)
    assert_same(iu.jit(lambda y: (-1.0) ** y, target="cuda")(exponents), np.ones(len(exponents)))
