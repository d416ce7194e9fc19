"""The command line of iu-compile. test_c_calls.py calls what it makes."""

import ctypes
import os

import numpy as np
import pytest
from dlpack import Result, Status, StatusError, describe, take
from tools import FailedError, get_libraries, run, tool

PROGRAM = """
func.func @scale.rows(%x: tensor<?x64xf16> {iu.donate}, %ids: tensor<?xi32>, %v: f16)
    -> tensor<?x64xf16> {
  %y = iu.mul %x[%ids], %v : tensor<?x64xf16>[tensor<?xi32>], f16
  return %y : tensor<?x64xf16>
}
"""


@pytest.fixture
def compile_in(tmp_path):
    def compile_in(*arguments, text=PROGRAM, **options):
        (tmp_path / "prog.mlir").write_text(text)
        return tool("iu-compile", "prog.mlir", *arguments, cwd=tmp_path, **options)

    return compile_in


@pytest.mark.parametrize("cpu", ["native", "x86-64"])
def test_library_stands_alone(compile_in, tmp_path, cpu):
    compile_in("-o", "libprog.so", "--cpu", cpu)
    assert get_libraries(tmp_path / "libprog.so") == set()
    symbols = run("llvm-nm", "--dynamic", "--defined-only", "-j", tmp_path / "libprog.so")
    assert symbols.split() == ["prog_scale_rows", "prog_scale_rows_into"]


@pytest.mark.parametrize("language", ["c", "c++"])
def test_headers_combine(compile_in, tmp_path, language):
    for prefix in "ab":
        compile_in("--emit=obj", "-o", "prog.o", "--prefix", prefix, "--header", f"{prefix}.h")
    assert "argument0: tensor<?x64xf16>, donated" in (tmp_path / "a.h").read_text()
    source = '#include "a.h"\n#include "b.h"\nint main(void) { (void)a_scale_rows; }\n'
    flags = ("-fsyntax-only", "-Wall", "-Wextra", "-Wpedantic", "-Werror")
    run("clang", *flags, "-x", language, "-", input=source, cwd=tmp_path)


@pytest.mark.parametrize("cpu", [[], ["--cpu=neoverse-v2"]])
def test_cross_compiles(compile_in, tmp_path, cpu):
    """`make test-aarch64` runs such code."""
    compile_in("--triple=aarch64-linux-gnu", "--emit=obj", "-o", "prog.o", *cpu)
    assert "littleaarch64" in run("llvm-objdump", "-f", tmp_path / "prog.o")


def test_text_formats(compile_in):
    assert "@prog_scale_rows(" in compile_in("--emit=llvm")
    assert "\nprog_scale_rows:" in compile_in("--emit=asm")
    assert "iuRunTasks" in compile_in("--emit=llvm")
    assert "iuRunTasks" not in compile_in("--emit=llvm", "--grain=0")


@pytest.mark.parametrize(
    ("arguments", "text", "message"),
    [
        ((), "func.func @f(", r"prog.mlir:1:\d+: error"),
        ((), "", "no public function"),
        ((), "func.func @f(%x: memref<f32>) { return }", "DLPack"),
        ((), "func.func @a.b() { return }\nfunc.func @a_b() { return }", "C name 'prog_a_b'"),
        (("--prefix=aligned",), "func.func @alloc() { return }", "the C library has"),
        (("--cpu=abacus",), PROGRAM, "'abacus' is not a CPU"),
        (("--triple=aarch64-linux-gnu",), PROGRAM, "--runtime"),
        (("--triple=i686-linux-gnu", "--emit=obj"), PROGRAM, "expected the triple"),
        (
            ("--triple=aarch64-linux-gnu", "--emit=obj", "--cpu=native"),
            PROGRAM,
            "not a CPU of aarch",
        ),
        (("--prefix=1st",), PROGRAM, "C identifier"),
        (("--target=tpu",), PROGRAM, "tpu"),
        (("--target=cuda", "--chip=sm_70"), PROGRAM, "sm_80, .* but found 'sm_70'"),
        (("--chip=sm_80",), PROGRAM, "--target"),
        (("--emit=ptx",), PROGRAM, "--target"),
        (("--header=absent/prog.h",), PROGRAM, "absent/prog.h"),
        (("--header=prog.mlir",), PROGRAM, "will not write over"),
        (("--header=libprog.so",), PROGRAM, "libprog.so"),
    ],
)
def test_failure_leaves_the_old_output(compile_in, tmp_path, arguments, text, message):
    (tmp_path / "libprog.so").write_text("old")
    with pytest.raises(FailedError, match=message):
        compile_in("-o", "libprog.so", *arguments, text=text)
    assert (tmp_path / "libprog.so").read_text() == "old"
    assert sorted(os.listdir(tmp_path)) == ["libprog.so", "prog.mlir"]


def test_library_for_several_chips(compile_in, tmp_path, simulator):
    compile_in("-o", "libprog.so", "--target=cuda", "--chip=sm_90,sm_80", "--header=prog.h")
    path = tmp_path / "libprog.so"
    assert get_libraries(path) == set()
    assert all(f".target {chip}".encode() in path.read_bytes() for chip in ("sm_80", "sm_90"))
    source = '#include "prog.h"\nint main(void) { prog_set_stream(0); }\n'
    run("clang", "-fsyntax-only", "-Wpedantic", "-Werror", "-xc", "-", input=source, cwd=tmp_path)

    library, result = ctypes.CDLL(path), Result()
    library.prog_scale_rows.restype = Status
    arrays = np.ones((3, 64), np.float16), np.array([2, 0, 2], np.int32), np.array(3, np.float16)
    for stream in (77, 0):
        library.prog_set_stream(ctypes.c_void_p(stream))
        arguments = [*(describe(array) for array in arrays), result]
        arrays[0][:] = 1
        library.prog_scale_rows(*map(ctypes.byref, arguments)).check()
        assert take(result)[:, 0].tolist() == [3, 1, 9]
        assert simulator.library.iuSimulatorGetStream() == (stream or None)
    library.prog_release_device_memory()


def test_code_for_a_later_chip(compile_in, tmp_path, simulator):
    compile_in("-o", "liblater.so", "--target=cuda", "--chip=sm_100", "--prefix=later")
    library = ctypes.CDLL(tmp_path / "liblater.so")
    function = library.later_scale_rows
    function.restype = Status
    arrays = np.ones((3, 64), np.float16), np.zeros(1, np.int32), np.array(3, np.float16)
    with pytest.raises(StatusError, match="the code is for sm_100, but the GPU is sm_90"):
        function(*map(ctypes.byref, [*map(describe, arrays), Result()])).check()
    library.later_release_device_memory()


def test_missing_linker(compile_in):
    with pytest.raises(FailedError, match="Set IU_LINKER"):
        compile_in("-o", "libprog.so", env=os.environ | {"IU_LINKER": "absent"})
