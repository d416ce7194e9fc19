"""Whole models through `torch.compile`."""

import copy
import subprocess
import sys

import pytest
import torch
from torch import nn
from torch.nn import functional
from torch_models import MODELS

import indexed_update as iu


def compile_model(model, **options):
    return torch.compile(model, backend="indexed_update", **options)


def train(model, parameters, batch):
    result = model(*batch)
    seed = torch.linspace(-1, 1, result.numel()).reshape(result.shape)
    return [result, *torch.autograd.grad(result, parameters, seed)]


def test_importing_the_package_imports_no_framework():
    code = "import sys, indexed_update; assert not {'torch', 'jax'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    "name", [x if x == "gat" else pytest.param(x, marks=pytest.mark.slow) for x in MODELS]
)
def test_models(name, regions, threads):
    """Each gives eager's results at changing sizes, with the same bits at any thread count."""
    build, draw = MODELS[name].build, MODELS[name].draw
    model = build()
    compiled, parameters = compile_model(model), list(model.parameters())
    for scale in 0.02, 0.03, 0.05:
        batch = draw(scale)
        found, wanted = (train(f, parameters, batch) for f in (compiled, model))
        for x, y in zip(found, wanted, strict=True):
            torch.testing.assert_close(x, y, rtol=0, atol=2e-4 * y.abs().max().item() + 1e-5)
    assert bool(regions) == MODELS[name].indexes
    for count in (1, 5) if MODELS[name].is_graph else ():
        threads(count)
        # Dynamo compiles for each thread count, and gives up after eight compilations.
        torch.compiler.reset()
        assert all(map(torch.equal, train(compiled, parameters, batch), found))


def test_index_add_has_the_bits_of_eager(regions):
    def function(x, ids, values):
        return x.index_add(0, ids, values)

    arguments = torch.randn(50, 16), torch.randint(50, (20_000,)), torch.randn(20_000, 16)
    assert torch.equal(compile_model(function)(*arguments), function(*arguments))
    assert regions


def test_messages_are_never_stored(regions):
    """Both passes fuse the gather into the scatter, and see through the expanded index."""

    def function(x, weights, source, target):
        messages = x.index_select(0, source) * weights[:, None]
        return x.new_zeros(x.shape).scatter_add(0, target[:, None].expand_as(messages), messages)

    x, weights = torch.randn(30, 16, requires_grad=True), torch.randn(999, requires_grad=True)
    batch = x, weights, *torch.randint(30, (2, 999))
    sizes = []
    with torch.autograd.graph.saved_tensors_hooks(
        lambda t: sizes.append(t.numel()) or t, lambda t: t
    ):
        found = train(compile_model(function), [x, weights], batch)
    torch.testing.assert_close(found, train(function, [x, weights], batch), rtol=1e-4, atol=1e-4)
    assert max(sizes) == 999
    assert {x.meta["val"].numel() for region in regions for x in region._outputs} == {480, 999}


class Cache(nn.Module):
    def __init__(self, write):
        super().__init__()
        self.write = write
        self.keys, self.values = (nn.Buffer(torch.randn(4, 64, 8)) for _ in range(2))

    def forward(self, places, new):
        before = self.keys[:, places]
        self.write(self.keys, places, new)
        self.write(self.values, places, new * 2)
        return functional.scaled_dot_product_attention(new, self.keys, self.values), before


WRITES = {
    "index_put": lambda x, places, new: x.__setitem__((slice(None), places), new),
    "index_copy": lambda x, places, new: x.index_copy_(1, places, new),
    "slice": lambda x, places, new: x[:, 5:7].copy_(new),
    "row": lambda x, places, new: x[1].index_add_(0, places, new[0]),
    "view": lambda x, places, new: x.view(-1, 8).index_add_(0, places, new[0]),
}


@pytest.mark.parametrize("write", WRITES)
def test_buffers_are_updated_in_place(write, regions, monkeypatch):
    from indexed_update._torch import region

    lowerings = []
    monkeypatch.setattr(
        region, "call_on_threads", lambda f, *args: lowerings.append(f.lower(*args)) or f(*args)
    )
    model = Cache(WRITES[write])
    twin, address = copy.deepcopy(model), model.keys.data_ptr()
    compiled = compile_model(model, fullgraph=True)
    for places in [3, 9], [9, 60]:
        batch = torch.tensor(places), torch.randn(4, 2, 8)
        torch.testing.assert_close(compiled(*batch), twin(*batch))
        torch.testing.assert_close(model.state_dict(), twin.state_dict())
    assert model.keys.data_ptr() == address
    assert sum(x._num_buffers for x in regions) == 4
    assert not [x for lowered in lowerings for x in lowered.copies() if x.shape[-2:] != (2, 8)]


