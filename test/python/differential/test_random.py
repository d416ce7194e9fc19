"""Random reads and updates, run in every way that the tools offer, against NumPy."""

import pytest
from generator import generate
from outcomes import REPORTS, assert_matches_numpy
from tools import FailedError, Program, assert_same_bits


def test_case(seed, tmp_path):
    case = generate(seed)
    print(case.text)
    program = Program(tmp_path, case.text, case.inputs, case.num_results)
    promises = ["--check-promises"] * case.check_promises
    # A small grain sends even small cases down the threaded paths.
    ways = [("--threads=1",), ("--threads=4", f"--grain={1 + seed % 3}"), ("--reference",)]

    if case.wanted is None:
        for way in ways:
            with pytest.raises(FailedError, match=f"program.mlir:2:.*({REPORTS})"):
                program.run(*way, *promises)
        return

    runs = [program.run(*way, *promises) for way in ways]
    program.transform(f"--iu-lower-to-upstream=check-promises={int(case.check_promises)}")
    assert "iu." not in program.path.read_text()
    runs.append(program.run("--threads=3", "--grain=1"))

    for results in runs:
        assert_matches_numpy(results[0], case.wanted[0], case.op)
        for found, wanted in zip(results[1:], case.wanted[1:], strict=True):
            assert_same_bits(found, wanted)
    # What NumPy leaves open must still not depend on the threads.
    assert_same_bits(runs[1][0], runs[0][0])
    if case.op != "pow":
        assert_same_bits(runs[2][0], runs[0][0])
