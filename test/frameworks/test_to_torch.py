"""Functions of tensors, under autograd, `torch.func` and `torch.compile`."""

import gc

import numpy as np
import pytest
import torch
from torch.autograd import forward_ad, gradcheck, gradgradcheck
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

import indexed_update as iu
from indexed_update._torch import calls

IDS = torch.tensor([3, 0, 3, 1, 4])


def pool(x, ids, v):
    return np.tanh(x.at[ids].add(np.sin(v) * x[ids]))


def pool_in_torch(x, ids, v):
    return torch.tanh(x.index_add(0, ids, torch.sin(v) * x[ids]))


wrapped = iu.to_torch(pool)


def draw(rows=6, dtype=torch.float64):
    x, v = (torch.randn(n, 2, dtype=dtype, requires_grad=True) for n in (rows, len(IDS)))
    return x, IDS, v


def train(function, *args):
    result = function(*args)
    wanted = [x for x in args if torch.is_tensor(x) and x.requires_grad]
    return result, torch.autograd.grad((result * result).sum().real, wanted)


def recur(x, ids, v):
    return iu.fori_loop(0, len(ids), lambda i, x: x.at[ids[i]].multiply(np.cos(v[i] + x[0])), x)


@pytest.mark.parametrize(
    ("function", "dtype"),
    [
        (pool, torch.float64),
        pytest.param(pool, torch.complex128, marks=pytest.mark.slow),
        pytest.param(recur, torch.float64, marks=pytest.mark.slow),
        pytest.param(lambda x, i, v: x.at[i].set(v) ** 2, torch.float64, marks=pytest.mark.slow),
    ],
)
def test_derivatives(function, dtype):
    f, args = iu.to_torch(function), draw(dtype=dtype)
    assert gradcheck(f, args, check_forward_ad=True)
    assert gradgradcheck(f, args, check_fwd_over_rev=True)


def total(function):
    return lambda x, v: (function(x, IDS, v) ** 2).sum()


TRANSFORMS = {
    "grad": lambda f, x, v: torch.func.grad(total(f), (0, 1))(x, v),
    "jvp": lambda f, x, v: torch.func.jvp(total(f), (x, v), (x, v)),
    "vmap": lambda f, x, v: torch.vmap(f, (2, None, None))(torch.stack([x, -x], 2), IDS, v),
    "jacrev": lambda f, x, v: torch.func.jacrev(f)(x, IDS, v),
    "hessian": lambda f, x, v: torch.func.hessian(total(f))(x, v),
    "jacfwd twice": lambda f, x, v: torch.func.jacfwd(torch.func.jacfwd(total(f)))(x, v),
    "grad of vmap": lambda f, x, v: torch.func.grad(
        lambda xs: torch.vmap(total(f), (0, None))(xs, v).sum()
    )(torch.stack([x, -x])),
}


@pytest.mark.parametrize("name", TRANSFORMS)
def test_transforms(name):
    x, _, v = (x.detach() for x in draw())
    assert_close(*(TRANSFORMS[name](f, x, v) for f in (wrapped, pool_in_torch)))


def test_an_unsupported_transform_raises():
    with pytest.raises(RuntimeError):
        torch.func.functionalize(wrapped)(*(x.detach() for x in draw()))


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_without_gradients(mode):
    args = draw()
    with mode():
        found = wrapped(*args)
    assert not found.requires_grad
    assert_close(found, pool_in_torch(*args))


def test_strided_tensors_and_bfloat16():
    x = torch.randn(2, 4000, requires_grad=True).t()[::2]
    v = torch.randn(2, requires_grad=True).expand(5, 2)
    assert_close(train(wrapped, x, IDS, v), train(pool_in_torch, x, IDS, v))
    half = x.bfloat16(), IDS, v.bfloat16()
    assert_close(train(wrapped, *half), train(pool_in_torch, *half), rtol=0.05, atol=0.05)


def test_trees_numbers_and_static_arguments():
    def function(tables, ids, count, *, scale):
        sums = iu.segment_sum(tables["rows"] * scale, ids, len(range(count)))
        return {"sums": sums, "best": sums.argmax(), "positive": sums[sums > 0]}

    rows = torch.tensor([1.0, -2, 4], requires_grad=True)
    found = iu.to_torch(function, static_argnums=2)({"rows": rows}, np.array([1, 0, 1]), 2, scale=2)
    assert [x.tolist() for x in found.values()] == [[-4, 10], 1, [10]]
    assert torch.autograd.grad(found["positive"].sum(), rows, retain_graph=True)[0].tolist() == [
        2,
        0,
        2,
    ]
    assert torch.autograd.grad(found["sums"].sum() + found["positive"].sum(), rows)[0].tolist() == [
        4,
        2,
        4,
    ]


def test_an_unused_result_adds_no_nan():
    x = torch.zeros(2, requires_grad=True)
    iu.to_torch(lambda x: (x * 2, np.sqrt(x)))(x)[0].sum().backward()
    assert x.grad.tolist() == [2, 2]


def test_the_backward_pass_reuses_what_was_saved():
    """The forward update is not in the backward function, and what it saved is freed after it."""
    gc.collect()
    result = wrapped(*draw())
    (saved,) = calls._saved_by_address.values()
    assert [x.shape for x in saved.values] == [(6, 2)]
    assert saved.backward.text.count("iu.add") == saved.backward.text.count("adjoint")
    del saved
    result.sum().backward()
    assert not calls._saved_by_address


def test_checkpoints_and_hooks_that_copy():
    args = draw()
    wanted = train(pool_in_torch, *args)
    assert_close(train(lambda *x: checkpoint(wrapped, *x, use_reentrant=False), *args), wanted)
    with torch.autograd.graph.saved_tensors_hooks(torch.clone, torch.clone):
        assert_close(train(wrapped, *args), wanted)


