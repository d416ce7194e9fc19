"""The C program and the transform example of docs/embedding.md, run as the page says."""

import os
import re
import shutil

import numpy as np
import pytest
from tools import BIN, BUILD, IS_SANITIZED, ROOT, Program, assert_same_bits, get_libraries, run

BLOCKS = re.findall(r"^```\w+\n(.*?)^```", (ROOT / "docs/embedding.md").read_text(), re.M | re.S)


def get_block(text):
    (block,) = (block for block in BLOCKS if text in block)
    return block


def run_commands(text, folder):
    # The build tree is laid out like an installed one.
    environment = os.environ | {"prefix": str(BUILD), "PATH": f"{BIN}:{os.environ['PATH']}"}
    return run("sh", "-ec", get_block(text), cwd=folder, env=environment)


@pytest.mark.skipif(IS_SANITIZED, reason="a sanitized runtime needs further libraries")
def test_c_program(tmp_path):
    for name in ("histogram.mlir", "main.c"):
        (tmp_path / name).write_text(get_block(f"// {name}\n"))
    assert run_commands("libIURuntime.a", tmp_path) == "1 0 3\n"
    assert get_libraries(tmp_path / "histogram") == set()


def test_transform_example(tmp_path):
    shutil.copytree(ROOT / "examples/transform", tmp_path, dirs_exist_ok=True)
    run_commands("schedule.mlir", tmp_path)
    text = (tmp_path / "tiled.mlir").read_text()
    assert re.findall(r"scf\.for|iu\.\w+", text) == ["scf.for", "iu.at", "iu.add"]

    rng = np.random.default_rng(0)
    table = rng.standard_normal((9, 4), np.float32)
    ids, segments = rng.integers(-9, 9, 20), rng.integers(-2, 2, 20)
    sums = np.zeros((2, 4), np.float32)
    np.add.at(sums, segments, table[ids])
    (found,) = Program(tmp_path, text, [table, ids, segments]).run()
    assert_same_bits(found, np.maximum(sums, 0))
