"""Random reads and updates, tiled and fused by upstream's transform ops, against NumPy."""

import re

import numpy as np
import pytest
from generator import Generator
from outcomes import assert_matches_numpy
from tools import FailedError, Program, assert_same_bits, tool

HANDLE = "!transform.any_op"


def generate(seed):
    """Returns a case whose result can be tiled, with the result's type and its extents."""
    for attempt in range(100):
        generator = Generator((seed, attempt))
        with np.errstate(all="ignore"):
            case = generator.case()
        extents = re.findall(r"(\d+|\?)x", generator.result_type)
        if extents and "0" not in extents:
            return case, generator.result_type, extents
    raise AssertionError("no result can be tiled")


def add_consumer(text, type_, extents):
    """Passes the result through a `linalg.copy`."""
    dynamic = [axis for axis, extent in enumerate(extents) if extent == "?"]
    lines = [
        *(f"%c{axis} = arith.constant {axis} : index" for axis in dynamic),
        *(f"%d{axis} = tensor.dim %r, %c{axis} : {type_}" for axis in dynamic),
        f"%empty = tensor.empty({', '.join(f'%d{axis}' for axis in dynamic)}) : {type_}",
        f"%copy = linalg.copy ins(%r : {type_}) outs(%empty : {type_}) -> {type_}",
    ]
    return text.replace("return %r", "\n  ".join([*lines, "return %copy"]))


def write_script(way, op, sizes):
    def match(name):
        return f'transform.structured.match ops{{["{name}"]}} in %root : ({HANDLE}) -> {HANDLE}'

    def returning(count):
        return f"({HANDLE}) -> ({', '.join([HANDLE] * count)})"

    count = 1 + np.count_nonzero(sizes)
    tile = "transform.structured.tile_using"
    steps = {
        "for": f"%t:{count} = {tile}_for %op tile_sizes {sizes} : {returning(count)}",
        "forall": f"%t:2 = {tile}_forall %op tile_sizes {sizes} : {returning(2)}",
        "threads": f"%t:2 = {tile}_forall %op num_threads {sizes} : {returning(2)}",
        "fuse": f"%t:{count} = transform.structured.fuse %copy tile_sizes {sizes}"
        f" : {returning(count)}",
        "containing": f"""%t:2 = {tile}_forall %copy tile_sizes {sizes} : {returning(2)}
    %f:2 = transform.structured.fuse_into_containing_op %op into %t#1
        : ({HANDLE}, {HANDLE}) -> ({HANDLE}, {HANDLE})""",
    }
    return f"""module attributes {{transform.with_named_sequence}} {{
  transform.named_sequence @__transform_main(%root: {HANDLE} {{transform.readonly}}) {{
    %op = {match(f"iu.{op}")}
    %copy = {match("linalg.copy")}
    {steps[way]}
    transform.yield
  }}
}}
"""


def fails(run):
    try:
        run()
    except FailedError:
        return True
    return False


def test_tiles(seed, tmp_path):
    case, type_, extents = generate(seed)
    rng = np.random.default_rng(seed)
    way = ("for", "forall", "threads", "fuse", "containing")[seed % 5]
    # Upstream cannot share out a loop that it knows to be empty.
    if way == "threads" and (case.wanted is None or case.wanted[0].size == 0):
        way = "forall"
    sizes = rng.choice([0, 0, 1, 2, 3, 4], len(extents)).tolist()
    if not any(sizes):
        sizes[rng.integers(len(sizes))] = 2
    is_fused = way in ("fuse", "containing")
    text = add_consumer(case.text, type_, extents) if is_fused else case.text
    print(text, way, sizes)

    program = Program(tmp_path, text, case.inputs, case.num_results)
    if case.wanted is None and (
        fails(program.transform) or not fails(lambda: program.run("--reference"))
    ):
        pytest.skip("the program is invalid, or makes a false promise")
    script = tmp_path / "script.mlir"
    script.write_text(write_script(way, case.op, sizes))
    program.transform(
        f"--transform-preload-library=transform-library-paths={script}",
        "--transform-interpreter",
        "--resolve-shaped-type-result-dims",
    )
    # No read or update is left outside the loops.
    assert not re.search(r"^ {4}%\w+ = iu\.", program.path.read_text(), re.M)

    flags = ["--check-promises"] * case.check_promises + ["--threads=3", "--grain=1"] * (seed % 2)
    if case.wanted is None:
        # Only a loop without iterations may skip the checks.
        assert fails(lambda: program.run(*flags)) or program.run(*flags)[0].size == 0
        return
    results = program.run(*flags)
    assert_matches_numpy(results[0], case.wanted[0], case.op)
    for found, wanted in zip(results[1:], case.wanted[1:], strict=True):
        assert_same_bits(found, wanted)


def test_reified_shapes(program_seed, tmp_path):
    case, type_, extents = generate(program_seed)
    if case.wanted is None:
        pytest.skip("the call fails")
    axes, types = range(len(extents)), ", ".join(["index"] * len(extents))
    lines = [
        *(f"%c{axis} = arith.constant {axis} : index" for axis in axes),
        *(f"%d{axis} = tensor.dim %r, %c{axis} : {type_}" for axis in axes),
        f"return {', '.join(f'%d{axis}' for axis in axes)} : {types}",
    ]
    text = re.sub(r"-> \(.*\) {$", f"-> ({types}) {{", case.text, count=1, flags=re.M)
    text = re.sub(r"return %r.*", "\n  ".join(lines), text)
    text = tool("iu-opt", "--resolve-shaped-type-result-dims", input=text)
    assert not re.search(r"= iu\.", text)
    found = Program(tmp_path, text, case.inputs, len(extents)).run("--reference")
    assert tuple(found) == case.wanted[0].shape
