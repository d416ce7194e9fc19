"""Finds the likeliest continuations of a token, under a table of log-probabilities of pairs."""

from typing import Any

import indexed_update as iu
import indexed_update.numpy as np


@iu.jit(static_argnames=("width", "length"))
def search(table: Any, start: int, width: int, length: int) -> Any:
    tokens = np.full((width, length + 1), start)
    scores = np.full(width, -np.inf)
    scores[0] = 0
    for step in range(length):
        candidates = scores[:, None] + table[tokens[:, step]]
        best = np.argsort(-candidates.ravel(), stable=True)[:width]
        beams, chosen = np.unravel_index(best, candidates.shape)
        tokens, scores = tokens[beams], candidates[beams, chosen]
        tokens[:, step + 1] = chosen
    return tokens, scores


table = np.log([[0.1, 0.5, 0.4], [0.4, 0.3, 0.3], [0.9, 0.04, 0.06]])
tokens, scores = search(table, 0, width=2, length=3)
print(tokens.tolist(), np.exp(scores).round(3).tolist())
