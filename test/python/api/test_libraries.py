"""`ShapeDtype`, `eval_shape` and `Lowered.save`."""

import ctypes
import dataclasses
import sys

import numpy as np
import pytest
from dlpack import Result, Status, StatusError, describe, take
from tools import assert_same_bits, get_libraries, run, tool

import indexed_update as iu

ROWS, IDS = iu.ShapeDtype((None, 3), np.float32), iu.ShapeDtype((None,), np.int64)


def call(path, name, *arrays):
    function, result = ctypes.CDLL(path)[name], Result()
    function.restype = Status
    function(*(ctypes.byref(describe(x)) for x in arrays), ctypes.byref(result)).check()
    return take(result)


def step(x, ids):
    return x.at[ids].add(x[ids] / np.float32(2))


def test_shape_dtype():
    assert iu.ShapeDtype([np.int8(2), None], ">f4") == iu.ShapeDtype((2, None), np.float32)
    assert len({ROWS, IDS, iu.ShapeDtype([None], int)}) == 2
    assert repr(ROWS) == "ShapeDtype((None, 3), 'float32')"
    with pytest.raises(ValueError, match="None for an unknown"):
        iu.ShapeDtype((-1, 3), float)
    with pytest.raises(TypeError, match="not supported"):
        iu.ShapeDtype((3,), object)
    with pytest.raises(TypeError, match="only `lower` and `eval_shape`"):
        iu.jit(step)(ROWS, IDS)


def test_eval_shape():
    @dataclasses.dataclass
    class Batch:
        x: object
        ids: object

    def function(batch, *, scale):
        return {"rows": batch.x[batch.ids] * scale, "rest": (batch.x.sum(0), batch.ids > 0)}

    found = iu.eval_shape(function, Batch(ROWS, np.zeros((2, 5), int)), scale=2.0)
    rest = iu.ShapeDtype((3,), "f4"), iu.ShapeDtype((2, 5), bool)
    assert found == {"rows": iu.ShapeDtype((2, 5, 3), "f4"), "rest": rest}
    assert iu.eval_shape(iu.grad(lambda x, i: x[i].sum()), ROWS, IDS) == ROWS
    assert iu.eval_shape(lambda x: x[x > 0], np.zeros(4)) == iu.ShapeDtype((None,), float)
    zeros = iu.jit(lambda n: iu.zeros(n), static_argnums=0)
    assert iu.eval_shape(zeros, 2**40).shape == (2**40,)


def test_eval_shape_in_a_trace():
    def function(x, k):
        like = iu.eval_shape(lambda x, k: x.T * k, x, k)
        return iu.ones(like.shape, like.dtype)

    assert_same_bits(iu.jit(function)(np.zeros((2, 3), "f2"), 1.5), np.ones((3, 2), "f2"))


def test_len_of_an_unknown_extent():
    with pytest.raises(TypeError, match=r"x.shape\[0\]"):
        iu.eval_shape(len, ROWS)


def test_save_writes_what_iu_compile_would(tmp_path):
    lowered = iu.jit(step, donate_argnums=0).lower(ROWS, IDS)
    lowered.save(tmp_path / "libf.so", header=tmp_path / "f.h")
    assert get_libraries(tmp_path / "libf.so") == set()
    for size in 0, 1, 7:
        x, ids = np.arange(3 * size, dtype="f4").reshape(-1, 3), np.arange(size) // 2
        wanted = iu.jit(step)(x, ids)
        assert_same_bits(call(tmp_path / "libf.so", "f_step", x, ids), wanted)
        assert_same_bits(x, wanted)
    with pytest.raises(StatusError, match=r"test_libraries.py:\d+.* index 7"):
        call(tmp_path / "libf.so", "f_step", x, np.array([7]))

    (other := tmp_path / "other").mkdir()
    (other / "f.mlir").write_text(lowered.as_text(debug_info=True))
    tool("iu-compile", "f.mlir", "-o", "libf.so", "--header=f.h", cwd=other)
    assert (other / "f.h").read_text() == (tmp_path / "f.h").read_text()


def test_captured_arrays_become_constants(tmp_path):
    table, flags = np.arange(600, dtype=">f8").reshape(2, 300).T, np.arange(300) % 3 == 0
    offset = np.array(0.5)

    def look_up(ids):
        return iu.asarray(table)[ids, 1] * iu.asarray(flags)[ids] + offset

    iu.jit(look_up).lower(IDS).save(str(tmp_path / "x.so"), prefix="my", cpu="generic")
    assert call(tmp_path / "x.so", "my_look_up", np.array([3, 4])).tolist() == [303.5, 0.5]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"header": "absent/f.h"}, FileNotFoundError, "absent/f.h"),
        ({"header": "libf.so"}, ValueError, "both"),
        ({"header": "."}, ValueError, "not a regular file"),
        ({"prefix": "a b"}, ValueError, "C identifier"),
        ({"cpu": "abacus"}, RuntimeError, "'abacus' is not a CPU"),
    ],
)
def test_a_failure_changes_no_file(tmp_path, monkeypatch, options, error, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "libf.so").write_text("old")
    with pytest.raises(error, match=message):
        iu.jit(step).lower(ROWS, IDS).save("libf.so", **options)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_the_package_holds_the_tools(tmp_path):
    def command(name, *arguments):
        script = f"from indexed_update import _commands; exit(_commands.{name}())"
        return run(sys.executable, "-c", script, *arguments, cwd=tmp_path)

    (tmp_path / "f.mlir").write_text(iu.jit(step).lower(ROWS, IDS).as_text())
    assert (
        command("iu_run", "f.mlir", "--input=[[2, 4, 6]]", "--input=[0]") == "[[3.0, 6.0, 9.0]]\n"
    )
    assert "llvm.func" in command("iu_opt", "f.mlir", "--cse", "--iu-lower-to-cpu")
    command("iu_compile", "f.mlir", "-o", "libf.so")
    assert call(tmp_path / "libf.so", "f_step", np.ones((1, 3), "f4"), np.array([0])).sum() == 4.5
