"""Calls from C: to a library of iu-compile's, and through the C interface."""

import ctypes
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_int64, c_size_t, c_void_p

import dlpack
import numpy as np
import pytest
from dlpack import Result, Status, StatusError, Tensor, compile_module, describe, take
from tools import assert_same_bits, tool

PROGRAM = """
!m = tensor<?x?xf32>
func.func @add(%x: !m {iu.donate}, %ids: tensor<?xi64>, %v: f32) -> !m {
  %y = iu.add %x[%ids], %v : !m[tensor<?xi64>], f32
  return %y : !m
}
func.func @select(%x: !m, %mask: tensor<?x?xi1>) -> (tensor<?xf32>, index) {
  %y = iu.at %x[%mask] : !m[tensor<?x?xi1>] -> tensor<?xf32>
  %c0 = arith.constant 0 : index
  %n = tensor.dim %y, %c0 : tensor<?xf32>
  return %y, %n : tensor<?xf32>, index
}
func.func @add_to_columns(%x: !m {iu.donate, iu.layout = strided<[1, ?]>},
                          %ids: tensor<?xi64> {iu.layout = strided<[0]>}, %v: f32) -> !m {
  %y = iu.add %x[:, %ids], %v : !m[tensor<?xi64>], f32
  return %y : !m
}
func.func @ones(%n: index) -> tensor<?xf32> {
  %one = arith.constant 1.0 : f32
  %y = tensor.splat %one[%n] : tensor<?xf32>
  return %y : tensor<?xf32>
}
"""
ONE = np.ones((), np.float32)


