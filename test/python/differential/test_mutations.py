"""Whatever valid program a pass or a pipeline is given, it ends with a result or a diagnostic."""

import re
import subprocess

import pytest
from mutations import mutate
from tools import BIN, cap_memory, tool

PASSES = re.findall(r"^ {2,4}(--(?:iu|convert)-[\w-]+)", tool("iu-opt", "--help"), re.MULTILINE)
SEPARATOR = "// -----\n"
BATCH = 50
# For a mutant with a huge extent, MLIR's parser may ask for all of a machine's memory.
CAP = cap_memory(2**32)


def optimize(programs, *flags):
    """Returns what iu-opt makes of each program, or None if it crashes on any."""
    command = [BIN / "iu-opt", "--split-input-file", "--mlir-disable-threading", *flags]
    text = "".join(f"{program}\n{SEPARATOR}" for program in programs)
    done = subprocess.run(
        command, input=text, capture_output=True, text=True, errors="replace", timeout=300, **CAP
    )
    return done.stdout.split(SEPARATOR)[: len(programs)] if done.returncode in (0, 1) else None


@pytest.fixture(scope="module")
def batches(request):
    """The valid programs among the mutants, by seed."""
    first, count = map(request.config.getoption, ("first_seed", "cases"))
    batches = []
    for start in range(first, first + count, BATCH):
        mutants = {seed: mutate(seed) for seed in range(start, start + BATCH)}
        # One mutant can spoil a batch: it may exceed a limit on text, or crash MLIR's parser.
        printed = optimize(mutants.values()) or []
        if len(printed) < len(mutants):
            printed = [(optimize([text]) or [""])[0] for text in mutants.values()]
        valid = (seed for seed, text in zip(mutants, printed, strict=True) if "func" in text)
        batches.append({seed: mutants[seed] for seed in valid})
    assert sum(map(len, batches)) > count / 5
    return batches


@pytest.mark.parametrize("flag", PASSES)
def test_pass_does_not_crash(batches, flag):
    for batch in batches:
        if optimize(batch.values(), flag) is None:
            culprits = {seed: x for seed, x in batch.items() if optimize([x], flag) is None}
            pytest.fail("\n".join(f"seed {seed}:\n{x}" for seed, x in culprits.items()))
