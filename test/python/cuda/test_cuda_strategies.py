"""Each strategy of the GPU is chosen where it should be, and gives the CPU's answer."""

import numpy as np
import pytest
from agreement import DTYPES, FLOATS, assert_same, ramp
from device import get_environment, verify_ptx
from library import assert_agree
from scenarios import COUNT, SCENARIOS
from tools import Program
from traffic import TRAFFIC
from workloads import WORKLOADS, bind

import indexed_update as iu


@pytest.mark.parametrize("name", SCENARIOS)
def test_scenario(name, simulator, tmp_path):
    scenario = SCENARIOS[name]
    wanted = iu.jit(scenario.function)(*scenario.inputs)
    wanted = wanted if isinstance(wanted, tuple) else (wanted,)
    text = iu.jit(scenario.function, donate_argnums=0).lower(*scenario.inputs).as_text()
    program = Program(tmp_path, text, scenario.inputs, len(wanted))
    older = program.run("--target=cuda", env=get_environment(seed=1, chip=80))
    for pair in zip(older, wanted, strict=True):
        assert_agree(pair[0].view(pair[1].dtype), pair[1], scenario.ulps)
    verify_ptx(program.path)

    function = iu.jit(scenario.function, target="cuda")
    for seed in (2, 3):
        simulator.seed(seed)
        found = function(*scenario.inputs)
        for pair in zip(found if len(wanted) > 1 else [found], older, strict=True):
            assert_agree(pair[0], pair[1].view(pair[0].dtype), ulps=0)
    counters = simulator.take_counters()
    # Checking the indices, or counting a mask, takes an atomic for each warp.
    limits = {"sorts": 0, "shared_atomics": 0, "global_atomics": COUNT // 8}
    assert {x for x in limits if getattr(counters, x) > limits[x]} == set(scenario.uses.split())


@pytest.mark.parametrize(
    "name",
    [x for x in SCENARIOS if x.startswith(("cumsum", "hot", "linked", "product", "sum", "shared"))],
)
def test_scenario_has_the_same_bits_for_any_size(name, simulator):
    scenario = SCENARIOS[name]
    static, general = (
        iu.jit(scenario.function, target="cuda", dynamic=dynamic)(*scenario.inputs)
        for dynamic in (False, True)
    )
    assert_same(general, static)


def run_workload(name, scale, simulator):
    work = next(work for work in WORKLOADS if work.name == name)
    inputs = work.inputs(np.random.default_rng(0), scale)
    program, donated = bind(work.program, np, iu, iu, iu.grad), (0,) * work.donates
    arguments = iu.device_put(inputs)
    simulator.take_counters()
    found = iu.jit(program, donate_argnums=donated, target="cuda")(*arguments)
    counters = simulator.take_counters()
    assert_same(found, iu.jit(program)(*inputs))
    return inputs, counters


@pytest.mark.parametrize("name", TRAFFIC)
def test_row_workloads_move_little_more_than_they_must(name, simulator):
    scale = {"mlm_gather": 1 / 32, "mlm_set": 1 / 32, "kv_cache": 1}.get(name, 0.01)
    inputs, counters = run_workload(name, scale, simulator)
    ratio = 32 * counters.sectors / TRAFFIC[name](*inputs)
    print(f"{name}: {ratio:.2f}")
    # In sorted order, an edge's source and its weight each cost a sector, beside its row's eight.
    assert 0.99 < ratio <= (1.7 if name == "message_passing" else 1.25)
    assert counters.synchronizations == 1


@pytest.mark.parametrize(
    ("name", "waits"), [("element_loop", 1), ("guarded_loop", 0), ("row_swaps", 1)]
)
def test_loop_of_small_updates_is_one_kernel(name, waits, simulator):
    _, counters = run_workload(name, 0.02, simulator)
    assert (counters.launches, counters.synchronizations) == (1, waits)


def test_checks_wait_for_the_end_of_the_function(simulator):
    def chain(x, ids):
        for shift in range(3):
            x = x.at[ids + shift].add(x[ids[::-1] - shift])
        return x

    function, x, ids = iu.jit(chain, target="cuda"), ramp(999, 8), np.arange(3000) % 997
    arguments = iu.device_put((x, ids))
    simulator.take_counters()
    found = function(*arguments)
    counters = simulator.take_counters()
    assert counters.launches > counters.synchronizations == 1
    assert_same(found, iu.jit(chain)(x, ids))
    with pytest.raises(IndexError, match="index 999 is out of bounds"):
        function(x, ids + 1)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_exact_arithmetic(dtype, simulator):
    def function(x, y):
        results = [x + y, x * y, x * y + x, x == y, np.where(x != y, x, y), x.astype(np.complex128)]
        if dtype.kind != "b":
            results += [x - y, -x, x / y]
        if dtype.kind not in "bc":
            results += [x // y, x % y, abs(x), np.maximum(x, y), np.sqrt(abs(x)), x < y]
            results += [abs(x).astype(other) for other in DTYPES]
        if dtype.kind in "iu":
            results += [x & y, x ^ y, x >> 2, x << 1, x**3]
        if dtype in FLOATS:
            results += [np.floor(x / 3), np.rint(x / 2), np.isnan(x / y), np.copysign(x, y)]
        return results

    x, y = ramp(64, dtype=dtype), ramp(64, dtype=dtype)[::-1]
    assert_same(iu.jit(function, target="cuda")(x, y), iu.jit(function)(x, y))


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_math_functions(dtype, simulator, tmp_path):
    names = "sin cos tan arcsin arccos arctan sinh cosh tanh exp exp2 expm1 log log2 log10 log1p"

    def function(x):
        return [x**x, np.arctan2(x, 1 - x), *(getattr(np, name)(x) for name in names.split())]

    x = np.linspace(0.01, 0.99, 64).astype(dtype)
    assert_same(iu.jit(function, target="cuda")(x), iu.jit(function)(x), ulps=4)
    verify_ptx(Program(tmp_path, iu.jit(function).lower(x).as_text()).path)
