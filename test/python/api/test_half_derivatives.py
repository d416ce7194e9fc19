"""Derivatives in half precision accumulate in single precision."""

import ml_dtypes
import numpy as np
import pytest

import indexed_update as iu

# A running sum of ones stops at 2048 in float16, and at 256 in bfloat16.
COUNT = 4096
ZEROS = np.zeros(COUNT, int)

pytestmark = pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])


def repeat(step, x):
    return iu.fori_loop(0, COUNT, step, x)


def repeat_while(step, x):
    return iu.while_loop(lambda s: s[0] < COUNT, lambda s: (s[0] + 1, step(*s)), (0, x))[1]


# Each takes an array of a single 1 and one of `COUNT` of them, and uses the first `COUNT` times.
USES = {
    "broadcast": lambda x, ones: x * ones,
    "product": lambda x, ones: (ones[:, None] @ x).astype(x.dtype),
    "read": lambda x, ones: x[ZEROS],
    "set": lambda x, ones: ones.at[:].set(x),
    "add": lambda x, ones: x.at[ZEROS].add(x[0]) - x,
    "factor": lambda x, ones: ones.at[ZEROS].multiply(x[0]),
    "maximum": lambda x, ones: (0 * ones).at[:].max(x),
    "running sum": lambda x, ones: np.cumsum(x * ones)[-1],
    "running sums": lambda x, ones: np.cumsum(ones.at[:1].set(x)),
    "factors": lambda x, ones: (x * ones).prod(),
    "carried": lambda x, ones: repeat(lambda _, total: total + x, 0 * x),
    "carried by while": lambda x, ones: repeat_while(lambda _, total: total + x[0], ones[0]),
    "read in a loop": lambda x, ones: repeat(lambda i, y: y.at[i].set(x[i // COUNT]), ones),
    "factor in a loop": lambda x, ones: repeat(lambda i, y: y.at[i].multiply(x[0]), ones),
    "in a branch": lambda x, ones: repeat(
        lambda i, total: iu.cond(ones[i] > 0, lambda: total + x[0], lambda: total), ones[0]
    ),
}


@pytest.mark.parametrize("name", USES)
def test_every_use_counts(name, dtype):
    def total(x):
        return USES[name](x, iu.ones(COUNT, dtype)).sum()

    x = np.ones(1, dtype)
    for found in (iu.grad(total)(x), iu.jvp(total, (x,), (x,))[1]):
        assert (found.dtype, found.item()) == (dtype, COUNT)


def test_small_terms_of_straight_code_count(dtype):
    def total(x):
        return sum([(x * dtype(2**-12)).sum() for _ in range(32)] + [x.sum()])

    assert iu.grad(total)(np.ones(2, dtype)).tolist() == [1 + 2**-7] * 2


@pytest.mark.parametrize(
    "extremum", [np.max, np.min, lambda x: iu.zeros(1, x.dtype).at[ZEROS].max(x)[0]]
)
def test_every_tie_counts(extremum, dtype):
    x = np.ones(COUNT, dtype)
    assert iu.grad(extremum)(x).tolist() == [1 / COUNT] * COUNT
    assert iu.jvp(extremum, (x,), (x,))[1].item() == 1
