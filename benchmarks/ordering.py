"""Jobs that sort, select or group."""

from typing import Any

import numpy as np
from inputs import Array, Arrays, normal, sized
from numpy.random import Generator
from whole_programs import F32, I32, bags_inputs, draw_edges
from workloads import Workload


def keys_inputs(rng: Generator, scale: float) -> Arrays:
    return (normal(rng, sized(1_000_000, scale)),)


def stable_argsort(lib: Any, keys: Any) -> Any:
    return lib.xp.argsort(keys, stable=True)


def adagrad_inputs(rng: Generator, scale: float) -> Arrays:
    table, *others = bags_inputs(rng, scale)
    return table, np.ones_like(table), *others


def adagrad_step(lib: Any, table: Any, squares: Any, *arrays: Any) -> Any:
    """`bags_step` with Adagrad, written as for a dense gradient."""
    w1, w2, ids, target = arrays

    def loss(table: Any) -> Any:
        error = lib.tanh(table[ids].mean(axis=1) @ w1) @ w2 - target
        return (error * error).sum()

    g = lib.grad(loss)(table)
    squares = squares + g * g
    return table - 0.01 * g / (lib.xp.sqrt(squares) + 1e-8), squares


def sample_inputs(rng: Generator, scale: float) -> Arrays:
    batch = sized(32, scale)
    seen = rng.integers(0, 128_000, (batch, 256))
    return 3 * normal(rng, batch, 128_000), seen, rng.random(batch, F32)


def sample_tokens(lib: Any, logits: Any, seen: Any, chance: Any) -> Any:
    """Penalizes repeated tokens, and draws one from the top 90% of the top 50."""
    penalized = logits.at[lib.arange(len(logits))[:, None], seen].add(-0.5)
    best, tokens = lib.top_k(penalized, 50)
    mass = lib.xp.exp(best - best[:, :1]).cumsum(axis=1)
    rank = (mass < 0.9 * chance[:, None] * mass[:, -1:]).sum(axis=1, keepdims=True)
    return lib.xp.take_along_axis(tokens, rank, axis=1)


def csr_inputs(rng: Generator, scale: float) -> Arrays:
    nodes = sized(300_000, scale)
    return np.arange(nodes + 1), *draw_edges(rng, nodes, 8)


def edges_to_csr(lib: Any, nodes: Any, src: Any, dst: Any) -> Any:
    order = lib.xp.argsort(dst, stable=True)
    return lib.xp.searchsorted(dst[order], nodes), src[order]


def edges_to_csr_in_numpy(nodes: Array, src: Array, dst: Array) -> Any:
    return np.bincount(dst + 1, minlength=len(nodes)).cumsum(), src[np.argsort(dst, stable=True)]


def voxel_inputs(rng: Generator, scale: float) -> Arrays:
    return (12 * normal(rng, sized(1_000_000, scale), 3),)


def number_cells(cells: Any) -> Any:
    return (cells[:, 0] + 128) * 65536 + (cells[:, 1] + 128) * 256 + cells[:, 2] + 128


def find_voxels(points: Any) -> Any:
    keys = number_cells(np.floor(points).astype(I32))
    return np.unique(keys, return_inverse=True, return_counts=True)[1:]


def voxel_means(lib: Any, points: Any) -> Any:
    voxels, counts = find_voxels(points)
    return lib.zeros((counts.shape[0], 3), F32).at[voxels].add(points) / counts[:, None].astype(F32)


def voxel_means_in_numpy(points: Array) -> Any:
    voxels, counts = find_voxels(points)
    return np.stack([np.bincount(voxels, column) / counts for column in points.T], axis=1)


ORDERING = (
    Workload(
        "stable_argsort", keys_inputs, stable_argsort, lambda x: x.argsort(stable=True), donates=0
    ),
    Workload("adagrad_step", adagrad_inputs, adagrad_step, donates=2, is_exact=False),
    Workload("sample_tokens", sample_inputs, sample_tokens, donates=0),
    Workload("edges_to_csr", csr_inputs, edges_to_csr, edges_to_csr_in_numpy, donates=0),
    Workload(
        "voxel_means",
        voxel_inputs,
        voxel_means,
        voxel_means_in_numpy,
        donates=0,
        jax=False,
        is_exact=False,
    ),
)
