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
    # In units of the last place of the largest result. Tensor cores and libdevice need some.
    ulps: int = 0


RNG = np.random.default_rng(0)
COUNT = 3000


def draw_inputs(work, scale):
    """A workload's inputs. At the scales of the simulator, its largest matrices shrink too."""
    inputs = work.inputs(np.random.default_rng(0), scale)
    if scale < 0.1 and work.name == "mlm_head":
        hidden, w, positions, labels = inputs
        return hidden, w[:, :512].copy(), positions, labels % 512
    if scale < 0.1 and work.name == "experts":
        x, scores, w = inputs
        return x[:, :64].copy(), scores, w[:, :64, :64].copy()
    return inputs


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


def any_bits(*shape, dtype):
    """`iu-run` takes only those unsigned numbers that a signed type holds."""
    bits = RNG.integers(0, 2**64, shape, np.uint64).astype(dtype)
    return bits >> 1 if bits.dtype.kind == "u" else bits


def skewed(size):
    """Returns indices of which one takes most places, and a few others many."""
    return RNG.permutation(np.r_[[3] * 2200, RNG.zipf(1.5, COUNT - 2200) % size])


def toggle(x, index, bits):
    x = x.copy()
    np.bitwise_xor.at(x, index, bits)
    return x


def pass_messages(x, sources, targets):
    """Both layers, and all turns of the loop, share one sort."""

    def spread(_, x):
        return 0.25 * x.at[targets].add(x[sources])

    return iu.fori_loop(0, 3, spread, spread(0, x))


def scatter_columns(x, index, values):
    return x.at[index, np.arange(x.shape[1])].add(values)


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


F16, BF16, F32, F64, I64 = np.float16, ml_dtypes.bfloat16, np.float32, np.float64, np.int64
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
    "hot_rows": update("add", normal, (700, 44), F32, "sorts", skewed(700)),
    "hot_elements": update("add", normal, (4000,), F64, "sorts", skewed(4000)),
    "hot_and_sorted": update(
        "add", normal, ROWS, F16, "", np.sort(skewed(700)), indices_are_sorted=True
    ),
    "shared_sort": Scenario(
        pass_messages, (normal(700, 4), ids(700), skewed(700)), f"sorts {ATOMICS}"
    ),
    "overlapping_rows": Scenario(
        scatter_columns, (normal(90, 8), ids(90, (400, 8)), normal(400, 8)), "sorts"
    ),
    "linked": update("add", normal, (90, 200), F32, "", ids(90, 256)),
    "linked_in_block": update("multiply", normal, (9, 3), F64, "", ids(12, 200), mode="drop"),
    "linked_winners": update("set", normal, (90, 201), F16, "", ids(99, 100), mode="drop"),
    "bins": update("add", odd, (256,), np.int32, BINS),
    "bins_unsigned": update("max", any_bits, (20, 9), np.uint32, BINS),
    "bins_with_carries": update("add", any_bits, (20, 9), np.int64, BINS),
    "bins_with_borrows": update("subtract", odd, (20,), np.int64, BINS),
    "bins_of_bits": Scenario(
        toggle, (any_bits(9, dtype=I64), ids(9), any_bits(COUNT, dtype=I64)), BINS
    ),
    "no_bins_for_long_maxima": update("max", any_bits, (20, 9), np.uint64, ATOMICS),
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
    "select_few": Scenario(lambda x: x[x > 0], (normal(250),)),
    "sum": Scenario(lambda x: (x.sum(), x.max(), x.argmin()), (normal(150_001) + 1,)),
    "sum_axes": Scenario(lambda x: (x.sum(0), x.mean(1), x.argmax(0)), (normal(2100, 35) + 1,)),
    "sum_complex": Scenario(
        lambda x: (x.sum(0), x.sum(1)), (normal(100, 200, dtype=F64).view(np.complex128),)
    ),
    "sum_masked_rows": Scenario(lambda x: x[x[:, 0] > 0].sum(0), (normal(5000, 12),)),
    "sum_in_block": Scenario(lambda x: (x.sum(0), x.sum(1), x.argmax(1)), (normal(70, 50),)),
    "times_vector": Scenario(lambda x, y: (x @ y[:90], y @ x), (normal(2100, 90), normal(2100))),
    "sum_by_another_op": Scenario(
        lambda x: (np.nanmax(x), np.fmin.reduce(x, 0), np.subtract.reduce(x, 1)), (normal(300, 45),)
    ),
    "long_product": Scenario(lambda x: (1 + x / 64).prod(), (normal(20_000),), ulps=256),
    "product": Scenario(lambda x, y: x @ y, (normal(40, 1100), normal(1100, 8))),
    "product_batches": Scenario(
        lambda x, y: x.transpose(0, 2, 1) @ y,
        (normal(2, 37, 70, dtype=F64), normal(2, 37, 65, dtype=F64)),
    ),
    "product_gathered": Scenario(
        lambda x, i, y: np.maximum(x[i] @ y.T, 0), (normal(50, 300), ids(50, 20), normal(30, 300))
    ),
    "product_in_block": Scenario(lambda x: x @ x, (normal(18, 18),)),
    **{
        f"product_{np.dtype(dtype).name}": Scenario(
            lambda x, y: x @ y, (normal(70, 270, dtype=dtype), normal(270, 35, dtype=dtype)), ulps=1
        )
        for dtype in (F16, BF16)
    },
    "cumsum": Scenario(lambda x: (x.cumsum(0), x.cumsum(1)), (odd(200, 100, dtype=I64),)),
    "cumsum_long": Scenario(lambda x: (x.cumsum(), x.cumsum(0)), (odd(4001, 5, dtype=I64),)),
    "cumsum_floats": Scenario(
        lambda x: (x.cumsum(), x.cumsum(0), x[:, ::-1].cumsum(1)), (normal(300, 41),)
    ),
    "running_maximum": Scenario(lambda x: np.maximum.accumulate(x), (normal(9000),)),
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
        step_with_adagrad, (normal(4000, 16), ids(700), normal(COUNT, 16)), f"sorts {BINS}"
    ),
    "sparse_uses_by_hash": Scenario(
        step_with_adagrad, (normal(100_000, 2), ids(700), normal(COUNT, 2)), "sorts global_atomics"
    ),
    "loop_gradient": Scenario(iu.grad(recur), (normal(30, 40),), ulps=64),
}
