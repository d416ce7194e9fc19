"""The corners of the specification, with results worked out from its text."""

import re

import pytest
from tools import FailedError, tool

WAYS = [("--threads=1",), ("--threads=3", "--grain=1"), ("--reference",)]
INT64_MIN, INT64_MAX = -(2**63), 2**63 - 1


def expand_type(text):
    """`2xf32` is short for `tensor<2xf32>`, and `xf32` for `tensor<f32>`."""
    return f"tensor<{text.removeprefix('x')}>" if text[0] in "x?0123456789" else text


def run(op, inputs, *flags):
    """`op` is written without SSA types; each input is `type = literal`, named %a, %b, ..."""
    types, literals = zip(*(text.split(" = ") for text in inputs), strict=True)
    types = list(map(expand_type, types))
    type_of = {f"%{name}": type_ for name, type_ in zip("abcdef", types, strict=False)}

    op, _, result = op.partition(" -> ")
    subscript, rest = op.split("]", 1)
    indices = ", ".join(type_of[name] for name in re.findall("%[a-f]", subscript)[1:])
    signature = types[0] + (f"[{indices}]" if indices else "")
    signature += f" -> {result}" if result else f", {type_of[re.search('%[a-f]', rest)[0]]}"
    result = result or types[0]
    arguments = ", ".join(f"{name}: {type_}" for name, type_ in type_of.items())
    text = f"""func.func @f({arguments}) -> {result} {{
      %r = iu.{op} : {signature}
      return %r : {result}
    }}"""
    return tool("iu-run", "-", *flags, *(f"--input={x}" for x in literals), input=text).strip()


FIVE = "?xi32 = [10, 11, 12, 13, 14]"
CUBE = "2x3x2xi8 = [[[0, 1], [2, 3], [4, 5]], [[6, 7], [8, 9], [10, 11]]]"
EMPTY = "?xi32 = []"
VECTOR = "tensor<?xi32>"

