"""Kernels that run a strip of rows at a time give what the reference evaluator gives."""

import numpy as np
import pytest
from tools import Program, assert_same_bits

import indexed_update as iu


def normalize(x):
    weights = abs(x - x.max(axis=-1, keepdims=True)) + 1
    return weights / weights.sum(axis=-1, keepdims=True)


def pick(x):
    labels = iu.stop_gradient(x).argmin(axis=-1)[..., None]
    return np.take_along_axis(normalize(x), labels, axis=-1).sum()


def update_rows(x):
    y = normalize(x)
    y[..., 0] = y.sum(axis=-1)
    return y.cumsum(axis=-1)


def project(x):
    return normalize(x @ x.reshape(-1, x.shape[-1])[:13].T).argmax(axis=-1)


PROGRAMS = {
    "normalize": normalize,
    "gradient": iu.grad(pick),
    "update_rows": update_rows,
    "project": project,
    "in_a_loop": lambda x: iu.fori_loop(
        0, 3, lambda _, x: normalize(x) * (project(x)[..., None] > 2), x
    ),
    "other_rows": lambda x: normalize(x) * x.sum(axis=-1, keepdims=True)[::-1],
    "columns": lambda x: normalize(x) - normalize(x).max(axis=0),
    "reshaped": lambda x: normalize(normalize(x).cumsum(axis=-1).reshape(x.shape[::-1])),
}


@pytest.mark.parametrize("name", PROGRAMS)
@pytest.mark.parametrize("shape", [(331, 19), (3, 107, 19)])
def test_small_strips(tmp_path, name, shape):
    x = np.random.default_rng(0).standard_normal(shape, np.float32)
    program = Program(tmp_path, iu.jit(PROGRAMS[name]).lower(x).as_text(), [x])
    [wanted] = program.run("--reference")
    assert_same_bits(program.run("--threads=3", "--grain=128")[0], wanted)


def test_softmax_and_its_gradient_run_in_strips():
    def softmax(x):
        weights = np.exp(x - x.max(axis=1, keepdims=True))
        return weights / weights.sum(axis=1, keepdims=True)

    x = np.zeros((2000, 1000), np.float32)
    for function in softmax, iu.grad(lambda x: (softmax(x) * x).sum()):
        for kernel in iu.jit(function).lower(x).kernels():
            assert "strip" in " ".join((kernel.reason, *kernel.notes))
