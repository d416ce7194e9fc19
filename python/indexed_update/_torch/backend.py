"""The back end of `torch.compile`."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.aot_autograd import make_boxed_func
from torch._functorch.partitioners import default_partition
from torch.fx import GraphModule

from .grouping import group
from .report import Report
from .rewrites import assign_early, detach_constants, detach_sizes, repeat_in_backward
from .selection import select


def _compile_pass(module: GraphModule, _: Any) -> Any:
    detach_sizes(module.graph)
    assign_early(module.graph)
    return make_boxed_func(GraphModule(module, group(module.graph)).forward)


def _ends_at_mask(module: GraphModule) -> bool:
    """Dynamo cuts a function where it selects by a mask, as graph networks do with their edges.

    The part in front then belongs with the indexing, though it has none itself.
    """
    cause = getattr(module, "compile_subgraph_reason", None)
    return cause is not None and "aten.nonzero" in cause.reason


def compile_graph(
    module: GraphModule, inputs: list[Any], report: Report | None = None, **_: Any
) -> Any:
    """The entry point `indexed_update`. Dynamo calls it with each graph that it captures.

    `torch.compile` also passes on its `mode` and `options`, which are Inductor's.
    """
    own = Report()

    def choose(traced: GraphModule) -> None:
        detach_constants(traced.graph)
        traced.graph.eliminate_dead_code()
        own.ops += select(traced.graph, _ends_at_mask(module))

    def partition(joint: GraphModule, *args: Any, **kwargs: Any) -> Any:
        choose(joint)
        repeat_in_backward(joint.graph)
        return default_partition(joint, *args, **kwargs)

    def compile_inference(traced: GraphModule, samples: Any) -> Any:
        choose(traced)
        return _compile_pass(traced, samples)

    compiled = aot_autograd(
        fw_compiler=_compile_pass,
        inference_compiler=compile_inference,
        partition_fn=partition,
        keep_inference_input_mutations=True,
    )(module, inputs)
    if report is not None:
        report.ops += own.ops
    # If nothing is taken, PyTorch's own autograd is faster.
    return compiled if own.taken else module.forward


def explain(model: Callable[..., Any], args: Any, kwargs: Any) -> Report:
    report = Report()
    torch.compile(model, backend=functools.partial(compile_graph, report=report))(*args, **kwargs)
    return report