RESULTS = {
    # Subscripts.
    "stop of zero": (f"at %a[0:0] -> {VECTOR}", [FIVE], "[]"),
    "slice from the end": ("at %a[3:] -> tensor<0xi8>", ["3xi8 = [1, 2, 3]"], "[]"),
    "negative step": ("set %a[::-2], %b", [FIVE, "3xi32 = [1, 2, 3]"], "[3, 11, 2, 13, 1]"),
    "extreme step": (f"at %a[::%b] -> {VECTOR}", [FIVE, f"i64 = {INT64_MIN}"], "[14]"),
    "extreme bounds": (f"at %a[{INT64_MIN}:{INT64_MAX}:3] -> {VECTOR}", [FIVE], "[10, 13]"),
    "integer is advanced": (
        "at %a[0, :, %b] -> tensor<2x3xi8>",
        [CUBE, "2xi32 = [1, 0]"],
        "[[1, 3, 5], [0, 2, 4]]",
    ),
    "empty ellipsis separates": (
        "at %a[:, %b, ..., %b] -> tensor<1x2xi8>",
        [CUBE, "1xi32 = [1]"],
        "[[3, 9]]",
    ),
    "unpack": (
        "at %a[*%b] -> tensor<2x2xi8>",
        [CUBE, "2x2xi8 = [[1, 0], [2, 1]]"],
        "[[10, 11], [2, 3]]",
    ),
    "true mask of rank 0": ("at %a[%b, 1] -> tensor<?xi32>", [FIVE, "xi1 = true"], "[11]"),
    "false mask of rank 0": (
        "set %a[%b], %c",
        ["2xi8 = [1, 2]", "xi1 = false", "i8 = 0"],
        "[1, 2]",
    ),
    "count of one broadcasts": (
        "at %a[%b, %c, 0] -> tensor<3xi8>",
        [CUBE, "2xi1 = [0, 1]", "3xi8 = [2, 1, 0]"],
        "[10, 8, 6]",
    ),
    "scalar read": ("at %a[%b] -> i32", [FIVE, "i8 = -1"], "14"),
    "narrow index, long axis": (
        "at %a[%b] -> tensor<1xi16>",
        [f"200xi16 = {list(range(200))}", "1xi8 = [-1]"],
        "[199]",
    ),
    "leading ones": ("set %a[3:], %b", [FIVE, "1x1x2xi32 = [[[1, 2]]]"], "[10, 11, 12, 1, 2]"),
    # Order.
    "last set wins": (
        "set %a[%b], %c",
        ["2xi8 = [0, 0]", "3xi8 = [1, -1, 1]", "3xi8 = [4, 5, 6]"],
        "[0, 6]",
    ),
    "sums in order": (
        "add %a[%b], %c",
        ["1xf32 = [0]", "3xi8 = [0, 0, 0]", "3xf32 = [1e8, -1e8, 1]"],
        "[1.0]",
    ),
    "powers in order": (
        "pow %a[%b], %c",
        ["1xf64 = [-2]", "2xi8 = [0, 0]", "2xf64 = [2, 0.5]"],
        "[2.0]",
    ),
    "every step rounds": (
        "add %a[%b], %c",
        ["1xbf16 = [0]", f"?xi8 = {[0] * 1000}", "bf16 = 1"],
        "[256.0]",
    ),
    "a wide running value rounds once": (
        "add %a[%b], %c acc(f32)",
        ["1xbf16 = [0]", f"?xi8 = {[0] * 1000}", "bf16 = 1"],
        "[1000.0]",
    ),
    "own value": ("set %a[%b], %a", ["3xi8 = [5, 6, 7]", "3xi8 = [1, 2, 0]"], "[7, 5, 6]"),
    "own index": ("set %a[%a], %b", ["3xi8 = [1, 2, 0]", "i8 = 9"], "[9, 9, 9]"),
    "own mask": ("set %a[%a], %b", ["3xi1 = [1, 0, 1]", "i1 = 0"], "[false, false, false]"),
    # Arithmetic.
    "integers wrap": ("add %a[:], %b", ["2xi8 = [127, -128]", "2xi8 = [1, -1]"], "[-128, 127]"),
    "div truncates and never traps": (
        "div %a[:], %b",
        ["4xi32 = [-7, 7, 5, -2147483648]", "4xi32 = [2, -2, 0, -1]"],
        "[-3, -3, 0, -2147483648]",
    ),
    "unsigned div": ("div %a[:], %b unsigned", ["2xi8 = [-2, 5]", "2xi8 = [2, -1]"], "[127, 0]"),
    "negative powers": (
        "pow %a[:], %b",
        ["5xi32 = [2, 1, -1, -1, 0]", "5xi32 = [-1, -5, -3, -2, -1]"],
        "[0, 1, -1, 1, 0]",
    ),
    "unsigned pow": ("pow %a[:], %b unsigned", ["1xi8 = [3]", "i8 = -1"], "[-85]"),
    "unsigned max": ("max %a[:], %b unsigned", ["2xi8 = [-1, 1]", "i8 = 5"], "[-1, 5]"),
    "complex zero powers": (
        "pow %a[:], %b",
        ["3xcomplex<f32> = [0, 0, 2j]", "3xcomplex<f32> = [0, 2, 0]"],
        "[1.0+0.0j, 0.0+0.0j, 1.0+0.0j]",
    ),
    "bf16 subnormals move": (
        "set %a[%b], %c",
        ["1xbf16 = [0]", "i8 = 0", "xbf16 = 9e-41"],
        "[9e-41]",
    ),
    "bf16 subnormals under a mask": (
        "add %a[%b], %c",
        ["?xbf16 = [0, 9e-41]", "?xi1 = [1, 0]", "bf16 = 9e-41"],
        "[9e-41, 9e-41]",
    ),
    "powers of negatives and zeros": (
        "pow %a[:], %b",
        ["5xf32 = [-2, -8, 0, -0, nan]", "5xf32 = [3, 0.5, 0, -1, 0]"],
        "[-8.0, nan, 1.0, -inf, 1.0]",
    ),
    "bf16 subnormals": ("add %a[:], %b", ["1xbf16 = [9e-41]", "bf16 = 9e-41"], "[2e-40]"),
    **{
        f"{op} of zeros and NaN in {element}": (
            f"{op} %a[:], %b",
            [f"4x{element} = [0, -0, nan, 1]", f"4x{element} = [-0, 0, 1, nan]"],
            f"[{zero}, {zero}, nan, nan]",
        )
        for op, zero in (("min", "-0.0"), ("max", "0.0"))
        for element in ("f16", "bf16", "f32", "f64")
    },
    **{
        f"boolean {op}": (f"{op} %a[:], %b", ["3xi1 = [0, 0, 1]", "3xi1 = [0, 1, 1]"], result)
        for ops, result in (
            (("add", "max"), "[false, true, true]"),
            (("mul", "min"), "[false, false, true]"),
        )
        for op in ops
    },
    # Out of bounds.
    **{
        f"read with {flags}": (
            f"at %a[%b] {flags} -> {VECTOR}",
            [FIVE, "?xi64 = [-6, -1, 5, 7]"],
            result,
        )
        for flags, result in (
            ("oob(drop)", "[0, 14, 0, 0]"),
            ("absolute fill(-1 : i32) oob(drop)", "[-1, -1, -1, -1]"),
            ("oob(clip)", "[10, 14, 14, 14]"),
            ("oob(clip) absolute", "[10, 10, 14, 14]"),
            ("oob(wrap)", "[14, 14, 10, 12]"),
        )
    },
    **{
        f"window at {start} with {flags}": (
            f"at %a[%b +: 3] {flags} -> {VECTOR}",
            [FIVE, f"i64 = {start}"],
            result,
        )
        for start, flags, result in (
            (-3, "oob(error)", "[12, 13, 14]"),
            (-1, "oob(drop)", "[14, 0, 0]"),
            (-6, "oob(drop)", "[0, 10, 11]"),
            (INT64_MAX, "oob(drop)", "[0, 0, 0]"),
            (-1, "oob(clip)", "[12, 13, 14]"),
            (-1, "oob(clip) absolute", "[10, 11, 12]"),
            (4, "oob(wrap)", "[14, 10, 11]"),
            (INT64_MAX, "oob(wrap)", "[12, 13, 14]"),
        )
    },
    "window wraps onto itself": (
        "set %a[1 +: 3], %b oob(wrap)",
        ["2xi8 = [0, 0]", "3xi8 = [1, 2, 3]"],
        "[2, 3]",
    ),
    "drop on an empty axis": (f"at %a[%b] oob(drop) -> {VECTOR}", [EMPTY, "1xi8 = [0]"], "[0]"),
    "no index for an empty axis": (f"at %a[%a] oob(clip) -> {VECTOR}", [EMPTY], "[]"),
    "fill of NaN": ("at %a[5] oob(drop) fill(0x7FC00000 : f32) -> f32", ["1xf32 = [0]"], "nan"),
    "complex fill": (
        "at %a[5] oob(drop) fill(#complex.number<:f32 1.0, -2.0>) -> complex<f32>",
        ["1xcomplex<f32> = [0]"],
        "1.0-2.0j",
    ),
    "dropped indices break no promise": (
        "add %a[%b], %c oob(drop) unique sorted",
        [FIVE, "4xi8 = [1, 9, 9, -1]", "i32 = 5"],
        "[10, 16, 12, 13, 19]",
    ),
    "runs continue past a dropped index": (
        "set %a[%b], %c oob(drop) sorted",
        ["2xi8 = [0, 0]", "6xi8 = [0, 0, 9, 0, 9, 0]", "6xi8 = [1, 2, 3, 4, 5, 6]"],
        "[6, 0]",
    ),
}

