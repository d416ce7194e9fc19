"""Sends each token to its two best experts, each of which takes `capacity` tokens at most."""

from typing import Any

import indexed_update as iu
import indexed_update.numpy as np


@iu.jit(static_argnames="capacity")
def route(x: Any, scores: Any, experts: Any, capacity: int) -> Any:
    gates, chosen = iu.top_k(scores, 2)
    # Sort the pairs of a token and an expert by expert, to find each one's place in its queue.
    order = np.argsort(chosen, axis=None, stable=True)
    token, expert, gate = order // 2, chosen.ravel()[order], gates.ravel()[order]
    place = np.arange(len(order)) - np.searchsorted(expert, expert)
    token, expert, gate, place = (a[place < capacity] for a in (token, expert, gate, place))

    queues = np.zeros((len(experts), capacity, x.shape[1]))
    queues[expert, place] = x[token]
    out = np.zeros_like(x)
    np.add.at(out, token, gate[:, None] * (queues @ experts)[expert, place])
    return out


scores = np.array([[0.5, 0.25, 0.0], [0.5, 0.0, 0.25], [0.5, 0.25, 0.0]])
experts = np.array([1.0, 10.0, 100.0])[:, None, None] * np.eye(2)
print(route(np.ones((3, 2)), scores, experts, capacity=2).tolist())
