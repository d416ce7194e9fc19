"""Each pass has an example in its description, and a lit test of its own name.

A description ends with two blocks. The first is a whole program; if it needs options, its first
line is a comment with the whole flag. The second is what the pass prints, with or without the
enclosing `module`, or a `text` block with its error. Whitespace is ignored, and `...` stands for
any text. A value may have any name, if all its uses agree, but for arguments and integer constants.
"""

import re
import shlex

import pytest
from tools import ROOT, FailedError, tool


def read_passes():
    """Returns the TableGen definition of each pass, by its flag."""
    return {
        match[1]: match[0]
        for path in sorted(ROOT.glob("include/**/Passes.td"))
        for match in re.finditer(r'^def \w+\s*: \w+<\s*"(.*?)".*?^}', path.read_text(), re.M | re.S)
    }


PASSES = read_passes()


def matches(wanted, printed):
    pattern, groups = [], {}
    for token in re.findall(r"\.\.\.|%\w+|\S", wanted):
        if token == "...":
            pattern.append(".*?")
        elif token in groups:
            pattern.append(rf"(?P={groups[token]})\b")
        elif re.match(r"%(?!arg\d|c\d)\w", token):
            groups[token] = f"value{len(groups)}"
            pattern.append(rf"(?P<{groups[token]}>%\w+)\b")
        else:
            pattern.append(re.escape(token))
    body = re.sub(r"^module \{$(.*)^}$", r"\1", printed, flags=re.M | re.S)
    expression = re.compile(" ?".join(pattern), re.S)
    return any(expression.fullmatch(" ".join(text.split())) for text in (printed, body))


def test_matching():
    printed = "module {\n  %0 = a %arg0\n  %1 = b %0, %c2\n}\n"
    assert matches("%x = a %arg0  %y = b %x, %c2", printed)
    assert matches("... b %0, ...", printed)
    assert not matches("%x = a %arg0", printed)
    assert not matches("%x = a %arg1 ...", printed)
    assert not matches("... %y = b %y, %c2", printed)
    assert not matches("... %c3", printed)


def test_no_pass_is_missed():
    listed = tool("iu-opt", "--help").split("Passes:")[1].split("Pass Pipelines:")[0]
    flags = set(re.findall(r"^ {2}--([\w-]*iu[\w-]*)", listed, re.M))
    assert PASSES.keys() <= flags
    # These run whole pipelines, and have no TableGen definition.
    assert flags - PASSES.keys() <= {"iu-report-copies", "iu-report-kernels", "iu-verify-inplace"}


@pytest.mark.parametrize("flag", PASSES)
def test_example(flag):
    blocks = re.findall(r"^ *```(\w+)\n(.*?)^ *```", PASSES[flag], re.M | re.S)[-2:]
    assert [language for language, _ in blocks] in (["mlir", "mlir"], ["mlir", "text"])
    (_, program), (language, wanted) = blocks
    comment = re.match(rf" *// (--{flag}=.*)", program)
    arguments = shlex.split(comment[1]) if comment else [f"--{flag}"]

    if language == "text":
        with pytest.raises(FailedError) as error:
            tool("iu-opt", *arguments, input=program)
        assert matches(f"...{wanted}...", str(error.value)), error.value
    else:
        printed = tool("iu-opt", *arguments, input=program)
        assert matches(wanted, printed), printed
        assert not matches(wanted, tool("iu-opt", input=program)), "the example shows no change"


@pytest.mark.parametrize("flag", PASSES)
def test_lit_file(flag):
    paths = list(ROOT.glob(f"test/**/{flag.replace('iu-', '')}.mlir"))
    command = re.compile(rf"^// RUN:.* --{flag}(?![\w-])", re.M)
    assert any(command.search(path.read_text()) for path in paths), paths
