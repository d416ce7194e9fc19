"""The checks of `run.py`. Each raises if the GPU does not give what the CPU does."""

import copy
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from driver import Graph, create_stream
from library import Library, assert_agree, assert_all_agree

import indexed_update as iu

FOLDER = Path(__file__).resolve().parent


def add_rows(x, ids, values, mode=None):
    return x.at[ids].add(values, mode=mode)


def draw_update(rows=300, count=1000):
    rng = np.random.default_rng(0)
    x, values = (rng.standard_normal((n, 16), np.float32) for n in (rows, count))
    return x, rng.integers(0, rows, count), values


def assert_raises(kind, text, function, *arguments):
    try:
        function(*arguments)
    except kind as error:
        message = str(error)
    else:
        message = "nothing was raised"
    assert text in message, message


def check_smoke():
    x, ids, values = draw_update()
    on_gpu = iu.device_put(x)
    print(f"indexed_update {iu.__version__} compiles for {iu._native.choose_chip(0)}")
    for function in (lambda x, i, v: x[i], lambda x, i, v: x.at[i].set(v), add_rows):
        step = iu.jit(function)
        assert_all_agree(step(on_gpu, ids, values), step(x, ids, values))
    assert_raises(IndexError, "index 300 is out", step, on_gpu, np.full_like(ids, 300), values)
    # This takes the math functions that the wheel carries.
    exponential = iu.jit(np.exp)
    assert_all_agree(exponential(on_gpu), exponential(x), ulps=4)


def check_streams():
    """A table goes from stream to stream, and no call waits."""
    x, ids, values = inputs = draw_update()
    step = iu.jit(add_rows, static_argnums=3, donate_argnums=0)
    table, *others = iu.device_put(inputs)
    streams = [0, create_stream(), create_stream()]
    for turn in range(9):
        with iu.cuda_stream(streams[turn % 3]):
            table = step(table, *others, "clip")
        x = step(x, ids, values, "clip")
    assert_all_agree(table, x)
    iu.release_device_memory()


def check_graphs():
    def step(x, ids, values):
        x[...] = add_rows(x, ids, values, "clip")
        return x.sum(axis=0)

    x, ids, values = inputs = draw_update()
    step, graph, on_gpu = iu.jit(step, donate_argnums=0), Graph(), iu.device_put(inputs)
    with graph.capture():
        sums = step(*on_gpu)
    for _ in range(3):
        graph.launch()
        assert_all_agree((sums, on_gpu[0]), (step(x, ids, values), x))
    graph.destroy()


def check_scenarios(shard, repeats):
    """A race need not show on every run."""
    from scenarios import SCENARIOS

    failures = []
    for name in list(SCENARIOS)[shard]:
        scenario = SCENARIOS[name]
        function, on_gpu = iu.jit(scenario.function), iu.device_put(scenario.inputs)
        wanted = function(*scenario.inputs)
        try:
            for _ in range(repeats):
                assert_all_agree(function(*on_gpu), wanted, scenario.ulps)
        except AssertionError as error:
            failures.append(name)
            print(f"{name}: {' '.join(str(error).split())[:200]}")
    assert not failures, failures


def check_random(shard, repeats):
    """Random programs, as compiled libraries. A grain of 1 gives every op a grid."""
    cases = dict(list(json.loads((FOLDER / "cases.json").read_text()).items())[shard])
    arrays, chip = np.load(FOLDER / "inputs.npz"), f"--chip={iu._native.choose_chip(0)}"
    variants = (), ("--target=cuda", chip), ("--target=cuda", "--grain=1")
    command = sys.executable, "-c", "from indexed_update._commands import *; iu_compile()"
    with tempfile.TemporaryDirectory() as folder:
        source, paths = Path(folder, "cases.mlir"), [Path(folder, f"{i}.so") for i in range(3)]
        source.write_text("".join(case["text"] for case in cases.values()))
        Path(folder, "libIndexedUpdateCUB.so").symlink_to(
            Path(iu._native.__file__).with_name("libIndexedUpdateCUB.so")
        )
        for path, flags in zip(paths, variants, strict=True):
            subprocess.run([*command, source, "--prefix=kit", *flags, "-o", path], check=True)
        cpu, *others = map(Library, paths)
        for name, case in cases.items():
            inputs = [arrays[f"{name}.{i}"] for i in range(case["inputs"])]
            wanted = cpu.run(name, inputs, case["results"])
            for library in others * repeats:
                found = library.run(name, inputs, case["results"])
                assert type(found) is type(wanted), f"{name}: found {found}, but wanted {wanted}"
                for pair in zip(found, wanted, strict=True) if type(found) is list else ():
                    assert_agree(*pair, ulps=0, label=name)
    print(f"{len(cases)} cases")


