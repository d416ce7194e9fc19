"""The examples, built and run against an installed copy of the project."""

import os
import sys

import pytest
from tools import BUILD, ROOT, get_libraries, run

EXAMPLES = ROOT / "examples"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    # The package must not depend on where it was put.
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def build_example(name, prefix, folder):
    compilers = {"CC": "clang", "CXX": "clang++"}
    options = ("-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "-S", EXAMPLES / name, "-B", folder, *options, env=compilers | os.environ)
    run("cmake", "--build", folder)


def test_cpp(prefix, tmp_path):
    build_example("cpp", prefix, tmp_path)
    assert run(tmp_path / "decoder").splitlines() == [
        "1 1 0 0 0 0 1 1 0 0 0 0",
        "1 1 2 2 0 0 1 1 2 2 0 0",
        "1 1 2 2 3 3 1 1 2 2 3 3",
        "step.mlir:4:11: error: index 3 is out of bounds for axis 1 with size 3",
    ]


def test_c(prefix, tmp_path):
    build_example("c", prefix, tmp_path)
    assert run(tmp_path / "just_in_time") == "3 2 1\n"
    assert run(tmp_path / "ahead_of_time").splitlines() == [
        "1 0 2 1",
        "table.mlir:4:10: error: index 4 is out of bounds for axis 0 with size 4",
        "0 2",
    ]
    assert get_libraries(tmp_path / "ahead_of_time") == {"libtable"}


def test_public_headers_need_only_each_other(prefix):
    headers = prefix / "include"
    for header in headers.rglob("*.h"):
        for line in header.read_text().splitlines():
            if line.startswith('#include "') and not line.startswith(("llvm/", "mlir/"), 10):
                assert (headers / line.split('"')[1]).exists(), header


def test_python(tmp_path):
    run("cmake", "--install", BUILD, "--prefix", tmp_path, "--component", "Python")
    assert (tmp_path / "indexed_update" / "py.typed").exists()
    (native,) = (tmp_path / "indexed_update").glob("_native*.so")
    assert get_libraries(native) <= {"libz", "libzstd"}

    printed = {
        script.stem: run(sys.executable, script, env={"PYTHONPATH": tmp_path}, cwd=tmp_path)
        for script in (EXAMPLES / "python").glob("*.py")
    }
    assert printed == {
        "kv_cache": f"{EXAMPLES}/python/kv_cache.py:10: index 3 is out of bounds for axis 1 with "
        "size 3\n[1.0, 2.0, 3.0] True\n",
        "masked_tokens": "[[0, 12, 0, 14], [21, 0, 23, 0]] [[11, 13], [22, 24]] [11, 12, 13, 14]\n",
        "segment_mean": "[1.0, 3.0]\n",
    }
