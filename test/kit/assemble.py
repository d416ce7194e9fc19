"""Fills a folder with all that `run.py` needs on a machine with a GPU and no network."""

import argparse
import contextlib
import json
import re
import shutil
from pathlib import Path

import numpy as np
from generator import generate
from tools import ROOT, FailedError, tool

KIT = "checks driver library rehearsal run timing"
BENCHMARKS = (
    "inputs loops ordering pytorch pytorch_programs torch_models traffic whole_programs workloads"
)
SCRIPTS = (
    *(f"test/kit/{name}.py" for name in KIT.split()),
    *(f"benchmarks/{name}.py" for name in BENCHMARKS.split()),
    *(f"test/python/support/{name}.py" for name in ("dlpack", "scenarios")),
)
MAX_BYTES = 48 << 20


def rename(text, name):
    """Makes the functions of a module fit to join others, with `name` for the public one."""
    # Attributes are printed where they are used, with no aliases to clash.
    text = tool("iu-opt", "--mlir-print-local-scope", input=text)
    body = "".join(text.strip().splitlines(keepends=True)[1:-1])
    public = re.search(r"func\.func @(\w+)", body)[1]
    return re.sub(r"@(\w+)", lambda x: f"@{name}" + f"_{x[1]}" * (x[1] != public), body)


def write_random_cases(folder, count):
    cases, arrays = {}, {}
    for seed in range(count):
        case, name = generate(seed), f"random_{seed}"
        # A false promise gives unspecified values, and powers come from a math library.
        if case.op == "pow" or (case.wanted is None and case.check_promises):
            continue
        # A case whose own literals are wrong does not compile.
        with contextlib.suppress(*[FailedError] * (case.wanted is None)):
            text = rename(case.text, name)
            cases[name] = {"text": text, "inputs": len(case.inputs), "results": case.num_results}
            arrays |= {f"{name}.{i}": array for i, array in enumerate(case.inputs)}
    np.savez_compressed(folder / "inputs.npz", **arrays)
    (folder / "cases.json").write_text(json.dumps(cases))


def build(folder, count, wheel=None):
    """Without a `wheel`, the kit tests the package that Python finds."""
    folder.mkdir(parents=True, exist_ok=True)
    write_random_cases(folder, count)
    for path in (*(ROOT / name for name in SCRIPTS), *filter(None, [wheel])):
        shutil.copy(path, folder)
    size = sum(path.stat().st_size for path in folder.iterdir())
    assert size <= MAX_BYTES, f"the kit has {size} bytes"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("wheel", type=Path)
    parser.add_argument("--cases", type=int, default=300, help="how many random cases to draw")
    options = parser.parse_args()
    build(options.folder, options.cases, options.wheel)
    print(f"Copy {options.folder} to a machine with a GPU, and run its run.py")
