"""What programs on sharded tables compute, and what they send."""

import operator
import runpy

import numpy as np
import pytest
from ranks import get_world, join, on_ranks
from tools import ROOT, assert_same_bits

import indexed_update as iu


def start(shape=(1000, 8), dtype=np.float32):
    """Returns a table, whole and sharded, and a generator that differs between ranks."""
    world = get_world()
    whole = np.random.default_rng(0).standard_normal(shape).astype(dtype)
    return whole, iu.shard(whole, world), np.random.default_rng(1 + world.rank)


@on_ranks(1, 3)
def test_updates_have_the_bits_of_add_at():
    whole, table, rng = start()
    assert_same_bits(table.local, whole[table.local_rows])
    ids = rng.integers(-20, 20, 100 * table.rank + 5)
    values = rng.standard_normal((len(ids), 8), np.float32)

    @iu.jit(donate_argnums=0)
    def add(table, ids, values):
        np.add.at(table, ids, values)
        return table[ids], table[7], table[-2:, 1], table[3, 4]

    found = add(table, ids, values)
    np.add.at(whole, join(ids), join(values))
    assert_same_bits(table.gather(), whole)
    for x, y in zip(found, (whole[ids], whole[7], whole[-2:, 1], whole[3, 4]), strict=True):
        assert_same_bits(x, y)

    # The last rank's value is the last to be set, and each rank adds its own.
    whole[5], whole[6] = table.num_ranks - 1, whole[6] * 2**table.num_ranks
    assert_same_bits(table.at[5].set(table.rank).at[6].multiply(2).gather(), whole)


def change_columns(x):
    x = x.copy()
    x[:, 1] += x[:, 0]
    x[x < -1] = 0
    return x


def overwrite(x):
    x = x.copy()
    x[...] = 2
    return x


WHOLE_TABLE_FUNCTIONS = [
    change_columns,
    overwrite,
    lambda x: (x / np.linalg.norm(x, axis=1, keepdims=True), x.reshape(len(x), 2, 4).sum(-1)),
    lambda x: (x @ np.eye(8, 3, dtype=x.dtype), np.sort(x), x.cumsum(1), x[:, ::-1]),
    lambda x: (x * np.linspace(0, 1, len(x))[:, None], np.concatenate([x, x + 1], axis=1)),
    lambda x: (x.sum(), x.mean(0), x.min(0), (x > 2).any(), (x > 0).sum(), np.linalg.norm(x)),
    lambda x: (x.round().argmax(), x.round().argmin(0), x.std()),
    lambda x: iu.while_loop(lambda x: x.max() > 1, lambda x: x / 2, x),
    lambda x: iu.cond(x.sum() > 0, np.zeros_like, lambda x: -x, x),
]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@on_ranks(2)
def test_elementwise_ops_and_reductions(dtype):
    whole, table, _ = start((101, 8), dtype)
    for number, function in enumerate(WHOLE_TABLE_FUNCTIONS):
        print(number, flush=True)
        found, wanted = iu.jit(function)(table), iu.jit(function)(whole)
        for x, y in zip(*[z if type(z) is tuple else [z] for z in (found, wanted)], strict=True):
            assert isinstance(x, iu.ShardedArray) == (y.shape[:1] == (101,))
            assert_same_bits(x.gather() if isinstance(x, iu.ShardedArray) else x, y)
    # All ranks have the same loss, and the gradient is that of their sum.
    gradient = iu.grad(lambda x: np.tanh(x).sum())
    assert_same_bits(gradient(table).gather(), 2 * gradient(whole))


@on_ranks(2)
def test_tables_outside_jit_and_in_closures():
    whole, table, rng = start()
    ids = rng.integers(1000, size=6)
    assert_same_bits(table[ids], whole[ids])
    assert_same_bits((1 - np.abs(table) * 2).gather(), 1 - np.abs(whole) * 2)
    assert (table.max(), np.min(table), len(table)) == (whole.max(), whole.min(), 1000)

    read = iu.jit(lambda ids: table[ids])
    assert_same_bits(read(ids), whole[ids])
    table.local[...] += 1
    assert_same_bits(read(ids), whole[ids] + 1)
    assert read.compilations == 1
    assert_same_bits(iu.vmap(lambda i: table[i].max())(ids), (whole[ids] + 1).max(1))
    counts = np.bincount(join(ids), minlength=1000).astype(np.float32)
    assert_same_bits(iu.grad(lambda t: t[ids, 0].sum())(table).gather()[:, 0], counts)


@on_ranks(2)
def test_augmented_assignment_changes_the_table_under_all_names():
    whole, table, _ = start()
    whole, row = whole.copy(), np.linspace(1, 2, whole.shape[1])
    for x in (whole, table):
        x *= 0.9
        x += x
        x /= row
        x **= 2
    assert_same_bits(table.gather(), whole)

    with pytest.raises(ValueError, match="must be the same on all"):
        table *= table.rank + 2
    with pytest.raises(TypeError, match="as a donated argument"):
        iu.jit(lambda x: operator.imul(table, x))(2.0)
    assert_same_bits(table.gather(), whole)


