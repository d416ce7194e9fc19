"""A sanitized build must see a fault in generated code."""

import subprocess

import pytest
from tools import BIN, IS_SANITIZED


@pytest.mark.skipif(not IS_SANITIZED, reason="needs `make sanitize`")
@pytest.mark.parametrize("width", [1, 19])
def test_write_past_the_end_is_reported(width):
    x = f"tensor<?x{width}xf32>"
    text = f"""func.func @f(%x: {x}, %i: index, %v: f32) -> {x} {{
      %y = iu.set %x[%i], %v oob(unchecked) : {x}[index], f32
      return %y : {x}
    }}"""
    command = [BIN / "iu-run", "-", f"--input={[[0] * width]}", "--input=1", "--input=5"]
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    assert "ERROR: AddressSanitizer" in done.stderr
    assert "WRITE of size" in done.stderr
