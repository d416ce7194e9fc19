"""Trains an unchanged PyTorch Geometric model to find the communities of a random graph."""

from typing import Any

import torch
from torch_geometric.nn import GCNConv

NODES, EDGES, COMMUNITIES = 3000, 30_000, 4


class Network(torch.nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.first, self.second = GCNConv(COMMUNITIES, 32), GCNConv(32, COMMUNITIES)

    def forward(self, x: Any, edges: Any) -> Any:
        return self.second(self.first(x, edges).relu(), edges)


def draw_graph(nodes: int) -> tuple[Any, Any, Any]:
    """Edges stay within a community, and a node's own features barely hint at it."""
    labels, sources = torch.arange(nodes) % COMMUNITIES, torch.randint(nodes, (EDGES,))
    targets = torch.randint(nodes // COMMUNITIES, (EDGES,)) * COMMUNITIES + labels[sources]
    x = torch.eye(COMMUNITIES)[labels] + 2 * torch.randn(nodes, COMMUNITIES)
    return x, torch.stack([sources, targets]), labels


torch.manual_seed(0)
model = torch.compile(Network(), backend="indexed_update")
optimizer = torch.optim.Adam(model.parameters(), 0.02)
for step in range(60):
    # Each step has a graph of another size.
    x, edges, labels = draw_graph(NODES + 10 * step)
    optimizer.zero_grad()
    scores = model(x, edges)
    torch.nn.functional.cross_entropy(scores, labels).backward()
    optimizer.step()
print(f"accuracy: {(scores.argmax(1) == labels).float().mean():.2f}")
