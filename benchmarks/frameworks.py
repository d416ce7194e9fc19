"""Times the back end of `torch.compile` and the two wrappers, beside the frameworks themselves."""

import argparse
import multiprocessing
import os
import resource
import statistics
import time
import timeit
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

import jax
import numpy as np
import torch
from compare import BY_NAME, MAX_BYTES, PAUSE_SECONDS, System, jit_iu, keep_freed_memory, time_calls
from torch_models import MODELS
from workloads import bind

import indexed_update as iu

BACKENDS = "eager", "inductor", "indexed_update"
# Dynamo compiles for the first size, and at the second for any. The last brings in all memory.
WARM_UP_SCALES = 0.5, 0.6, 1.3
TURNS = 3


def print_row(cells: Iterable[object]) -> None:
    text = (f"{x:#.3g}".rstrip(".") if isinstance(x, float) else str(x) for x in cells)
    print("|", " | ".join(text), "|", flush=True)


def print_head(*columns: str) -> None:
    print()
    print_row(columns)
    print_row(["---"] * len(columns))


def time_steps(model: Any, step: Callable[..., Any], batches: list[Any]) -> float:
    """Returns the median milliseconds of a training step."""
    optimizer, times = torch.optim.SGD(model.parameters(), 1e-6), []
    for batch in batches:
        start = time.perf_counter()
        optimizer.zero_grad()
        step(*batch).square().mean().backward()
        optimizer.step()
        times.append(time.perf_counter() - start)
    time.sleep(PAUSE_SECONDS)
    return statistics.median(times) * 1e3


def time_model(name: str, is_ragged: bool) -> list[float]:
    """Returns a time for each back end. If `is_ragged`, no two steps have the same size."""
    resource.setrlimit(resource.RLIMIT_DATA, (MAX_BYTES, MAX_BYTES))
    torch.manual_seed(0)
    model, draw = MODELS[name].build(), MODELS[name].draw
    steps = [model if x == "eager" else torch.compile(model, backend=x) for x in BACKENDS]
    for batch in map(draw, WARM_UP_SCALES if is_ragged else [1]):
        for step in steps:
            torch.testing.assert_close(step(*batch), model(*batch), rtol=1e-3, atol=1e-3)
            time_steps(model, step, [batch])

    turns = []
    for scales in np.linspace(0.75, 1.25, 5 * TURNS).reshape(5, TURNS).T:
        batches = list(map(draw, scales)) if is_ragged else [batch] * 5
        turns.append([time_steps(model, step, batches) for step in steps])
    return [statistics.median(column) for column in zip(*turns, strict=True)]


def print_models(names: list[str], is_ragged: bool) -> None:
    title = "Changing sizes" if is_ragged else "One size"
    print_head(title, "Eager", "Inductor", "iu", "Speed-up")
    ratios = []
    for name in names:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            *peers, own = pool.submit(time_model, name, is_ragged).result()
        print_row([f"`{name}`", *peers, own, min(peers) / own])
        ratios += [min(peers) / own] * MODELS[name].is_graph
    if ratios:
        mean = statistics.geometric_mean(ratios)
        print(f"\nOver the graph networks, the geometric mean is {mean:.2f}.")


def time_small(call: Callable[[], Any]) -> float:
    """Returns microseconds."""
    call()
    return statistics.median(timeit.repeat(call, number=1000, repeat=9)) * 1e3


def print_small_calls() -> None:
    def add(x: Any, ids: Any, v: Any) -> Any:
        return x.at[ids].add(v)

    def index_add(x: Any, ids: Any, v: Any) -> Any:
        return x.index_add(0, ids, v)

    arrays = np.zeros((100, 8), np.float32), np.arange(10), np.ones((10, 8), np.float32)
    x, ids, v = map(torch.from_numpy, arrays)
    tracked, in_jax = x.clone().requires_grad_(), list(map(jax.numpy.asarray, arrays))
    pair = index_add, iu.to_torch(add)
    calls: dict[str, tuple[Any, Callable[[Any], Any]]] = {
        "PyTorch": (pair, lambda f: f(x, ids, v)),
        "PyTorch, recording a gradient": (pair, lambda f: f(tracked, ids, v)),
        "PyTorch, both passes": (
            pair,
            lambda f: torch.autograd.grad(f(tracked, ids, v), tracked, x),
        ),
        "JAX": ((jax.jit(add), iu.to_jax(add)), lambda f: f(*in_jax).block_until_ready()),
    }
    print_head("Small call, microseconds", "Its own op", "iu")
    for name, (functions, call) in calls.items():
        print_row([name, *(time_small(partial(call, f)) for f in functions)])


def print_inside_jax() -> None:
    print_head("Workload", "iu.jit", "Inside jax.jit", "Share of the speed")
    for name in "embedding_add", "row_swaps":
        work = BY_NAME[name]
        inputs, alone = work.inputs(np.random.default_rng(0), 1), jit_iu(work)
        program = iu.to_jax(bind(work.program, np, iu, iu, iu.grad))
        inside = System(
            "iu",
            jax.jit(program, donate_argnums=tuple(range(work.donates))),
            lambda array: jax.numpy.array(array).block_until_ready(),
            jax.block_until_ready,
        )
        wanted = (alone.function(*map(np.array, inputs)),)
        turns = [
            [time_calls(work, x, inputs, wanted) for x in (alone, inside)] for _ in range(TURNS)
        ]
        times: list[float] = [statistics.median(column) for column in zip(*turns, strict=True)]
        print_row([f"`{name}`", *times, times[0] / times[1]])


def main() -> None:
    parts = ["static", "ragged", "wrappers"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    options = parser.parse_args()
    os.environ["IU_CACHE_DIR"] = ""
    keep_freed_memory()
    for part in options.parts:
        if part == "wrappers":
            print_small_calls()
            print_inside_jax()
        else:
            print_models(options.models, is_ragged=part == "ragged")


if __name__ == "__main__":
    main()
