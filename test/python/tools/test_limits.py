"""Programs and files at the stated limits and beyond them, strange names, and interruption."""

import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from dlpack import StatusError, compile_module
from tools import BIN, FailedError, cap_memory, run, tool

PIPELINES = ["--iu-lower-to-upstream", "--iu-bufferize", "--iu-lower-to-cpu", "--iu-lower-to-cuda"]


@pytest.fixture(autouse=True)
def _work_in_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def double(type_):
    return f"""func.func @f(%x: {type_}) -> {type_} {{
      %y = iu.add %x[...], %x : {type_}, {type_}
      return %y : {type_}
    }}"""


def nest_regions(depth):
    """Returns a program whose `cf.assert` lies in `depth` regions, the module's among them."""
    opening, closing = "scf.if %c {\n" * (depth - 2), "}\n" * (depth - 2)
    return f'func.func @f(%c: i1) {{\n{opening}cf.assert %c, "no"\n{closing}return\n}}'


def nest_brackets(depth, opening, inner, closing):
    """The attribute dictionary is one of the brackets."""
    attribute = opening * (depth - 1) + inner + closing * (depth - 1)
    return f"func.func @f() attributes {{\n a = {attribute}}} {{ return }}"


def use_result(use):
    return f"func.func @f(%x: i8) -> i8 {{\n return {use} : i8 }}"


def test_highest_rank():
    text = double(f"tensor<{'1x' * 128}i8>")
    tool("iu-run", "-", "--input", f"{'[' * 128}3{']' * 128}", "--output=x.npy", input=text)
    assert tool("iu-run", "-", "--input=x.npy", input=text) == f"{'[' * 128}12{']' * 128}\n"


def test_deepest_regions():
    for way in ([], ["--reference"]):
        assert tool("iu-run", "-", "--input=true", *way, input=nest_regions(256)) == ""


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (double(f"tensor<{'1x' * 129}i8>"), ":1:14: error: expected a rank of at most 128, but"),
        (double(f"tensor<{'1x' * 100_000}i8>"), "at most 128, but found 100000"),
        (double(f"tensor<{2**32}x0x?x{2**31}xi8>"), r"extents whose product is below 2\^63"),
        (nest_regions(257), ":257:1: error: expected regions nested at most 256 deep"),
        (nest_regions(100_000), ":1025:11: error: expected brackets nested at most 1024 deep"),
        ("//\r" + nest_regions(100_000), "expected brackets nested at most 1024 deep"),
        (use_result("%x#65536"), ":2:9: error: expected a result number or count of at most"),
    ],
    ids=["rank", "huge rank", "extents", "regions", "many regions", "comment", "result number"],
)
def test_beyond_the_limits(api, text, message):
    commands = [("iu-opt", flag) for flag in PIPELINES]
    commands += [("iu-run", "-", "--input=1", *way) for way in ([], ["--reference"])]
    for command in [*commands, ("iu-compile", "-", "--emit=llvm")]:
        with pytest.raises(FailedError, match=message):
            tool(*command, input=text)
    with pytest.raises(StatusError, match=message):
        compile_module(api, text)


@pytest.mark.parametrize("parts", [("[", "1", "]"), ("{a = ", "1", "}"), ("tuple<", "i1", ">")])
def test_deepest_brackets(parts):
    assert tool("iu-run", "-", input=nest_brackets(1024, *parts)) == ""
    with pytest.raises(FailedError, match=r":2:\d+: error: expected brackets nested at most 1024"):
        tool("iu-run", "-", input=nest_brackets(1025, *parts))


@pytest.mark.parametrize(
    "attribute", [r'"\"([{<"', "unit // ([{<\n", "affine_set<(i) : (i <= 0, i >= 0)>", "() -> i1"]
)
def test_only_brackets_count_as_nesting(attribute):
    text = f"func.func @f() attributes {{a = [{', '.join([attribute] * 2000)}]}} {{ return }}"
    assert tool("iu-run", "-", input=text) == ""


@pytest.mark.parametrize("name", ["%x", "%0", "%a.b-c_$"])
@pytest.mark.parametrize("space", ["", " \t\0\n", "// a\n // b\r"])
def test_huge_result_number(name, space):
    with pytest.raises(FailedError, match="at most 65535, but found 4294967295"):
        tool("iu-opt", input=use_result(f"{name}{space}#04294967295"), **cap_memory(2**32))


