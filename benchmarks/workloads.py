"""The workloads: inputs, the `iu` op, and each peer's fastest spelling of it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Function = Callable[..., Any]


@dataclass(frozen=True)
class Workload:
    name: str
    inputs: Callable[[np.random.Generator, float], tuple[Array, ...]]
    # The op on arguments %0, %1, ..., whose types are {0}, {1}, ... The result's is {result}.
    op: str
    # NumPy and PyTorch update argument 0 in place; JAX and iu are donated it.
    numpy: Function
    jax: Function
    torch: Function
    donate: bool = True


def normal(rng: np.random.Generator, *shape: int) -> Array:
    return rng.standard_normal(shape, dtype=np.float32)


def sized(count: int, scale: float) -> int:
    return max(int(count * scale), 1)


def mlm_inputs(rng: np.random.Generator, scale: float) -> tuple[Array, ...]:
    """76 of 512 positions in each sequence of a batch, as in masked language modelling."""
    batch = sized(64, scale)
    positions = np.stack([rng.choice(512, 76, replace=False) for _ in range(batch)])
    return normal(rng, batch, 512, 768), np.arange(batch)[:, None], positions


def mlm_update_inputs(rng: np.random.Generator, scale: float) -> tuple[Array, ...]:
    data, batch, positions = mlm_inputs(rng, scale)
    return data, batch, positions, normal(rng, *positions.shape, 768)


def embedding_inputs(rng: np.random.Generator, scale: float) -> tuple[Array, ...]:
    """Token ids whose frequency falls as 1/rank, with the hot rows anywhere in the table."""
    rows, count = sized(100_000, scale), sized(262_144, scale)
    table = normal(rng, rows, 128)
    weights = 1.0 / np.arange(1, rows + 1)
    ids = rng.permutation(rows)[rng.choice(rows, count, p=weights / weights.sum())]
    return table, ids, normal(rng, count, 128)


def segment_inputs(rng: np.random.Generator, scale: float) -> tuple[Array, ...]:
    segments, count = sized(50_000, scale), sized(1_000_000, scale)
    ids = np.sort(rng.integers(0, segments, count))
    return np.full((segments, 32), -np.inf, np.float32), ids, normal(rng, count, 32)


def scatter_inputs(rng: np.random.Generator, scale: float) -> tuple[Array, ...]:
    size, count = sized(32_000_000, scale), sized(4_000_000, scale)
    return normal(rng, size), rng.integers(0, size, count), normal(rng, count)


def assign(x: Any, batch: Any, positions: Any, value: Any) -> Any:
    x[batch, positions] = value
    return x


def ufunc_at(ufunc: np.ufunc) -> Function:
    def update(x: Array, index: Array, value: Array) -> Array:
        ufunc.at(x, index, value)
        return x

    return update


def select_rows(x: Any, batch: Any, positions: Any) -> Any:
    rows = (batch * x.shape[1] + positions).view(-1)
    return x.view(-1, x.shape[2]).index_select(0, rows).view(*positions.shape, -1)


WORKLOADS = (
    Workload(
        "mlm_gather",
        mlm_inputs,
        "iu.at %0[%1, %2] : {0}[{1}, {2}] -> {result}",
        numpy=lambda x, b, p: x[b, p],
        jax=lambda x, b, p: x[b, p],
        torch=select_rows,
        donate=False,
    ),
    Workload(
        "mlm_set",
        mlm_update_inputs,
        "iu.set %0[%1, %2], %3 : {0}[{1}, {2}], {3}",
        numpy=assign,
        jax=lambda x, b, p, v: x.at[b, p].set(v),
        torch=assign,
    ),
    Workload(
        "embedding_add",
        embedding_inputs,
        "iu.add %0[%1], %2 : {0}[{1}], {2}",
        numpy=ufunc_at(np.add),
        jax=lambda x, i, g: x.at[i].add(g),
        torch=lambda x, i, g: x.index_add_(0, i, g),
    ),
    Workload(
        "segment_max",
        segment_inputs,
        "iu.max %0[%1], %2 sorted : {0}[{1}], {2}",
        numpy=ufunc_at(np.maximum),
        jax=lambda x, i, v: x.at[i].max(v, indices_are_sorted=True),
        torch=lambda x, i, v: x.scatter_reduce_(0, i[:, None].expand_as(v), v, "amax"),
    ),
    Workload(
        "random_scatter",
        scatter_inputs,
        "iu.add %0[%1], %2 : {0}[{1}], {2}",
        numpy=ufunc_at(np.add),
        jax=lambda x, i, v: x.at[i].add(v),
        torch=lambda x, i, v: x.scatter_add_(0, i, v),
    ),
)
