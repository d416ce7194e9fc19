import os

import pytest
from agreement import run_plainly
from tools import Program

import indexed_update as iu


@pytest.fixture
def threads():
    """Sets the number of threads until the test ends."""
    yield iu.set_num_threads
    iu.set_num_threads(len(os.sched_getaffinity(0)))


@pytest.fixture(params=["cpu", "cuda", "reference"])
def compute(request, tmp_path):
    """Runs a function that returns a list of arrays, on each back end."""
    if request.param == "cuda":
        request.getfixturevalue("simulator")

    def run(function, *arguments):
        if request.param != "reference":
            return iu.jit(function, target=request.param)(*arguments)
        text = iu.jit(function).lower(*arguments).as_text()
        dtypes = [x.dtype for x in run_plainly(function, *arguments)]
        signless = [x.view(f"i{x.itemsize}") if x.dtype.kind == "u" else x for x in arguments]
        results = Program(tmp_path, text, signless, len(dtypes)).run("--reference")
        return [x.view(dtype) for x, dtype in zip(results, dtypes, strict=True)]

    return run
