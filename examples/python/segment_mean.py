"""Repeated indices, padding ids, and a result whose length depends on the data."""

from typing import Any

import numpy as np

import indexed_update as iu


@iu.jit(static_argnums=2)
def mean_of_each_segment(values: iu.Tracer, ids: iu.Tracer, segments: int) -> Any:
    def add_up(terms: Any) -> Any:
        return iu.zeros(segments).at[ids].add(terms, mode="drop", wrap_negative_indices=False)

    sums, counts = add_up(values), add_up(1)
    return sums[counts > 0] / counts[counts > 0]


values, ids = np.array([1.0, 2.0, 4.0, 99.0]), np.array([0, 3, 3, -1])
print(mean_of_each_segment(values, ids, 5).tolist())
