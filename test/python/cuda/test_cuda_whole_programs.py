"""Whole programs give the CPU's results, spread their work, and move little more than they must."""

import numpy as np
import pytest
from device import verify_ptx
from library import assert_all_agree
from ordering import ORDERING
from program_traffic import PROGRAM_TRAFFIC
from scenarios import draw_inputs
from tools import Program
from whole_programs import PROGRAMS
from workloads import bind

import indexed_update as iu

# With fewer than 65,536 keys, a sort does not hand them back.
SCALES = {"edges_to_csr": 0.03, "voxel_means": 0.07}
# The others call a math library.
EXACT = {"pagerank", "kmeans_step", "stable_argsort", "edges_to_csr", "voxel_means"}
# These miss the goal of 1.5. docs/gpu.md says why.
TRAFFIC_LIMITS = {"edges_to_csr": 1.85, "voxel_means": 2.35}
# So many instructions take about as long as a launch.
FEW_INSTRUCTIONS = 1500


@pytest.mark.parametrize("work", [*PROGRAMS, *ORDERING], ids=lambda work: work.name)
def test_program(work, simulator, tmp_path):
    inputs = draw_inputs(work, SCALES.get(work.name, 0.02))
    program = bind(work.program, np, iu, iu, iu.grad)
    function, on_gpu = iu.jit(program, donate_argnums=range(work.donates)), iu.device_put(inputs)
    simulator.take_log()
    found = function(*on_gpu)
    log = simulator.take_log()
    assert_all_agree(found, iu.jit(program)(*inputs), ulps=0 if work.name in EXACT else 8)

    # Only the terms of a hot row, or of an ordered sum, are left to few threads.
    long = [x for x in log if x.longest > FEW_INSTRUCTIONS and "staged_terms" not in x.name]
    assert all(x.threads > 256 for x in long), long
    imbalance = max((x.longest * x.threads / x.total for x in long), default=1)
    assert imbalance <= 2, long

    moved = 32 * sum(x.sectors for x in log if not x.name.endswith(("_sort", "_shared_tiles")))
    ratio = moved / PROGRAM_TRAFFIC[work.name](*inputs)
    print(f"{work.name}: traffic {ratio:.2f}, imbalance {imbalance:.2f}")
    assert ratio <= TRAFFIC_LIMITS.get(work.name, 1.5)
    verify_ptx(Program(tmp_path, function.lower(*inputs).as_text()).path)


def spread(x, sources, targets):
    return x.at[targets].add(x[sources])


def change_in_loop(x, sources, targets):
    def step(_, state):
        return spread(state[0], sources, state[1]), state[1].at[:9].set(state[1][9:18])

    return iu.fori_loop(0, 3, step, (x, targets))[0]


def change_in_between(x, sources, targets):
    x = spread(x, sources, targets)
    targets[:300] = 7
    return spread(x, sources, targets)


def nest(x, sources, targets):
    def outer(i, x):
        own = (targets + i) % len(x)
        return iu.fori_loop(0, 3, lambda _, x: spread(x, sources, own), x)

    return iu.fori_loop(0, 2, outer, x)


def branch(x, sources, targets):
    def step(i, x):
        return iu.cond(i > 0, lambda x: spread(x, sources, targets), lambda x: 2 * x, x)

    return iu.fori_loop(0, 3, step, x)


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize(
    ("function", "sorts"),
    [
        (lambda x, s, t: spread(spread(x, s, t), s, t), 1),
        (lambda x, s, t: spread(spread(x, s, t), t, s), 2),
        (lambda x, s, t: spread(spread(x, s, t), s, t // 2), 2),
        (lambda x, s, t: iu.fori_loop(0, 3, lambda _, x: spread(x, s, t), x), 1),
        (lambda x, s, t: iu.fori_loop(0, 3, lambda i, x: spread(x, s, t // (i + 1)), x), 3),
        (lambda x, s, t: iu.fori_loop(0, s[0] * 0, lambda _, x: spread(x, s, t + 999), x), 0),
        (change_in_loop, 3),
        (change_in_between, 2),
        (nest, 2),
        (branch, 1),
    ],
)
def test_indices_are_sorted_once_while_they_stay_the_same(function, sorts, dynamic, simulator):
    rng = np.random.default_rng(0)
    inputs = rng.standard_normal((50, 2)), *rng.integers(0, 50, (2, 600))
    compiled = iu.jit(function, donate_argnums=2, dynamic=dynamic)
    assert_all_agree(compiled(*iu.device_put(inputs)), compiled(*inputs))
    # The sort's buffers are allocated before the loop, where a branch's extents are not known.
    assert simulator.take_counters().sorts == sorts + (function is branch and dynamic)
