"""The ways into PyTorch and JAX, for tensors on a GPU. The simulator stands in for it."""

import subprocess
import sys

import checks
import jax
import numpy as np
import pytest
import torch
from assemble import build
from device import get_environment, get_simulator
from rehearsal import rehearse
from torch._subclasses import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx

import indexed_update as iu
from indexed_update._torch.grouping import group
from indexed_update._torch.region import Region
from indexed_update._torch.selection import select


@pytest.fixture
def simulator():
    device = get_simulator()
    device.take_counters()
    with rehearse():
        yield device
    assert device.take_counters().launches > 0


@pytest.mark.parametrize(
    "name", ["torch_wrapper", "jax_wrapper", pytest.param("torch_backend", marks=pytest.mark.slow)]
)
def test_check_of_the_kit(name, simulator):
    getattr(checks, f"check_{name}")("cpu")


def test_back_end_updates_a_buffer_in_place(simulator, regions):
    def append(cache, positions, fresh):
        cache[positions] += 2 * fresh
        return cache[positions + 1].sum(), torch.arange(4).flip(0)[torch.arange(2)]

    cache, positions, fresh = torch.ones(9, 4), torch.tensor([1, 5]), torch.randn(2, 4)
    wanted = cache.clone()
    found = torch.compile(append, backend="indexed_update")(cache.T.T, positions, fresh)
    torch.testing.assert_close((found, cache), (append(wanted, positions, fresh), wanted))
    assert regions


def test_jax_runs_on_the_stream_of_xla_and_in_its_buffers(simulator):
    function = iu.to_jax(lambda x, i, v: (x.at[i].add(v, mode="clip"), x.sum()))
    found = function(np.ones(5, np.float32), np.array([1, 1]), 2.0)
    assert (found[0].tolist(), found[1]) == ([1, 5, 1, 1, 1], 5)
    assert simulator.library.iuSimulatorGetStream() == 0x1000
    simulator.take_log()
    simulator.take_counters()
    jax.block_until_ready(function(np.ones(5, np.float32), np.array([1, 1]), 2.0))
    assert "copy" not in [entry.name for entry in simulator.take_log()]
    assert simulator.take_counters().synchronizations == 0
    function(np.ones(5, np.float32), np.array([1, 1]), 2.0)[0].block_until_ready()


def test_jax_lowers_for_cuda_without_a_gpu():
    traced = jax.jit(iu.to_jax(checks.add_rows)).trace(*checks.draw_update())
    assert "custom_call @indexed_update" in traced.lower(lowering_platforms=("cuda",)).as_text()


def test_regions_keep_to_one_device():
    def model(x, i, y, j):
        return x.index_select(0, i).exp() @ x, y.index_select(0, j).exp() @ y, x.cpu()

    with FakeTensorMode():
        samples = [
            torch.empty(shape, dtype=dtype, device=device)
            for device in ("cuda", "cpu")
            for shape, dtype in (((4, 4), torch.float32), ((4,), torch.int64))
        ]
        graph = make_fx(model)(*samples).graph
    reasons = [op.reason for op in select(graph, leads_to_indexing=False)]
    assert [x for x in reasons if x] == [
        "on a GPU, matrix products are left to cuBLAS",
        "its tensors lie on several devices",
    ]
    regions = [node.target for node in group(graph).nodes if isinstance(node.target, Region)]
    assert [len(region.inputs) for region in regions] == [2, 2]


def test_wrapper_describes_results_on_the_gpu_and_refuses_to_mix_devices():
    function = iu.to_torch(checks.add_rows)
    with FakeTensorMode():
        x, ids = torch.empty(4, 2, device="cuda"), torch.empty(3, dtype=torch.int64)
        assert function(x, ids, torch.empty(())).device == x.device
        with pytest.raises(TypeError, match="one device, but found cuda:0 and cpu"):
            function(x, ids, torch.empty(2))


@pytest.mark.slow
def test_timing_of_the_kit(tmp_path):
    build(tmp_path, count=1)
    command = [
        sys.executable,
        tmp_path / "run.py",
        "--rehearse",
        "--scale=0.002",
        "--out",
        tmp_path,
    ]
    found = subprocess.check_output(
        [*command, "time:embedding_add"], env=get_environment(memory=2**33), text=True
    )
    for part in ("iu ", "unordered ", "bandwidth", "PyTorch ", "deterministic ", "JAX "):
        assert part in found
    assert "failed" not in found
