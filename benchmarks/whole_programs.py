"""Whole steps of real jobs, in which indexing sits among products, softmaxes and reductions."""

from typing import Any

import numpy as np
from inputs import Array, Arrays, draw_tokens, normal, sized
from numpy.random import Generator
from workloads import Workload

F32, I32 = np.float32, np.int32


def cross_entropy(lib: Any, logits: Any, labels: Any, count: Any = None) -> Any:
    """With `count`, the rows after so many are padding."""
    shifted = logits - lib.stop_gradient(logits.max(axis=-1, keepdims=True))
    log_softmax = shifted - lib.xp.log(lib.xp.exp(shifted).sum(axis=-1, keepdims=True))
    picked = lib.xp.take_along_axis(log_softmax, labels[:, None], axis=1)
    if count is None:
        return -picked.mean()
    return -lib.where(lib.arange(len(labels))[:, None] < count, picked, 0).sum() / count


def draw_edges(rng: Generator, nodes: int, degree: int) -> tuple[Array, Array]:
    return rng.integers(0, nodes, degree * nodes), rng.integers(0, nodes, degree * nodes)


def head_inputs(rng: Generator, scale: float) -> Arrays:
    batch = sized(16, scale)
    positions = np.stack([rng.choice(256, 38, replace=False) for _ in range(batch)])
    labels = rng.integers(0, 8192, positions.size)
    return normal(rng, batch, 256, 256), normal(rng, 256, 8192) / 16, positions, labels


def mlm_head(lib: Any, *arrays: Any) -> Any:
    """The gradient of picking masked positions, projecting them, and their cross-entropy."""

    def loss(hidden: Any, w: Any, positions: Any, labels: Any) -> Any:
        picked = hidden[lib.arange(len(hidden))[:, None], positions]
        return labels.size * cross_entropy(lib, picked.reshape(-1, w.shape[0]) @ w, labels)

    return lib.grad(loss, (0, 1))(*arrays)


def gcn_inputs(rng: Generator, scale: float) -> Arrays:
    nodes = sized(50_000, scale)
    weights = normal(rng, 128, 128) / 11, normal(rng, 128, 40) / 11
    return (
        *weights,
        normal(rng, nodes, 128),
        *draw_edges(rng, nodes, 12),
        rng.integers(0, 40, nodes),
    )


def gcn_step(lib: Any, *arrays: Any, count: Any = None) -> Any:
    """The gradient of a graph convolutional network of two layers."""

    def loss(w1: Any, w2: Any, x: Any, src: Any, dst: Any, labels: Any) -> Any:
        scale = 1 / lib.xp.sqrt(lib.full(x.shape[:1], 1, F32).at[dst].add(1))[:, None]

        def spread(h: Any) -> Any:
            h = h * scale
            return h.at[dst].add(h[src]) * scale

        return cross_entropy(lib, spread(lib.tanh(spread(x @ w1)) @ w2), labels, count)

    return lib.grad(loss, (0, 1))(*arrays)


def gat_inputs(rng: Generator, scale: float) -> Arrays:
    nodes = sized(40_000, scale)
    attention = normal(rng, 4, 16) / 4, normal(rng, 4, 16) / 4
    return normal(rng, nodes, 4, 16), *attention, *draw_edges(rng, nodes, 12)


def gat_grad(lib: Any, *arrays: Any) -> Any:
    """The gradient of a layer of graph attention."""

    def loss(h: Any, a_src: Any, a_dst: Any, src: Any, dst: Any) -> Any:
        score = (h * a_src).sum(axis=-1)[src] + (h * a_dst).sum(axis=-1)[dst]
        score = lib.where(score > 0, score, 0.2 * score)
        top = lib.full(h.shape[:2], -np.inf, F32).at[dst].max(lib.stop_gradient(score))
        weight = lib.xp.exp(score - top[dst])
        weight = weight / lib.zeros(h.shape[:2], F32).at[dst].add(weight)[dst]
        out = lib.zeros(h.shape, F32).at[dst].add(h[src] * weight[..., None])
        return (out * out).sum()

    return lib.grad(loss)(*arrays)


def pagerank_inputs(rng: Generator, scale: float) -> Arrays:
    nodes = sized(500_000, scale)
    return np.ones(nodes, F32), *(ends.astype(I32) for ends in draw_edges(rng, nodes, 8))


def pagerank(lib: Any, rank: Any, src: Any, dst: Any) -> Any:
    """Ten rounds over a list of edges."""
    degree = lib.xp.maximum(lib.zeros(rank.shape, F32).at[src].add(1), 1)

    def step(_: Any, rank: Any) -> Any:
        return 0.15 + 0.85 * lib.zeros(rank.shape, F32).at[dst].add((rank / degree)[src])

    return lib.fori_loop(0, 10, step, rank)