def test_changing_sizes():
    f = iu.to_torch(pool)
    for rows in range(6, 12):
        args = draw(rows)
        assert_close(train(f, *args), train(pool_in_torch, *args))


def test_a_change_to_an_operand_is_noticed():
    x, ids, v = draw()
    result = wrapped(x := x * 1, ids, v)
    x += 1
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        result.sum().backward()


def test_closures():
    weights, scale = torch.ones(2), 2
    f, x = iu.to_torch(lambda x: x * iu.asarray(weights) * scale), torch.ones(2, requires_grad=True)
    assert train(f, x)[1][0].tolist() == [8, 8]
    weights[0], scale = 3, 1
    assert train(f, x)[1][0].tolist() == [18, 2]
    weights = torch.ones(2, requires_grad=True)
    with pytest.raises(TypeError, match="requires grad"):
        f(x)


def test_a_change_to_a_closure_between_the_passes():
    weights, scale = np.ones(2, "f4"), 2
    f, x = iu.to_torch(lambda x: (x * x * weights).sum() * scale), torch.ones(2, requires_grad=True)
    result, (_, pull_back) = f(x), torch.func.vjp(f, x)
    scale = 7
    assert torch.autograd.grad(result, x, retain_graph=True)[0].tolist() == [4, 4]
    with pytest.raises(RuntimeError, match="have changed"):
        torch.autograd.grad(result, x, create_graph=True)
    with pytest.raises(RuntimeError, match="have changed"):
        pull_back(torch.ones(()))
    weights[0] = 5
    with pytest.raises(RuntimeError, match="have changed"):
        result.backward()


def test_both_passes_see_the_same_random_numbers():
    rng, x = np.random.default_rng(0), torch.ones(300, dtype=torch.float64, requires_grad=True)
    result = iu.to_torch(lambda x: x * rng.random(300))(x)
    assert torch.equal(torch.autograd.grad(result.sum(), x)[0], result)


def test_errors():
    x, _, v = draw()
    with pytest.raises(IndexError, match=r"test_to_torch.py:\d+: index 9 is out of bounds"):
        wrapped(x, torch.tensor([0, 0, 0, 0, 9]), v)
    with pytest.raises(TypeError, match="not on the CPU"):
        wrapped(x.to("meta"), IDS, v)


def test_sparse_gradients():
    f = iu.to_torch(lambda table, ids: np.tanh(table[ids]).sum(axis=0), sparse_argnums=0)
    own, theirs = torch.nn.Parameter(torch.randn(1000, 4)), torch.nn.Embedding(1000, 4, sparse=True)
    theirs.weight.data.copy_(own)
    optimizer = torch.optim.SparseAdam([own, theirs.weight])
    for ids in IDS, IDS + 1, IDS[:3]:
        optimizer.zero_grad()
        (f(own, ids) + torch.tanh(theirs(ids)).sum(0)).sum().backward()
        assert own.grad.coalesce().indices()[0].tolist() == ids.unique().tolist()
        optimizer.step()
    assert_close(own, theirs.weight)


@pytest.mark.parametrize(
    "backend", ["indexed_update", pytest.param("inductor", marks=pytest.mark.slow)]
)
def test_inside_a_compiled_graph(backend):
    def model(f):
        def run(x, ids, v):
            y = f(x * 2, ids, v)
            return y.index_select(0, ids).cos() / len(y)

        return run

    graphs = torch._dynamo.utils.counters["stats"]
    before, compiled = (
        graphs["unique_graphs"],
        torch.compile(model(wrapped), backend=backend, fullgraph=True),
    )
    for rows in range(6, 11):
        args = draw(rows)
        assert_close(train(compiled, *args), train(model(pool_in_torch), *args))
    assert graphs["unique_graphs"] == before + 2


def push_duals(f, x, v):
    with forward_ad.dual_level():
        return forward_ad.unpack_dual(f(forward_ad.make_dual(x, x), IDS, v)).tangent


@pytest.mark.parametrize("transform", [TRANSFORMS["jvp"], TRANSFORMS["grad"], push_duals])
def test_transforms_inside_a_compiled_graph(transform):
    x, _, v = (x.detach() for x in draw())
    compiled = torch.compile(lambda x, v: transform(wrapped, x, v), backend="aot_eager")
    assert_close(compiled(x, v), transform(pool_in_torch, x, v))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x[: len(x) // 2],
        lambda x: x[x > 0].sum(),
        lambda x: x.reshape(2, -1),
        lambda x: x[:8] * 2,
    ],
)
def test_other_shapes_inside_a_compiled_graph(function):
    f = iu.to_torch(function)
    compiled = torch.compile(lambda x: f(x) * f(x).numel(), backend="aot_eager", fullgraph=True)
    for size in 4, 6, 10:
        x = torch.randn(size)
        assert_close(compiled(x), function(x) * function(x).numel())


def test_opcheck():
    args = draw()
    with torch.no_grad():
        graph = make_fx(lambda *x: wrapped(*x))(*args).graph
    (node,) = graph.find_nodes(op="call_function", target=torch.ops.indexed_update.call.default)
    key, _, extents = node.args
    assert set(torch.library.opcheck(node.target, (key, list(args), extents)).values()) == {
        "SUCCESS"
    }


def test_it_uses_the_threads_of_pytorch(threads):
    import os

    args = torch.randn(5000, 64), torch.randint(5000, (50_000,)), torch.randn(50_000, 64)
    threads(1)
    wanted = wrapped(*args)
    threads(7)
    torch.ones(10**6).exp()
    before = len(os.listdir("/proc/self/task"))
    assert torch.equal(wrapped(*args), wanted)
    assert len(os.listdir("/proc/self/task")) == before
