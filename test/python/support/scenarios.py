"""A program for each strategy of the GPU, with inputs large enough to have it chosen."""

from dataclasses import dataclass

import ml_dtypes
import numpy as np

import indexed_update as iu


@dataclass(frozen=True)
class Scenario:
    function: object
    inputs: tuple
    # Which of sorts, global atomics and shared atomics do its work, on sm_90.
    uses: str = ""
    # In units of the last place of the largest result. Dense sums and libdevice need some.
    ulps: int = 0


RNG = np.random.default_rng(0)
COUNT = 3000


def normal(*shape, dtype=np.float32):
    return RNG.standard_normal(shape).astype(dtype)


def whole(*shape, dtype):
    """Returns numbers whose sums are exact in any order."""
    return RNG.integers(-1, 2, shape).astype(dtype)


def ids(size, count=COUNT):
    return RNG.integers(-size, size, count)


def update(method, make, shape, dtype, uses, index=None, **flags):
    index = ids(shape[0]) if index is None else index
    return Scenario(
        lambda x, i, v: getattr(x.at[i], method)(v, **flags),
        (make(*shape, dtype=dtype), index, make(len(index), *shape[1:], dtype=dtype)),
        uses,
    )


def odd(*shape, dtype):
    return (2 * RNG.integers(-9, 9, shape) + 1).astype(dtype)


def special(*shape, dtype):
    return RNG.choice([np.nan, *[0.0, -0.0, -np.inf, -1.0] * 9], shape).astype(dtype)


def swap_rows(x, partners):
    def step(i, x):
        return x.at[i].set(x[partners[i]]).at[partners[i]].set(x[i])

    return iu.fori_loop(0, len(x), step, x)


def halve_until_small(x):
    return iu.while_loop(lambda x: x.max() > 0.1, lambda x: x * 0.5, x)


def step_embeddings(table, index, target):
    return table - 0.01 * iu.grad(lambda t: ((t[index] - target) ** 2).sum())(table)


def step_with_adagrad(table, index, target):
    g = iu.grad(lambda t: ((t[index] - target) ** 2).sum())(table)
    g = g / np.maximum(1, np.abs(g).max())
    squares = np.abs(table[0]) + (g * g).max(axis=1, keepdims=True)
    return (table - g / (np.sqrt(squares) + 1e-8))[index[:99]] + g[index[:99] + 1]


def recur(x):
    return iu.fori_loop(1, len(x), lambda i, x: x.at[i].set(np.tanh(x[i - 1]) * x[i]), x).sum()


F16, BF16, F32, F64 = np.float16, ml_dtypes.bfloat16, np.float32, np.float64
ROWS, BINS, ATOMICS = (700, 16), "shared_atomics global_atomics", "global_atomics"
SORTED, DISTINCT = np.sort(RNG.integers(0, 700, COUNT)), RNG.permutation(2 * COUNT)[:COUNT]

