"""What a person at a terminal or in an editor sees first."""

import json
import re
import subprocess

import pytest
from tools import BIN, run, tool


@pytest.mark.parametrize(
    ("name", "own"),
    [
        ("iu-compile", "--header"),
        ("iu-lsp-server", "--log"),
        ("iu-opt", "--iu-lower-to-cuda"),
        ("iu-opt", "--iu-fuse"),
        ("iu-run", "--entry"),
    ],
)
def test_help_lists_the_tools_own_options(name, own):
    # The options of a pass are indented further than the pass.
    options = re.findall(r"^  (--[\w-]+)", tool(name, "--help"), re.MULTILINE)
    assert own in options
    assert len(options) < 70
    assert name != "iu-opt" or all("iu" in option for option in options)


@pytest.mark.parametrize(
    ("flag", "pattern"), [("--help-list", r"(?m)^ {6}--[\w-]+(?= )"), ("--show-dialects", r"\w+")]
)
def test_optimizer_has_all_of_upstream(flag, pattern):
    stock = {x.strip() for x in re.findall(pattern, run("mlir-opt", flag)) if "test" not in x}
    assert len(stock) > 30
    assert stock <= {x.strip() for x in re.findall(pattern, tool("iu-opt", flag))}


def test_language_server_reports_a_bad_subscript():
    text = """func.func @f(%x: tensor<3xf32>) -> f32 {
      %r = iu.at %x[0, 1] : tensor<3xf32> -> f32
      return %r : f32
    }"""
    document = {"uri": "file:///a.mlir", "languageId": "mlir", "version": 1, "text": text}
    requests = (
        {"id": 0, "method": "initialize", "params": {"capabilities": {}}},
        {"method": "textDocument/didOpen", "params": {"textDocument": document}},
        {"id": 1, "method": "shutdown"},
        {"method": "exit"},
    )
    bodies = (json.dumps({"jsonrpc": "2.0", **request}).encode() for request in requests)
    stream = b"".join(b"Content-Length: %d\r\n\r\n%s" % (len(body), body) for body in bodies)
    printed = subprocess.check_output([BIN / "iu-lsp-server"], input=stream, timeout=60)
    replies = map(json.loads, re.split(rb"Content-Length: \d+\r\n\r\n", printed)[1:])
    (published,) = (reply["params"] for reply in replies if "params" in reply)
    (diagnostic,) = published["diagnostics"]
    assert diagnostic["range"]["start"]["line"] == 1
    assert diagnostic["message"].startswith("'iu.at' op")
