"""Runs the functions of demo.mlir with iu-run on .npy files, and compares with NumPy."""

import argparse
import os
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
PROGRAM = os.path.relpath(Path(__file__).with_name("demo.mlir"))


def run_and_compare(iu_run: Path, folder: Path, entry: str, wanted: Array, **inputs: Array) -> bool:
    output = folder / f"{entry}.npy"
    command = [str(iu_run), PROGRAM, "--entry", entry]
    for name, array in inputs.items():
        np.save(folder / f"{name}.npy", array)
        command += ["--input", str(folder / f"{name}.npy")]
    command += ["--output", str(output)]
    print(f"\n$ {shlex.join(command)}", flush=True)
    subprocess.run(command, check=True)

    found: NDArray[Any] = np.load(output)
    matches = found.shape == wanted.shape and found.tobytes() == wanted.tobytes()
    verdict = "matches NumPy bit for bit" if matches else "DIFFERS from NumPy"
    print(f"{entry}: {found.dtype} of shape {found.shape}, sum {found.sum():.4f}, {verdict}")
    return matches


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("iu_run", type=Path)
    parser.add_argument("folder", type=Path, help="where to put the .npy files")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)

    def check(entry: str, wanted: Array, **inputs: Array) -> bool:
        return run_and_compare(options.iu_run, options.folder, entry, wanted, **inputs)

    rng = np.random.default_rng(0)
    batch, batch_gradient = rng.standard_normal((2, 8, 32, 768), dtype=np.float32)
    rows = np.arange(8, dtype=np.int32)[:, None]
    positions = rng.integers(0, 32, (8, 2), dtype=np.int32)
    mask_token = rng.standard_normal(768, dtype=np.float32)
    tokens = rng.zipf(1.3, (8, 32)) % 1000
    gradient = np.zeros((1000, 768), np.float32)
    print(f"masked positions: {positions.tolist()}")
    print(f"tokens: {tokens.size}, of which {np.unique(tokens).size} differ")

    masked = batch.copy()
    masked[rows, positions] = mask_token
    summed = gradient.copy()
    np.add.at(summed, tokens, batch_gradient)

    where = {"batch": batch, "rows": rows, "positions": positions}
    results = [
        check("pick", batch[rows, positions], **where),
        check("replace", masked, **where, mask_token=mask_token),
        check("accumulate", summed, gradient=gradient, tokens=tokens, grads=batch_gradient),
    ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
