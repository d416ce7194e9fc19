"""Checks IndexedUpdate's GPU code against its CPU code, and times it beside PyTorch and JAX.

Each check has a process of its own, since a context refuses all work after a fault in a kernel.
Results are printed, and written to the output folder, as they come.
"""

import argparse
import contextlib
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
SHARDS = 6
# The most telling come first.
CHECKS = (
    *("smoke", "streams", "graphs", "torch_wrapper", "torch_backend", "jax_wrapper"),
    *(f"{name}:{shard}" for name in ("scenarios", "random") for shard in range(SHARDS)),
)
TIMED = (
    *("mlm_gather", "mlm_set", "embedding_add", "random_scatter", "message_passing"),
    *("embedding_step", "gcn_step", "gat_grad", "bags_step", "paged_attention", "pagerank"),
    *("mlm_set_grad", "bilinear_splat", "kv_cache", "segment_max", "histogram", "mask_select"),
    *("mask_set", "kmeans_step", "pair_forces", "mlm_head", "experts", "adagrad_step"),
    *("stable_argsort", "sample_tokens", "edges_to_csr", "voxel_means", "small_pick"),
)
NAMES = (*CHECKS, *(f"time:{name}" for name in TIMED))


class Runner:
    def __init__(self, options, package):
        self.options, self.deadline = options, time.monotonic() + options.seconds
        self.lock, self.statuses = threading.Lock(), []
        paths = filter(None, [package, os.environ.get("PYTHONPATH")])
        self.environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(paths),
            "PYTHONUNBUFFERED": "1",
            "IU_CACHE_DIR": "",
            "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
        }
        options.out.mkdir(parents=True, exist_ok=True)
        (options.out / "results.jsonl").write_text("")

    def execute(self, name):
        """Returns a status, and what the check has printed and has logged."""
        left = min(self.deadline - time.monotonic(), self.options.seconds_each)
        if left < 5:
            return "not run", "", ""
        flags = ["--rehearse"] * self.options.rehearse
        command = [sys.executable, __file__, "--inside", f"--scale={self.options.scale}", *flags]
        try:
            done = subprocess.run(
                [*command, name], env=self.environment, capture_output=True, timeout=left
            )
            status = "FAILED" if done.returncode else "passed"
        except subprocess.TimeoutExpired as error:
            done, status = error, "TIMED OUT"
        return status, *(
            (x or b"").decode(errors="replace").strip() for x in (done.stdout, done.stderr)
        )

    def run(self, name):
        start = time.monotonic()
        status, output, log = self.execute(name)
        seconds = round(time.monotonic() - start, 1)
        result = {"check": name, "status": status, "seconds": seconds, "output": output, "log": log}
        summary = output.splitlines() + log.splitlines()[-1:] * (status != "passed")
        with self.lock, (self.options.out / "results.jsonl").open("a") as file:
            self.statuses.append(status)
            print(json.dumps(result), file=file)
            print(f"{name}: {status} in {seconds} s", *summary, sep="; ", flush=True)
        return status

    def run_all(self, names):
        """Checks run side by side, and timings one by one. Without the first, none can pass."""
        if names[0] == "smoke" and self.run(names.pop(0)) != "passed":
            return
        with ThreadPoolExecutor(self.options.jobs) as pool:
            list(pool.map(self.run, [x for x in names if x in CHECKS]))
        for name in names:
            if name not in CHECKS:
                self.run(name)


def run_inside(name, options):
    import checks
    import rehearsal

    kind, _, which = name.partition(":")
    if kind == "time":
        import timing

        return timing.time_workload(which, options.scale, is_rehearsal=options.rehearse)
    check = getattr(checks, f"check_{kind}")
    if which:
        return check(slice(int(which), None, SHARDS), repeats=1 if options.rehearse else 3)
    if not kind.startswith(("torch", "jax")):
        return check()
    with rehearsal.rehearse() if options.rehearse else contextlib.nullcontext():
        return check("cpu" if options.rehearse else "cuda")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="such as smoke, scenarios, time or time:gcn_step")
    parser.add_argument("--out", type=Path, default=Path("kit-results"), help="the output folder")
    parser.add_argument("--seconds", type=float, default=560, help="the time for all")
    parser.add_argument("--seconds-each", type=float, default=150, help="the time for one check")
    parser.add_argument(
        "--jobs", type=int, default=max(2, os.cpu_count() // 2), help="checks at once"
    )
    parser.add_argument("--scale", type=float, default=4, help="multiplies the workloads' sizes")
    parser.add_argument("--rehearse", action="store_true", help="the driver is the simulator")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.inside:
        return run_inside(options.names[0], options)

    wanted = set(options.names or NAMES)
    if unknown := wanted - {*NAMES, *(name.partition(":")[0] for name in NAMES)}:
        parser.error(f"no such check: {', '.join(sorted(unknown))}")
    with tempfile.TemporaryDirectory() as package:
        for wheel in FOLDER.glob("*.whl"):
            zipfile.ZipFile(wheel).extractall(package)
        runner = Runner(options, package)
        runner.run_all([x for x in NAMES if wanted & {x, x.partition(":")[0]}])
    counts = {status: runner.statuses.count(status) for status in runner.statuses}
    print(", ".join(f"{count} {status}" for status, count in counts.items()))
    sys.exit(bool(counts.keys() - {"passed", "not run"}))


if __name__ == "__main__":
    main()
