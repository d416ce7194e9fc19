"""Seeded whole programs, whose arrays are shared, swapped and kept in every way.

One program text runs on traced arrays, and on NumPy's with plain loops.
"""

import random

import numpy as np
import pytest
from agreement import assert_same

import indexed_update as iu

LENGTH = 6


class Plain:
    @staticmethod
    def add(x, key, value):
        y = x.copy()
        np.add.at(y, key, value)
        return y

    @staticmethod
    def fori_loop(lower, upper, body, state):
        for i in range(lower, upper):
            state = body(i, state)
        return state

    @staticmethod
    def while_loop(test, body, state):
        while test(state):
            state = body(state)
        return state

    @staticmethod
    def cond(test, if_true, if_false):
        return if_true() if test else if_false()


class Traced:
    add = staticmethod(lambda x, key, value: x.at[key].add(value))
    fori_loop, while_loop, cond = map(staticmethod, (iu.fori_loop, iu.while_loop, iu.cond))


def run_block(lib, seed, arrays, depth):
    """Returns three arrays, each of them new or one of `arrays`."""
    rng, arrays = random.Random(seed), list(arrays)
    for _ in range(rng.randrange(4) if depth else 5):
        arrays += run_step(lib, rng, tuple(arrays), depth)
    return tuple(rng.choice(arrays[-5:] + arrays) for _ in range(3))


def run_step(lib, rng, arrays, depth):
    a, b, c = (rng.choice(arrays) for _ in range(3))
    seed = rng.getrandbits(32)

    def inner(*carried, offset=0):
        return run_block(lib, seed + offset, arrays + carried, depth + 1)

    def test(state):
        return state[0] < 1 + lib.add(state[1][1], 0, 1).sum() % 3

    def repeat():
        return lib.while_loop(test, lambda s: (s[0] + 1, inner(*s[1])), (0, (a, b, c)))[1]

    steps = [
        lambda: [lib.add(a, b % LENGTH, c)],
        lambda: [lib.add(a, b[0] % LENGTH, 1)],
        lambda: [lib.add(a, b % 2 == 0, c[b % 2 == 0])],
        lambda: [lib.add(a.reshape(2, -1), 1, b[::2]).ravel()],
        lambda: [a.reshape(-1, 2).ravel(), a[::-1]],
        lambda: [a + b, lib.add(np.zeros_like(a), 1, c[0])],
    ]
    nests = [
        lambda: lib.fori_loop(0, b[1] % 3, lambda _, state: inner(*state), (a, b, c)),
        lambda: lib.cond(a[2] % 2 == 0, inner, lambda: inner(offset=1)),
        repeat,
    ]
    return rng.choice(steps + nests if depth < 2 else steps)()


@pytest.mark.filterwarnings("ignore::indexed_update.DroppedUpdateWarning")
def test_program(program_seed):
    rng = np.random.default_rng(program_seed)
    donated = np.flatnonzero(rng.integers(0, 2, 3))

    def program(lib, x, y, z):
        return run_block(lib, program_seed, (x, y, z.ravel()), depth=0)

    compiled = iu.jit(lambda *arrays: program(Traced, *arrays), donate_argnums=donated)
    for _ in range(4):
        inputs = [rng.integers(0, 50, shape) for shape in (LENGTH, LENGTH, (2, LENGTH // 2))]
        given = [x.copy() for x in inputs]
        results = compiled(*given)
        assert_same(results, program(Plain, *inputs))
        assert not any(np.shares_memory(results[i], results[i - 1]) for i in range(3))
        for i in {0, 1, 2} - set(donated):
            assert_same(given[i], inputs[i])