FAILURES = {
    "one past the end": (
        "set %a[%b], %c",
        [FIVE, "2xi8 = [0, 5]", "i32 = 1"],
        "index 5 is out of bounds for axis 0 with size 5",
    ),
    "too negative": (
        "at %a[%b] -> i32",
        [FIVE, "i8 = -6"],
        "index -6 is out of bounds for axis 0 with size 5",
    ),
    "beyond 32 bits": (
        f"at %a[%b] -> {VECTOR}",
        [FIVE, "1xi64 = [4294967297]"],
        "index 4294967297 is out of bounds for axis 0 with size 5",
    ),
    "lowest index": (
        f"at %a[%b] -> {VECTOR}",
        [FIVE, f"1xi64 = [{INT64_MIN}]"],
        f"index {INT64_MIN} is out of bounds for axis 0 with size 5",
    ),
    "absolute": (
        f"at %a[%b] absolute -> {VECTOR}",
        [FIVE, "1xi8 = [-1]"],
        "index -1 is out of bounds for axis 0 with size 5",
    ),
    "later axis": (
        "at %a[..., %b] -> tensor<2x3xi8>",
        [CUBE, "index = 2"],
        "index 2 is out of bounds for axis 2 with size 2",
    ),
    "empty axis": ("at %a[0] -> i32", [EMPTY], "index 0 is out of bounds for axis 0 with size 0"),
    "wrap on an empty axis": (
        "at %a[0] oob(wrap) -> i32",
        [EMPTY],
        "cannot wrap an index into axis 0 with size 0",
    ),
    "window": (
        f"at %a[%b +: 3] -> {VECTOR}",
        [FIVE, "i8 = 3"],
        "window of length 3 at index 3 is out of bounds for axis 0 with size 5",
    ),
    "long window": (
        f"at %a[0 +: 6] oob(clip) -> {VECTOR}",
        [FIVE],
        "window of length 6 does not fit in axis 0 with size 5",
    ),
    "zero step": (f"at %a[::%b] -> {VECTOR}", [FIVE, "i8 = 0"], "slice step cannot be zero"),
    "mask": (
        f"at %a[%b] -> {VECTOR}",
        [FIVE, "?xi1 = [1]"],
        "mask of size 1 does not match axis 0 with size 5",
    ),
    "dynamic 1 in a value": (
        "set %a[:], %b",
        [FIVE, "?xi32 = [1]"],
        "value has size 1 on axis 0, but the selection has 5",
    ),
    "dynamic 1 in an index": (
        "at %a[%b, %c, 0] -> tensor<?xi8>",
        [CUBE, "?xi8 = [0, 1]", "?xi8 = [1]"],
        "index arrays of sizes 2 and 1 do not broadcast together",
    ),
    "static result": (
        "at %a[1:] -> tensor<3xi32>",
        [FIVE],
        "selection has size 4 on axis 0, but the result type has 3",
    ),
    "huge result": (
        f"at %a[0 +: {2**62}] oob(wrap) -> {VECTOR}",
        [FIVE],
        "cannot allocate a tensor this large",
    ),
    "not unique": (
        "add %a[%b], %c unique",
        [FIVE, "3xi8 = [4, 0, -1]", "i32 = 1"],
        "broken promise 'unique': index number 2 repeats an earlier position",
    ),
    "not sorted": (
        f"at %a[%b] sorted -> {VECTOR}",
        [FIVE, "3xi8 = [0, -1, 3]"],
        "broken promise 'sorted': index number 2 lies before the one preceding it",
    ),
}


@pytest.mark.parametrize(("op", "inputs", "wanted"), RESULTS.values(), ids=RESULTS)
def test_result(op, inputs, wanted):
    for way in WAYS:
        assert run(op, inputs, "--check-promises", *way) == wanted


@pytest.mark.parametrize(("op", "inputs", "message"), FAILURES.values(), ids=FAILURES)
def test_failure(op, inputs, message):
    for way in WAYS:
        with pytest.raises(FailedError) as failure:
            run(op, inputs, "--check-promises", *way)
        assert str(failure.value) == f"<stdin>:2:12: error: {message}\n"
