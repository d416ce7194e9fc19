"""The examples, and the code on the manual's page."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    "name", ["embeddings", pytest.param("graph_network", marks=pytest.mark.slow)]
)
def test_examples_learn(name, capsys):
    runpy.run_path(f"{ROOT}/examples/frameworks/{name}.py", run_name="__main__")
    assert float(capsys.readouterr().out.split()[-1]) > 0.9


def test_the_manual(capsys, monkeypatch, tmp_path):
    """The first block only shows the three calls."""
    page = (ROOT / "docs/frameworks.md").read_text()
    _, *programs = re.findall(r"^```python\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    monkeypatch.chdir(tmp_path)
    Path("model.py").write_text("\n".join(programs))
    runpy.run_path("model.py", run_name="__main__")
    (wanted,) = re.findall(r"^```text\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    assert capsys.readouterr().out == wanted