SCENARIOS = {
    "gather": Scenario(lambda x, i: x[i], (normal(*ROWS), ids(700))),
    "gather_odd_rows": Scenario(lambda x, i: x[i, 1:], (normal(700, 8, dtype=F16), ids(700))),
    "gather_columns": Scenario(lambda x, i: x[:, i], (normal(9, 700), ids(700))),
    "unique": update("add", normal, (2 * COUNT, 8), F32, "", DISTINCT, unique_indices=True),
    "winners": update("set", normal, ROWS, F32, ATOMICS),
    "winners_of_bytes": update("set", odd, (700, 7), np.int8, ATOMICS, ids(900), mode="drop"),
    "runs": update("add", normal, ROWS, F32, "", SORTED, indices_are_sorted=True),
    "sort": update("add", normal, ROWS, F32, "sorts"),
    "sort_sparse": update("add", normal, (4000, 8), F32, "sorts", ids(4000) // 7),
    "runs_sparse": update("add", normal, (4000, 8), F32, "", 5 * SORTED, indices_are_sorted=True),
    "sort_elements": update("add", normal, (9,), F64, "sorts"),
    "sort_one_run": update("subtract", normal, ROWS, F16, "sorts", np.full(COUNT, 7)),
    "sort_dropped": update("multiply", normal, ROWS, BF16, "sorts", ids(900), mode="drop"),
    "sort_complex": update("multiply", normal, ROWS, np.complex64, "sorts"),
    "sort_narrow": update("add", odd, ROWS, np.int16, "sorts"),
    "sort_wide_sum": update("add", normal, (9, 16), BF16, f"sorts {ATOMICS}", accumulate=F32),
    "bins": update("add", odd, (256,), np.int32, BINS),
    "bins_unsigned": update(
        "max", lambda *x, dtype: abs(odd(*x, dtype=int)).astype(dtype), (20, 9), np.uint64, BINS
    ),
    "bins_unordered": update("subtract", whole, (256,), F32, BINS, unordered=True),
    "atomic_add": update("add", odd, ROWS, np.int64, ATOMICS),
    "atomic_min": update("min", odd, ROWS, np.int32, ATOMICS),
    "swap_multiply": update("multiply", odd, ROWS, np.int32, ATOMICS),
    "swap_max": update("max", special, ROWS, F32, ATOMICS),
    "swap_min": update("min", special, ROWS, F64, ATOMICS),
    **{
        f"unordered_{np.dtype(dtype).name}": update(
            "add", whole, ROWS, dtype, ATOMICS, unordered=True
        )
        for dtype in (F16, BF16, F32, F64)
    },
    "unordered_odd_rows": update("add", whole, (700, 7), F32, ATOMICS, unordered=True),
    "unordered_odd_halves": update("add", whole, (700, 7), F16, "sorts", unordered=True),
    "select": Scenario(lambda x: x[x > 0], (normal(50_001),)),
    "select_rows": Scenario(lambda x: x[x[:, 0] > 1], (normal(20_000, 3),)),
    "select_nothing": Scenario(lambda x: x[x > 99], (normal(20_000),)),
    "mask_set": Scenario(lambda x: x.at[x < 0].set(0), (normal(50_000),)),
    "mask_spread": Scenario(lambda x: x.at[x < 0].set(-x[x < 0][::-1]), (normal(20_000),)),
    "stencil": Scenario(lambda x: x.at[1:-1].set(x[:-2] + x[2:]), (normal(200, 100),)),
    "sum": Scenario(lambda x: (x.sum(), x.max(), x.argmin()), (normal(300_001) + 1,), ulps=4),
    "sum_axes": Scenario(lambda x: (x.sum(0), x.mean(1)), (normal(1100, 30) + 1,), ulps=4),
    "product": Scenario(lambda x, y: x @ y, (normal(40, 1100), normal(1100, 8)), ulps=16),
    "cumsum": Scenario(lambda x: x.cumsum(1), (odd(200, 100, dtype=np.int64),)),
    "argsort": Scenario(
        lambda x: (np.argsort(x), *iu.top_k(x, 5, axis=0)), (special(40, 500, dtype=F32),), "sorts"
    ),
    "search": Scenario(
        lambda x: np.searchsorted(np.sort(x[:999]), x), (normal(20_000, dtype=F64),), "sorts"
    ),
    "groups_by_bitmap": Scenario(lambda x: tuple(np.unique_all(x)), (ids(9000, 5000),), ATOMICS),
    "groups_by_sort": Scenario(
        lambda x: tuple(np.unique_all(x)), (ids(2**40, 5000),), f"sorts {ATOMICS}"
    ),
    "reshape_selected": Scenario(
        lambda x: (x[x[:, 0] > 0].ravel(), np.stack([x[x > 1]] * 2)), (normal(9000, 3),)
    ),
    "long_shifts": Scenario(
        lambda x, n: (x << n, x.astype(np.uint64) >> n.astype(np.uint64) > 0),
        (np.full(5, 9), np.array([1, 63, 64, 2**32 + 1, -(2**63)])),
    ),
    "signed_zeros": Scenario(
        lambda x: (np.fmax(x, x.T), np.fmin(x, x.T)), (special(40, 40, dtype=F32),)
    ),
    "loop": Scenario(swap_rows, (normal(50, 300), ids(50, 50))),
    "loop_on_host": Scenario(halve_until_small, (normal(20_000),)),
    "sparse_step": Scenario(step_embeddings, (normal(*ROWS), ids(700), normal(COUNT, 16)), "sorts"),
    "sparse_uses": Scenario(
        step_with_adagrad, (normal(4000, 16), ids(700), normal(COUNT, 16)), "sorts global_atomics"
    ),
    "loop_gradient": Scenario(iu.grad(recur), (normal(30, 40),), ulps=64),
}
