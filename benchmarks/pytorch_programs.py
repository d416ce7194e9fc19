"""The whole programs in PyTorch, with its own operators where it has them."""

from typing import Any

import torch
from ordering import number_cells
from torch.nn import functional
from whole_programs import pair_energy
from workloads import Function


def track(*tensors: Any) -> list[Any]:
    return [tensor.detach().requires_grad_() for tensor in tensors]


def mlm_head(hidden: Any, w: Any, positions: Any, labels: Any) -> Any:
    hidden, w = track(hidden, w)
    picked = hidden[torch.arange(len(hidden))[:, None], positions]
    loss = functional.cross_entropy(picked.flatten(0, 1) @ w, labels, reduction="sum")
    return torch.autograd.grad(loss, (hidden, w))


def get_gcn_gradient(add_neighbours: Function, w1: Any, w2: Any, x: Any, *graph: Any) -> Any:
    (w1, w2), (_, dst, labels) = track(w1, w2), graph
    scale = torch.ones(len(x)).index_add_(0, dst, torch.ones(len(dst))).rsqrt()[:, None]

    def spread(h: Any) -> Any:
        return add_neighbours(h * scale) * scale

    loss = functional.cross_entropy(spread(spread(x @ w1).tanh() @ w2), labels)
    return torch.autograd.grad(loss, (w1, w2))


def gcn_step(*tensors: Any) -> Any:
    src, dst = tensors[3:5]
    return get_gcn_gradient(lambda h: h.index_add(0, dst, h.index_select(0, src)), *tensors)


def score_edges(h: Any, a_src: Any, a_dst: Any, src: Any, dst: Any) -> Any:
    score = (h * a_src).sum(-1).index_select(0, src) + (h * a_dst).sum(-1).index_select(0, dst)
    return functional.leaky_relu(score, 0.2)


def gat_grad(h: Any, a_src: Any, a_dst: Any, src: Any, dst: Any) -> Any:
    (h,) = track(h)
    score = score_edges(h, a_src, a_dst, src, dst)
    top = torch.full(h.shape[:2], -torch.inf)
    top = top.scatter_reduce(0, dst[:, None].expand_as(score), score.detach(), "amax")
    weight = (score - top.index_select(0, dst)).exp()
    weight = weight / torch.zeros(h.shape[:2]).index_add(0, dst, weight).index_select(0, dst)
    out = torch.zeros_like(h).index_add(0, dst, h.index_select(0, src) * weight[..., None])
    return torch.autograd.grad((out * out).sum(), h)


def run_pagerank(collect: Function, rank: Any, src: Any) -> Any:
    degree = torch.bincount(src, minlength=len(rank)).clamp(min=1)
    for _ in range(10):
        rank = 0.15 + 0.85 * collect(rank / degree)
    return rank


def pagerank(rank: Any, src: Any, dst: Any) -> Any:
    return run_pagerank(
        lambda x: torch.zeros_like(x).index_add_(0, dst, x.index_select(0, src)), rank, src
    )


def bags_step(table: Any, w1: Any, w2: Any, ids: Any, target: Any) -> Any:
    (weight,) = track(table)
    error = (functional.embedding_bag(ids, weight, sparse=True) @ w1).tanh() @ w2 - target
    (gradient,) = torch.autograd.grad((error * error).sum(), weight)
    return table.add_(gradient, alpha=-0.01)


def experts(x: Any, scores: Any, w: Any) -> Any:
    capacity, expert = len(x) // 12, scores.argmax(1)
    slot = functional.one_hot(expert, len(w)).cumsum(0).gather(1, expert[:, None])[:, 0] - 1
    # A token that overflows its queue goes to a spare slot.
    spare = slot.clamp(max=capacity)
    queues = torch.zeros(len(w), capacity + 1, x.shape[1]).index_put_((expert, spare), x)
    return x + torch.bmm(queues, w).tanh_()[expert, spare] * (slot < capacity)[:, None]


def paged_attention(query: Any, keys: Any, values: Any, pages: Any, lengths: Any) -> Any:
    keys, values = (cache[pages].flatten(1, 2).transpose(1, 2) for cache in (keys, values))
    is_live = (torch.arange(keys.shape[2]) < lengths[:, None])[:, None, None]
    attend = functional.scaled_dot_product_attention
    return attend(query[:, :, None], keys, values, is_live, scale=1.0)[:, :, 0]


def kmeans_step(centres: Any, x: Any) -> Any:
    nearest = torch.addmm((centres * centres).sum(1), x, centres.T, alpha=-2).argmin(1)
    counts = torch.bincount(nearest, minlength=len(centres)).clamp(min=1)
    return torch.zeros_like(centres).index_add_(0, nearest, x) / counts[:, None]


def pair_forces(x: Any, first: Any, second: Any) -> Any:
    (x,) = track(x)
    d = x.index_select(0, first) - x.index_select(0, second)
    return torch.autograd.grad(pair_energy(d, torch.exp), x)


def stable_argsort(keys: Any) -> Any:
    return keys.argsort(stable=True)


def adagrad_step(table: Any, squares: Any, w1: Any, w2: Any, ids: Any, target: Any) -> Any:
    (weight,) = track(table)
    error = (functional.embedding_bag(ids, weight, sparse=True) @ w1).tanh() @ w2 - target
    gradient = torch.autograd.grad((error * error).sum(), weight)[0].coalesce()
    rows, g = gradient.indices()[0], gradient.values()
    squares.index_add_(0, rows, g * g)
    return table.index_add_(0, rows, g / (squares[rows].sqrt() + 1e-8), alpha=-0.01), squares


def sample_tokens(logits: Any, seen: Any, chance: Any) -> Any:
    best, tokens = logits.scatter_add(1, seen, torch.full(seen.shape, -0.5)).topk(50)
    mass = (best - best[:, :1]).exp().cumsum(1)
    return tokens.gather(1, (mass < 0.9 * chance[:, None] * mass[:, -1:]).sum(1, keepdim=True))


def edges_to_csr(nodes: Any, src: Any, dst: Any) -> Any:
    ordered, order = dst.sort(stable=True)
    return torch.searchsorted(ordered, nodes), src.index_select(0, order)


def voxel_means(points: Any) -> Any:
    keys = number_cells(points.floor().int())
    _, voxels, counts = keys.unique(return_inverse=True, return_counts=True)
    return torch.zeros(len(counts), 3).index_add_(0, voxels, points) / counts[:, None]


PROGRAM_SPELLINGS: dict[str, Function] = {
    spelling.__name__: spelling
    for spelling in (
        mlm_head,
        gcn_step,
        gat_grad,
        pagerank,
        bags_step,
        experts,
        paged_attention,
        kmeans_step,
        pair_forces,
        stable_argsort,
        adagrad_step,
        sample_tokens,
        edges_to_csr,
        voxel_means,
    )
}
