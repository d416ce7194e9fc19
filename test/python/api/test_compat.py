"""The functions that carry other frameworks' names."""

import numpy as np
import pytest
from agreement import assert_same, ramp

import indexed_update as iu
from indexed_update import compat


def updated(ufunc, x, key, value):
    result = x.copy()
    if ufunc is None:
        result[key] = value
    else:
        ufunc.at(result, key, value)
    return result


@pytest.mark.parametrize("axes", [1, 2, 3, 4])
def test_mxnet_updates(axes):
    a = ramp(3, 4, 3, 2, dtype=np.float32)
    ind = np.random.default_rng(axes).integers(-2, 2, (axes, 6), np.int32)
    key = tuple(ind)
    for val in (2, ramp(*a.shape[axes:]), ramp(6, *a.shape[axes:], dtype=np.int8)):
        assert_same(compat.index_update(a, ind, val), updated(None, a, key, val))
        assert_same(compat.index_add(a, ind, val), updated(np.add, a, key, val))
    assert_same(compat.gather_nd(a, ind.reshape(axes, 2, 3)), a[tuple(ind.reshape(axes, 2, 3))])


def test_mxnet_index_of_low_rank_is_one_row():
    a = np.zeros((3, 2))
    assert_same(compat.index_add(a, [2, 2, 0], [1, 5]), updated(np.add, a, [2, 2, 0], [1, 5]))
    assert_same(compat.index_update(a, 1, [[7, 8]]), updated(None, a, 1, [7, 8]))


def test_empty_list_of_indices():
    assert_same(iu.compat.index_add(ramp(3), [], 1), ramp(3))


def test_masked_positions_as_mxnet_models_pick_them():
    def pick(sequence, ids):
        batch = np.floor(compat.arange_like(ids.astype(np.float32)).reshape(-1) / ids.shape[1])
        picked = compat.gather_nd(sequence, np.stack([batch, ids.reshape(-1)]))
        return compat.reshape_like(picked, ids, 0, 1, 0, 2)

    sequence, ids = ramp(4, 5, 3), np.array([[0, 4], [1, 1], [3, 2], [2, 0]])
    wanted = sequence[np.arange(4)[:, None], ids]
    assert_same([pick(sequence, ids), iu.jit(pick)(sequence, ids)], [wanted, wanted])


def test_arange_like():
    data = np.zeros((2, 3), np.float32)
    assert_same(compat.arange_like(data, 1, 2, repeat=2), np.float32([[1, 1, 3], [3, 5, 5]]))
    assert_same(compat.arange_like(data, axis=-1), np.float32([0, 1, 2]))


@pytest.mark.parametrize(
    ("name", "ufunc"), [("update", None), ("add", np.add), ("min", np.minimum), ("max", np.maximum)]
)
def test_tensorflow_scatters(name, ufunc):
    scatter = getattr(compat, f"tensor_scatter_nd_{name}")
    x, indices, values = ramp(3, 4, 2), np.array([[[2, 1], [0, 3], [2, 1]]]), ramp(1, 3, 2)
    wanted = updated(ufunc, x, (indices[..., 0], indices[..., 1]), values)
    assert_same(scatter(x, indices, values), wanted)
    with pytest.raises(IndexError, match="index -2 is out of bounds"):
        scatter(x, -indices[:, :1, :] * [1, 0], values[:, :1])
    with pytest.raises(ValueError, match="rank 3"):
        scatter(x, indices, values[0])


@pytest.mark.parametrize(("start", "shifted"), [(1, 1), (4, 3), (-1, 0), (2**62, 3)])
def test_xla_slices_clamp(start, shifted):
    x, block = ramp(5, 4), ramp(2, 3)
    key = np.s_[shifted : shifted + 2, 1:4]
    assert_same(compat.dynamic_slice(x, (start, 1), (2, 3)), x[key])
    assert_same(
        compat.dynamic_update_slice(x, block, np.array([start, 2])), updated(None, x, key, block)
    )


def test_xla_slices_may_count_from_the_end():
    x = ramp(5)
    assert_same(compat.dynamic_slice(x, [-3], [2], allow_negative_indices=True), x[2:4])


def test_mistakes_name_the_callers_line():
    with pytest.raises(IndexError, match=r"test_compat.py:\d+: index 3 is out of bounds"):
        compat.index_add(ramp(3), [3], 1)
    with pytest.raises(IndexError, match=r"test_compat.py:\d+: .*integer"):
        compat.index_update(ramp(3), [1.0], 1)
    with pytest.raises(IndexError, match=r"test_compat.py:\d+: "):
        compat.gather_nd(ramp(3), [[0], [0]])
    with pytest.raises(ValueError, match=r"test_compat.py:\d+: .*each of 1 axes"):
        compat.dynamic_slice(ramp(3), [0, 0], [1])


@pytest.mark.parametrize("wrap", [lambda f: f, iu.jit], ids=["eager", "jit"])
@pytest.mark.parametrize(
    "assign",
    [
        lambda x, values: compat.index_update(x, [0, 1], values),
        lambda x, values: compat.tensor_scatter_nd_update(x, [[0], [1]], values),
        lambda x, values: compat.dynamic_update_slice(x, values, [0]),
    ],
    ids=["mxnet", "tensorflow", "xla"],
)
def test_lists_are_cast_as_in_an_assignment(assign, wrap):
    with pytest.raises(OverflowError, match=r"test_compat.py:\d+: .*int8"):
        wrap(assign)(np.zeros(2, np.int8), [1, 300])
    # On their own these two would become floats.
    values = [2**63 + 1, 1]
    result = wrap(lambda x: assign(x, values))(np.zeros(2, np.uint64))
    assert_same(result, np.array(values, np.uint64))
