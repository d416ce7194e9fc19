"""Draws a token for each sequence, from the fewest tokens whose probability reaches `p`."""

from typing import Any

import indexed_update as iu
import indexed_update.numpy as np


@iu.jit
def sample(logits: Any, chance: Any, p: float) -> Any:
    order = np.argsort(-logits, axis=1, stable=True)
    weights = np.exp(np.take_along_axis(logits, order, axis=1) - logits.max(axis=1, keepdims=True))
    shares = weights / weights.sum(axis=1, keepdims=True)
    shares[shares.cumsum(axis=1) - shares >= p] = 0
    mass = shares.cumsum(axis=1)
    rank = np.count_nonzero(mass < chance[:, None] * mass[:, -1:], axis=1)
    return order[np.arange(len(order)), rank]


logits = np.log([[0.1, 0.6, 0.05, 0.25], [0.7, 0.1, 0.15, 0.05]])
print(sample(logits, np.array([0.99, 0.5]), 0.8).tolist())
