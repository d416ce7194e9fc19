"""Results in the caller's buffers: from a library of iu-compile's, and through the C interface."""

import ctypes
from ctypes import byref, c_size_t

import dlpack
import numpy as np
import pytest
from dlpack import Status, StatusError, Tensor, compile_module, describe
from tools import assert_same_bits, tool

PROGRAM = """
!v = tensor<?xf32>
!i = tensor<?xi64>
func.func @read(%x: !v, %ids: !i) -> (!v, !v, f32) {
  %y = iu.at %x[%ids] : !v[!i] -> !v
  %first = iu.at %x[0] : !v -> f32
  return %y, %y, %first : !v, !v, f32
}
func.func @swap(%x: !v {iu.donate, iu.layout = strided<[?]>}, %y: !v {iu.donate}) -> (!v, !v) {
  return %y, %x : !v, !v
}
func.func @add(%x: !v {iu.donate}, %ids: !i, %v: f32) -> !v {
  %y = iu.add %x[%ids], %v : !v[!i], f32
  return %y : !v
}
// The second result's check fails after the first has been computed.
func.func @read_twice(%x: !v, %ids: !i) -> (!v, !v) {
  %y = iu.at %x[%ids] : !v[!i] -> !v
  %z = iu.at %y[%ids] : !v[!i] -> !v
  return %y, %z : !v, !v
}
"""
IDS = np.array([4, 0, 4])


def ramp(size=5):
    return np.arange(10, 10 + size, dtype=np.float32)


def blank(*shapes):
    return [np.full(shape, np.nan, np.float32) for shape in shapes]


@pytest.fixture(scope="module", params=["iu-compile", "C interface"])
def call(request, api, tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    (folder / "p.mlir").write_text(PROGRAM)
    tool("iu-compile", "p.mlir", "-o", "libp.so", cwd=folder)
    library, module = ctypes.CDLL(folder / "libp.so"), compile_module(api, PROGRAM)

    def call(name, arguments, buffers):
        given, lent = ((Tensor * len(x))(*map(describe, x)) for x in (arguments, buffers))
        if request.param == "iu-compile":
            function = library[f"p_{name}_into"]
            function.restype = Status
            function(*map(byref, (*given, *lent))).check()
        else:
            counted = given, c_size_t(len(given)), lent, c_size_t(len(lent))
            api.iuModuleCallInto(module, name.encode(), *counted).check()
        return buffers

    yield call
    api.iuModuleDestroy(module)


@pytest.mark.parametrize("ids", [IDS, IDS[:0]], ids=len)
def test_results(call, ids):
    found = call("read", [ramp(), ids], blank(len(ids), len(ids), ()))
    for pair in zip(found, (ramp()[ids], ramp()[ids], np.array(10, np.float32)), strict=True):
        assert_same_bits(*pair)


def test_a_result_is_computed_in_its_buffer(call):
    first, second = blank(3, 3)
    with pytest.raises(StatusError, match="index 4 is out of bounds"):
        call("read_twice", [ramp(), IDS], [first, second])
    assert_same_bits(first, ramp()[IDS])


def test_buffers_may_be_arguments(call):
    x, ids = ramp(), np.array([4, 3, 2, 1, 0])
    call("read", [x, ids], [x, *blank(5, ())])
    assert_same_bits(x, ramp()[::-1])

    x, y = ramp(), -ramp()
    call("swap", [x[::-1], y], [x, y])
    assert_same_bits(np.stack([x, y]), np.stack([-ramp(), ramp()[::-1]]))

    x = ramp()
    call("add", [x, IDS, np.ones((), np.float32)], [x])
    assert x.tolist() == [11, 11, 12, 13, 16]


@pytest.mark.parametrize(
    ("first", "code", "message"),
    [
        (lambda _: ramp(2), dlpack.VALUE_ERROR, r"shape \[2\], but the result has \[3\]"),
        (lambda _: np.zeros(3), dlpack.TYPE_ERROR, "buffer 0 of @read is .* but got tensor<3xf64>"),
        (lambda _: ramp(6)[::2], dlpack.TYPE_ERROR, "row-major order"),
        (lambda second: second, dlpack.TYPE_ERROR, "buffer 1 of @read overlaps buffer 0"),
    ],
)
def test_wrong_buffers(call, first, code, message):
    second, third = blank(3, ())
    with pytest.raises(StatusError, match=message) as error:
        call("read", [ramp(), IDS], [first(second), second, third])
    assert error.value.args[0] == code


def test_a_function_keeps_its_own_name(tmp_path):
    text = "".join(
        f"func.func @{f}(%x: f32) -> f32 {{ return %x : f32 }}\n" for f in ("f", "f_into")
    )
    tool("iu-compile", "-", "--emit=obj", "-o", "p.o", "--header=p.h", input=text, cwd=tmp_path)
    header = (tmp_path / "p.h").read_text()
    assert "iu_f_into(\n    const DLTensor *argument0,\n    DLManagedTensor **result0)" in header
    assert header.count("iu_f_into(") == 1
