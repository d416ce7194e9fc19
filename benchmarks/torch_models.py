"""Models in plain PyTorch and in PyTorch Geometric, with batches for them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import nn
from torch_geometric import nn as geometric

FEATURES, HIDDEN, CLASSES = 64, 64, 16
NODES, EDGES, NODES_PER_GRAPH = 50_000, 500_000, 50


class Model(NamedTuple):
    build: Callable[[], Any]
    # Returns the arguments for a scale, at which 1 is the full size.
    draw: Callable[[float], tuple[Any, ...]]
    is_graph: bool = True
    indexes: bool = True


class Network(nn.Module):  # type: ignore[misc]
    """A module whose `forward` is a function of its parts and the batch."""

    def __init__(self, run: Callable[..., Any], *parts: Any) -> None:
        super().__init__()
        self.run, self.parts = run, nn.ModuleList(parts)

    def forward(self, *batch: Any) -> Any:
        return self.run(*self.parts, *batch)


def convolve(first: Any, second: Any, x: Any, edges: Any) -> Any:
    return second(first(x, edges).relu(), edges)


def two_layers(make: Callable[[int, int], Any]) -> Callable[[], Any]:
    return lambda: Network(convolve, make(FEATURES, HIDDEN), make(HIDDEN, CLASSES))


def make_gat(inputs: int, outputs: int) -> Any:
    return geometric.GATConv(inputs, outputs // 4, heads=4)


def make_gin(inputs: int, outputs: int) -> Any:
    layers = nn.Linear(inputs, HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, outputs)
    return geometric.GINConv(nn.Sequential(*layers))


def classify_graphs(layer: Any, head: Any, x: Any, edges: Any, owners: Any) -> Any:
    x, count = layer(x, edges).relu(), len(x) // NODES_PER_GRAPH + 1
    pools = geometric.global_add_pool, geometric.global_mean_pool, geometric.global_max_pool
    return head(torch.cat([pool(x, owners, count) for pool in pools], 1))


def draw_graph(scale: float) -> tuple[Any, ...]:
    nodes = int(NODES * scale)
    return torch.randn(nodes, FEATURES), torch.randint(nodes, (2, int(EDGES * scale)))


def draw_graphs(scale: float) -> tuple[Any, ...]:
    x, edges = draw_graph(scale)
    return x, edges, torch.arange(len(x)) // NODES_PER_GRAPH


def draw_bags(scale: float) -> tuple[Any, ...]:
    bags = int(4096 * scale)
    return torch.randint(100_000, (bags * 30,)), torch.arange(bags) * 30


def make_mlp(width: int, hidden: int) -> Any:
    return nn.Sequential(nn.Linear(width, hidden), nn.ReLU(), nn.Linear(hidden, CLASSES))


def make_bags() -> Any:
    bags = nn.EmbeddingBag(100_000, 64, mode="mean")
    return Network(lambda bags, head, *batch: head(bags(*batch)), bags, make_mlp(64, 128))


def make_transformer() -> Any:
    layer = nn.TransformerEncoderLayer(256, 4, 1024, dropout=0, batch_first=True)
    return nn.Sequential(nn.Embedding(8000, 256), layer, nn.Linear(256, 1000))


MODELS = {
    "gcn": Model(two_layers(geometric.GCNConv), draw_graph),
    "sage": Model(two_layers(geometric.SAGEConv), draw_graph),
    "gat": Model(two_layers(make_gat), draw_graph),
    "gin": Model(two_layers(make_gin), draw_graph),
    "pooling": Model(
        lambda: Network(
            classify_graphs, geometric.GCNConv(FEATURES, HIDDEN), nn.Linear(3 * HIDDEN, CLASSES)
        ),
        draw_graphs,
    ),
    "bags": Model(make_bags, draw_bags, is_graph=False),
    "transformer": Model(
        make_transformer, lambda s: (torch.randint(8000, (16, int(128 * s))),), is_graph=False
    ),
    "mlp": Model(
        lambda: make_mlp(512, 1024),
        lambda scale: (torch.randn(int(1024 * scale), 512),),
        is_graph=False,
        indexes=False,
    ),
}
