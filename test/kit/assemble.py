"""Fills a folder with all that `run.py` needs on a machine with a GPU and no compiler."""

import argparse
import contextlib
import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from os import cpu_count
from pathlib import Path

import numpy as np
from generator import generate
from scenarios import SCENARIOS
from tools import BUILD, ROOT, FailedError, tool
from workloads import WORKLOADS, bind

import indexed_update as iu

SCRIPTS = (
    *(f"test/kit/{name}.py" for name in ("run", "library", "timing")),
    *(f"benchmarks/{name}.py" for name in ("inputs", "loops", "pytorch", "traffic", "workloads")),
    "test/python/support/dlpack.py",
)
# Those with a grain of 1 give every op a grid.
VARIANTS = {
    "cpu": (),
    **{chip: ("--target=cuda", f"--chip={chip}") for chip in ("sm_80", "sm_90")},
    **{
        f"{chip}_grids": ("--target=cuda", f"--chip={chip}", "--grain=1")
        for chip in ("sm_80", "sm_90")
    },
}
UNORDERED = {
    "embedding_add": lambda _, x, i, v: x.at[i].add(v, unordered=True),
    "random_scatter": lambda _, x, i, v: x.at[i].add(v, unordered=True),
    "message_passing": lambda _, x, s, t, w: (
        np.zeros_like(x).at[t].add(x[s] * w[:, None], unordered=True)
    ),
}
# These are one serial loop, which gains nothing from being longer.
LOOPS = ("element_loop", "guarded_loop", "row_swaps", "recurrence_grad")


def rename(text, name):
    """Makes the functions of a module fit to join others, with `name` for the public one."""
    # Attributes are printed where they are used, with no aliases to clash.
    text = tool("iu-opt", "--mlir-print-local-scope", input=text)
    body = "".join(text.strip().splitlines(keepends=True)[1:-1])
    public = re.search(r"func\.func @(\w+)", body)[1]
    return re.sub(r"@(\w+)", lambda x: f"@{name}" + f"_{x[1]}" * (x[1] != public), body)


def trace(function, inputs, donates):
    """Returns the text, and the number of results."""
    counts = []

    def counted(*arrays):
        results = function(*arrays)
        counts.append(len(results) if isinstance(results, tuple) else 1)
        return results

    return iu.jit(counted, donate_argnums=(0,) * donates).lower(*inputs).as_text(), counts[0]


def get_cases(count):
    """Yields names, texts, inputs, numbers of results and tolerances."""
    for name, scenario in SCENARIOS.items():
        text, results = trace(scenario.function, scenario.inputs, donates=True)
        yield name, text, scenario.inputs, results, scenario.ulps
    for seed in range(count):
        case = generate(seed)
        # A false promise gives unspecified values, and powers come from a math library.
        if case.op == "pow" or (case.wanted is None and case.check_promises):
            continue
        # A case whose own literals are wrong does not compile.
        with contextlib.suppress(*[FailedError] * (case.wanted is None)):
            tool("iu-opt", input=case.text)
            yield f"random_{seed}", case.text, case.inputs, case.num_results, 0


def get_workloads(scale):
    for work in WORKLOADS:
        own_scale = min(scale, 0.25) if work.name in LOOPS else scale
        inputs = work.inputs(np.random.default_rng(0), own_scale)
        programs = {work.name: work.program, f"{work.name}_unordered": UNORDERED.get(work.name)}
        for name, program in programs.items():
            if program:
                function = bind(program, np, iu, iu, iu.grad)
                yield name, *trace(function, inputs, work.donates), own_scale


def build(folder, count, scale):
    folder.mkdir(parents=True, exist_ok=True)
    manifest, arrays = {"cases": {}, "workloads": {}}, {}
    texts = dict.fromkeys(manifest, "")
    for name, text, inputs, results, ulps in get_cases(count):
        texts["cases"] += rename(text, name)
        manifest["cases"][name] = {"inputs": len(inputs), "results": results, "ulps": ulps}
        arrays |= {f"{name}.{i}": array for i, array in enumerate(inputs)}
    for name, text, results, own_scale in get_workloads(scale):
        texts["workloads"] += rename(text, name)
        manifest["workloads"][name] = {"results": results, "scale": own_scale}

    def compile_part(part, variant):
        flags = ("--prefix=kit", "--cpu=x86-64-v2", *VARIANTS[variant])
        tool("iu-compile", f"{part}.mlir", *flags, "-o", f"{part}_{variant}.so", cwd=folder)

    for part, text in texts.items():
        (folder / f"{part}.mlir").write_text(text)
    jobs = [(p, v) for p in texts for v in VARIANTS if p == "cases" or "grids" not in v]
    with ThreadPoolExecutor(cpu_count()) as pool:
        list(pool.map(compile_part, *zip(*jobs, strict=True)))
    np.savez_compressed(folder / "inputs.npz", **arrays)
    (folder / "manifest.json").write_text(json.dumps(manifest, indent=1))
    for path in (*(ROOT / name for name in SCRIPTS), BUILD / "lib" / "libIndexedUpdateCUB.so"):
        shutil.copy(path, folder)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cases", type=int, default=300, help="how many random cases to draw")
    parser.add_argument("--scale", type=float, default=4, help="multiplies the workloads' sizes")
    options = parser.parse_args()
    build(options.folder, options.cases, options.scale)
    print(f"Copy {options.folder} to a machine with a GPU, and run its run.py")
