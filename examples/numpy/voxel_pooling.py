"""Replaces the points in each cube of a grid by their mean. The data decides how many remain."""

from typing import Any

import indexed_update as iu
import indexed_update.numpy as np


@iu.jit
def pool(points: Any, size: float) -> Any:
    cubes = np.floor(points / size).astype(np.int64)
    _, voxel, counts = np.unique(cubes, axis=0, return_inverse=True, return_counts=True)
    sums = np.zeros((counts.shape[0], 3))
    np.add.at(sums, voxel, points)
    return sums / counts[:, None]


points = np.array([[0.25, 0.5, 0.5], [-1.5, 0.0, 2.0], [0.75, 0.5, 0.0]])
print(pool(points, 1.0).tolist())