def get_loss(x, ids, values):
    return (add_rows(x, ids, values)[ids, ::2] ** 2).sum()


def get_loss_and_gradients(inputs):
    loss, gradients = iu.value_and_grad(get_loss, (0, 2))(*inputs)
    return loss, *gradients


def check_torch_wrapper(device):
    import torch

    inputs, function = draw_update(), iu.to_torch(get_loss)
    wanted = get_loss_and_gradients(inputs)

    def verify(function):
        x, ids, values = (torch.tensor(array, device=device) for array in inputs)
        # A transpose is packed on the GPU.
        x, values = x.T.contiguous().T.requires_grad_(), values.requires_grad_()
        loss = function(x, ids, values)
        found = loss, *torch.autograd.grad(loss, (x, values))
        assert {tensor.device.type for tensor in found} == {device}
        assert_all_agree([tensor.detach().cpu().numpy() for tensor in found], wanted)
        assert_raises(IndexError, "out of bounds", function, x, ids + 300, values)

    verify(function)
    verify(torch.compile(function, backend="aot_eager", fullgraph=True))
    if device == "cpu":
        return
    with torch.cuda.stream(torch.cuda.Stream()):
        verify(function)
    x, ids, values = (torch.tensor(array, device=device) for array in inputs)
    clipped, graph = iu.to_torch(add_rows, static_argnums=3), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = clipped(x, ids, values, "clip")
    values *= 2
    graph.replay()
    assert_all_agree(result.cpu().numpy(), iu.jit(add_rows)(*inputs[:2], 2 * inputs[2]))


def check_torch_backend(device):
    import torch
    from torch_models import MODELS

    torch.manual_seed(0)
    for name in ("gcn", "bags") if device == "cpu" else ("gcn", "bags", "gat", "pooling"):
        model, sizes = MODELS[name].build(), (0.002, 0.003) if device == "cpu" else (0.1, 0.13)
        own = copy.deepcopy(model).to(device)
        compiled = torch.compile(own, backend="indexed_update")
        for batch in map(MODELS[name].draw, sizes):
            moved = [x.to(device) for x in batch]
            runs = [(model, model(*batch)), (own, compiled(*moved)), (own, compiled(*moved))]
            wanted, found, again = (
                [
                    x.detach().cpu()
                    for x in (y, *torch.autograd.grad(y.square().mean(), [*m.parameters()]))
                ]
                for m, y in runs
            )
            torch.testing.assert_close(found, wanted, rtol=1e-3, atol=1e-4)
            torch.testing.assert_close(again, found, rtol=0, atol=0)
        taken = iu.explain_torch(own, *moved).taken
        assert taken, f"the back end takes nothing of {name}"
        print(f"{name}: {len(taken)} ops taken")


def check_jax_wrapper(device):
    import jax

    assert jax.default_backend() == {"cpu": "cpu", "cuda": "gpu"}[device]
    x, ids, values = inputs = draw_update()
    loss, update = iu.to_jax(get_loss), iu.to_jax(add_rows)
    value, gradients = jax.jit(jax.value_and_grad(loss, (0, 2)))(*inputs)
    assert_all_agree((value, *gradients), get_loss_and_gradients(inputs))
    in_place = jax.jit(lambda x, *others: update(x + 0, *others), donate_argnums=0)
    assert_all_agree(in_place(jax.numpy.array(x), ids, values), iu.jit(add_rows)(*inputs))
    scaled = jax.vmap(lambda s: update(x, ids, s))(np.float32([1, 2]))
    assert_all_agree(scaled[1], iu.jit(add_rows)(x, ids, np.float32(2)))
    assert_raises(Exception, "out of bounds", lambda: np.asarray(loss(x, ids + 300, values)))
    # JAX's own arrays, through DLPack.
    assert_all_agree(iu.jit(add_rows)(jax.numpy.array(x), ids, values), iu.jit(add_rows)(*inputs))