@on_ranks(1, 3)
def test_all_sum_adds_in_rank_order():
    world = get_world()
    rng = np.random.default_rng(world.rank)
    own = [rng.standard_normal((5, 7)).astype(np.float16), rng.random(1), np.zeros((0, 2))]
    own += [np.float32(rng.random()), rng.random(9) < 0.2, rng.random(3) + 1j]
    for found, parts in zip(iu.all_sum(own), zip(*world.allgather(own), strict=True), strict=True):
        assert_same_bits(found, np.add.accumulate(parts, dtype=parts[0].dtype)[-1])
    assert iu.all_sum(world.rank + 1) == world.size * (world.size + 1) // 2
    metrics = dict([("loss", [2.0]), ("count", [1.0])][:: (-1) ** world.rank])
    assert iu.all_sum(metrics) == {"loss": [2 * world.size], "count": [world.size]}
    assert iu.grad(lambda x: iu.all_sum(x * x))(1.5) == 3 * world.size

    half = world.Split(world.rank % 2)
    assert iu.all_sum(1, half) == half.size
    table = iu.shard(np.arange(5), half)
    assert iu.jit(lambda table: table[3] + iu.all_sum(1))(table) == 3 + half.size


@on_ranks(2)
def test_sparse_optimizers_touch_only_their_rows():
    adam = runpy.run_path(str(ROOT / "examples/autodiff/lazy_adam.py"))
    rng, world = np.random.default_rng(0), get_world()
    whole = adam["make_state"](rng)
    state = tuple(map(iu.shard, whole))
    for number in (1, 2):
        pairs, scores = adam["make_batch"](rng)
        state, _ = adam["step"](state, number, pairs, scores)
    assert adam["step"].lower(state, 1, pairs, scores).copies() == []

    def loss(table, ids):
        return np.tanh(table[ids].sum(1)).sum()

    @iu.jit(donate_argnums=0)
    def step(state, ids):
        table, squares, mean = state
        gradient = iu.grad(loss)(table, ids)
        gradient = gradient * np.minimum(1, 1 / np.sqrt((gradient**2).sum()))
        squares += gradient**2
        table -= 0.1 * gradient / (np.sqrt(squares) + 1e-8)
        rows = np.unique(ids)
        mean[rows] = 0.9 * mean[rows] + 0.1 * gradient[rows]

    ids = np.random.default_rng(world.rank).integers(50, size=(20, 4))
    state = tuple(map(iu.shard, whole))
    assert step.lower(state, ids).copies() == []
    step(state, ids)
    step(whole, join(ids))
    for table, wanted in zip(state, whole, strict=True):
        assert_same_bits(table.gather(), wanted)


@on_ranks(2)
def test_second_derivatives_and_those_of_updates():
    whole, table, rng = start((9, 2), np.float64)
    ids, values = rng.integers(9, size=5), rng.standard_normal((5, 2))

    def loss(table, values, ids):
        return (np.sqrt(abs(table)).at[ids].set(values)[ids - 1] ** 3).sum()

    def derive(table, values, ids):
        first = iu.grad(loss, argnums=(0, 1))
        return *first(table, values, ids), iu.grad(lambda t: first(t, values, ids)[0][ids].sum())(
            table
        )

    found, wanted = (
        iu.jit(derive)(table, values, ids),
        iu.jit(derive)(whole, join(values), join(ids)),
    )
    for x, y in zip((found[0].gather(), join(found[1]), found[2].gather()), wanted, strict=True):
        assert_same_bits(x, y)


@on_ranks(2)
def test_empty_batches_take_part_in_gradients():
    whole, table, _ = start()
    ids = np.arange(4 * table.rank).reshape(-1, 2)

    def step(table, ids):
        return table - iu.grad(lambda t: (t[ids].reshape(len(ids), 16) ** 2).sum())(table)

    assert_same_bits(iu.jit(step)(table, ids).gather(), iu.jit(step)(whole, join(ids)))


@on_ranks(2)
def test_what_travels():
    _, table, _ = start((1000, 64))
    others = np.arange(1 - table.rank, 20, 2)

    def count(function, *arguments):
        sent, agreements = table.bytes_sent, table._ranks.agreements
        iu.jit(function)(*arguments)
        return table.bytes_sent - sent, table._ranks.agreements - agreements

    # One count, and then an id and a row for each distinct id.
    once, rounds = count(lambda t, ids: t[ids], table, others)
    assert once == 8 + 10 * (8 + 256)
    assert count(lambda t, ids: t[ids], table, np.tile(others, 50)) == (once, rounds)
    both = count(lambda a, b, i, j: (a[i], b[j]), table, table * 2, others, others[::-1])
    assert both == (2 * once, rounds)

    # The gradient of a bag travels once, and only an id and a flag for each of its terms.
    bags = np.tile(others, (3, 1))
    sent, more = count(iu.grad(lambda t, ids: (t[ids].sum(1) ** 2).sum()), table, bags)
    assert (sent, more) == (once + 2 * 8 + 30 * 9 + 3 * 256, rounds + 1)


@on_ranks(2)
def test_no_rank_builds_an_array_of_all_rows():
    table = iu.shard(np.empty((2**40, 0), np.float32))
    ids = np.array([2**40 - 1, 5])
    assert iu.jit(lambda t: (t + np.zeros_like(t)).at[ids].add(1)[ids])(table).shape == (2, 0)


@pytest.mark.skipif("not config.getoption('large')", reason="needs 14 GB")
@on_ranks(2)
def test_exchanges_above_two_gigabytes():
    rows, width = 2 * 2100, 2**20
    table = iu.shard(np.broadcast_to(np.int8(0), (rows, width)))
    table.local[:, -1] = np.array(table.local_rows) % 101
    ids = np.arange(1, rows, 2)[: rows * (1 - table.rank)]
    assert np.array_equal(table[ids][:, -1], ids % 101)
    assert table.rank == 0 or table.bytes_sent > 2**31
