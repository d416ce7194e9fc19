"""The bytes that whole programs must move, apart from matrix products and sorts.

A program is taken as a chain of steps, which end at each product, sort, sum and scatter. A step
reads each array that it needs once, and writes its result once. A row that an index selects costs
whole sectors of 32 bytes. A scatter takes its values by index too, since it must keep their order.
"""

from collections.abc import Callable

import numpy as np
from inputs import Array

SECTOR = 32


def pick(indices: Array | int, row_bytes: int) -> int:
    """Reads or writes a row for each index, which is a sorted one of four bytes if only counted."""
    count, own = (
        (indices, 4 * indices) if isinstance(indices, int) else (indices.size, indices.nbytes)
    )
    return own + count * -(-row_bytes // SECTOR) * SECTOR


def mlm_head(hidden: Array, w: Array, positions: Array, labels: Array) -> int:
    logits, row = 4 * labels.size * w.shape[1], hidden[0, 0].nbytes
    # The maximum, the sum and the gradient of the softmax; then the gradient of the read.
    return int(4 * logits + labels.nbytes + hidden.nbytes + 2 * pick(positions, row))


def gcn_step(w1: Array, w2: Array, x: Array, src: Array, dst: Array, labels: Array) -> int:
    def spread(width: int) -> int:
        return pick(dst.size, src.itemsize) + src.size * 4 * width + 2 * len(x) * 4 * width

    softmax = 4 * len(x) * 4 * w2.shape[1] + labels.nbytes
    return int(2 * (spread(w1.shape[1]) + spread(w2.shape[1])) + softmax + dst.nbytes)


def gat_grad(h: Array, a_src: Array, a_dst: Array, src: Array, dst: Array) -> int:
    edges, row = len(src), h[0].nbytes
    scores = edges * 4 * h.shape[1]
    # For each edge and head: the score, its exponential, the weight's gradient and the score's.
    by_edge = 2 * pick(src, SECTOR) + 2 * pick(dst, SECTOR) + 7 * scores
    # The maximum, and four sums of numbers for each edge and head.
    by_node = 5 * pick(edges, SECTOR)
    # Messages, their gradients, and the product of both for the weights. Each takes a weight.
    messages = 2 * (pick(edges, 2 * SECTOR) + edges * row) + 2 * pick(src, row)
    return int(by_edge + by_node + messages + 6 * h.nbytes)


def pagerank(rank: Array, src: Array, dst: Array) -> int:
    return src.nbytes + rank.nbytes + 10 * (pick(dst.size, 4) + src.size * SECTOR + 4 * rank.nbytes)


def bags_step(
    table: Array, w1: Array, w2: Array, ids: Array, target: Array, states: int = 1
) -> int:
    row, hidden = table[0].nbytes, len(ids) * w2.nbytes
    touched = len(np.unique(ids)) * row
    # The gradient of the touched rows is written, and then read to update each table.
    return int(pick(ids, row) + 3 * hidden + pick(ids.size, row) + 2 * (1 + states) * touched)


def adagrad_step(
    table: Array, squares: Array, w1: Array, w2: Array, ids: Array, target: Array
) -> int:
    return bags_step(table, w1, w2, ids, target, states=2)


def experts(x: Array, scores: Array, w: Array) -> int:
    queues = len(w) * (len(x) // 12) * x[0].nbytes
    return int(3 * scores.nbytes + queues + 5 * x.nbytes)


def paged_attention(query: Array, keys: Array, values: Array, pages: Array, lengths: Array) -> int:
    scores = keys.nbytes // keys.shape[-1]
    return int(keys.nbytes + values.nbytes + 4 * scores + 2 * query.nbytes + 2 * pages.nbytes)


def kmeans_step(centres: Array, x: Array) -> int:
    distances = 4 * len(x) * len(centres)
    return int(distances + 8 * len(x) + pick(len(x), x[0].nbytes) + 4 * centres.nbytes)


def pair_forces(x: Array, first: Array, second: Array) -> int:
    forces = len(first) * x[0].nbytes
    return int(
        pick(first, 12) + pick(second, 12) + forces + 2 * pick(len(first), 12) + 3 * x.nbytes
    )


def stable_argsort(keys: Array) -> int:
    """Writes keys and positions for the sort, and widens the sorted positions."""
    return 2 * keys.nbytes + (4 + 4 + 8) * keys.size


def sample_tokens(logits: Array, seen: Array, chance: Array) -> int:
    """Copies the logits to update them, and writes keys and positions for the sort."""
    return 5 * logits.nbytes + 2 * pick(seen, 4)


def edges_to_csr(nodes: Array, src: Array, dst: Array) -> int:
    return (
        2 * dst.nbytes
        + 4 * dst.size
        + pick(src.size, 8)
        + src.nbytes
        + dst.nbytes
        + 2 * nodes.nbytes
    )


def voxel_means(points: Array) -> int:
    count = len(points)
    # Keys and positions; the sorted keys, to number the groups; each point's group; the sums.
    return points.nbytes + 8 * count + 4 * count + 2 * pick(count, 12) + 3 * points.nbytes


PROGRAM_TRAFFIC: dict[str, Callable[..., int]] = {
    model.__name__: model
    for model in (
        *(mlm_head, gcn_step, gat_grad, pagerank, bags_step, experts, paged_attention),
        *(kmeans_step, pair_forces, stable_argsort, adagrad_step, sample_tokens, edges_to_csr),
        voxel_means,
    )
}
