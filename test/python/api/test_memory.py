"""Memory follows live data, not the length of the program."""

import math
import re
import sys

import numpy as np
import pytest
from agreement import assert_same, check
from buffers import get_lines
from memory import ELEMENTS, PROGRAMS
from plain_control import run_in_python
from tools import IS_SANITIZED, ROOT, run

import indexed_update as iu

# Large enough to count, for fusion and for loops.
X = np.random.default_rng(0).random(1 << 16, np.float32)


def count_live_arrays(program, steps):
    """Returns the most that is allocated at once, if each free happens where it stands."""
    sizes, peak = {}, 0
    for line, _ in get_lines(iu.jit(lambda x: program(x, steps)).lower(X).as_text()):
        if found := re.search(r"(%\w+) = memref.alloc\(\).*: memref<(.*)>", line):
            sizes[found[1]] = math.prod(map(int, re.findall(r"(\d+)x", found[2])))
            peak = max(peak, sum(sizes.values()))
        elif found := re.search(r"memref.dealloc (%\w+)", line):
            sizes.pop(found[1], None)
    return round(peak / X.size)


@pytest.mark.parametrize(
    ("name", "most"),
    [
        ("normalize", 2),
        ("update_in_a_row", 2),
        ("read_an_old_version", 3),
        ("choose_at_the_end", 3),
        ("loop_in_a_row", 3),
    ],
)
def test_few_arrays_are_alive_at_once(name, most):
    assert 0 < count_live_arrays(PROGRAMS[name], 40) <= most


@pytest.mark.parametrize("name", PROGRAMS)
def test_results_survive_early_frees(name):
    wanted = run_in_python(PROGRAMS[name], X, 7)
    for donated in (), 0:
        found = iu.jit(lambda x: PROGRAMS[name](x, 7), donate_argnums=donated)(X.copy())
        assert_same(found, wanted, ulps=64)


@pytest.mark.skipif(IS_SANITIZED, reason="the sanitizer holds on to freed memory")
def test_peak_of_a_process():
    """This also covers the frees that are decided at run time, and the allocator's cache."""
    table = run(sys.executable, ROOT / "benchmarks" / "memory.py", "--steps", "16")
    peaks = dict(re.findall(r"`(\w+)` \| 16 \| ([\d.]+)", table))
    assert peaks.keys() == PROGRAMS.keys()
    assert all(1 <= float(peak) < 6 for peak in peaks.values()), f"arrays of {ELEMENTS}: {peaks}"


def test_result_overwrites_no_input_that_is_still_needed():
    def program(x):
        e, f, g = np.exp(x), np.exp(-x), np.exp(x / 2)
        shifted = e[::-1] / e.sum() + e
        kept = f / f.sum()
        return shifted, kept, f, g / g.sum()

    check(program, X, ulps=64)
