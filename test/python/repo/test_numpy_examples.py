"""The examples in plain NumPy, compiled, against the same functions as NumPy runs them."""

import inspect
import runpy

import numpy as np
import pytest
from agreement import assert_same, run_plainly
from tools import ROOT

FOLDER = ROOT / "examples" / "numpy"
RNG = np.random.default_rng(0)

# The function of each script, what the script prints, and larger arguments.
EXAMPLES = {
    "beam_search": (
        "search",
        "[[0, 2, 0, 1], [0, 2, 0, 2]] [0.18, 0.144]",
        (RNG.normal(size=(90, 90)), 3, 2, 3),
    ),
    "cell_list": ("find_pairs", "[[0, 2], [1, 3]]", (RNG.random((400, 2)), 12)),
    "edges_to_csr": (
        "to_csr",
        "[[0, 2, 2, 4, 4], [1, 3, 0, 1], [4.0, 2.0, 3.0, 6.0]]",
        (*RNG.integers(0, 40, (2, 5000)), RNG.random(5000), 41),
    ),
    "expert_routing": (
        "route",
        "[[3.0, 3.0], [25.5, 25.5], [2.5, 2.5]]",
        (RNG.random((50, 4)), RNG.random((50, 6)), RNG.random((6, 4, 4)), 15),
    ),
    "top_p_sampling": ("sample", "[3, 0]", (RNG.normal(size=(8, 500)), RNG.random(8), 0.9)),
    "voxel_pooling": (
        "pool",
        "[[-1.5, 0.0, 2.0], [0.5, 0.5, 0.25]]",
        (RNG.normal(size=(3000, 3)), 0.5),
    ),
}


@pytest.mark.parametrize("script", sorted(path.stem for path in FOLDER.glob("*.py")))
def test_example(script, capsys):
    name, printed, arguments = EXAMPLES[script]
    compiled = runpy.run_path(FOLDER / f"{script}.py")[name]
    assert capsys.readouterr().out == printed + "\n"
    assert_same(compiled(*arguments), run_plainly(inspect.unwrap(compiled), *arguments), ulps=8)
