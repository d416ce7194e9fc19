"""The inputs of the workloads. Each function takes a generator and a factor for the size."""

from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Array = NDArray[Any]
Arrays = tuple[Array, ...]


def normal(rng: Generator, *shape: int) -> Array:
    return rng.standard_normal(shape, dtype=np.float32)


def sized(count: int, scale: float) -> int:
    return max(int(count * scale), 1)


def draw_tokens(rng: Generator, rows: int, count: int) -> Array:
    """Token ids whose frequency falls as 1/rank, with the hot rows anywhere in the table."""
    weights = 1.0 / np.arange(1, rows + 1)
    ids: Array = rng.permutation(rows)[rng.choice(rows, count, p=weights / weights.sum())]
    return ids


def mlm(rng: Generator, scale: float) -> Arrays:
    """76 of 512 positions in each sequence of a batch, as in masked language modelling."""
    batch = sized(64, scale)
    positions = np.stack([rng.choice(512, 76, replace=False) for _ in range(batch)])
    return normal(rng, batch, 512, 768), np.arange(batch)[:, None], positions


def mlm_update(rng: Generator, scale: float) -> Arrays:
    data, batch, positions = mlm(rng, scale)
    return data, batch, positions, normal(rng, *positions.shape, 768)


def small_pick(rng: Generator, scale: float) -> Arrays:
    return normal(rng, 8, 32, 768), np.arange(8)[:, None], rng.integers(0, 32, (8, 2))


def kv_cache(rng: Generator, scale: float) -> Arrays:
    """One new token for each sequence of a decoder's batch."""
    batch = sized(16, scale)
    cache = np.ones((batch, 8, 1024, 128), np.float16)
    fresh = normal(rng, batch, 8, 128).astype(np.float16)
    return cache, np.arange(batch), rng.integers(0, 1024, batch), fresh


def embedding(rng: Generator, scale: float) -> Arrays:
    rows, count = sized(100_000, scale), sized(262_144, scale)
    return normal(rng, rows, 128), draw_tokens(rng, rows, count), normal(rng, count, 128)


def embedding_targets(rng: Generator, scale: float) -> Arrays:
    rows, count = sized(1_000_000, scale), sized(16_384, scale)
    return normal(rng, rows, 64), rng.integers(0, rows, count), normal(rng, count, 64)


def segments(rng: Generator, scale: float) -> Arrays:
    rows, count = sized(50_000, scale), sized(1_000_000, scale)
    ids = np.sort(rng.integers(0, rows, count))
    return np.full((rows, 32), -np.inf, np.float32), ids, normal(rng, count, 32)


def scatter(rng: Generator, scale: float) -> Arrays:
    size, count = sized(32_000_000, scale), sized(4_000_000, scale)
    return normal(rng, size), rng.integers(0, size, count), normal(rng, count)


def image(rng: Generator, scale: float) -> Arrays:
    return (normal(rng, sized(2048, scale), 2048, 4),)


def signal(rng: Generator, scale: float) -> Arrays:
    return (normal(rng, sized(16_000_000, scale)),)


def fractions(rng: Generator, scale: float) -> Arrays:
    return (rng.random(sized(16_000_000, scale), dtype=np.float32),)


def graph(rng: Generator, scale: float) -> Arrays:
    nodes, edges = sized(100_000, scale), sized(1_000_000, scale)
    sources, targets = rng.integers(0, nodes, (2, edges))
    return normal(rng, nodes, 64), sources, targets, normal(rng, edges)


def particles(rng: Generator, scale: float) -> Arrays:
    count = sized(2_000_000, scale)
    u, v = rng.random((2, count), dtype=np.float32) * 510
    return np.zeros((512, 512), np.float32), u, v, normal(rng, count)


def grid(rng: Generator, scale: float) -> Arrays:
    return (normal(rng, sized(4096, scale), 4096),)


def elements_and_ids(rng: Generator, scale: float) -> Arrays:
    size = sized(1_000_000, scale)
    return normal(rng, size), rng.integers(0, size, size)


def rows(rng: Generator, scale: float) -> Arrays:
    return (normal(rng, sized(4000, scale), 64),)


def rows_and_guards(rng: Generator, scale: float) -> Arrays:
    rows = sized(4000, scale)
    return normal(rng, rows, 64), rng.random(rows) < 0.9


def rows_and_partners(rng: Generator, scale: float) -> Arrays:
    rows = sized(4000, scale)
    return normal(rng, rows, 64), rng.integers(0, rows, rows)
