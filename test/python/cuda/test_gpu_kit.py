"""The correctness part of the kit for real GPUs runs on the simulated one."""

import json
import subprocess
import sys

from assemble import build
from device import get_environment
from tools import get_libraries


def test_kit(tmp_path):
    def run_kit(*arguments, **settings):
        environment = get_environment(**settings)
        environment.pop("PYTHONPATH", None)
        command = [sys.executable, tmp_path / "run.py", "--only=cases", "--repeats=1", *arguments]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    build(tmp_path, count=12, scale=0.001)
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    assert not any(get_libraries(path) for path in tmp_path.glob("*_*.so"))
    assert run_kit() == (0, f"{len(manifest['cases'])} cases in two variants for sm_90: 0 failed\n")
    assert run_kit("sort", chip=80) == (0, "1 cases in two variants for sm_80: 0 failed\n")
    assert run_kit(chip=0) == (1, "the NVIDIA driver finds no GPU\n")

    library = tmp_path / "cases_sm_90.so"
    library.write_bytes(library.read_bytes().replace(b"add.rn.f32", b"sub.rn.f32"))
    status, output = run_kit("sort")
    assert (status, output.partition(":")[0]) == (1, "FAILED sort (sm_90)")
