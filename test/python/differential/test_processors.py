"""Each CPU strategy, built for each level of x86-64 and run at several thread counts."""

import ctypes
import re
import shutil
from pathlib import Path

import ml_dtypes
import numpy as np
import plain_control
import pytest
from dlpack import Result, Status, describe, take
from tools import assert_same_bits, tool

import indexed_update as iu

LEVELS = {"x86-64": "sse2", "x86-64-v3": "avx2", "x86-64-v4": "avx512vl"}
# No extent is a multiple of a vector or a block.
COUNT, ROWS = 300_007, 1_100_009
rng = np.random.default_rng(0)


def normal(*shape, dtype=np.float32):
    return rng.standard_normal(shape).astype(dtype)


def update(name, ufunc, **options):
    def by_numpy(x, ids, values):
        if ufunc:
            ufunc.at(x, ids, values)
        else:
            x[ids] = values
        return x

    return lambda x, ids, values: getattr(x.at[ids], name)(values, **options), by_numpy


def scatter(functions, ids, rows, *width, dtype=np.float32):
    return *functions, normal(rows, *width, dtype=dtype), ids, normal(len(ids), *width, dtype=dtype)


def on_both(function, *inputs):
    """Has NumPy run a program that only reads, or that assigns."""
    return function, function, *inputs


def assign(x, key, value):
    x[key] = value
    return x


def locate(u, v):
    return np.floor(u * 30).astype(np.int32), np.floor(v * 30).astype(np.int32) + 1


def splat_by_numpy(grid, u, v):
    np.add.at(grid, locate(u, v), u * (1 - v))
    return grid


def as_here(function, *inputs):
    """For a dense op, whose last bits are not NumPy's. `test_dense.py` checks those."""
    return function, iu.jit(function), *inputs


def list_whole_results(dtype):
    """People round these results up or down, so being near would not do."""
    n, whole, few = np.arange(-60, 61), np.arange(1, 200), np.arange(11 if dtype == "f4" else 23)
    bases, exponents = np.mgrid[-12:13, 0:7]
    cases = {
        np.exp2: (np.ldexp(1.0, n), n),
        np.log2: (n, np.ldexp(1.0, n)),
        np.log10: (few, [float(10 ** int(k)) for k in few]),
        np.power: (bases**exponents, bases, exponents),
        np.cosh: (n * 0 + 1, n * 0),
        np.tanh: (whole * 0 + 1, whole + 30),
        **({np.cbrt: (whole, whole**3)} if dtype == "f4" else {}),
    }
    for ufunc, arrays in cases.items():
        wanted, *inputs = (np.array(x, dtype) for x in arrays)
        yield f"whole_{ufunc.__name__}_{dtype}", (ufunc, lambda *_, wanted=wanted: wanted, *inputs)


def spread_in_turns(x, sources, targets, loop=iu.fori_loop):
    return loop(0, 3, lambda _, x: ADD[1](x * 0, targets, x[sources] * 0.5), x)


def spread_by_numpy(*arrays):
    return spread_in_turns(*arrays, loop=plain_control.fori_loop)


