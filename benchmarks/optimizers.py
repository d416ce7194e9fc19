"""Shows that an optimizer's step costs the rows that were read, however large the table is.

Each step takes the same indices into a table, and into one 32 times as large. Momentum, which
changes every row, is there for contrast.
"""

import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from scaling import print_row

import indexed_update as iu

ROWS, WIDTH, COUNT, RATE = 32_768, 64, 4096, 0.01


def loss(table: Any, ids: Any, target: Any) -> Any:
    return ((table[ids] - target) ** 2).sum()


def get_scale(*gradients: Any) -> Any:
    return np.minimum(1, 1 / np.sqrt(sum((g * g).sum() for g in gradients)))


def sgd(table: Any, state: Any, *batch: Any) -> Any:
    return table - RATE * iu.grad(loss)(table, *batch), state


def clipped_sgd(table: Any, state: Any, *batch: Any) -> Any:
    g = iu.grad(loss)(table, *batch)
    return table - RATE * get_scale(g) * g, state


def adagrad(table: Any, squares: Any, *batch: Any) -> Any:
    g = iu.grad(loss)(table, *batch)
    squares = squares + g * g
    return table - RATE * g / (np.sqrt(squares) + 1e-8), squares


def two_tables(users: Any, items: Any, ids: Any, target: Any) -> Any:
    def match(users: Any, items: Any) -> Any:
        return ((users[ids] * items[ids[::-1]] - target) ** 2).sum()

    of_users, of_items = iu.grad(match, (0, 1))(users, items)
    rate = RATE * get_scale(of_users, of_items)
    return users - rate * of_users, items - rate * of_items


def read_twice(table: Any, state: Any, ids: Any, target: Any) -> Any:
    g = iu.grad(lambda table: loss(table, ids, target * table[ids // 2]))(table)
    return table - RATE * get_scale(g) * g, state


def lazy_momentum(table: Any, velocity: Any, ids: Any, target: Any) -> Any:
    rows = np.unique(ids)
    velocity[rows] = 0.9 * velocity[rows] + iu.grad(loss)(table, ids, target)[rows]
    table[rows] -= RATE * velocity[rows]
    return table, velocity


def momentum(table: Any, velocity: Any, *batch: Any) -> Any:
    velocity = 0.9 * velocity + iu.grad(loss)(table, *batch)
    return table - RATE * velocity, velocity


def time_step(step: Callable[..., Any], rows: int) -> float:
    """Returns the milliseconds of the median call."""
    rng = np.random.default_rng(0)
    batch = rng.integers(0, ROWS, COUNT), rng.random((COUNT, WIDTH), np.float32)
    state = np.ones((rows, WIDTH), np.float32), np.ones((rows, WIDTH), np.float32)
    compiled, times = iu.jit(step, donate_argnums=(0, 1)), []
    for _ in range(31):
        start = time.perf_counter()
        state = compiled(*state, *batch)
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e3


def main() -> None:
    print(f"| Step | {ROWS} rows, ms | {32 * ROWS} rows, ms | Ratio |\n{'| --- ' * 4}|")
    for step in sgd, clipped_sgd, adagrad, two_tables, read_twice, lazy_momentum, momentum:
        print_row(f"`{step.__name__}`", time_step(step, ROWS), time_step(step, 32 * ROWS))


if __name__ == "__main__":
    main()
