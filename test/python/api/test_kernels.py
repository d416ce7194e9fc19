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


@pytest.mark.parametrize(
    ("target", "names"), [("cpu", ("stable-partition", "hash-partition")), ("cuda", ("sort",))]
)
def test_fused_lines(target, names):
    lowered = iu.jit(pass_messages, donate_argnums=0, target=target).lower(X, X + 1, IDS, IDS + 0)
    *checks, update = lowered.kernels()
    assert [(k.kind, get_offsets(pass_messages, k.lines)) for k in checks] == [
        ("check", [1]),
        ("check", [3]),
    ]
    assert isinstance(update, iu.Kernel)
    assert (update.kind, update.extents, update.strategies) == ("scatter", (5000, 64), names)
    assert get_offsets(pass_messages, update.lines) == [3]
    assert get_offsets(pass_messages, update.fused) == [1, 2]
    text, strategy = str(update), " or ".join(names)
    assert text.startswith(f"{update.lines[0]}: scatter over (5000, 64) uses {strategy}, since")
    assert text.endswith(f"{update.fused[1]} is fused into it")


def test_choice_at_run_time():
    def count_positive(bins, ids):
        return bins.at[ids[ids > 0]].add(1, mode="clip")

    kernels = iu.jit(count_positive, donate_argnums=0).lower(np.zeros(9, int), IDS).kernels()
    assert [kernel.kind for kernel in kernels] == ["count", "compaction", "scatter"]
    assert kernels[-1].extents == (None,)
    assert kernels[-1].strategies == ("private-bins", "stable-partition", "serial-rows")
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


def test_dense_work_around_a_product_is_one_kernel():
    def layer(x, ids, w, bias):
        return np.tanh(x[ids].reshape(-1, 64) @ w.T + bias)

    ids, w = np.zeros((50, 20), int), np.zeros((32, 64))
    lowered = iu.jit(layer).lower(np.zeros((9000, 64)), ids, w, np.zeros(32))
    assert [kernel.kind for kernel in lowered.kernels()] == ["check", "product"]


def test_argmax_of_all_elements_has_vectors():
    [kernel] = iu.jit(np.argmax).lower(np.zeros((300, 400), np.float32)).kernels()
    assert kernel.strategies == ("vector-of-terms",)


def test_cross_entropy_needs_no_mask():
    def loss(logits, labels):
        log_softmax = logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))
        return -np.take_along_axis(log_softmax, labels[:, None], axis=1).sum()

    logits, labels = np.linspace(-3, 3, 35).reshape(5, 7), np.array([0, 6, -1, 2, 2])
    gradient = iu.jit(iu.grad(loss))
    assert "xi1>" not in gradient.lower(logits, labels).as_text("simplify")
    wanted = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True) - np.eye(7)[labels]
    np.testing.assert_allclose(gradient(logits, labels), wanted)
    with pytest.raises(IndexError, match="index 7 is out of bounds for axis 1"):
        gradient(logits, labels + 1)
