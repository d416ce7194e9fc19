"""Sharded programs in `iu-run` and in compiled libraries."""

import subprocess

import numpy as np
import pytest
from ranks import launch
from tools import BIN, IS_SANITIZED, assert_same_bits, run, tool

PROGRAM = """
func.func @add(%table: tensor<?x2xf32> {iu.sharded, iu.donate}, %ids: tensor<?xi64>, %x: f32)
    -> (tensor<?x2xf32>, tensor<?x2xf32>, f32) {
  %new = iu.add %table[%ids], %x : tensor<?x2xf32>[tensor<?xi64>], f32
  %rows = iu.at %new[%ids] : tensor<?x2xf32>[tensor<?xi64>] -> tensor<?x2xf32>
  %total = iu.all_sum %x : f32
  return %new, %rows, %total : tensor<?x2xf32>, tensor<?x2xf32>, f32
}
"""

CALLER = """
#include "table.h"
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int rank;
  MPI_Comm others;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_split(MPI_COMM_WORLD, rank == 0, 0, &others);
  if (rank != 0) {
    table_set_communicator(MPI_Comm_c2f(others));
    float rows[2][2] = {{0}}, x = rank;
    int64_t ids[] = {3}, shape[] = {2, 2}, count = 1;
    DLTensor table = {rows, {kDLCPU}, 2, {kDLFloat, 32, 1}, shape},
             batch = {ids, {kDLCPU}, 1, {kDLInt, 64, 1}, &count},
             value = {&x, {kDLCPU}, 0, {kDLFloat, 32, 1}};
    DLManagedTensor *out[3];
    IuStatus status = table_add(&table, &batch, &value, out, out + 1, out + 2);
    printf("%d: %d %g %g\\n", rank, status.code, rows[1][0], *(float *)out[1]->dl_tensor.data);
    shape[0] = rank == 1 ? 1 : 3;
    printf("%d: %s\\n", rank, table_add(&table, &batch, &value, out, out + 1, out + 2).message);
  }
  return MPI_Finalize();
}
"""


@pytest.fixture
def program(tmp_path):
    (tmp_path / "table.mlir").write_text(PROGRAM)
    return tmp_path / "table.mlir"


@pytest.mark.parametrize("order", "CF")
def test_iu_run_with_files(program, tmp_path, order):
    table = np.asarray(np.random.default_rng(0).random((7, 2), np.float32), order=order)
    batches = [np.array([6, 0, 6]), np.array([], int), np.array([-1, 4])]
    np.save(tmp_path / "table.npy", table)
    for rank, ids in enumerate(batches):
        np.save(tmp_path / f"ids{rank}.npy", ids)
        np.add.at(table, ids, np.float32(f"{rank}.1"))
    inputs = [f"--input={x}" for x in ("table.npy", "ids{rank}.npy", "{rank}.1")]
    outputs = [f"--output={x}.npy" for x in ("table", "rows{rank}", "total{rank}")]
    launch(3, BIN / "iu-run", program, *inputs, *outputs, cwd=tmp_path)
    assert_same_bits(np.load(tmp_path / "table.npy"), table)
    for rank, ids in enumerate(batches):
        assert_same_bits(np.load(tmp_path / f"rows{rank}.npy"), table[ids])


def test_iu_run_prints_a_table_once(program):
    inputs = ["--input=[[0, 0], [0, 0], [0, 0]]", "--input=[2]", "--input=1"]
    alone = tool("iu-run", program, *inputs)
    assert alone == tool("iu-run", program, *inputs, "--reference")
    lines = launch(2, BIN / "iu-run", program, *inputs).splitlines()
    doubled = alone.replace("1.0", "2.0").splitlines()
    wanted = [doubled[0], *(f"rank {rank}: {line}" for rank in (0, 1) for line in doubled[1:])]
    assert sorted(lines) == sorted(wanted)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--input=[{rank}0]"], "index 10 is out of bounds for axis 0 with size 1 (on rank 1)"),
        (["--input=[0]", *["--output=x.npy"] * 3], "so that name must contain {rank}"),
    ],
)
def test_iu_run_fails_on_all_ranks(program, tmp_path, flags, message):
    command = ["mpiexec", "-n", "2", BIN / "iu-run", program, "--input=[[0, 0]]", *flags]
    done = subprocess.run(
        [*command, "--input=1"], capture_output=True, text=True, timeout=120, cwd=tmp_path
    )
    assert done.returncode != 0
    assert message in done.stderr


@pytest.mark.skipif(IS_SANITIZED, reason="the caller is not built with the sanitizers")
def test_library_takes_a_communicator(program, tmp_path):
    tool("iu-compile", program, "-o", "libtable.so", "--header=table.h", cwd=tmp_path)
    assert "result0: tensor<?x2xf32>, sharded\n" in (tmp_path / "table.h").read_text()
    (tmp_path / "main.c").write_text(CALLER)
    run("mpicc", "main.c", "-L.", "-ltable", "-Wl,-rpath,$ORIGIN", "-o", "main", cwd=tmp_path)
    mistake = "argument 0 of @add is a shard of 2 out of 4 rows, but got 1 (on rank 0)"
    wanted = ["1: 0 0 3", f"1: {mistake}", "2: 0 3 3", f"2: {mistake}"]
    assert sorted(launch(3, tmp_path / "main").splitlines()) == wanted
