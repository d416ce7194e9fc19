"""Seeded Python programs, and their gradients, on the simulated device."""

import numpy as np
import pytest
from agreement import assert_same
from device import get_schedules, verify_ptx
from differences import assert_close
from programs import SHAPE, Step, Traced
from smooth_programs import SmoothStep, TracedModes
from tools import Program

import indexed_update as iu

pytestmark = pytest.mark.filterwarnings("ignore::indexed_update.DroppedUpdateWarning")


def run_each_way(function, inputs, seed, tmp_path):
    """Returns the results on the CPU, and then under each schedule."""
    text = iu.jit(function, donate_argnums=seed % 3).lower(*inputs).as_text()
    program = Program(tmp_path, text, inputs, results=3)
    runs = [program.run(*flags, env=environment) for flags, environment in get_schedules(seed)]
    verify_ptx(program.path)
    return program.run(), runs


def test_program(long_seed, tmp_path):
    rng = np.random.default_rng(long_seed)
    inputs = rng.normal(0, 9, (3, *SHAPE)).astype(rng.choice([np.int64, np.float32]))
    wanted, runs = run_each_way(
        lambda *x: Step.run_block(Traced, long_seed, x, depth=0), inputs, long_seed, tmp_path
    )
    for found in runs:
        assert_same(found, wanted)


def test_gradient(long_seed, tmp_path):
    """The math functions are another library's, so only the schedules agree bit for bit."""

    def gradient(*arrays):
        y, pull_back = iu.vjp(
            lambda *x: SmoothStep.run_block(TracedModes, long_seed, x, 1), *arrays
        )
        return pull_back(y)

    inputs = np.random.default_rng(long_seed).uniform(-1, 1, (3, *SHAPE))
    wanted, runs = run_each_way(gradient, inputs, long_seed, tmp_path)
    for found in runs:
        assert_close(found, wanted, tolerance=1e-10)
        assert_same(found, runs[0])
