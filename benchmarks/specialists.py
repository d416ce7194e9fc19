"""What a user might pick instead of a framework's general ops.

Each function takes a workload's inputs, prepares what it can outside the clock, and returns the
spelling to time.
"""

from collections.abc import Callable
from typing import Any

import torch
from inputs import Array
from pytorch_programs import get_gcn_gradient, run_pagerank
from workloads import Function


def to_csr(nodes: int, src: Array, dst: Array) -> Any:
    ends = torch.stack([torch.from_numpy(dst), torch.from_numpy(src)]).long()
    return torch.sparse_coo_tensor(ends, torch.ones(len(src)), (nodes, nodes)).to_sparse_csr()


def gcn_on_csr(*inputs: Array) -> Function:
    x, src, dst = inputs[2:5]
    adjacency = to_csr(len(x), src, dst)
    return lambda *tensors: get_gcn_gradient(lambda h: h + torch.sparse.mm(adjacency, h), *tensors)


def pagerank_on_csr(rank: Array, src: Array, dst: Array) -> Function:
    adjacency = to_csr(len(rank), src, dst)
    return lambda rank, src, _: run_pagerank(lambda x: adjacency @ x, rank, src)


SPECIALISTS: dict[str, Callable[..., Function]] = {
    "gcn_step": gcn_on_csr,
    "pagerank": pagerank_on_csr,
}
