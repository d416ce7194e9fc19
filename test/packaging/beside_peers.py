"""Each peer brings an LLVM or a thread pool of its own, and all must go on working."""

import jax
import ml_dtypes
import numba
import numpy as np
import torch

import indexed_update as iu

ids = np.arange(400_000) % 7
wanted = np.zeros(7, np.float32)
np.add.at(wanted, ids, 1)

for _ in range(2):
    count = iu.jit(lambda x, ids: x.at[ids].add(1))
    for convert in (np.asarray, jax.numpy.asarray, torch.from_numpy):
        np.testing.assert_array_equal(count(convert(wanted * 0), convert(ids)), wanted)
    np.testing.assert_array_equal(jax.jit(count.__wrapped__)(wanted * 0, ids), wanted)
    np.testing.assert_array_equal(numba.njit(lambda ids: np.bincount(ids))(ids), wanted)
    np.testing.assert_array_equal(torch.bincount(torch.from_numpy(ids)), wanted)

# The installed package declares its back end.
assert (
    torch.compile(lambda x, i: x[i], backend="indexed_update")(torch.arange(3), torch.tensor([2]))
    == 2
)

for halves in (jax.numpy.arange(4, dtype="bfloat16"), torch.arange(4, dtype=torch.bfloat16)):
    picked = iu.at(halves)[::-2].get()
    assert (picked.dtype, picked.tolist()) == (ml_dtypes.bfloat16, [3, 1])

assert iu.at(torch.tensor([1 + 2j]).conj().imag)[0].get() == -2


@iu.jit(donate_argnums=0)
def assign(x):
    x[1] = 5
    return x


for dtype in (torch.float32, torch.bfloat16):
    tensor = torch.zeros(3, 2, dtype=dtype)
    assign(tensor[:, 1])
    assign(tensor[0])
    assert tensor.tolist() == [[0, 5], [0, 5], [0, 0]]

# Autograd has saved `tensor` for the gradient of `weights`.
weights, tensor = torch.ones(3, requires_grad=True), torch.ones(3)
loss = (weights * tensor).sum()
assign(tensor)
with np.testing.assert_raises_regex(RuntimeError, "modified by an inplace operation"):
    loss.backward()

with torch.inference_mode():
    tensor = torch.zeros(2)
    assign(tensor)
assert tensor.tolist() == [0, 5]

for dtype in ("float32", "bfloat16"):
    immutable = jax.numpy.zeros(2, dtype)
    assert (assign(immutable).tolist(), immutable.tolist()) == ([0, 5], [0, 0])

look_up = iu.jit(lambda k: iu.asarray(tensor)[k] + weights.detach().numpy().sum())
for step in range(2):
    assert look_up(1) == 8 + 4 * step
    with torch.inference_mode():
        tensor += 1
        weights += 1

descend = iu.jit(lambda x: x - iu.asarray(weights.grad))
for scale in (1, 2):
    weights.grad = None
    for repeat in (1, 2):
        (weights * scale).sum().backward()
        assert descend(0.0).tolist() == [-scale * repeat] * 3
