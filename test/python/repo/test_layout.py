"""Dependencies point one way, as the tables of docs/architecture.md say."""

import ast
import re

from tools import ROOT


def read_layers(heading):
    """Returns, for each folder of a table, all those that it may use."""
    table = (ROOT / "docs/architecture.md").read_text().split(heading)[1].split("\n\n")[0]
    allowed = {}
    for row in table.splitlines()[2:]:
        folders, _, uses = (re.findall(r"`(\w+)", cell) for cell in row.split("|")[1:4])
        for folder in folders:
            allowed[folder] = {folder}.union(*(allowed[used] for used in uses))
    return allowed


def test_includes():
    allowed = read_layers("| Folder of `lib` |")
    assert allowed.keys() == {path.name for path in (ROOT / "lib").glob("*/")}
    for folder, uses in allowed.items():
        for root in ("lib", "include/IndexedUpdate"):
            for path in (ROOT / root / folder).rglob("*.[ch]*"):
                # `CallError.h` needs only the runtime, and is public only for `Execution`.
                text = path.read_text().replace("Execution/CallError.h", "Runtime/Status.h")
                included = re.findall(r'#include "(?:IndexedUpdate/)?([A-Z]\w+)/\w', text)
                assert set(included) - {"IndexedUpdate"} <= uses, path


def test_imports():
    package = ROOT / "python/indexed_update"
    allowed = read_layers("| Package of `indexed_update` |")
    assert allowed.keys() == {path.parent.name for path in package.glob("*/__init__.py")}
    for folder, uses in allowed.items():
        for path in (package / folder).glob("*.py"):
            # An import under `TYPE_CHECKING` is not at the top level, and does not count.
            imports = [x for x in ast.parse(path.read_text()).body if isinstance(x, ast.ImportFrom)]
            imported = {x.module.partition(".")[0] for x in imports if x.level == 2 and x.module}
            assert imported <= uses, path