def normalize_rows(x):
    weights = abs(x - x.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


def masked_gradient(x, w):
    return iu.grad(lambda w: np.where(x @ w > 0, x @ w, 0).sum())(w)


ADD, SET, MAX = update("add", np.add), update("set", None), update("max", np.maximum)
FEW, MANY = rng.integers(-999, 999, COUNT), rng.integers(0, ROWS, COUNT)
HOT = rng.zipf(1.2, COUNT) % ROWS
RUNS = np.repeat(MANY, rng.integers(0, 3, COUNT))
FRACTIONS = rng.random((2, COUNT), np.float32)
CASES = {
    "owned_elements": scatter(ADD, MANY, ROWS),
    "owned_rows": scatter(ADD, FEW[:20_011], 999, 19),
    "narrow_rows": scatter(ADD, HOT, ROWS, 3),
    "hot_elements": scatter(SET, HOT, ROWS),
    "runs": scatter(SET, RUNS, ROWS),
    "one_element": scatter(ADD, np.full(COUNT, 7), ROWS),
    "sorted_by_chance": scatter(MAX, np.sort(MANY), ROWS),
    "sorted_by_promise": scatter(
        update("add", np.add, indices_are_sorted=True), np.sort(HOT[:20_011] % 999), 999, 19
    ),
    "busy_rows": scatter(ADD, MANY[:60_013] % 15_001, 15_001, 19),
    "long_runs": scatter(ADD, np.sort(MANY % 701), ROWS),
    "fixed_edges": (spread_in_turns, spread_by_numpy, normal(ROWS), MANY, HOT),
    "halves": scatter(ADD, FEW[:20_011], 999, 19, dtype=np.float16),
    "brain_floats": scatter(MAX, FEW[:20_011], 999, 19, dtype=ml_dtypes.bfloat16),
    "float_bins": scatter(MAX, FEW, 999),
    "integer_bins": (*ADD, np.arange(999), FEW, MANY),
    "staged": (
        lambda grid, u, v: grid.at[locate(u, v)].add(u * (1 - v)),
        splat_by_numpy,
        normal(30, 31),
        *FRACTIONS,
    ),
    "owned_points": (
        lambda grid, i, j, v: grid.at[i, j].add(v),
        lambda grid, i, j, v: ADD[1](grid, (i, j), v),
        normal(999, 1001),
        *(ids.astype(np.int32) for ids in (FEW, FEW[::-1])),
        normal(COUNT),
    ),
    "read_elements": on_both(lambda x, ids: x[ids], normal(ROWS), MANY - ROWS // 2),
    "read_in_order": on_both(lambda x, ids: x[ids], normal(ROWS), np.sort(MANY)),
    "read_rows": on_both(lambda x, ids: x[ids], normal(999, 3), FEW),
    "channel": on_both(lambda x: assign(x, np.s_[:, :, 2], 0), normal(301, 1003, 4)),
    "masked_rows": on_both(lambda x: assign(x, x < 0, 0), normal(COUNT, 3)),
    "mapped_write": on_both(lambda x, i, v: 2 - assign(x, i, v), normal(999), FEW, normal(COUNT)),
    "streamed": on_both(lambda x: x[1:, 1:] * 2, normal(2051, 2053, dtype=np.float64)),
    "product": as_here(np.matmul, normal(403, 530), normal(530, 541)),
    "transposed_product": as_here(
        lambda x, y: x.T @ y.T, normal(300, 67, dtype=float), normal(131, 300, dtype=float)
    ),
    "gathered_product": as_here(
        lambda x, ids, w: abs(x[ids] @ w - 1), normal(999, 37), FEW[:3001], normal(37, 41)
    ),
    "masked_product": as_here(masked_gradient, normal(1003, 50), normal(50, 21)),
    "long_product": as_here(lambda x, y: x.T @ y, normal(20_011, 37), normal(20_011, 50)),
    "strips": as_here(normalize_rows, normal(3, 1009, 301)),
    "product_in_strips": as_here(
        lambda x, w: normalize_rows(x @ w), normal(20_011, 19), normal(19, 67)
    ),
    "early_answer": on_both(lambda x: (x > 4.5).any(axis=1), normal(7, COUNT)),
    "running_count": on_both(lambda x: x.cumsum(), MANY),
    "row_sums": as_here(lambda x: x.sum(axis=1), normal(3, COUNT)),
    "column_sums": as_here(lambda x: x.sum(axis=0), normal(9001, 67, dtype=float)),
    "transposed_sums": as_here(lambda x: (x.T * 3).sum(axis=0), normal(67, 9001)),
    "vector_product": as_here(np.matmul, normal(2131), normal(2131, 1003)),
    **{
        f"transposed_{dtype.__name__}_{rows}": on_both(
            lambda x: x.T * 3, (normal(rows, COUNT // rows) * 9).astype(dtype)
        )
        for dtype, rows in [(np.int8, 301), (np.float16, 5), (np.float32, 301), (np.int64, 99_999)]
    },
    "first_best": on_both(lambda x: x.argmax(axis=1), normal(3, COUNT).round()),
    "running_sums": on_both(lambda x: x.cumsum(axis=0), normal(301, 1003)),
    **dict(list_whole_results("f4")),
    **dict(list_whole_results("f8")),
    **{
        f"compact_{dtype.__name__}": on_both(lambda x: x[x > 0], normal(COUNT, dtype=dtype))
        for dtype in (np.int8, np.float16, np.float32, np.float64)
    },
}


@pytest.fixture(scope="module", params=LEVELS)
def libraries(request, tmp_path_factory):
    """One library for each thread count, which it reads once."""
    if LEVELS[request.param] not in Path("/proc/cpuinfo").read_text().split():
        pytest.skip("this processor lacks the instructions")
    functions = []
    for name, (program, _, *inputs) in CASES.items():
        text = iu.jit(program).lower(*inputs).as_text()
        lines = tool("iu-opt", "--mlir-print-local-scope", input=text).strip().splitlines()
        functions.append(re.sub(r"func @\w+", f"func @{name}", "\n".join(lines[1:-1])))
    folder = tmp_path_factory.mktemp("libraries")
    options = "-o", folder / "all.so", "--prefix=case", f"--cpu={request.param}"
    tool("iu-compile", "-", *options, input="\n".join(functions))
    return {
        n: ctypes.CDLL(shutil.copy(folder / "all.so", folder / f"{n}.so")) for n in (1, 2, 3, 8, 64)
    }


@pytest.mark.parametrize("name", CASES)
def test_same_bits(libraries, monkeypatch, name):
    _, by_numpy, *inputs = CASES[name]
    wanted = by_numpy(*map(np.array, inputs))
    for threads, library in libraries.items():
        monkeypatch.setenv("IU_NUM_THREADS", str(threads))
        function, result = library[f"case_{name}"], Result()
        function.restype = Status
        function(*map(ctypes.byref, [*map(describe, inputs), result])).check()
        assert_same_bits(take(result).view(wanted.dtype), wanted)


def test_zen_stores_one_by_one():
    program, _, image = CASES["channel"]
    text = iu.jit(program).lower(image).as_text()
    assembly = tool("iu-compile", "-", "--emit=asm", "-o", "-", "--cpu=znver4", input=text)
    assert "vmov" in assembly
    assert "vscatter" not in assembly
