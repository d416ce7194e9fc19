"""`lowered.kernels()` names each kernel's lines, what is fused into it, and its strategy."""

import numpy as np
import pytest
from scenarios import SCENARIOS

import indexed_update as iu

X, IDS = np.ones((1000, 64), np.float32), np.arange(5000) % 1000


def get_offsets(function, locations):
    """Returns the lines of `locations`, counted from the head of `function`."""
    assert {location.file for location in locations} <= {__file__}
    return [location.line - function.__code__.co_firstlineno for location in locations]


def pass_messages(out, x, sources, targets):
    rows = x[sources]
    messages = rows * rows
    return out.at[targets].add(messages)


@pytest.mark.parametrize(("target", "strategy"), [("cpu", "hash-partition"), ("cuda", "sort")])
def test_fused_lines(target, strategy):
    lowered = iu.jit(pass_messages, donate_argnums=0, target=target).lower(X, X + 1, IDS, IDS + 0)
    *checks, update = lowered.kernels()
    assert [(k.kind, get_offsets(pass_messages, k.lines)) for k in checks] == [
        ("check", [1]),
        ("check", [3]),
    ]
    assert isinstance(update, iu.Kernel)
    assert (update.kind, update.extents, update.strategies) == ("scatter", (5000, 64), (strategy,))
    assert get_offsets(pass_messages, update.lines) == [3]
    assert get_offsets(pass_messages, update.fused) == [1, 2]
    text = str(update)
    assert text.startswith(f"{update.lines[0]}: scatter over (5000, 64) uses {strategy}, since")
    assert text.endswith(f"{update.fused[1]} is fused into it")


def test_choice_at_run_time():
    def count_positive(bins, ids):
        return bins.at[ids[ids > 0]].add(1, mode="clip")

    kernels = iu.jit(count_positive, donate_argnums=0).lower(np.zeros(9, int), IDS).kernels()
    assert [kernel.kind for kernel in kernels] == ["count", "compaction", "scatter"]
    assert kernels[-1].extents == (None,)
    assert kernels[-1].strategies == ("private-bins", "serial-rows")
    assert "at run time: private-bins if" in kernels[-1].reason


def test_shared_code_has_all_its_lines():
    def unrolled(x, ids):
        for _ in range(4):
            x = x.at[ids].add(x[0, 0], mode="clip")
            x = x.at[ids].add(x[1, 1], mode="clip")
        return x

    (kernel,) = iu.jit(unrolled, donate_argnums=0).lower(X, IDS).kernels()
    assert get_offsets(unrolled, kernel.lines) == [2, 3]


def test_derivative_has_the_lines_of_its_function():
    def loss(x, ids):
        rows = x[ids]
        return (rows * rows).sum()

    kernels = iu.jit(iu.grad(loss)).lower(X, IDS).kernels()
    (scatter,) = (kernel for kernel in kernels if kernel.kind == "scatter")
    assert get_offsets(loss, scatter.lines) == [1]
    assert 2 in get_offsets(loss, scatter.fused)


def test_forbidden_copy_is_an_error():
    with pytest.raises(ValueError, match="inplace"):
        iu.jit(lambda x: x.at[0].set(0, inplace=True)).lower(X).kernels()


@pytest.mark.parametrize(
    ("name", "strategy"),
    [
        ("unique", "thread-per-chunk"),
        ("winners", "last-writer"),
        ("runs", "sorted-runs"),
        ("sort", "sort"),
        ("bins", "shared-bins"),
        ("atomic_add", "atomics"),
        ("unordered_odd_halves", "sort"),
        ("select", "tile-scan"),
    ],
)
def test_gpu_scenarios_have_their_strategies(name, strategy):
    scenario = SCENARIOS[name]
    lowered = iu.jit(scenario.function, target="cuda").lower(*scenario.inputs)
    assert lowered.kernels()[-1].strategies == (strategy,)
