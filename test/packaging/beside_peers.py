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

for halves in (jax.numpy.arange(4, dtype="bfloat16"), torch.arange(4, dtype=torch.bfloat16)):
    picked = iu.at(halves)[::-2].get()
    assert (picked.dtype, picked.tolist()) == (ml_dtypes.bfloat16, [3, 1])

assert iu.at(torch.tensor([1 + 2j]).conj().imag)[0].get() == -2

tensor = torch.zeros(3)
iu.jit(lambda x: x.at[1].set(5), donate_argnums=0)(tensor)
assert tensor.tolist() == [0, 5, 0]
