"""Runs test code on several MPI ranks."""

import functools
import inspect
import os
import sys
from pathlib import Path

import numpy as np
import pytest
from tools import run

# `scripts/setup.sh mpi` has put MPICH there, under the name that mpi4py knows.
MPI4PY = {
    "LD_LIBRARY_PATH": f"{sys.prefix}/lib:{os.environ.get('LD_LIBRARY_PATH', '')}".rstrip(":")
}


def launch(count, *command, **options):
    """Returns what `count` processes print. All must succeed."""
    return run("mpiexec", "-n", str(count), *map(str, command), **options)


def run_on_ranks(count, module, name, *arguments):
    """Calls a function of the file `module` on each rank. The first exception ends all."""
    call = f"import runpy; runpy.run_path({module!r})[{name!r}]"
    code = f"{call}.body(*{arguments!r})"
    path = os.pathsep.join([str(Path(__file__).parent), os.environ.get("PYTHONPATH", "")])
    environment = os.environ | {"PYTHONPATH": path} | MPI4PY
    return launch(count, sys.executable, "-m", "mpi4py", "-c", code, env=environment)


def on_ranks(*counts):
    """Makes a test whose body runs on all ranks, in a folder that they share."""

    def decorate(function):
        def body(folder, arguments):
            os.chdir(folder)
            function(**arguments)

        @functools.wraps(function)
        def test(count, tmp_path, **arguments):
            module = inspect.getfile(function)
            run_on_ranks(count, module, function.__name__, str(tmp_path), arguments)

        names = ["count", "tmp_path", *inspect.signature(function).parameters]
        test.__signature__ = inspect.Signature(
            [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY) for name in names]
        )
        test.body = body
        return pytest.mark.parametrize("count", counts)(test)

    return decorate


def get_world():
    """Importing mpi4py starts MPI, which the process of pytest must not do."""
    from mpi4py import MPI

    return MPI.COMM_WORLD


def join(own):
    """Concatenates the batches of all ranks."""
    return np.concatenate(get_world().allgather(own))
