"""Counts the work of an update's busiest thread, for more threads than the machine has cores.

Valgrind counts the instructions of each task, which run one after another here. The busiest thread
runs what lies between the parallel regions, and the longest task of each. The counts say how the
work is divided. They leave out the waits for memory, which limit a real machine too.
"""

import argparse
import os
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from inputs import Array

import indexed_update as iu

THREADS = 1, 2, 4, 8, 16, 32, 64


def count_work(library: Path, folder: Path, threads: int) -> int:
    options = [f"--dump-after={mark}" for mark in ("setup_ends", "caller_pauses", "task_ends")]
    dumps = folder / str(threads)
    command = ["valgrind", "-q", "--tool=callgrind", f"--callgrind-out-file={dumps}", *options]
    environment = os.environ | {"IU_NUM_THREADS": str(threads)}
    subprocess.run([*command, library], cwd=folder, env=environment, check=True)

    total = longest = 0
    for path in sorted(folder.glob(f"{threads}.*"), key=lambda path: int(path.suffix[1:])):
        text = path.read_text()
        [trigger] = re.findall(r"Trigger: --dump-after=(.*)", text)
        count = int(re.findall(r"^summary: (\d+)", text, re.MULTILINE)[0])
        if trigger == "task_ends":
            longest = max(longest, count)
        elif trigger == "caller_pauses":
            total, longest = total + longest + count, 0
        else:
            total = 0
    return total


def build(folder: Path, build_folder: Path, arrays: tuple[Array, ...]) -> Path:
    def update(x: Array, ids: Array, values: Array) -> Array:
        np.add.at(x, ids, values)
        return x

    (folder / "f.mlir").write_text(iu.jit(update, donate_argnums=0).lower(*arrays).as_text())
    for number, array in enumerate(arrays):
        array.tofile(folder / f"array{number}")
    # Valgrind has no AVX-512.
    options = "--emit=obj", "-o", "f.o", "--header", "f.h", "--prefix=f", "--cpu=x86-64-v3"
    subprocess.run([build_folder / "bin/iu-compile", "f.mlir", *options], cwd=folder, check=True)
    rows, width = arrays[0].shape
    sizes = f"-DROWS={rows}", f"-DWIDTH={width}", f"-DCOUNT={len(arrays[1])}"
    sources = Path(__file__).with_suffix(".c"), "f.o", build_folder / "lib/libIURuntime.a"
    libraries = "-Wl,--wrap=iuRunTasks", "-lstdc++", "-lm", "-ldl", "-pthread"
    subprocess.run(["cc", "-I.", *sizes, *sources, *libraries], cwd=folder, check=True)
    return folder / "a.out"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"), help="the build folder")
    build_folder, rng = parser.parse_args().build.resolve(), np.random.default_rng(0)
    print(f"| Update | {' | '.join(map(str, THREADS))} |\n{'| --- ' * (len(THREADS) + 1)}|")
    for width, rows, count in (1, 4_000_000, 4_000_000), (64, 500_000, 500_000):
        x, values = np.zeros((rows, width), np.float32), np.ones((count, width), np.float32)
        zipf = rng.permutation(rows)[(rows ** rng.random(count)).astype(np.int64) - 1]
        for name, ids in ("uniform", rng.integers(0, rows, count)), ("Zipf", zipf):
            with tempfile.TemporaryDirectory() as folder:
                program = build(Path(folder), build_folder, (x, ids, values))
                counts = (count_work(program, Path(folder), threads) for threads in THREADS)
                cells = " | ".join(f"{work / count:.2f}" for work in counts)
            print(f"| {count:,} rows of {width}, {name} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
