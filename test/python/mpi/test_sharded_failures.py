"""A mistake on one rank is an error on all, and never a hang."""

import os
import subprocess
import sys

import numpy as np
import pytest
from ranks import MPI4PY, get_world, on_ranks
from tools import assert_same_bits, run

import indexed_update as iu

WHOLE = np.arange(40, dtype=np.float32).reshape(10, 4)


@on_ranks(1, 3)
def test_bad_index_raises_everywhere_and_writes_nothing():
    a, b = iu.shard(WHOLE), iu.shard(WHOLE)
    last = a.num_ranks - 1
    good, bad = np.array([1, 2]), np.array([1, 10 if a.rank == last else 2])

    def two_tables(a, b, ids, other):
        return a.at[ids].add(1), b.at[other].add(1)

    def chain(a, b, ids, other):
        return (a * 2).at[ids].add(1).at[other].add(1), b

    def descend(a, b, ids, other):
        return a - iu.grad(lambda a: (a[ids] * b[other]).sum())(a), b

    def own_array(a, b, ids, other):
        return a.at[ids].add(1), b, iu.asarray(WHOLE)[other]

    def read_after_write(a, b, ids, other):
        a = a.at[ids].add(1)
        return a, b.at[ids].add(a[ids] + iu.asarray(WHOLE)[other])

    def loop(a, b, ids, other):
        batches = np.stack([ids, other])
        return iu.fori_loop(0, 2, lambda i, a: a.at[batches[i]].add(1), a), b

    for function in (two_tables, chain, descend, own_array, read_after_write, loop):
        print(function.__name__, flush=True)
        step = iu.jit(function, donate_argnums=(0, 1))
        message = r"failures.py:\d+: index 10 is out of bounds for axis 0 with size 10"
        with pytest.raises(IndexError, match=message + (rf" \(on rank {last}\)" * bool(last))):
            step(a, b, good, bad)
        for table in (a, b):
            assert_same_bits(table.gather(), WHOLE)
        step(iu.shard(WHOLE), iu.shard(WHOLE), good, good)


@on_ranks(2)
def test_failure_undoes_writes_of_all_rows():
    whole = np.arange(4000, dtype=np.float32).reshape(1000, 4)
    table = iu.shard(whole)
    good, bad = np.array([1, 2]), np.array([1, 1000 if table.rank == 0 else 2])

    def store(key, value):
        def write(table):
            table[key] = value
            return table

        return write

    writes = [
        lambda t: t * 0.5,
        lambda t: t.at[good].add(1) * 0.5,
        lambda t: np.zeros_like(t) + 1,
        lambda t: t.cumsum(axis=1),
        lambda t: t @ np.ones((4, 4), np.float32),
        lambda t: t[:, ::-1] + 1,
        lambda t: t.at[np.arange(1000)].add(1),
        store(np.s_[:, 1], 7),
        store(np.s_[:, ::-2], np.array([7, 8])),
    ]
    for number, write in enumerate(writes):

        def before_read(table, ids, write=write):
            table = write(table)
            return table, table[ids + (table[good, 0] < 0)]

        def in_loop(table, ids, write=write):
            batches = np.stack([good, ids])
            return iu.fori_loop(0, 2, lambda i, t: write(t.at[batches[i]].add(1)), table)

        for function in (before_read, in_loop):
            print(number, function.__name__, flush=True)
            with pytest.raises(IndexError, match="index 1000 is out of bounds"):
                iu.jit(function, donate_argnums=0)(table, bad)
            assert_same_bits(table.gather(), whole)


