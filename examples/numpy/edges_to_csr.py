"""Turns a list of edges into a sparse matrix in CSR form, and adds the weights of repeats."""

from typing import Any

import indexed_update as iu
import indexed_update.numpy as np


@iu.jit(static_argnames="nodes")
def to_csr(rows: Any, columns: Any, weights: Any, nodes: int) -> Any:
    entries, entry_of_edge = np.unique(rows * nodes + columns, return_inverse=True)
    starts = np.searchsorted(entries // nodes, np.arange(nodes + 1))
    return starts, entries % nodes, np.bincount(entry_of_edge, weights)


rows, columns = np.array([2, 0, 2, 0, 2]), np.array([1, 3, 0, 1, 1])
print([part.tolist() for part in to_csr(rows, columns, np.arange(1.0, 6.0), nodes=4)])
