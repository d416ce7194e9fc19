"""What a user might pick instead of a framework's general ops.

Each function takes a workload's inputs, prepares what it can outside the clock, and returns the
spelling to time. `scripts/setup.sh specialists` installs the packages other than PyTorch.
"""

import importlib.util
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from inputs import Array
from pytorch_programs import get_gcn_gradient, run_pagerank, score_edges, track
from workloads import Function


class Specialist(NamedTuple):
    package: str
    workloads: dict[str, Callable[..., Function]]

    @property
    def is_installed(self) -> bool:
        return importlib.util.find_spec(self.package) is not None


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


def make_bags(table: Array, ids: Array, learning_rate: float) -> Function:
    """Returns FBGEMM's `table[ids].sum(1)`, whose backward pass updates the table by SGD."""
    from fbgemm_gpu import split_table_batched_embeddings_ops_training as fbgemm

    module = fbgemm.SplitTableBatchedEmbeddingBagsCodegen(
        [(*table.shape, fbgemm.EmbeddingLocation.HOST, fbgemm.ComputeDevice.CPU)],
        optimizer=fbgemm.OptimType.EXACT_SGD,
        learning_rate=learning_rate,
    )
    offsets = torch.arange(0, ids.size + 1, ids.size // len(ids))

    def look_up(table: Any, ids: Any) -> Any:
        module.weights_host.data = table.view(-1)
        return module(ids.view(-1), offsets)

    return look_up


def bags_by_fbgemm(*inputs: Array) -> Function:
    look_up = make_bags(inputs[0], inputs[3], 0.01)

    def step(table: Any, w1: Any, w2: Any, ids: Any, target: Any) -> Any:
        error = (look_up(table, ids) / ids.shape[1] @ w1).tanh() @ w2 - target
        (error * error).sum().backward()
        return table

    return step


def embeddings_by_fbgemm(table: Array, ids: Array, _: Array) -> Function:
    look_up = make_bags(table, ids, 0.01)

    def step(table: Any, ids: Any, target: Any) -> Any:
        error = look_up(table, ids) - target
        (error * error).sum().backward()
        return table

    return step


def add_by_fbgemm(table: Array, ids: Array, _: Array) -> Function:
    """Calls the backward kernel alone, with a learning rate of -1."""
    from fbgemm_gpu.split_table_batched_embeddings_ops_common import EmbeddingLocation

    (rows, width), offsets = table.shape, torch.arange(len(ids) + 1)
    place = torch.tensor([EmbeddingLocation.HOST], dtype=torch.int32)
    columns = torch.tensor([0, width], dtype=torch.int32)
    layout = place, torch.tensor([0]), columns, width, torch.tensor([0, rows]), rows.bit_length()
    # Sums, no weights, no stochastic rounding, and the rate.
    options = 0, None, False, torch.tensor(-1.0)

    def add(table: Any, ids: Any, values: Any) -> Any:
        backward = torch.ops.fbgemm.split_embedding_backward_codegen_sgd_cpu
        backward(values, table.view(-1), *layout, ids, offsets, *options)
        return table

    return add


def add_by_scatter(*_: Array) -> Function:
    from torch_scatter import scatter_sum

    return lambda x, ids, values: scatter_sum(values, ids, 0, x)


def maxima_by_scatter(*_: Array) -> Function:
    from torch_scatter import segment_coo

    return lambda x, ids, values: segment_coo(values, ids, x, reduce="max")


def messages_by_scatter(*_: Array) -> Function:
    from torch_scatter import scatter_sum

    return lambda x, src, dst, w: scatter_sum(
        x.index_select(0, src).mul_(w[:, None]), dst, 0, dim_size=len(x)
    )


def gcn_by_scatter(*_: Array) -> Function:
    from torch_scatter import scatter_sum

    def step(*tensors: Any) -> Any:
        src, dst = tensors[3:5]
        return get_gcn_gradient(
            lambda h: scatter_sum(h.index_select(0, src), dst, 0, h.clone()), *tensors
        )

    return step


def gat_by_scatter(*_: Array) -> Function:
    from torch_scatter import scatter_softmax, scatter_sum

    def step(h: Any, a_src: Any, a_dst: Any, src: Any, dst: Any) -> Any:
        (h,) = track(h)
        weight = scatter_softmax(score_edges(h, a_src, a_dst, src, dst), dst, 0, len(h))
        out = scatter_sum(h.index_select(0, src) * weight[..., None], dst, 0, dim_size=len(h))
        return torch.autograd.grad((out * out).sum(), h)

    return step


def pagerank_by_scatter(*inputs: Array) -> Function:
    from torch_scatter import scatter_sum

    dst = torch.from_numpy(inputs[2]).long()
    return lambda rank, src, _: run_pagerank(
        lambda x: scatter_sum(x.index_select(0, src), dst, dim_size=len(x)), rank, src
    )


SPECIALISTS = {
    "CSR": Specialist("torch", {"gcn_step": gcn_on_csr, "pagerank": pagerank_on_csr}),
    "FBGEMM": Specialist(
        "fbgemm_gpu",
        {
            "bags_step": bags_by_fbgemm,
            "embedding_add": add_by_fbgemm,
            "embedding_step": embeddings_by_fbgemm,
        },
    ),
    "torch_scatter": Specialist(
        "torch_scatter",
        {
            "gcn_step": gcn_by_scatter,
            "gat_grad": gat_by_scatter,
            "pagerank": pagerank_by_scatter,
            "embedding_add": add_by_scatter,
            "segment_max": maxima_by_scatter,
            "random_scatter": add_by_scatter,
            "message_passing": messages_by_scatter,
        },
    ),
}
