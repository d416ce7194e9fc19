"""Writes a traced function as a shared library."""

import contextlib
import os
import uuid
from pathlib import Path
from typing import TypeAlias

from .. import _native
from .._core.device import fetch
from .._core.dtypes import to_dtype
from .._core.trace import Trace

FilePath: TypeAlias = str | os.PathLike[str]

RUNTIME = Path(_native.__file__).with_name("libIURuntime.a")


def _write_all(files: dict[Path, bytes]) -> None:
    """Changes no file until all are complete. A process that has loaded one keeps the old."""
    temporaries = {path: path.with_name(f".iu-{uuid.uuid4().hex}.tmp") for path in files}
    with contextlib.ExitStack() as cleanup:
        for path, temporary in temporaries.items():
            if path.exists() and not path.is_file():
                raise ValueError(f"cannot replace '{path}', which is not a regular file")
            if not path.parent.is_dir():
                raise FileNotFoundError(f"cannot write '{path}', since its folder does not exist")
            cleanup.callback(temporary.unlink, missing_ok=True)
            temporary.write_bytes(files[path])
            if path.exists():
                temporary.chmod(path.stat().st_mode)
        for path, temporary in temporaries.items():
            temporary.replace(path)


def save_library(
    trace: Trace, path: FilePath, header: FilePath | None, prefix: str | None, cpu: str
) -> None:
    targets = [Path(x).resolve() for x in (path, header) if x is not None]
    if len(set(targets)) < len(targets):
        raise ValueError(f"cannot write both the library and its header to '{path}'")
    if prefix is None:
        prefix = Path(path).name.partition(".")[0].removeprefix("lib")
        prefix = prefix.encode("ascii", "replace").decode()
    elif not (prefix.isascii() and prefix.isidentifier()):
        raise ValueError(f"expected a C identifier as the prefix, but found {prefix!r}")
    constants = [x.astype(to_dtype(x.dtype)).tobytes() for x in map(fetch, trace.captured)]
    contents = trace.builder.build_library(
        os.fsencode(path), os.fsencode(RUNTIME), cpu, prefix, constants
    )
    _write_all(dict(zip(targets, contents, strict=False)))