@on_ranks(2)
def test_ranks_that_disagree_get_an_error():
    table, ids = iu.shard(WHOLE), np.array([1, 2])
    rank = table.rank

    def raises(message, function, *arguments, kind=ValueError):
        with pytest.raises(kind, match=message):
            function(*arguments)
        assert_same_bits(table.gather(), WHOLE)

    def donating(function):
        return iu.jit(function, donate_argnums=0)

    add, put = donating(lambda t: t.at[ids].add(1)), donating(lambda t: t.at[ids].set(1))
    raises("out of step", [add, put][rank], table)
    raises("out of step", [lambda: add(table), table.gather][rank])
    raises("out of step", [lambda: iu.all_sum(1), lambda: table.save("x.npy")][rank])
    other = iu.shard(WHOLE)
    raises("other tables", add, [table, other][rank])
    raises("other tables", iu.jit(lambda a, b: [a, b][rank][ids]), table, other)
    raises("different keys", iu.all_sum, {["views", "clicks"][rank]: 1})
    raises("integer", table.__getitem__, [ids, np.array([])][rank], kind=IndexError)
    raises("expected arrays", iu.jit(lambda t, i: t[i]), table, [ids, "x"][rank], kind=TypeError)
    raises("expected arrays", iu.all_sum, [1, "x"][rank], kind=TypeError)
    raises("broadcast", iu.jit(lambda v: table[ids] + v), np.ones(4 + rank))
    raises("same on all", donating(lambda t, k: t * k), table, rank + 2)
    raises("same on all", donating(lambda t: t * (rank + 2)), table)
    raises("same on all", donating(lambda t, x: t + x), table, WHOLE[rank])
    raises("same on all", donating(lambda t, k: iu.cond(k, np.abs, np.sign, t)), table, rank == 0)
    raises("out of step|same on all", iu.jit(loop_over), table, rank + 1)
    raises("the ranks differ", iu.all_sum, np.ones(3 + rank))
    raises("the shape or the type", iu.shard, WHOLE[rank:])
    # One rank fails while it traces, when the other has begun the call.
    raises("broadcast", donating(lambda t, v: t.at[ids].add(v)), table, np.ones(4 + rank, "f4"))
    raises("rows to shard", iu.shard, WHOLE if rank else 1.0)


def loop_over(table, count):
    return iu.fori_loop(0, count, lambda i, total: total + table[i, 0], np.float32(0))


@on_ranks(1)
def test_what_would_gather_is_refused():
    table = iu.shard(WHOLE, get_world())
    for function in [
        lambda t: t.T,
        lambda t: t[1:],
        lambda t: t[::-1],
        lambda t: t[None],
        lambda t: t[t > 0],
        lambda t: t.ravel(),
        lambda t: t.reshape(8, 5),
        lambda t: t.cumsum(0),
        lambda t: np.sort(t, axis=0),
        lambda t: np.unique(t),
        lambda t: np.concatenate([t, t]),
        lambda t: iu.asarray(WHOLE.T) @ t,
        lambda t: iu.asarray(WHOLE)[t.astype(int)],
    ]:
        with pytest.raises(ValueError, match=r"failures.py:\d+: .* would gather a sharded table"):
            iu.jit(function)(table)
    for function in (np.asarray, list, bool):
        with pytest.raises(TypeError, match=r"use `.gather\(\)`"):
            function(table)
    with pytest.raises(RuntimeError, match="only on the CPU"):
        iu.jit(lambda t: t[0], target="cuda").lower(table).as_text("ptx")
    with pytest.raises(TypeError, match="a communicator of mpi4py"):
        iu.shard(WHOLE, 2)
    with pytest.raises(ValueError, match="a communicator of one group"):
        iu.shard(WHOLE, sys.modules["mpi4py.MPI"].COMM_NULL)


START = "import numpy as np, indexed_update as iu; "
WITH_TWO_COMMUNICATORS = (
    "from mpi4py.MPI import COMM_WORLD as world; "
    "iu.shard(np.zeros(1), world); comm = world.Split(0, -world.rank); "
)


def test_one_process_needs_no_launcher_and_no_mpi4py():
    code = "print(iu.shard(np.arange(5))[[3]], 'mpi4py' in __import__('sys').modules)"
    assert run(sys.executable, "-c", START + code) == "[3] False\n"


def fail(*command, **environment):
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=120, env=os.environ | environment
    )
    assert done.returncode != 0
    return done.stdout + done.stderr


def test_without_mpi_only_sharding_fails():
    code = "print(iu.at(np.zeros(1))[0].add(2)); iu.shard(np.zeros(1))"
    printed = fail(sys.executable, "-c", START + code, IU_MPI_LIBRARY="libabsent.so")
    assert printed.startswith("[2.]")
    assert "RuntimeError: sharding needs MPI, which cannot be loaded: libabsent.so" in printed


def test_launcher_of_another_mpi_is_noticed():
    variable = "OMPI_COMM_WORLD_SIZE" if "HYDRA" in run("mpiexec", "--version") else "PMI_SIZE"
    printed = fail(sys.executable, "-c", START + "iu.shard(np.zeros(1))", **{variable: "4"})
    assert "the launcher has started 4 ranks, but the MPI library sees one" in printed


@pytest.mark.parametrize("start", ["comm = None; ", WITH_TWO_COMMUNICATORS])
def test_rank_that_exits_early_is_noticed(start):
    code = "table = iu.shard(np.zeros(4), comm); table.rank and table.gather()"
    printed = fail("mpiexec", "-n", "2", sys.executable, "-c", START + start + code, **MPI4PY)
    assert "rank 0 has exited while the others wait for it" in printed
