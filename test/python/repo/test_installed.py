"""The examples, built and run against an installed copy of the project."""

import os
import re
import sys

import pytest
from tools import BUILD, ROOT, get_libraries, run

EXAMPLES = ROOT / "examples"
COMPILERS = {"CC": "clang", "CXX": "clang++"}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    # The package must not depend on where it was put.
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def build_example(name, prefix, folder):
    options = ("-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "-S", EXAMPLES / name, "-B", folder, *options, env=COMPILERS | os.environ)
    run("cmake", "--build", folder)


def test_cpp(prefix, tmp_path):
    build_example("cpp", prefix, tmp_path)
    assert run(tmp_path / "builder") == "1 10 0 0 2 20\n"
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


def test_plain_cmake_needs_no_cuda_or_python(tmp_path):
    mlir = re.search(r"^MLIR_DIR:\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.M)[1]
    options = ("-G", "Ninja", f"-DMLIR_DIR={mlir}", "-DIU_NVCC=OFF")
    run("cmake", "-S", ROOT, "-B", tmp_path, *options, env=COMPILERS | os.environ)
    commands = run("ninja", "-C", tmp_path, "-t", "commands")
    assert "-o bin/iu-run" in commands
    assert not re.search(r"nvcc|-lcuda|nanobind", commands)


def test_public_headers_need_only_each_other(prefix):
    headers = prefix / "include"
    for header in headers.rglob("*.h"):
        for line in header.read_text().splitlines():
            if line.startswith('#include "') and not line.startswith(("llvm/", "mlir/"), 10):
                assert (headers / line.split('"')[1]).exists(), header


def test_python_needs_only_numpy():
    script = """import sys, numpy
before = set(sys.modules)
import indexed_update as iu
iu.grad(lambda x: x.at[[0, 0]].multiply(x).sum())(numpy.ones(2))
print(*{name.split(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)"""
    assert set(run(sys.executable, "-c", script).split()) - {"numpy"} == {"indexed_update"}


def test_python(tmp_path):
    run("cmake", "--install", BUILD, "--prefix", tmp_path, "--component", "Python")
    assert (tmp_path / "indexed_update" / "py.typed").exists()
    (native,) = (tmp_path / "indexed_update").glob("_native*.so")
    assert get_libraries(native) <= {"libz", "libzstd"}

    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    printed = {
        script.stem: run(sys.executable, script, env=environment, cwd=tmp_path)
        for script in (EXAMPLES / "python").glob("*.py")
    }
    assert printed == {
        "kv_cache": f"{EXAMPLES}/python/kv_cache.py:10: index 3 is out of bounds for axis 1 with "
        "size 3\n[1.0, 2.0, 3.0] True\n",
        "masked_tokens": "[[0, 12, 0, 14], [21, 0, 23, 0]] [[11, 13], [22, 24]] [11, 12, 13, 14]\n",
        "segment_mean": "[1.0, 3.0]\n",
    }
