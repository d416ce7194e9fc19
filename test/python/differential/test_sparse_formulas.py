"""Seeded formulas of row-sparse gradients, against NumPy on the dense gradients."""

import numpy as np
from agreement import assert_same

import indexed_update as iu

SHAPE = 300, 2, 3
SPECIAL = 0.0, -1.0, np.inf, np.nan

# Each takes two arrays, of which the first comes from a gradient, and a scalar.
FORMULAS = [
    lambda g, x, c: g * c,
    lambda g, x, c: g + c,
    lambda g, x, c: g + x,
    lambda g, x, c: x - g,
    lambda g, x, c: g * x,
    lambda g, x, c: x * (1 + g),
    lambda g, x, c: g / (np.abs(x) + c),
    lambda g, x, c: np.maximum(g, x),
    lambda g, x, c: np.clip(g, -c, c),
    lambda g, x, c: np.where(g != 0, x * c, 0),
    lambda g, x, c: np.where(g > 0, g, x),
    lambda g, x, c: np.where(x > 1, g, 0),
    lambda g, x, c: np.where(c > 1, g, x),
    lambda g, x, c: g * np.abs(g).max(),
    lambda g, x, c: g - x.min(axis=2, keepdims=True),
    lambda g, x, c: x * (g != 0).sum(axis=(1, 2))[:, None, None],
    lambda g, x, c: g.astype(np.float32).astype(np.float64),
]
ENDINGS = [
    lambda g, table, ids: table - g,
    lambda g, table, ids: g,
    lambda g, table, ids: g[ids + 1],
    lambda g, table, ids: g[ids, 1],
    lambda g, table, ids: g.max(axis=0),
    lambda g, table, ids: (g > 0).sum(),
]
READS = [
    lambda table, ids: table[ids].sum() + table[ids[0]].sum(),
    lambda table, ids: table[ids, ids % 2].sum(),
    lambda table, ids: table[ids, 1, ids % 3].sum() - table[2:4].sum(),
]


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def test_formula(long_seed):
    """The tables are finite, so that only the sign of a zero may differ."""

    def run(table, state, ids, c):
        rng = np.random.default_rng(long_seed)
        read = pick(rng, READS)
        other = read if rng.random() < 0.8 else pick(rng, READS)
        sparse = [iu.grad(read)(table, ids), iu.grad(other)(table, ids[:3] * 2)]
        for _ in range(rng.integers(1, 5)):
            g, x = pick(rng, sparse[-2:]), pick(rng, [table, state, *sparse])
            sparse.append(pick(rng, FORMULAS)(g, x, pick(rng, [c, 0.5])))
        return [pick(rng, ENDINGS)(g, table, ids) for g in sparse[-2:]]

    rng = np.random.default_rng(long_seed)
    arrays = *rng.integers(0, 9, (2, *SHAPE)) / 4, rng.integers(-5, 5, 8)
    compiled = iu.jit(run, donate_argnums=(0, 1))
    for c in 2.0, 0.25, *SPECIAL:
        with np.errstate(all="ignore"):
            wanted = run(*arrays, c)
        found = compiled(*map(np.copy, arrays), c)
        assert_same([x + 0 for x in found], [x + 0 for x in wanted], label=f"c = {c}")
