"""The workloads: one functional program each, and its fastest spellings for NumPy and Numba."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import inputs
import loops
import numpy as np
from inputs import Array, Arrays

Function = Callable[..., Any]


@dataclass(frozen=True)
class Workload:
    name: str
    inputs: Callable[[np.random.Generator, float], Arrays]
    # For JAX and iu. Its first argument has the few functions whose names differ between them.
    program: Function
    # These two update their first argument in place if the program is donated it.
    numpy: Function | None = None
    loop: Function | None = None
    # How many of the first arguments are donated. The program returns those.
    donates: int = 1
    # JAX has no masks under `jit`. This is its own program, or False if there is none.
    jax: Function | bool = True
    # Work of a few microseconds is timed in batches.
    calls: int = 1
    # Whether iu's result must have the bits of NumPy's, or else of the plain loop's.
    is_exact: bool = True


def bind(program: Function, arrays: Any, makers: Any, control: Any, grad: Function) -> Function:
    library = SimpleNamespace(
        where=arrays.where,
        floor=arrays.floor,
        tanh=arrays.tanh,
        xp=arrays,
        zeros=makers.zeros,
        full=makers.full,
        arange=makers.arange,
        fori_loop=control.fori_loop,
        stop_gradient=control.stop_gradient,
        top_k=control.top_k,
        grad=grad,
    )
    return functools.partial(program, library)


def assign(x: Any, key: Any, value: Any) -> Any:
    x[key] = value
    return x


def apply_at(ufunc: np.ufunc, x: Array, index: Array, value: Array) -> Array:
    ufunc.at(x, index, value)
    return x


add_at = functools.partial(apply_at, np.add)


def set_rows(x: Any, batch: Any, positions: Any, value: Any) -> Any:
    x[batch, positions] = value
    return x


def append_token(cache: Any, batch: Any, position: Any, fresh: Any) -> Any:
    cache[batch, :, position] = fresh
    return cache


def splat(add: Function, floor: Function, to_int: Function, grid: Any, *particles: Any) -> Any:
    u, v, mass = particles
    row, column = floor(u), floor(v)
    i, j, a, b = to_int(row), to_int(column), u - row, v - column
    grid = add(grid, i, j, mass * (1 - a) * (1 - b))
    grid = add(grid, i + 1, j, mass * a * (1 - b))
    grid = add(grid, i, j + 1, mass * (1 - a) * b)
    return add(grid, i + 1, j + 1, mass * a * b)


def splat_program(lib: Any, *arrays: Any) -> Any:
    def add(grid: Any, i: Any, j: Any, value: Any) -> Any:
        return grid.at[i, j].add(value)

    return splat(add, lib.floor, lambda x: x.astype(np.int32), *arrays)


def splat_numpy(*arrays: Array) -> Any:
    def add(grid: Array, i: Array, j: Array, value: Array) -> Array:
        np.add.at(grid.reshape(-1), i * grid.shape[1] + j, value)
        return grid

    return splat(add, np.floor, lambda x: x.astype(np.int64), *arrays)


def average_neighbours(x: Any) -> Any:
    return 0.25 * (x[:-2, 1:-1] + x[2:, 1:-1] + x[1:-1, :-2] + x[1:-1, 2:])


def smooth_in_place(x: Any) -> Any:
    return assign(x, np.s_[1:-1, 1:-1], average_neighbours(x))


def mix_elements(lib: Any, x: Any, ids: Any) -> Any:
    return lib.fori_loop(0, len(ids), lambda i, x: x.at[ids[i]].set(x[ids[i]] * 0.5 + x[i]), x)


def decay_kept_rows(lib: Any, x: Any, keep: Any) -> Any:
    def step(i: Any, x: Any) -> Any:
        return lib.where(keep[i], x.at[i].set(x[i - 1] * 0.5), x)

    return lib.fori_loop(1, len(x), step, x)


def swap_rows(lib: Any, x: Any, partners: Any) -> Any:
    def step(i: Any, x: Any) -> Any:
        j = partners[i]
        return x.at[i].set(x[j]).at[j].set(x[i])

    return lib.fori_loop(0, len(x), step, x)


def mlm_gradients(lib: Any, *arrays: Any) -> Any:
    def loss(x: Any, batch: Any, positions: Any, value: Any) -> Any:
        y = x.at[batch, positions].set(value)
        return (y * y).sum()

    return lib.grad(loss, (0, 3))(*arrays)


def step_embeddings(lib: Any, table: Any, ids: Any, target: Any) -> Any:
    def loss(table: Any) -> Any:
        error = table[ids] - target
        return (error * error).sum()

    return table - 0.01 * lib.grad(loss)(table)


def recurrence_gradient(lib: Any, x: Any) -> Any:
    def step(i: Any, x: Any) -> Any:
        return x.at[i].set(lib.tanh(x[i - 1]) * x[i] + 0.5)

    return lib.grad(lambda x: lib.fori_loop(1, len(x), step, x).sum())(x)


ARRAY_WORKLOADS = (
    Workload(
        "mlm_gather",
        inputs.mlm,
        lambda _, x, b, p: x[b, p],
        numpy=lambda x, b, p: x[b, p],
        loop=loops.gather_rows,
        donates=0,
    ),
    Workload(
        "mlm_set",
        inputs.mlm_update,
        lambda _, x, b, p, v: x.at[b, p].set(v),
        numpy=set_rows,
        loop=loops.set_rows,
    ),
    Workload(
        "small_pick",
        inputs.small_pick,
        lambda _, x, b, p: x[b, p],
        numpy=lambda x, b, p: x[b, p],
        loop=loops.gather_rows,
        donates=0,
        calls=1000,
    ),
    Workload(
        "kv_cache",
        inputs.kv_cache,
        lambda _, cache, b, p, v: cache.at[b, :, p].set(v),
        numpy=append_token,
        calls=1000,
    ),
    Workload(
        "embedding_add",
        inputs.embedding,
        lambda _, x, i, g: x.at[i].add(g),
        numpy=add_at,
        loop=loops.add_rows,
    ),
    Workload(
        "segment_max",
        inputs.segments,
        lambda _, x, i, v: x.at[i].max(v, indices_are_sorted=True),
        numpy=functools.partial(apply_at, np.maximum),
        loop=loops.raise_rows,
    ),
    Workload(
        "random_scatter",
        inputs.scatter,
        lambda _, x, i, v: x.at[i].add(v),
        numpy=add_at,
        loop=loops.add_elements,
    ),
    Workload(
        "channel_set",
        inputs.image,
        lambda _, x: x.at[:, :, 2].set(0),
        numpy=lambda x: assign(x, np.s_[:, :, 2], 0),
    ),
    Workload(
        "mask_select",
        inputs.signal,
        lambda _, x: x[x > 0],
        numpy=lambda x: np.compress(x > 0, x),
        loop=loops.select_positive,
        donates=0,
        jax=False,
    ),
    Workload(
        "mask_set",
        inputs.signal,
        lambda _, x: x.at[x < 0].set(0),
        numpy=lambda x: assign(x, x < 0, 0),
        loop=loops.clear_negative,
        jax=lambda lib, x: lib.where(x < 0, 0, x),
    ),
    Workload(
        "histogram",
        inputs.fractions,
        lambda lib, x: lib.zeros(256, np.int32).at[(x * 256).astype(np.int32)].add(1),
        numpy=lambda x: np.bincount((x * 256).astype(np.int32), minlength=256),
        loop=loops.histogram,
        donates=0,
    ),
    Workload(
        "message_passing",
        inputs.graph,
        lambda lib, x, s, t, w: lib.zeros(x.shape, x.dtype).at[t].add(x[s] * w[:, None]),
        numpy=lambda x, s, t, w: add_at(np.zeros_like(x), t, x[s] * w[:, None]),
        loop=loops.pass_messages,
        donates=0,
    ),
    Workload(
        "bilinear_splat",
        inputs.particles,
        splat_program,
        numpy=splat_numpy,
        loop=loops.splat,
    ),
    Workload(
        "stencil_interior",
        inputs.grid,
        lambda _, x: x.at[1:-1, 1:-1].set(average_neighbours(x)),
        numpy=smooth_in_place,
    ),
    Workload(
        "mlm_set_grad",
        inputs.mlm_update,
        mlm_gradients,
        donates=0,
        is_exact=False,
    ),
    Workload(
        "embedding_step",
        inputs.embedding_targets,
        step_embeddings,
        is_exact=False,
    ),
)
LOOP_WORKLOADS = (
    Workload("element_loop", inputs.elements_and_ids, mix_elements, loop=loops.mix_elements),
    Workload("guarded_loop", inputs.rows_and_guards, decay_kept_rows, loop=loops.decay_kept_rows),
    Workload("row_swaps", inputs.rows_and_partners, swap_rows, loop=loops.swap_rows),
    Workload(
        "recurrence_grad",
        inputs.rows,
        recurrence_gradient,
        loop=loops.recurrence_gradient,
        donates=0,
        is_exact=False,
    ),
)
WORKLOADS = (*ARRAY_WORKLOADS, *LOOP_WORKLOADS)
