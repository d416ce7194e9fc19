"""Trains embeddings of users and items, written in NumPy, with PyTorch's `SparseAdam`."""

from typing import Any

import numpy as np
import torch

import indexed_update as iu

USERS, ITEMS, WIDTH, BATCH = 2000, 1000, 8, 4096


def score(users: Any, items: Any, user_ids: Any, item_ids: Any) -> Any:
    """Whether a user likes an item, as a probability."""
    return 1 / (1 + np.exp(-(users[user_ids] * items[item_ids]).sum(axis=1)))


torch.manual_seed(0)
predict = iu.to_torch(score, sparse_argnums=(0, 1))
tables = [torch.nn.Parameter(0.1 * torch.randn(rows, WIDTH)) for rows in (USERS, ITEMS)]
optimizer = torch.optim.SparseAdam(tables, 0.05)
for _ in range(200):
    user_ids, item_ids = torch.randint(USERS, (BATCH,)), torch.randint(ITEMS, (BATCH,))
    likes = user_ids % 2 == item_ids % 2
    optimizer.zero_grad()
    chances = predict(*tables, user_ids, item_ids)
    torch.nn.functional.binary_cross_entropy(chances, likes.float()).backward()
    optimizer.step()
print(f"accuracy: {((chances > 0.5) == likes).float().mean():.2f}")