@pytest.fixture(scope="module", params=["iu-compile", "C interface"])
def call(request, api, tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    (folder / "p.mlir").write_text(PROGRAM)
    tool("iu-compile", "p.mlir", "-o", "libp.so", cwd=folder)
    library, module = ctypes.CDLL(folder / "libp.so"), compile_module(api, PROGRAM)

    def call(name, *arrays):
        arguments = [x if isinstance(x, Tensor) else describe(x) for x in arrays]
        results = (Result * (2 if name == "select" else 1))()
        ctypes.memset(results, 0xFF, ctypes.sizeof(results))
        if request.param == "iu-compile":
            function = library[f"p_{name}"]
            function.restype = Status
            slots = (byref(results, 8 * i) for i in range(len(results)))
            status = function(*map(byref, arguments), *slots)
        else:
            given = (Tensor * len(arguments))(*arguments)
            counted = given, c_size_t(len(given)), results, c_size_t(len(results))
            status = api.iuModuleCall(module, name.encode(), *counted)
        assert not (status.code and any(results))
        status.check()
        return [take(result) for result in results]

    yield call
    api.iuModuleDestroy(module)


def make_matrix(rows=4, columns=6):
    return np.arange(rows * columns, dtype=np.float32).reshape(rows, columns)


def test_donated_argument_is_updated_where_it_lies(call):
    x, wanted, ids = make_matrix(), make_matrix(), np.array([1, -1, 1])
    np.add.at(wanted, ids, 1)
    assert_same_bits(call("add", x, ids, ONE)[0], wanted)
    assert_same_bits(x, wanted)


@pytest.mark.parametrize("view", [np.s_[:], np.s_[::-1, ::2], np.s_[:0], np.s_[1:, 1:2]], ids=str)
def test_any_strides_and_a_dynamic_result(call, view):
    for x in (make_matrix()[view], make_matrix().T[view]):
        picked, count = call("select", x, x % 5 > 1)
        assert_same_bits(picked, x[x % 5 > 1])
        assert count == picked.size


def test_layouts(call):
    base, ids = make_matrix(8, 6), np.broadcast_to(1, 3)
    x, wanted = base[::-2, 1:5].T, base.copy()
    wanted[-3, 1:5] += 3
    assert_same_bits(call("add_to_columns", x, ids, ONE)[0], wanted[::-2, 1:5].T)
    assert_same_bits(base, wanted)

    # An argument of another layout is copied.
    x, wanted = make_matrix(), make_matrix()
    wanted[:, 1] += 3
    assert_same_bits(call("add_to_columns", x, ids, ONE)[0], wanted)
    assert_same_bits(x, make_matrix())

    with pytest.raises(StatusError, match=r"argument 1 .* must have a stride of 0 on axis 0"):
        call("add_to_columns", x, np.array([1, 1]), ONE)


def test_offset_and_absent_strides(call):
    x = make_matrix()
    tail = describe(x[1:], data=x.ctypes.data, byte_offset=x[0].nbytes, strides=None)
    assert_same_bits(call("select", tail, x[1:] > 0)[0], x[1:].ravel())


def test_failures_have_their_codes(call):
    x = make_matrix()
    for arguments, code, message in [
        (("add", x, np.array([0, 4]), ONE), dlpack.INDEX_ERROR, "p.mlir:4:8: error: index 4 is"),
        (("select", x, x[1:] > 0), dlpack.INDEX_ERROR, "mask"),
        (("ones", np.array(2**58)), dlpack.MEMORY_ERROR, "allocate"),
        (("add", x, x, ONE), dlpack.TYPE_ERROR, "argument 1 of @add"),
        (("ones", describe(np.array(1), device_type=2)), dlpack.TYPE_ERROR, "argument 0"),
        (("ones", describe(np.array(1), data=None)), dlpack.TYPE_ERROR, "argument 0"),
        (("select", describe(x, shape=None), x > 0), dlpack.TYPE_ERROR, "argument 0"),
    ]:
        with pytest.raises(StatusError, match=message) as caught:
            call(*arguments)
        assert caught.value.args[0] == code
    assert_same_bits(x, make_matrix())


def test_many_threads_at_once(call):
    def work(seed):
        x, ids = make_matrix(2000, 64), np.random.default_rng(seed).integers(0, 2000, 4000)
        wanted = x + np.bincount(ids, minlength=2000).astype(np.float32)[:, None]
        with pytest.raises(StatusError, match=f"index {5000 + seed} is"):
            call("add", x, np.append(ids, 5000 + seed), ONE)
        assert_same_bits(call("add", x, ids, ONE)[0], wanted)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(60)))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("func.func @f(", "p.mlir:1:"),
        ("ML\xefR garbage", "p.mlir"),
        ("func.func private @g()\nfunc.func @f() { call @g() : () -> ()\n return }", "not defined"),
    ],
)
def test_bad_program(api, text, message):
    with pytest.raises(StatusError, match=message) as caught:
        compile_module(api, text)
    assert caught.value.args[0] == dlpack.COMPILE_ERROR


def test_arity_and_misuse(api):
    module, arguments, results = compile_module(api, PROGRAM), c_size_t(), c_size_t()
    api.iuModuleGetArity(module, b"add", byref(arguments), byref(results)).check()
    assert (arguments.value, results.value) == (3, 1)
    zero = c_size_t(0)
    for misuse in [
        lambda: api.iuModuleGetArity(module, b"other", byref(arguments), byref(results)),
        lambda: api.iuModuleCall(None, b"add", None, zero, None, zero),
        lambda: api.iuModuleCall(module, None, None, zero, None, zero),
        lambda: api.iuModuleCall(module, b"add", None, zero, None, zero),
        lambda: api.iuModuleCall(module, b"add", None, c_size_t(3), None, c_size_t(1)),
        lambda: api.iuModuleCompile(None, c_size_t(9), None, 0, byref(c_void_p())),
        lambda: api.iuModuleCompile(b"", zero, None, 0, None),
        lambda: api.iuSetNumThreads(c_int64(0)),
    ]:
        with pytest.raises(StatusError):
            misuse().check()
    api.iuModuleDestroy(module)
    api.iuModuleDestroy(None)
