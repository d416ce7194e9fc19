"""PyTorch's own samples of each op give eager's results and gradients through the back end."""

import pytest
import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils import _pytree as pytree

import indexed_update as iu

INDEXING = {
    *("__getitem__", "index_put", "index_add", "index_copy", "index_fill", "index_reduce"),
    *("index_select", "gather", "scatter", "scatter_add", "scatter_reduce", "masked_fill"),
    *("masked_scatter", "slice_scatter", "select_scatter", "nn.functional.embedding"),
    "nn.functional.embedding_bag",
}
DENSE = {
    *("add", "sub", "rsub", "mul", "true_divide", "maximum", "minimum", "neg", "abs", "cos", "exp"),
    *("log", "reciprocal", "sin", "sqrt", "tanh", "rsqrt", "sigmoid", "clamp", "clamp_min"),
    *("clamp_max", "nn.functional.relu", "nn.functional.leaky_relu", "square", "eq", "ne", "lt"),
    *("le", "gt", "ge", "where", "isnan", "clone", "zeros_like", "ones_like", "repeat", "cat"),
    *("bitwise_and", "bitwise_or", "bitwise_not", "logical_and", "logical_or", "logical_not"),
    *("sum", "mean", "amax", "amin", "mm", "addmm", "view", "t", "permute", "transpose", "expand"),
    *("squeeze", "unsqueeze", "select", "narrow", "double", "bool"),
}
# The back end leaves these to PyTorch, by design.
EXCUSES = "sparse", "is scaled", "gaps in memory", "complex", "only for floats"
DTYPES = torch.float32, torch.int64, torch.bool, torch.bfloat16


def list_cases():
    for op in op_db:
        for dtype in DTYPES if op.name in INDEXING | DENSE else ():
            if op.supports_dtype(dtype, "cpu"):
                yield pytest.param(op, dtype, id=f"{op.full_name}-{dtype}".replace("torch.", ""))


def run(function, leaves):
    """Returns the result, and the gradient of each operand that needs one."""
    leaves = [x.detach().clone().requires_grad_(x.requires_grad) for x in leaves]
    result = function(*leaves)
    if not result.requires_grad:
        return [result]
    seed = torch.linspace(-1, 2, result.numel()).reshape(result.shape).to(result.dtype)
    wanted = [x for x in leaves if x.requires_grad]
    return [result, *torch.autograd.grad(result, wanted, seed, allow_unused=True)]


def to_function(op, sample):
    """A dense op is taken only beside indexing, which this adds."""
    leaves, tree = pytree.tree_flatten((sample.input, sample.args, sample.kwargs))
    others = [None if torch.is_tensor(x) else x for x in leaves]
    places = [i for i, x in enumerate(leaves) if torch.is_tensor(x)]
    # PyTorch Geometric replaces `torch.index_select` by a function that refuses rank 0.
    call = op.method_variant if op.name == "index_select" else op.op
    is_dense = op.name in DENSE

    def function(*tensors):
        given = list(others)
        for i, tensor in zip(places, tensors):  # noqa: B905 (Dynamo does not take `strict`)
            given[i] = tensor
        first, args, kwargs = pytree.tree_unflatten(given, tree)
        result = call(first, *args, **kwargs)
        return result.masked_fill(torch.zeros((), dtype=torch.bool), 0) if is_dense else result

    return function, [leaves[i] for i in places]


def check_sample(op, sample, regions, dynamic):
    """Returns whether compiled code ran the op."""
    function, tensors = to_function(op, sample)
    is_half = any(x.dtype == torch.bfloat16 for x in tensors)
    wanted = run(function, tensors)
    torch.compiler.reset()
    regions.clear()
    found = run(torch.compile(function, backend="indexed_update", dynamic=dynamic), tensors)
    tolerance = {"rtol": 0.05, "atol": 0.3} if is_half else {"rtol": 1e-4, "atol": 1e-4}
    torch.testing.assert_close(
        found, wanted, equal_nan=True, **tolerance, msg=lambda m: f"{sample}: {m}"
    )
    if regions:
        return True
    report = iu.explain_torch(function, *tensors)
    assert all(any(x in left.reason for x in EXCUSES) for left in report.left), report
    return False


def check_op(op, dtype, regions, step, dynamic=False):
    needs_gradient = dtype in op.supported_backward_dtypes("cpu") and dtype.is_floating_point
    samples = [
        *op.sample_inputs("cpu", dtype, requires_grad=needs_gradient and op.supports_autograd)
    ]
    # Otherwise Dynamo keeps a selection by a mask from every back end.
    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        ran = [check_sample(op, sample, regions, dynamic) for sample in samples[::step]]
    # Some subscripts give views, which are no work. With symbolic sizes, PyTorch cannot trace an
    # `index_fill` by a tensor.
    has_gaps = op.name in DENSE | {"__getitem__"} or (dynamic and op.name == "index_fill")
    assert any(ran) if has_gaps else all(ran)


@pytest.mark.slow
@pytest.mark.parametrize(("op", "dtype"), [*list_cases()])
def test_all_samples(op, dtype, regions):
    check_op(op, dtype, regions, step=1)


@pytest.mark.slow
@pytest.mark.parametrize(
    "op", [op for op in op_db if op.name in INDEXING | DENSE], ids=lambda op: op.full_name
)
def test_symbolic_sizes(op, regions):
    dtype = torch.float32 if op.supports_dtype(torch.float32, "cpu") else torch.int64
    check_op(op, dtype, regions, step=1, dynamic=True)


@pytest.mark.parametrize(
    "op", [op for op in op_db if op.name in INDEXING - {"__getitem__"}], ids=lambda op: op.full_name
)
def test_some_samples(op, regions):
    check_op(op, torch.float32, regions, step=11)