@pytest.mark.parametrize("count", [f":{2**64 - 1}", f" : // a\n 0{2**64 - 1}", f":{2**64 - 1:#x}"])
def test_result_counts_that_overflow(count):
    with pytest.raises(FailedError, match=f"at most 65535, but found {2**64 - 1}"):
        tool("iu-opt", input=f"%a{count}, %b:2 = arith.constant 1 : i8", **cap_memory(2**32))


def test_highest_result_count():
    types = ", ".join(["i1"] * 65535)
    text = f"""#99999 = "%x#99999" // %x#99999
        func.func private @g() -> ({types})
        func.func @f() -> i1 attributes {{a = #99999}} {{
          %x:65535 = call @g() : () -> ({types})
          return %x#65534 : i1
        }}"""
    assert "return %0#65534 : i1" in tool("iu-opt", input=text)


def test_slice_is_no_result_count():
    text = """func.func @f(%x: tensor<3xi8>, %i: index) -> tensor<?xi8> {
          %y = iu.at %x[%i:100000] : tensor<3xi8>[index] -> tensor<?xi8>
          return %y : tensor<?xi8>
        }"""
    assert tool("iu-run", "-", "--input=[4, 5, 6]", "--input=1", input=text) == "[5, 6]\n"


def save_header(shape, size=256, data_bytes=0):
    header = f"{{'descr': '|i1', 'fortran_order': False, 'shape': {shape}}}".ljust(size)
    with open("x.npy", "wb") as file:
        file.write(b"\x93NUMPY\x02\x00" + len(header).to_bytes(4, "little") + header.encode())
        file.truncate(file.tell() + data_bytes)


def test_longest_header():
    save_header((1, 2), size=2**20, data_bytes=2)
    assert tool("iu-run", "-", "--input=x.npy", input=double("tensor<?x?xi8>")) == "[[0, 0]]\n"


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ((1, 1), {"size": 2**20 + 1}, "its header has 1048577 bytes, and the limit is 1048576"),
        ((2**20, 2**20), {}, "it is cut short"),
        ((2**32, 2**32), {}, "it is cut short"),
        ((2**62, 0), {}, "cannot allocate a tensor this large"),
        ((2**15, 2**14), {"data_bytes": 2**29}, f"cannot allocate {2**32} bytes"),
    ],
)
def test_file_under_a_memory_cap(shape, options, message):
    save_header(shape, **options)
    text = double("tensor<?x?xi64>")
    with pytest.raises(FailedError, match=f"cannot use 'x.npy' .*{message}"):
        tool("iu-run", "-", "--input=x.npy", input=text, **cap_memory(2**32))


def test_names_stay_text():
    name = r"a\0A#error */ $(touch made) ??/\\"
    program, library = "$(touch made); a'b\".mlir", "-Wl,x `touch made`\n.so"
    Path(program).write_text(double("tensor<2xi8>").replace("@f", f'@"{name}"'))
    tool("iu-compile", program, f"-o={library}", "--header=a.h")
    assert {path.name for path in Path().iterdir()} == {program, library, "a.h"}
    symbol, into = run("llvm-nm", "--dynamic", "--defined-only", "-j", f"./{library}").split()
    source = f'#include "a.h"\nint main(void) {{ (void){symbol}; (void){into}; }}\n'
    run("clang", "-fsyntax-only", "-std=c11", "-Wall", "-Werror", "-xc", "-", input=source)


ENDLESS = """func.func @f(%x: tensor<64xi64>) -> tensor<64xi64> {
  %true = arith.constant true
  %y = scf.while (%a = %x) : (tensor<64xi64>) -> tensor<64xi64> {
    scf.condition(%true) %a : tensor<64xi64>
  } do {
  ^bb0(%a: tensor<64xi64>):
    %b = iu.add %a[:], %x : tensor<64xi64>, tensor<64xi64>
    scf.yield %b : tensor<64xi64>
  }
  return %y : tensor<64xi64>
}"""


def test_interrupt_ends_a_run():
    Path("p.mlir").write_text(ENDLESS)
    np.save("x.npy", np.arange(64))
    process = subprocess.Popen(
        [BIN / "iu-run", "p.mlir", "--input=x.npy", "--output=y.npy", "--threads=2", "--grain=1"],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        # The second thread starts once the compiled code runs.
        while process.poll() is None and len(list(Path(f"/proc/{process.pid}/task").iterdir())) < 2:
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=60) == -signal.SIGINT
    finally:
        process.kill()
    assert {path.name for path in Path().iterdir()} == {"p.mlir", "x.npy"}
