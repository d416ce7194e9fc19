"""PyTorch's symbolic sizes. No function here adds a guard to the graph."""

from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import statically_known_true


def get_static(size: Any) -> int | None:
    """Returns a size, unless it may vary from call to call."""
    if isinstance(size, torch.SymInt):
        return int(size.node.expr) if size.node.expr.is_number else None
    return int(size)


def get_hint(size: Any) -> int | None:
    """Returns what a size is in the sample, unless it depends on data."""
    hint: int | None = size.node.hint if isinstance(size, torch.SymInt) else size
    return hint


def are_equal(first: Any, second: Any) -> bool:
    return bool(statically_known_true(first == second))


def is_positive(size: Any) -> bool:
    return bool(statically_known_true(size > 0))
