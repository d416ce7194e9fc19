"""Kills the recommender in the middle of its second save, and resumes it on more ranks.

python kill_and_resume.py FOLDER
"""

import contextlib
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

SCRIPT = Path(__file__).with_name("recommender.py")


def start(ranks: int, folder: Path) -> "subprocess.Popen[bytes]":
    command = ["mpiexec", "-n", str(ranks), sys.executable, str(SCRIPT), str(folder)]
    # NumPy's BLAS would reserve memory for each core.
    return subprocess.Popen(command, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"})


def find_leaves(process: int) -> list[int]:
    """Returns the ranks, which are the launcher's descendants that have no children."""
    children = Path(f"/proc/{process}/task/{process}/children").read_text().split()
    return [leaf for child in children for leaf in find_leaves(int(child))] or [process]


def count_bytes(path: Path) -> int:
    with contextlib.suppress(FileNotFoundError):
        return path.stat().st_size
    return 0


def main(folder: Path) -> None:
    job, partial = start(3, folder), folder / "table-000040.npy.partial"
    while count_bytes(partial) < 10**8:
        if job.poll() is not None:
            sys.exit("the job has ended before it could be killed; use an empty folder")
        time.sleep(0.001)
    for rank in find_leaves(job.pid):
        with contextlib.suppress(ProcessLookupError):
            os.kill(rank, signal.SIGKILL)
    job.wait()
    print(f"killed in the middle of a save, after {count_bytes(partial) // 10**6} MB", flush=True)
    sys.exit(start(4, folder).wait())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
