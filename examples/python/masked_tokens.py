"""NumPy's assignment inside a compiled function, which leaves the caller's array alone."""

import numpy as np

import indexed_update as iu


@iu.jit
def replace(tokens: iu.Tracer, positions: iu.Tracer, mask_id: int) -> tuple[iu.Tracer, iu.Tracer]:
    batch = iu.arange(len(tokens))[:, None]
    labels = tokens[batch, positions]
    tokens[batch, positions] = mask_id
    return tokens, labels


tokens = np.array([[11, 12, 13, 14], [21, 22, 23, 24]])
masked, labels = replace(tokens, np.array([[0, 2], [1, 3]]), 0)
print(masked.tolist(), labels.tolist(), tokens[0].tolist())
