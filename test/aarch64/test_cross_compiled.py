"""AArch64 gives the bits of this machine. `run.sh` sets up the emulator."""

import os
import subprocess

import pytest
from generator import generate
from outcomes import assert_matches_numpy
from tools import BUILD, ROOT, Program, assert_same_bits, load, run, tool

EMULATOR = "qemu-aarch64-static"


@pytest.mark.parametrize("seed", range(100))
def test_read_or_update(seed, tmp_path):
    case = generate(seed)
    program = Program(tmp_path, case.text, case.inputs, case.num_results)
    flags = ["--threads=3", "--grain=1", *["--check-promises"] * case.check_promises]
    command = [EMULATOR, BUILD / "aarch64/bin/iu-run", program.path, *program.arguments, *flags]
    status = subprocess.run(command, check=False).returncode
    assert status == (1 if case.wanted is None else 0)
    if case.wanted is None:
        return
    found = [load(path) for path in program.outputs]
    assert_matches_numpy(found[0], case.wanted[0], case.op)
    # A float power comes from the platform's library.
    for pair in zip(found, program.run(*flags), strict=True) if case.op != "pow" else ():
        assert_same_bits(*pair)


def test_library(tmp_path):
    """The example in C prints the same against either library."""
    cross = f"--target=aarch64-linux-gnu --sysroot={BUILD}/aarch64-root -fuse-ld=lld"
    linker = tmp_path / "linker"
    linker.write_text(f'#!/bin/sh\nexec clang {cross} "$@"\n')
    linker.chmod(0o755)
    example = ROOT / "examples/c"

    def build(compiler, *flags):
        outputs = "-o", "libtable.so", "--header=table.h"
        environment = os.environ | {"IU_LINKER": str(compiler)}
        tool("iu-compile", example / "table.mlir", *outputs, *flags, cwd=tmp_path, env=environment)
        libraries = "-L.", "-ltable", f"-Wl,-rpath,{tmp_path}"
        run(compiler, example / "ahead_of_time.c", "-I.", *libraries, "-o", "main", cwd=tmp_path)
        return tmp_path / "main"

    wanted = run(build("clang"))
    runtime = BUILD / "aarch64/lib/libIURuntime.a"
    assert (
        run(EMULATOR, build(linker, "--triple=aarch64-linux-gnu", f"--runtime={runtime}")) == wanted
    )
    assert wanted
