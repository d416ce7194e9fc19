"""Seeded whole programs, whose arrays are shared, swapped and kept in every way.

One program text runs on traced arrays, and on NumPy's with plain loops.
"""

import random

import numpy as np

import indexed_update as iu

SIDE = 6
SHAPE = (SIDE, SIDE)


class Plain:
    arange = staticmethod(np.arange)
    window = staticmethod(lambda start, length: slice(start, start + length))

    @staticmethod
    def update(method, x, key, value, **promises):
        y = x.copy()
        if method == "set":
            y[key] = value
        else:
            getattr(np, method).at(y, key, np.broadcast_to(value, np.shape(y[key])).copy())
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
    arange, window = map(staticmethod, (iu.arange, iu.ds))
    fori_loop, while_loop, cond = map(staticmethod, (iu.fori_loop, iu.while_loop, iu.cond))

    @staticmethod
    def update(method, x, key, value, **promises):
        return getattr(x.at[key], method)(value, **promises)


class Step:
    """The choices of one step of a program. They do not depend on the arrays' elements."""

    def __init__(self, lib, rng, arrays, depth):
        self.lib, self.rng, self.arrays, self.depth = lib, rng, arrays, depth
        self.seed = rng.getrandbits(32)

    @staticmethod
    def to_indices(x):
        """Returns indices that are in bounds, of both signs."""
        return np.where(np.abs(x) < 1e6, x, 1).astype(np.int64) % (2 * SIDE) - SIDE

    def pick(self):
        return self.rng.choice(self.arrays + self.arrays[-2:])

    def position(self):
        return self.to_indices(self.pick()[self.rng.randrange(SIDE), self.rng.randrange(SIDE)])

    def condition(self, x=None):
        return (
            self.to_indices((self.pick() if x is None else x)[self.rng.randrange(SIDE), 2]) % 2 == 0
        )

    def item(self, length, may_be_array):
        """Returns what selects `length` positions of an axis."""
        rng, lib = self.rng, self.lib
        start = rng.randrange(SIDE - length + 1)
        items = [
            lambda: slice(start, start + length),
            lambda: slice(start + length - 1, start - 1 if start else None, -1),
            lambda: lib.window(self.position() % (SIDE - length + 1), length),
            lambda: slice(start % 2, None, 2) if 2 * length == SIDE else slice(-length, None),
        ]
        arrays = [
            lambda: self.to_indices(self.pick()[start, :length]),
            lambda: lib.arange(length) + rng.randrange(-SIDE, SIDE - length + 1),
            lambda: lib.arange(length) * rng.choice([0, -1]) + start,
            lambda: np.array(rng.sample(range(-SIDE, SIDE), length)),
        ]
        return rng.choice(items + arrays * may_be_array)()

    def key(self, shape):
        """Returns a subscript that selects `shape`."""
        first = self.rng.random() < 0.5
        if len(shape) == 1:
            pair = self.position(), self.item(shape[0], may_be_array=True)
            return pair if first else pair[::-1]
        if not shape:
            return self.position(), self.position()
        return self.item(shape[0], first), self.item(shape[1], not first)

    def value(self, x, key, shape):
        """Returns what broadcasts to `shape`, often made of `x` itself."""
        rng = self.rng

        def read():
            source = rng.choice([x, x, self.pick()])
            return source[key if rng.random() < 0.3 else self.key(shape[rng.random() < 0.2 :])]

        values = [
            read,
            read,
            lambda: read() * 3 - read(),
            lambda: np.where(read() > 0.17, read(), 2),
            lambda: x[key] + read(),
            lambda: 3,
        ]
        return rng.choice(values)()

    def update(self, x=None):
        rng = self.rng
        x = self.pick() if x is None else x
        lengths = rng.choices([2, 3, 5, SIDE], k=2)
        shape = tuple(lengths[: rng.choice([0, 1, 2, 2])])
        key = self.key(shape)
        for _ in range(rng.choice([1, 1, 2])):
            method = rng.choice(["set", "set", "add", "subtract", "multiply"])
            x = self.lib.update(method, x, key, self.value(x, key, shape))
        return x

    def update_masked(self):
        x, other = self.pick(), self.pick()
        mask = self.rng.choice([x, other]) > 0.61
        value = self.rng.choice([lambda: 0, lambda: x[mask] * 2 + 1, lambda: other[mask]])()
        return self.lib.update(self.rng.choice(["set", "add"]), x, mask, value)

    def update_unique(self):
        x, rows = self.pick(), (self.lib.arange(SIDE) + self.position()) % SIDE
        return self.lib.update("set", x, rows, x[rows] - self.pick(), unique_indices=True)

    def choose(self):
        x = self.pick()
        y = self.update(x)
        other = self.rng.choice([lambda: x, lambda: x, lambda: 1, self.pick, self.choose])()
        return np.where(self.condition(self.rng.choice([x, y])), y, other)

    def overwrite(self):
        method = self.rng.choice(["set", "add"])
        return self.lib.update(method, self.pick()[None], np.s_[:], self.pick()[...])[0]

    def inner(self, *carried, offset=0):
        return self.run_block(self.lib, self.seed + offset, self.arrays + carried, self.depth + 1)

    def count_up(self):
        state = self.pick(), self.pick(), self.pick()
        return self.lib.fori_loop(0, self.position() % 3, lambda _, s: self.inner(*s), state)

    def branch(self):
        return self.lib.cond(self.condition(), self.inner, lambda: self.inner(offset=1))

    def repeat(self):
        def test(state):
            return (
                state[0] < 1 + self.to_indices(self.lib.update("add", state[1][1], 0, 1)).sum() % 3
            )

        state = 0, (self.pick(), self.pick(), self.pick())
        return self.lib.while_loop(test, lambda s: (s[0] + 1, self.inner(*s[1])), state)[1]

    def run(self):
        lib, pick = self.lib, self.pick
        steps = [
            *[self.update] * 4,
            self.update_masked,
            self.update_unique,
            self.choose,
            self.overwrite,
            lambda: lib.update("add", pick().reshape(-1), np.s_[::SIDE], pick()[1]).reshape(SHAPE),
            lambda: lib.update("add", np.zeros_like(pick()), self.to_indices(pick()[0]), pick()),
            lambda: (pick().reshape(-1, 2).reshape(SHAPE), pick()[::-1], pick().T),
            lambda: pick() + pick()[self.position()][:, None],
        ]
        nests = [self.count_up, self.branch, self.repeat]
        made = self.rng.choice(steps + nests * (self.depth < 2))()
        return made if isinstance(made, tuple) else (made,)

    @classmethod
    def run_block(cls, lib, seed, arrays, depth):
        """Returns three arrays, each of them new or one of `arrays`."""
        rng = random.Random(seed)
        for _ in range(rng.randrange(4) if depth else 5):
            arrays += cls(lib, rng, arrays, depth).run()
        return tuple(rng.choice(2 * arrays[-3:] + arrays) for _ in range(3))