def bags_inputs(rng: Generator, scale: float) -> Arrays:
    rows, batch = sized(1_000_000, scale), sized(4096, scale)
    ids = draw_tokens(rng, rows, batch * 32).reshape(batch, 32)
    network = normal(rng, 64, 128) / 8, normal(rng, 128) / 11
    return normal(rng, rows, 64), *network, ids, normal(rng, batch)


def bags_step(lib: Any, table: Any, w1: Any, w2: Any, ids: Any, target: Any) -> Any:
    """Bags of embeddings feed a small network, and the table takes a step of SGD."""

    def loss(table: Any) -> Any:
        error = lib.tanh(table[ids].mean(axis=1) @ w1) @ w2 - target
        return (error * error).sum()

    return table - 0.01 * lib.grad(loss)(table)


def experts_inputs(rng: Generator, scale: float) -> Arrays:
    tokens = sized(8192, scale)
    return normal(rng, tokens, 256), normal(rng, tokens, 16), normal(rng, 16, 256, 256) / 16


def experts(lib: Any, x: Any, scores: Any, w: Any) -> Any:
    """Routes each token to its best expert's queue, multiplies, and routes back."""
    expert = scores.argmax(axis=1)
    turns = (expert[:, None] == lib.arange(len(w))).astype(I32).cumsum(axis=0)
    slot = lib.xp.take_along_axis(turns, expert[:, None], axis=1)[:, 0] - 1
    queues = lib.zeros((len(w), len(x) // 12, x.shape[1]), F32)
    queues = queues.at[expert, slot].set(x, mode="drop")
    return x + lib.tanh(queues @ w).at[expert, slot].get(mode="fill", fill_value=0)


def paged_inputs(rng: Generator, scale: float) -> Arrays:
    batch = sized(32, scale)
    pages = rng.permutation(batch * 64).reshape(batch, 64)
    cache = normal(rng, batch * 64, 16, 8, 64), normal(rng, batch * 64, 16, 8, 64)
    return normal(rng, batch, 8, 64) / 8, *cache, pages, rng.integers(512, 1025, batch)


def paged_attention(lib: Any, query: Any, keys: Any, values: Any, pages: Any, lengths: Any) -> Any:
    """One step of decoding, over a cache that is kept in pages."""
    shape = len(query), -1, *query.shape[1:]
    score = (keys[pages].reshape(shape) * query[:, None]).sum(axis=-1)
    is_live = lib.arange(score.shape[1])[None, :, None] < lengths[:, None, None]
    score = lib.where(is_live, score, -np.inf)
    weight = lib.xp.exp(score - score.max(axis=1, keepdims=True))
    weight = weight / weight.sum(axis=1, keepdims=True)
    return (values[pages].reshape(shape) * weight[..., None]).sum(axis=1)


def kmeans_inputs(rng: Generator, scale: float) -> Arrays:
    centres, count = normal(rng, 64, 32) * 3, sized(200_000, scale)
    return centres, centres[rng.integers(0, 64, count)] + normal(rng, count, 32)


def kmeans_step(lib: Any, centres: Any, x: Any) -> Any:
    """Assigns each point to its nearest centre, and averages each cluster."""
    nearest = ((centres * centres).sum(axis=1) - 2 * (x @ centres.T)).argmin(axis=1)
    counts = lib.zeros(centres.shape[:1], F32).at[nearest].add(1)
    return lib.zeros(centres.shape, F32).at[nearest].add(x) / lib.xp.maximum(counts, 1)[:, None]


def forces_inputs(rng: Generator, scale: float) -> Arrays:
    atoms = sized(100_000, scale)
    first = np.repeat(np.arange(atoms), 24)
    second = (first + rng.integers(1, 400, first.size)) % atoms
    return normal(rng, atoms, 3), first.astype(I32), second.astype(I32)


def pair_energy(d: Any, exp: Any) -> Any:
    """The energy of pairs of atoms whose positions differ by the rows of `d`."""
    squares = (d * d).sum(1)
    inverse = 1 / (squares + 1)
    sixth = inverse * inverse * inverse
    return (sixth * sixth - sixth + exp(-squares)).sum()


def pair_forces(lib: Any, x: Any, first: Any, second: Any) -> Any:
    return lib.grad(lambda x: pair_energy(x[first] - x[second], lib.xp.exp))(x)


PROGRAMS = tuple(
    Workload(program.__name__, inputs, program, donates=int(program is bags_step), is_exact=False)
    for inputs, program in (
        (head_inputs, mlm_head),
        (gcn_inputs, gcn_step),
        (gat_inputs, gat_grad),
        (pagerank_inputs, pagerank),
        (bags_inputs, bags_step),
        (experts_inputs, experts),
        (paged_inputs, paged_attention),
        (kmeans_inputs, kmeans_step),
        (forces_inputs, pair_forces),
    )
)
