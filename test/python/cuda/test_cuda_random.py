"""Random programs give the CPU's bits on the simulated device, under several schedules."""

import numpy as np
import pytest
from device import get_schedules, verify_ptx
from generator import generate
from modules import SIDE, Module
from outcomes import REPORTS, assert_matches_numpy
from tools import FailedError, Program, assert_same_bits


def test_case(program_seed, tmp_path):
    case = generate(program_seed)
    print(case.text)
    program = Program(tmp_path, case.text, case.inputs, case.num_results)
    promises = ["--check-promises"] * case.check_promises
    if case.wanted is None:
        for flags, environment in get_schedules(program_seed):
            with pytest.raises(FailedError, match=f"program.mlir:2:.*({REPORTS})"):
                program.run(*flags, *promises, env=environment)
        return

    wanted = program.run()
    for flags, environment in get_schedules(program_seed):
        found = program.run(*flags, *promises, env=environment)
        if case.op == "pow":
            assert_matches_numpy(found.pop(0), wanted[0], case.op)
        for pair in zip(found, wanted[case.op == "pow" :], strict=True):
            assert_same_bits(*pair)
    verify_ptx(program.path, f"--grain={4 ** (program_seed % 2 * 7)}")


def test_module(long_seed, tmp_path):
    module, rng = Module(long_seed), np.random.default_rng(long_seed)
    inputs = [*rng.integers(-50, 50, (2, SIDE, SIDE)), np.array(0)]
    program = Program(tmp_path, module.text, inputs, results=2)
    for flags, environment in get_schedules(long_seed):
        found = program.run("--entry=main", *flags, env=environment)
        for pair in zip(found, module.run(*inputs[:2], 0), strict=True):
            assert_same_bits(*pair)
    verify_ptx(program.path)
