"""The commands `iu-compile`, `iu-opt` and `iu-run`, which the native module holds."""

import os
import signal
import sys

from . import _native
from ._transforms.libraries import RUNTIME


def _run(tool: str) -> int:
    for number in signal.SIGINT, signal.SIGPIPE:
        signal.signal(number, signal.SIG_DFL)
    return _native.run_tool([os.fsencode(x) for x in (tool, *sys.argv[1:])], os.fsencode(RUNTIME))


def iu_compile() -> int:
    return _run("iu-compile")


def iu_opt() -> int:
    return _run("iu-opt")


def iu_run() -> int:
    return _run("iu-run")
