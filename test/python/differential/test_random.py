"""Random reads and updates, run in every way that the tools offer, against NumPy."""

import numpy as np
import pytest
from generator import generate
from tools import FailedError, Program, assert_same_bits

# A failure must be one that the specification describes.
REPORTS = "|".join(
    (
        "is out of bounds for axis",
        "an index into axis",
        "does not fit in axis",
        "expected a window of at most",
        "broadcast together",
        "does not match axis",
        "expected a mask of shape",
        "slice step",
        "but the selection has",
        "expected a value that broadcasts",
        "broken promise",
    )
)

# `pow` comes from a math library.
POW_TOLERANCES = {"float16": 2e-3, "bfloat16": 2e-2, "float32": 1e-6, "complex64": 1e-6}


def assert_matches_numpy(found, wanted, op):
    if op == "pow" and wanted.dtype.kind != "i":
        assert (found.dtype, found.shape) == (wanted.dtype, wanted.shape)
        tolerance = POW_TOLERANCES.get(wanted.dtype.name, 1e-14)
        np.testing.assert_allclose(
            found.astype(complex), wanted.astype(complex), rtol=tolerance, atol=tolerance
        )
    elif op in ("min", "max") and wanted.dtype.kind not in "bi":
        # NumPy leaves open which zero wins.
        assert_same_bits(found + found.dtype.type(0), wanted + wanted.dtype.type(0))
    else:
        assert_same_bits(found, wanted)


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
