"""Finds the pairs of particles in the unit square that are close, without trying all pairs."""

from typing import Any

import indexed_update as iu
import indexed_update.numpy as np


@iu.jit(static_argnames="side")
def find_pairs(points: Any, side: int) -> Any:
    """A pair is close if it is within the width of a cell, of which there are `side` to a side."""
    # A border of empty cells gives each cell that is in use eight neighbours.
    width = side + 2
    cell = np.ravel_multi_index(((points * side).astype(np.int64) + 1).T, (width, width))
    order = np.argsort(cell, stable=True)
    counts = np.bincount(cell, minlength=width * width)
    starts = counts.cumsum() - counts

    # Pair each particle with all those in the nine cells around it.
    near = (cell[:, None] + [i * width + j for i in (-1, 0, 1) for j in (-1, 0, 1)]).ravel()
    sizes = counts[near]
    visit = np.repeat(np.arange(len(near)), sizes)
    offset = np.arange(visit.shape[0]) - (sizes.cumsum() - sizes)[visit]
    first, second = visit // 9, order[starts[near][visit] + offset]
    is_close = np.linalg.norm(points[first] - points[second], axis=1) < 1 / side
    return np.column_stack([first, second])[is_close & (first < second)]


points = np.array([[0.1, 0.1], [0.9, 0.9], [0.3, 0.1], [0.8, 0.7], [0.5, 0.6]])
print(find_pairs(points, side=4).tolist())
