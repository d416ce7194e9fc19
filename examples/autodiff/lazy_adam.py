"""Trains embeddings with lazy Adam, which updates only the rows that a batch reads.

Adam decays its moments in every row, so a step costs as much as the table. Lazy Adam leaves the
other rows alone. The gradient is only read at `rows`, and so is never made dense.

The task is to predict how well two items match, from the product of their embeddings.
"""

from typing import Any

import numpy as np

import indexed_update as iu

TABLE_ROWS, WIDTH, ITEMS, BATCH = 200_000, 16, 100, 512
RATE, DECAY, SQUARES_DECAY, EPSILON, MAX_NORM = 0.05, 0.9, 0.999, 1e-8, 1.0


def loss(table: Any, pairs: Any, scores: Any) -> Any:
    predicted = (table[pairs[:, 0]] * table[pairs[:, 1]]).sum(axis=1)
    return ((predicted - scores) ** 2).mean()


@iu.jit(donate_argnums=0)
def step(state: tuple[Any, Any, Any], number: int, pairs: Any, scores: Any) -> tuple[Any, Any]:
    table, mean, squares = state
    value, gradient = iu.value_and_grad(loss)(table, pairs, scores)
    gradient = gradient * np.minimum(1, MAX_NORM / np.sqrt((gradient**2).sum()))

    rows = np.unique(pairs)
    g = gradient[rows]
    mean[rows] = DECAY * mean[rows] + (1 - DECAY) * g
    squares[rows] = SQUARES_DECAY * squares[rows] + (1 - SQUARES_DECAY) * g * g
    rate = RATE * (1 - SQUARES_DECAY**number) ** 0.5 / (1 - DECAY**number)
    table[rows] -= rate * mean[rows] / (np.sqrt(squares[rows]) + EPSILON)
    return (table, mean, squares), value


def make_state(rng: np.random.Generator) -> tuple[Any, Any, Any]:
    table = 0.1 * rng.standard_normal((TABLE_ROWS, WIDTH), np.float32)
    return table, np.zeros_like(table), np.zeros_like(table)


def make_batch(rng: np.random.Generator) -> tuple[Any, Any]:
    """The items lie all over the table. Each has an angle, and a score is a cosine."""
    items = rng.integers(ITEMS, size=(BATCH, 2))
    scores = np.cos(items[:, 0] - items[:, 1]).astype(np.float32)
    return items * (TABLE_ROWS // ITEMS), scores


def main() -> None:
    rng = np.random.default_rng(0)
    state = make_state(rng)
    for number in range(1, 102):
        state, value = step(state, number, *make_batch(rng))
        if number % 25 == 1:
            print(f"step {number}: loss {value:.4f}")


if __name__ == "__main__":
    main()
