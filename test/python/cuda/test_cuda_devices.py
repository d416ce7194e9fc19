"""Every function runs where its arrays lie, and a machine that is unfit says why."""

import sys
import textwrap

import numpy as np
import pytest
from agreement import DTYPES, assert_same, ramp
from device import get_environment
from dlpack import get_tensor
from tools import run

import indexed_update as iu
from indexed_update import compat

pytestmark = pytest.mark.usefixtures("simulator")

X, IDS = ramp(6, 4), np.array([5, 1, 5, 0, 2, 2])


def get_loss(x, ids):
    return (x[ids] ** 2).sum()


FUNCTIONS = {
    "jit": iu.jit(lambda x, ids: x[ids]),
    "get": lambda x, ids: iu.at(x)[ids, 1:].get(),
    "add": lambda x, ids: iu.at(x)[ids].add(x),
    "set": lambda x, ids: iu.at(x)[[0, 2], ::2].set(7),
    "only_index": lambda x, ids: iu.at(X)[ids].max(0),
    "only_value": lambda x, ids: iu.at(X)[IDS].set(x),
    "apply": lambda x, ids: iu.at(x)[ids].apply(lambda y: 2 * y),
    "grad": iu.grad(get_loss),
    "value_and_grad": iu.value_and_grad(get_loss),
    "jvp": lambda x, ids: iu.jvp(lambda x: get_loss(x, ids), (x,), (x,)),
    "vjp": lambda x, ids: iu.vjp(lambda x: x[ids] * x, x)[1](x),
    "vjp_of_closure": lambda x, ids: iu.vjp(lambda y: y * x, X)[1](X),
    "vmap": iu.vmap(lambda row, i: row.at[i % 4].add(1)),
    "fori_loop": lambda x, ids: iu.fori_loop(0, 3, lambda i, x: x.at[iu.asarray(ids)[i]].add(1), x),
    "while_loop": lambda x, ids: iu.while_loop(lambda x: x.max() < 999, lambda x: 2 * x, x),
    "cond": lambda x, ids: iu.cond(True, lambda x: x[ids], lambda x: -x, x),
    "scan": lambda x, ids: iu.scan(lambda total, row: (total + row, total), np.zeros(4), x),
    "closure": lambda x, ids: iu.jit(lambda i: iu.at(x)[i].get())(IDS),
    "nested": lambda x, ids: iu.jit(lambda i: iu.jit(get_loss)(x, i))(IDS),
    "top_k": lambda x, ids: iu.top_k(x, 2),
    "segment_sum": lambda x, ids: iu.segment_sum(x, ids, 6),
    "compat": lambda x, ids: compat.tensor_scatter_nd_add(x, [[1], [1]], np.ones((2, 4))),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_function_follows_its_arrays(name, simulator):
    arguments = iu.device_put((X, IDS))
    found = FUNCTIONS[name](*arguments)
    assert all(isinstance(leaf, iu.DeviceArray) for leaf in iu._native.flatten(found)[0])
    assert simulator.take_counters().launches > 0
    assert_same(found, FUNCTIONS[name](X, IDS))


def test_array_that_a_function_closes_over_is_read_where_it_lies(simulator):
    table = iu.device_put(X)
    read = iu.jit(lambda ids: iu.at(table)[ids].get(mode="clip"))
    read(IDS)
    iu.jit(lambda x: x.at[5].set(0), donate_argnums=0)(table)
    simulator.take_counters()
    found = read(IDS)
    assert (simulator.take_counters().synchronizations, read.compilations) == (0, 1)
    assert_same(found, iu.at(X)[5].set(0)[IDS])
    table = X
    assert type(read(IDS)) is np.ndarray


class View:
    """Another framework's view of a flat array, as the NumPy array `view` is of `base`."""

    def __init__(self, base, view):
        self.whole, self.view, self.offset = (
            iu.device_put(base),
            view,
            view.ctypes.data - base.ctypes.data,
        )

    def __dlpack_device__(self):
        return self.whole.__dlpack_device__()

    def __dlpack__(self, stream):
        capsule = self.whole.__dlpack__()
        tensor = get_tensor(capsule)
        tensor.byte_offset += self.offset
        for axis, (extent, stride) in enumerate(
            zip(self.view.shape, self.view.strides, strict=True)
        ):
            tensor.shape[axis], tensor.strides[axis] = extent, stride // self.view.itemsize
        return capsule


@pytest.mark.parametrize("dtype", [DTYPES[i] for i in (1, 2, 3, 4, -1)], ids=str)
@pytest.mark.parametrize(
    ("shape", "select"),
    [
        ((30, 20), np.transpose),
        ((30, 20), lambda x: x[::-2, 3:19]),
        ((30, 20), lambda x: np.broadcast_to(x[:, :1], (30, 50))),
        ((30, 20), lambda x: np.broadcast_to(x[:1, :1], (3, 5))),
        ((2, 3, 2, 3, 2, 3, 2, 3), np.transpose),
    ],
)
def test_strided_tensor_is_packed_on_the_gpu(shape, select, dtype, simulator):
    base = ramp(*shape, dtype=dtype)
    view = View(base, select(base))
    simulator.take_counters()
    found = iu.jit(np.copy)(view)
    assert simulator.take_counters().synchronizations == 0
    assert_same((found, iu.device_put(view)), (select(base), select(base)))


def run_script(script, **settings):
    head = """
import numpy as np, indexed_update as iu
from device import get_simulator
simulator = get_simulator()
def attempt(function, *arguments):
    try:
        print(np.asarray(function(*arguments)).sum())
    except (RuntimeError, TypeError) as error:
        print(error)
"""
    environment = get_environment(**settings) | {"PYTHONPATH": ":".join(sys.path)}
    return run(sys.executable, "-c", head + textwrap.dedent(script), env=environment).splitlines()


def test_several_gpus():
    script = """
    add = iu.jit(lambda x, y: x.at[np.arange(400) % 3].add(y[0]))
    first, second = (iu.device_put(np.ones(3), device) for device in (0, 1))
    print(add(second, second).device, add(first, first).device, add(np.ones(3), second).device)
    attempt(add, second, second)
    attempt(add, first, second)
    attempt(add, iu.device_put(first, 1), second)
    attempt(iu.jit(lambda x: x + first), second)
    print(iu.device_put(second).device, iu.grad(lambda x: x.sum())(second).device)
    """
    devices, total, mixed, moved, closure, last = run_script(script, devices=2)
    assert (devices, total, moved, last) == ("1 0 1", "403.0", "403.0", "1 1")
    assert "argument 1 is on GPU 1, but argument 0 is on GPU 0; move" in mixed
    assert "closes over is on GPU 0, but argument 0 is on GPU 1" in closure


def test_compiling_opens_no_device():
    script = """
    import ctypes, tempfile
    from dlpack import Status, compile_module
    from tools import BUILD
    lowered = iu.jit(lambda x: np.exp(x).cumsum(), target="cuda").lower(np.ones(9999))
    lowered.as_text("ptx"), lowered.kernels(), lowered.save(tempfile.mkdtemp() + "/libf.so")
    api = ctypes.CDLL(BUILD / "lib" / "libIndexedUpdateC.so")
    api.iuModuleCompile.restype = Status
    compile_module(api, lowered.as_text(), options=2)
    print(simulator.take_counters().driver_calls)
    """
    assert run_script(script, chip=0) == ["0"]


@pytest.mark.parametrize(
    ("settings", "outcome"),
    [
        ({"version": 12000}, "780"),
        ({"version": 12040}, "780"),
        ({"version": 11080}, "supports CUDA 11.8, but CUDA 12 (driver 525) or later is needed"),
        (
            {"version": 12040, "cub_version": 13000},
            "built with CUDA 13.0, but the NVIDIA driver supports only CUDA 12.4",
        ),
    ],
)
def test_older_drivers(settings, outcome):
    script = 'attempt(iu.jit(np.argsort, target="cuda"), np.ones(40))'
    assert outcome in run_script(script, **settings)[0]


def test_identity_is_no_mask():
    labels = iu.device_put(np.array([0, 1, 0]))
    for compare in (lambda: labels == 0, lambda: labels != 0):
        with pytest.raises(TypeError, match="has no operators"):
            compare()
    assert iu.jit(lambda x: x * (labels != 0))(np.ones(3)).tolist() == [0, 1, 0]
    assert iu.device_put(np.array(2)) == 2


def test_closures_compute_on_the_device():
    w = iu.device_put(X)
    for function in (
        lambda w: np.exp(w),
        lambda w: np.sum(w, axis=0),
        lambda w: 2 * w.T[1:] - w.max(),
        lambda w: X @ w[IDS[:4]],
        lambda w: sum(w),
    ):
        found = iu.jit(lambda function=function: function(w))()
        assert isinstance(found, iu.DeviceArray)
        np.testing.assert_allclose(np.asarray(found), function(X), rtol=1e-6)
    assert (len(w), np.size(w), w.nbytes, np.sum(w)) == (6, 24, X.nbytes, X.sum())


def test_truth_is_numpys():
    assert iu.device_put(np.array([True]))
    assert not iu.device_put(np.array([False]))
    with pytest.raises(ValueError, match="ambiguous"):
        bool(iu.device_put(np.zeros(2)))
