"""What `scripts/setup.sh` would install, on a system whose package manager only takes notes."""

import shutil
import subprocess

import pytest
from tools import ROOT

MLIR_FILES = {
    "libmlir-22-dev": "lib/cmake/mlir/MLIRConfig.cmake",
    "llvm-22-dev": "lib/cmake/llvm/LLVMConfig.cmake",
    "mlir-22-tools": "bin/mlir-tblgen",
    "libomp-22-dev": "lib/libomp.so",
}


@pytest.fixture
def set_up(tmp_path):
    """Runs the script where the compilers are present, and `llvm` is the prefix of LLVM 22."""
    folder = tmp_path / "bin"
    folder.mkdir()
    for name in ("bash", "dirname", "env", "grep"):
        (folder / name).symlink_to(shutil.which(name))
    commands = {
        **dict.fromkeys(("ld.lld", "cmake", "ninja"), ""),
        "clang++": "echo clang version 22.1",
        "llvm-config-22": f"echo '{tmp_path}/llvm'",
        "apt-cache": "echo libmlir-22-dev",
        "apt-get": 'echo apt-get "$@"',
        "sudo": '"$@"',
    }

    def set_up(without=(), **environment):
        for name in commands.keys() - without:
            (folder / name).write_text(f"#!/bin/sh\n{commands[name]}\n")
            (folder / name).chmod(0o755)
        done = subprocess.run(
            [ROOT / "scripts/setup.sh", "build"],
            env={"PATH": folder, **environment},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        return done.returncode, done.stdout.splitlines()

    return set_up


def test_mlir_that_is_given_or_found_is_used(set_up, tmp_path):
    assert set_up(MLIR_DIR="elsewhere") == (0, [])
    for name in MLIR_FILES.values():
        path = tmp_path / "llvm" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o755)
    assert set_up() == (0, [])


def test_missing_packages_are_announced_and_then_installed(set_up):
    packages = " ".join([*MLIR_FILES, "ninja-build"])
    status, lines = set_up(without=["ninja"])
    assert (status, lines[0]) == (0, f"Installing Debian packages: {packages}")
    assert lines[-1] == f"apt-get -qq install -y --no-install-recommends {packages}"


def test_other_systems_are_told_what_they_lack(set_up):
    found = set_up(without=["apt-get", "cmake"], MLIR_DIR="elsewhere")
    assert found == (1, ["Please install your system's equivalent of: cmake"])
