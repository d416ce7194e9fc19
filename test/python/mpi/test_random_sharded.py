"""Random programs on ranks, against one process that has the joined batches."""

import ml_dtypes
import numpy as np
import pytest
from ranks import get_world, join, on_ranks
from tools import assert_same_bits

import indexed_update as iu

DTYPES = [np.float32, np.float32, np.float64, np.float16, ml_dtypes.bfloat16, np.int32]
UPDATES = ["set", "add", "add", "subtract", "multiply", "min", "max"]


def draw_key(rng, shape):
    """Returns a function from a batch of ids to a subscript that keeps the batch axis first."""
    keys = [lambda ids: ids[:, 0], lambda ids: ids, lambda ids: (ids[:, 1], ...)]
    if len(shape) > 1:
        keys += [
            lambda ids: (ids[:, 0], ids[:, 1] % shape[1]),
            lambda ids: (ids, -1),
            lambda ids: (ids[:, 2], slice(None, None, -2)),
            lambda ids: (ids[:, 0], None),
        ]
    return keys[rng.integers(len(keys))]


def spread(values, like):
    """Gives each example's value to all that the example selects."""
    return values[(slice(None), *[None] * (like.ndim - 1))]


def draw_step(rng, shape, is_float):
    """Returns a function from two tables and a batch to the tables and what it has read."""
    key, other = draw_key(rng, shape), draw_key(rng, shape)
    mode = str(rng.choice(["drop", "clip", "wrap", "error"]))
    method = str(rng.choice(UPDATES))

    def select(table, ids, key=key):
        return table.at[key(ids % len(table) if mode == "error" else ids)]

    options = {} if mode == "error" else {"mode": mode}

    def read(table, ids, key=key):
        fill = {"mode": "fill", "fill_value": 3} if mode == "drop" else options
        return select(table, ids, key).get(**fill)

    def loss(table, ids, values):
        rows, more = read(table, ids), read(table, ids, other)
        return (rows * rows * spread(values, rows)).sum() + (more * spread(values, more)).sum()

    def look_up(a, b, ids, values):
        return a, b, [read(a, ids), read(b, ids, other)]

    def update(a, b, ids, values):
        rows = read(b, ids)
        return b, getattr(select(a, ids), method)(rows + spread(values, rows), **options), []

    def broadcast(a, b, ids, values):
        value = spread(values, read(a, ids))
        return getattr(select(a, ids), method)(value, **options), b, []

    def apply(a, b, ids, values):
        return select(a, ids).apply(lambda x: x * 2 - 1, **options), b, []

    def elementwise(a, b, ids, values):
        weights = spread(np.arange(len(a)) % 3, a).astype(a.dtype)
        return np.where(a > b, a - b.max(axis=0), b * weights), a, []

    def gather_terms(a, b, ids, values):
        terms = select(np.zeros_like(a), ids).add(spread(values, read(a, ids)), **options)
        return a + terms, b, []

    def loop(a, b, ids, values):
        def body(i, a):
            return select(a, ids + i).add(read(a, ids), **options)

        return iu.fori_loop(0, 2, body, a), b, []

    def descend(a, b, ids, values):
        return a - 0.125 * iu.grad(loss)(a, ids, values), b, []

    def adagrad(a, b, ids, values):
        gradient = iu.grad(loss)(a, ids, values)
        b = abs(b) + gradient * gradient
        return a - gradient / (np.sqrt(b) + 1), b, []

    def push(a, b, ids, values):
        return a, b, [iu.jvp(lambda table: read(table * table, ids), (a,), (b,))[1]]

    steps = [look_up, update, update, broadcast, apply, elementwise, gather_terms, loop]
    steps += [descend, descend, adagrad, push] * is_float
    return steps[rng.integers(len(steps))]


def check_program(seed):
    world, rng = get_world(), np.random.default_rng(seed)
    dtype = np.dtype(DTYPES[rng.integers(len(DTYPES))])
    shape = (int(rng.choice([1, 2, 3, 7, 50, 3000])), *rng.integers(1, 6, rng.integers(3)).tolist())
    steps = [draw_step(rng, shape, dtype.kind != "i") for _ in range(rng.integers(1, 4))]

    def program(a, b, ids, values):
        found = []
        for step in steps:
            a, b, reads = step(a, b, ids, values)
            found += reads
        return a, b, found

    whole = [(3 * rng.standard_normal(shape)).astype(dtype) for _ in range(2)]
    tables = [iu.shard(table, world) for table in whole]
    on_all, alone = iu.jit(program, donate_argnums=(0, 1) if seed % 2 else ()), iu.jit(program)
    # Only the ranks whose batch changes its size compile again, for any size.
    for _ in range(2):
        size = rng.choice([0, 1, 2, 9, 40], world.size)[world.rank]
        own = np.random.default_rng([rng.integers(2**32), world.rank])
        ids = own.integers(-shape[0] - 1, shape[0] + 1, (size, 3))
        values = (3 * own.standard_normal(size)).astype(dtype)
        *tables, reads = on_all(*tables, ids, values)

        found = [*(table.gather() for table in tables), *map(join, reads)]
        batches = join(ids), join(values)
        if world.rank == 0:
            *whole, wanted = alone(*whole, *batches)
            for x, y in zip(found, [*whole, *wanted], strict=True):
                assert_same_bits(x, y)


@pytest.fixture
def seeds(request, count):
    """Each number of ranks has programs of its own."""
    first, cases = map(request.config.getoption, ("first_seed", "cases"))
    return range(first + count - 1, first + cases // 25, 4)


@on_ranks(1, 2, 3, 4)
def test_programs_give_the_bits_of_one_process(seeds):
    for seed in seeds:
        print("seed", seed, flush=True)
        check_program(seed)
