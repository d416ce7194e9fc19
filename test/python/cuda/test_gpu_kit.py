"""The part of the kit for real GPUs that needs no framework runs on the simulated one."""

import json
import subprocess
import sys

import pytest
from assemble import build
from device import get_environment


@pytest.fixture
def run_kit(tmp_path):
    def run_kit(*arguments, **settings):
        command = [sys.executable, tmp_path / "run.py", "--rehearse", *arguments]
        environment = get_environment(**settings)
        done = subprocess.run([*command, "--out", tmp_path], env=environment, capture_output=True)
        lines = (tmp_path / "results.jsonl").read_text().splitlines()
        return done.returncode, {x["check"]: x for x in map(json.loads, lines)}

    build(tmp_path, count=12)
    return run_kit


def test_kit(run_kit):
    code, results = run_kit("smoke", "streams", "graphs", "random:0", memory=2**33)
    assert (code, [x["status"] for x in results.values()]) == (0, ["passed"] * 4), results


def test_kit_stops_without_a_gpu(run_kit):
    code, results = run_kit(chip=0)
    assert (code, list(results)) == (1, ["smoke"])
    assert results["smoke"]["log"].endswith("the NVIDIA driver finds no GPU")


def test_kit_goes_on_after_a_wrong_result(run_kit, tmp_path):
    (tmp_path / "scenarios.py").write_text(
        "import types, numpy as np\n"
        "def drift(x, turns=iter(range(2))): return x + next(turns)\n"
        "SCENARIOS = {'drift': types.SimpleNamespace(function=drift, inputs=(np.ones(3),), ulps=0)}"
    )
    code, results = run_kit("scenarios:0", "scenarios:1", "--jobs=1")
    assert (code, [x["status"] for x in results.values()]) == (1, ["FAILED", "passed"])
    assert results["scenarios:0"]["output"].startswith("drift: ")


def test_kit_keeps_its_time(run_kit):
    code, results = run_kit("streams", "--seconds=0")
    assert (code, results["streams"]["status"]) == (0, "not run")
