"""A decoder appends one row per token. The cache is donated, so it is never copied."""

import numpy as np

import indexed_update as iu


@iu.jit(donate_argnums=0)
def append(cache: iu.Tracer, position: int, row: iu.Tracer) -> iu.Tracer:
    cache[:, position] = row
    return cache


first = cache = np.zeros((2, 3, 4), np.float32)
try:
    for position in range(4):
        cache = append(cache, position, np.full((2, 4), position + 1, np.float32))
except IndexError as error:
    print(error)
print(cache[0, :, 0].tolist(), np.shares_memory(cache, first))
