"""Arrays of indices so long that the kernel which uses them checks them too."""

import numpy as np
import pytest
from tools import assert_same_bits

import indexed_update as iu

COUNT = 100_003


def add_at(x, key, value):
    if isinstance(x, np.ndarray):
        np.add.at(x := x.copy(), key, value)
        return x
    return x.at[key].add(value)


def chase(x, ids):
    if isinstance(x, np.ndarray):
        return x[ids, 5].sum()
    return iu.fori_loop(0, len(ids), lambda i, total: total + x[ids[i], 5], np.int64(0))


PROGRAMS = {
    "elements": ((100,), lambda x, ids: x[ids] * 2),
    "rows": ((100, 3), lambda x, ids: x[ids, 1:]),
    "empty_rows": ((100, 0), lambda x, ids: x[ids]),
    "reversed": ((100,), lambda x, ids: x[ids][::-1]),
    "neighbours": ((100,), lambda x, ids: x[ids][1:] - x[ids][:-1]),
    "twice": ((100,), lambda x, ids: x[x[ids] % 7]),
    "second_axis": ((7, 100), lambda x, ids: x[ids % 7, ids]),
    "bins": ((100,), lambda x, ids: add_at(x, ids, 1)),
    "owned": ((100, 9000), lambda x, ids: add_at(x, (ids, np.arange(COUNT) % 9000), 1)),
    "update_by_a_read": ((100,), lambda x, ids: add_at(x, ids % 7, x[ids])),
    "loop": ((100, 9000), chase),
}


@pytest.mark.parametrize("dtype", [np.int8, np.int32, np.int64])
@pytest.mark.parametrize("name", PROGRAMS)
def test_bad_index_is_found_anywhere(name, dtype):
    shape, program = PROGRAMS[name]
    rng, function = np.random.default_rng(0), iu.jit(program)
    x, good = rng.integers(0, 1000, shape), rng.integers(-100, 100, COUNT, dtype)
    limits = np.iinfo(dtype)
    culprits = [100, -101, limits.min, limits.max] + [2**32] * (limits.bits == 64)
    for place in (0, COUNT // 2, COUNT - 1):
        for culprit in culprits:
            bad = good.copy()
            bad[place] = culprit
            with pytest.raises(IndexError, match=f"index {culprit} is out of .* with size 100$"):
                function(x, bad)
    assert_same_bits(function(x, good), program(x, good))


def test_empty_axis():
    for program in (lambda x, ids: x[ids], lambda x, ids: add_at(x, ids, 1)):
        with pytest.raises(IndexError, match="index 0 is out of bounds for axis 0 with size 0"):
            iu.jit(program)(np.zeros(0), np.zeros(COUNT, int))


def test_later_update_does_not_happen():
    function = iu.jit(lambda x, y, ids: (x[ids], y.at[0].set(1)), donate_argnums=1)
    y = np.zeros(2)
    with pytest.raises(IndexError):
        function(np.zeros(5), y, np.arange(COUNT))
    assert y.tolist() == [0, 0]
