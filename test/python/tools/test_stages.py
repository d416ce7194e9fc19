"""Each stage can be printed, from each tool and from Python."""

import numpy as np
import pytest
from tools import FailedError, tool

import indexed_update as iu

# For each stage, in order: text that the program has after it.
MARKS = {
    "legalize": "iu.vjp",
    "transform": "adjoint",
    "simplify": "linalg.generic",
    "numerics": "f64",
    "normalize": "iu.scatter",
    "fuse": "iu.scatter",
    "bufferize": "memref",
    "prepare": "llvm.linkage",
    "emit": "scf.for",
    "outline": "iuRunTasks",
    "lower": "llvm.fadd",
}
TOOLS = ["iu-opt", "iu-run", "iu-compile"]


def loss(x, ids):
    return (x[ids] ** 2).sum() * iu.stop_gradient(x[0])


@pytest.fixture(scope="module")
def lowered():
    x, ids = np.ones(100_000, np.float32), np.zeros(100_000, np.int64)
    return iu.jit(iu.value_and_grad(loss)).lower(x, ids)


def test_python_prints_each_stage(lowered):
    before = lowered.as_text()
    texts = [lowered.as_text(stage) for stage in MARKS]
    assert len(set(texts)) == len(texts)
    for text, mark in zip(texts, MARKS.values(), strict=True):
        assert mark in text
    assert lowered.as_text() == before
    assert __file__ in lowered.as_text("fuse", debug_info=True)


@pytest.mark.parametrize("stage", MARKS)
def test_tools_print_alike(lowered, stage):
    flag, program = f"--print-stage={stage}", lowered.as_text()
    (text,) = {tool(name, "-", flag, input=program).strip() for name in TOOLS}
    assert MARKS[stage] in text
    pipeline = f"--iu-lower-to-cpu=on-failure=status place-results stop-after={stage}"
    assert tool("iu-opt", pipeline, input=program).strip() == text


def test_stages_for_cuda(lowered):
    program = lowered.as_text()
    pipeline = "--iu-lower-to-cuda=place-results stop-after=emit"
    text = tool("iu-opt", pipeline, input=program).strip()
    assert "gpu.launch" in text
    for name in TOOLS[1:]:
        assert tool(name, "-", "--target=cuda", "--print-stage=emit", input=program).strip() == text


def test_compile_writes_the_stage_to_its_output(lowered, tmp_path):
    output, program = tmp_path / "out.txt", lowered.as_text()
    tool("iu-compile", "-", "--print-stage=asm", "-o", output, input=program)
    assert ".text" in output.read_text()
    with pytest.raises(FailedError, match="neither --emit nor --header"):
        tool("iu-compile", "-", "--print-stage=fuse", "--emit=obj", input=program)


def test_unknown_stage_lists_the_known_ones(lowered):
    known = ", ".join(MARKS)
    with pytest.raises(ValueError, match=f"{known}, iu, llvm, asm, ptx, but found 'fusion'"):
        lowered.as_text("fusion")
    for name in TOOLS:
        with pytest.raises(FailedError, match=f"^{name}: error: .*{known}.*'fusion'"):
            tool(name, "-", "--print-stage=fusion", input="")