def test_a_buffer_that_is_read_after_its_update_was_computed():
    def function(x, ids):
        new = x.index_fill(0, ids, 7)
        old = torch.cumsum(x, 0)
        x.copy_(new)
        return old, new

    x, y, ids = torch.arange(5.0), torch.arange(5.0), torch.tensor([1])
    found = compile_model(function)(x, ids)
    torch.testing.assert_close((found, x), (function(y, ids), y))
    assert found[1].data_ptr() != x.data_ptr()


def test_results_have_the_layout_of_eager():
    def function(x, ids):
        return x[ids].t() * 2, (x.t() + 1).t().view(-1)[ids]

    arguments = torch.randn(5, 3), torch.tensor([0, 4])
    found, wanted = compile_model(function)(*arguments), function(*arguments)
    torch.testing.assert_close(found, wanted, check_stride=True)


@pytest.mark.parametrize("index", [-1, 5])
def test_a_bad_index_names_its_line(index):
    def function(x, ids):
        return x.index_select(0, ids)

    line = function.__code__.co_firstlineno + 1
    with pytest.raises(IndexError, match=f"test_backend.py:{line}: index {index} is out of bounds"):
        compile_model(function)(torch.ones(5), torch.tensor([index]))


def test_sizes_share_code(regions):
    compiled = compile_model(lambda x, ids: x[ids].sum(0) / len(ids), dynamic=True)
    for count in range(20, 30):
        x, ids = torch.randn(9, 4), torch.randint(9, (count,))
        torch.testing.assert_close(compiled(x, ids), x[ids].mean(0))
    assert [region.compiled.compilations for region in set(regions)] == [1]


def test_the_report():
    def function(x, ids, other):
        return torch.erf(x[ids] * 2), other + 1

    report = iu.explain_torch(
        function, torch.ones(5, requires_grad=True), torch.tensor([0]), torch.ones(2)
    )
    assert {"aten.index.Tensor", "aten.index_put.default"} <= {op.name for op in report.taken}
    assert {op.name: op.reason for op in report.left if not op.is_backward} == {
        "aten.erf.default": "the back end has no rule for it",
        "aten.add.Tensor": "no indexing is connected to it",
    }
    assert f"test_backend.py:{function.__code__.co_firstlineno + 1}" in str(report)


def test_other_devices_are_left_to_pytorch():
    x, ids = torch.ones(5, device="meta"), torch.zeros(2, dtype=torch.int64, device="meta")
    (op,) = iu.explain_torch(lambda x, ids: x[ids], x, ids).left
    assert "device meta" in op.reason


def test_dropout_draws_what_eager_does():
    def function(x, ids):
        return functional.dropout(functional.dropout(x, 0.5)[ids] * 2, 0.5)

    x, results = torch.randn(9, 4, requires_grad=True), []
    for f in function, compile_model(function):
        torch.manual_seed(1)
        results.append(train(f, [x], (x, torch.arange(20) % 9)))
    torch.testing.assert_close(*results)


def test_a_sparse_embedding_keeps_its_sparse_gradient():
    model, ids = nn.Embedding(9, 4, sparse=True), torch.tensor([1, 1, 5])
    found, wanted = (train(f, [model.weight], [ids]) for f in (compile_model(model), model))
    assert found[1].is_sparse
    torch.testing.assert_close(found[1].to_dense(), wanted[1].to_dense())


def test_a_mask_in_a_whole_graph(regions):
    def function(x, mask, other):
        return (x[mask] * other).sum(0) / mask.sum()

    compiled = compile_model(function, fullgraph=True)
    x, other = torch.randn(4, 3, requires_grad=True), torch.randn(3)
    for count in 3, 1, 4:
        batch = x, torch.arange(4) < count, other
        torch.testing.assert_close(train(compiled, [x], batch), train(function, [x], batch))
    assert torch.ops.aten.index.Tensor in {x.target for region in regions for x in region._nodes}


def test_a_region_that_does_not_compile_runs_in_pytorch(monkeypatch):
    from indexed_update._torch.selection import RULES

    def refuse(*args):
        raise TypeError("not today")

    op = torch.ops.aten.index.Tensor
    monkeypatch.setitem(RULES, op, RULES[op]._replace(build=refuse))
    compiled = compile_model(lambda x, ids: x[ids] * 2, mode="max-autotune")
    arguments = torch.arange(3), torch.tensor([2])
    with pytest.warns(UserWarning, match="not today"):
        assert compiled(*arguments) == 4
    assert compiled(*arguments) == 4


def test_an_empty_batch_of_bags():
    model = nn.EmbeddingBag(9, 3, mode="max")
    compiled = compile_model(model)
    for shape in (2, 3), (4, 2), (0, 2):
        ids = torch.randint(9, shape)
        torch.testing.assert_close(compiled(ids), model(ids))


def test_a_copy_that_does_not_block():
    def function(x, ids):
        return torch.zeros(2, 3).copy_(x[ids], non_blocking=True) + 1

    arguments = torch.randn(4, 3), torch.tensor([2])
    torch.testing.assert_close(compile_model(function)(*arguments), function(*arguments))
    torch.compiler.reset()
    assert not iu.explain_torch(function, *arguments).left
