"""Uses the package and its commands where there is neither a compiler nor LLVM."""

import subprocess
import sysconfig
from pathlib import Path

import numpy as np

import indexed_update as iu

assert not [*Path("/").rglob("libLLVM*"), *Path("/").rglob("*cc"), *Path("/").rglob("ld")]


def run(tool, *arguments, status=0):
    command = Path(sysconfig.get_path("scripts"), tool)
    done = subprocess.run([command, *arguments], capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


scale = 2
count = iu.jit(lambda x, ids: x.at[ids].add(scale))
for size in 10, 400_000, 33:
    ids = np.arange(size) % 7
    np.testing.assert_array_equal(count(np.zeros(7), ids), scale * np.bincount(ids))
scale = 3
assert count(np.zeros(1), np.zeros(2, int)) == 6
np.testing.assert_allclose(iu.grad(lambda x: np.tanh(np.sort(x)).sum())(np.zeros(3)), 1)
assert list(Path.home().rglob("llvmcache-*"))

Path("p.mlir").write_text(count.lower(np.zeros(2), iu.ShapeDtype([None], int)).as_text())
assert run("iu-run", "p.mlir", "--input=[0, 0]", "--input=[1, 1]") == "[0.0, 6.0]\n"
assert "out of bounds" in run("iu-run", "p.mlir", "--input=[0, 0]", "--input=[2]", status=1)
assert "llvm.func" in run("iu-opt", "p.mlir", "--canonicalize", "--iu-lower-to-cpu")
assert "--header" in run("iu-compile", "--help")
run("iu-compile", "p.mlir", "--emit=obj", "-o", "p.o", "--header=p.h")
assert Path("p.o").read_bytes().startswith(b"\x7fELF")
assert "Set IU_LINKER" in run("iu-compile", "p.mlir", "-o", "libp.so", status=1)
