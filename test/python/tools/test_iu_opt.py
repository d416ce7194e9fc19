"""What iu-opt does to files, and the encodings that every tool reads."""

import os
import resource
from pathlib import Path

import pytest
from dlpack import compile_module
from tools import FailedError, tool

FUNCTION = "func.func @f{0}(%x: i32) -> i32 {{ return %x : i32 }}\n"
# LLVM maps a file this large into memory, so truncating it would end the reader.
LONG = "".join(map(FUNCTION.format, range(1000)))


@pytest.fixture(autouse=True)
def _work_in_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("text", [FUNCTION.format(0), LONG], ids=["short", "long"])
@pytest.mark.parametrize("output", ["p.mlir", "./p.mlir", "link.mlir"])
@pytest.mark.parametrize("flags", [[], ["--emit-bytecode"]])
def test_output_may_be_the_input(text, output, flags):
    Path("p.mlir").write_text(text)
    os.symlink("p.mlir", "link.mlir")
    wanted = tool("iu-opt", "p.mlir")
    tool("iu-opt", "p.mlir", "-o", output, *flags)
    assert Path("p.mlir").read_bytes() != text.encode()
    assert tool("iu-opt", "p.mlir") == wanted
    assert os.path.islink("link.mlir")


def limit_file_size():
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))


@pytest.mark.parametrize("output", ["p.mlir", "old.mlir", "new.mlir", "-"])
@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        (LONG + "func.func @g(", [], r"p.mlir:1001:\d+: error"),
        ("func.func @f() -> i8 { return }", [], "has 0 operands"),
        ("func.func @f() { cf.br ^a\n^a: cf.br ^a }", ["--iu-lower-to-cpu"], "error"),
        (LONG + "// -----\nfunc.func @g(", ["--split-input-file"], "error"),
        (LONG, ["--pass-pipeline=builtin.module(absent)"], "absent"),
    ],
    ids=["syntax", "verifier", "pass", "second part", "pipeline"],
)
def test_failure_changes_nothing(output, text, flags, message):
    files = {"p.mlir": text, "old.mlir": "old"}
    for name, contents in files.items():
        Path(name).write_text(contents)
    with pytest.raises(FailedError, match=message):
        tool("iu-opt", "p.mlir", "-o", output, *flags)
    assert {path.name: path.read_text() for path in Path().iterdir()} == files


def test_write_that_fails_midway_changes_nothing():
    Path("p.mlir").write_text(LONG)
    with pytest.raises(FailedError, match=r"cannot write 'p\.mlir': File too large"):
        tool("iu-opt", "p.mlir", "-o", "p.mlir", preexec_fn=limit_file_size)
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"p.mlir": LONG}


def test_missing_input_keeps_the_output():
    Path("old.mlir").write_text("old")
    with pytest.raises(FailedError, match=r"cannot read 'no\.mlir': No such file"):
        tool("iu-opt", "no.mlir", "-o", "old.mlir")
    assert Path("old.mlir").read_text() == "old"


def test_unusual_outputs():
    wanted = tool("iu-opt", input=LONG)
    assert tool("iu-opt", "-o", "/dev/stdout", input=LONG) == wanted

    os.mkdir("100%")
    os.symlink("100%/later.mlir", "link.mlir")
    tool("iu-opt", "-o", "link.mlir", input=LONG)
    assert Path("100%/later.mlir").read_text() == wanted

    os.symlink("cycle", "cycle")
    with pytest.raises(FailedError, match="Too many levels of symbolic links"):
        tool("iu-opt", "-o", "cycle", input=LONG)


@pytest.mark.parametrize(
    "command", [["iu-opt"], ["iu-run", "--input=7"], ["iu-compile", "--emit=asm"]]
)
def test_byte_order_marks(command):
    def read(encoding):
        Path("p.mlir").write_text(FUNCTION.format(0), encoding, newline="\r\n")
        return tool(*command, "p.mlir")

    assert read("utf-8-sig") == read("utf-8")
    with pytest.raises(FailedError, match="the text is in UTF-16; save it as UTF-8"):
        read("utf-16")


def test_c_interface_skips_a_byte_order_mark(api):
    module = compile_module(api, "\ufeff" + FUNCTION.format(0))
    assert module.value
    api.iuModuleDestroy(module)
