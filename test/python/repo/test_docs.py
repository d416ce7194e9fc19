"""The programs and the terminal sessions in the documentation."""

import doctest
import re
import shlex
import sys

import pytest
from tools import BIN, BUILD, ROOT, FailedError, run, tool

from indexed_update._core.formulas import FORMULAS
from indexed_update._numpy.table import FUNCTIONS

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def get_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [p for p in PAGES if get_blocks(p, "mlir")], ids=lambda p: p.name)
def test_programs_compile(page):
    for program in get_blocks(page, "mlir"):
        # Only code that has the runtime can use MPI.
        options = "=on-failure=status" if "iu.sharded" in program else ""
        assert "llvm.func" in tool("iu-opt", f"--iu-lower-to-cpu{options}", input=program)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if get_blocks(p, "console")], ids=lambda p: p.name
)
def test_terminal_sessions(page, tmp_path):
    program = get_blocks(page, "mlir")[0]
    (tmp_path / re.match(r"// (\w+\.mlir)", program)[1]).write_text(program)
    commands = re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", "".join(get_blocks(page, "console")), re.M)
    assert commands
    for command, wanted in commands:
        try:
            printed = tool(*shlex.split(command), cwd=tmp_path)
        except FailedError as error:
            printed = str(error)
        assert doctest.OutputChecker().check_output(wanted, printed, doctest.ELLIPSIS), printed


@pytest.mark.parametrize("page", [p for p in PAGES if get_blocks(p, "pycon")], ids=lambda p: p.name)
def test_python_sessions(page):
    text = "".join(get_blocks(page, "pycon"))
    session = doctest.DocTestParser().get_doctest(text, {}, page.name, None, 0)
    assert doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(session).failed == 0


def test_manual_lists_exactly_the_supported_functions():
    table = (ROOT / "docs/python.md").read_text().split("| Kind | Functions |")[1].split("\n\n")[0]
    supported = {function.__name__ for function in (*FORMULAS, *FUNCTIONS)}
    assert set(re.findall(r"`(\w+)`", table)) == supported | {"divmod", "matmul"}


def test_every_constraint_has_a_check_and_a_test():
    specified = set(re.findall(r"^\| C(\d+) ", (ROOT / "docs/specification.md").read_text(), re.M))
    tested = set(re.findall(r"func @c(\d+)_", (ROOT / "test/IR/invalid.mlir").read_text()))
    sources = [*(ROOT / "lib/IR").glob("*.cpp"), ROOT / "include/IndexedUpdate/IR/Ops.td"]
    checked = {n for path in sources for n in re.findall(r"\bC(\d+)\b", path.read_text())}
    assert specified == tested == checked


def test_reference_has_every_op_and_pass():
    reference = "".join(page.read_text() for page in (BUILD / "docs").glob("*.md"))
    ops = re.findall(r"\biu\.([a-z_]+)\b", (ROOT / "docs/specification.md").read_text())
    help_text = tool("iu-opt", "--help").split("Passes:")[1]
    passes = re.findall(r"^ {2}-(-[\w-]*iu[\w-]*)", help_text, re.M)
    documented = set(re.findall(r"^### `(?:iu\.)?([\w-]+)`", reference, re.M))
    assert len(passes) > 30
    # Four attributes, and three passes that run whole pipelines, are described by hand.
    by_hand = {"cause", "donate", "layout", "sharded"}
    by_hand |= {"-iu-report-copies", "-iu-report-kernels", "-iu-verify-inplace"}
    assert {*ops, *passes} - documented == by_hand


def test_demo(tmp_path):
    printed = run(sys.executable, ROOT / "examples/demo/demo.py", BIN / "iu-run", tmp_path)
    assert printed.count("matches NumPy bit for bit") == 3


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"^```.*?^```|`[^`]*`", "", page.read_text(), flags=re.M | re.S)
    for path, anchor in re.findall(r"\]\((?!http)([^#)]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", x.lower()).replace(" ", "-") for x in headings]
