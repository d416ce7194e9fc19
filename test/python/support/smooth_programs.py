"""Seeded whole programs that can be differentiated."""

import numpy as np
import oracle
from programs import SIDE, Plain, Step, Traced

METHODS = {"subtract": "sub", "multiply": "mul", "divide": "div"}


class PlainModes(Plain):
    @staticmethod
    def read(x, key, mode):
        return oracle.read(x, oracle.select(x.shape, key, mode, False), 0.5)

    @staticmethod
    def scatter(method, x, key, value, mode):
        numbers = oracle.select(x.shape, key, mode, False)
        if method == "apply":
            return oracle.update(x, numbers, 0, lambda old, _: value(old), False)
        return oracle.update(x, numbers, value, METHODS.get(method, method), False)


class TracedModes(Traced):
    @staticmethod
    def read(x, key, mode):
        return x.at[key].get(mode=mode, fill_value=0.5 if mode == "drop" else None)

    @staticmethod
    def scatter(method, x, key, value, mode):
        return getattr(x.at[key], method)(value, mode=mode)


class SmoothStep(Step):
    """Keeps numbers small, and adds every mode and update, and dense ops that are not linear."""

    @staticmethod
    def to_indices(x):
        return Step.to_indices(x * 7.3 + 0.377)

    def value(self, x, key, shape):
        return np.sin(super().value(x, key, shape))

    def scatter(self):
        rng, lib, x = self.rng, self.lib, self.pick()
        mode = rng.choice(["drop", "clip", "wrap"])
        rows, columns = (self.to_indices(self.pick()[i, :4]) * 3 // 2 for i in range(2))
        key = rng.choice(
            [(rows,), (slice(1, 5), columns), (rows[:, None], columns), (rows, columns)]
        )
        value = np.cos(lib.read(self.pick(), key, mode))
        value = rng.choice([value, value[0], value[:1], value.mean()])
        method = rng.choice(["set", "add", "subtract", "multiply", "divide", "min", "max", "apply"])
        if method == "apply":
            factor = self.pick()[1, 2]
            return lib.scatter(method, x, key, lambda old: np.sin(old * factor), mode)
        return lib.scatter(method, x, key, value + 2 * (method == "divide"), mode)

    def mix(self):
        x, y, length = self.pick(), self.pick(), 1 + self.position() % SIDE
        changes = [
            lambda: np.tanh(x @ y[0]),
            lambda: np.sin(x * y).sum(axis=0),
            lambda: np.sin(x[:length] * y[0]).mean(axis=0),
            lambda: np.cos(x[x > 0.23]).sum() / 9,
            lambda: np.cos(x).prod(axis=1),
            lambda: np.sin(x).max(axis=1),
            lambda: np.sin(np.concatenate([x[0, :2], np.cumsum(y[1, 2:])])),
        ]
        return self.lib.update("set", x, self.position(), self.rng.choice(changes)())

    def run(self):
        if self.rng.random() < 0.6:
            return super().run()
        nests = [self.count_up, self.repeat] * (self.depth < 2)
        made = self.rng.choice([self.scatter, self.mix] * 3 + nests)()
        return made if isinstance(made, tuple) else (made,)
