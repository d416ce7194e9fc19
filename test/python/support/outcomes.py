"""What a case of `generator.py` may give: a known report, or NumPy's result."""

import numpy as np
from tools import assert_same_bits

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
