"""Upstream's elementwise ops, which programs use in `iu.apply` and around it, against NumPy."""

import math
import re
from fractions import Fraction

import numpy as np
import pytest
from tools import DTYPES, Program

UNARY_MATH = {
    **{
        name: getattr(np, name)
        for name in ["cbrt", "ceil", "cos", "cosh", "exp", "exp2", "expm1", "floor"]
    },
    **{
        name: getattr(np, name)
        for name in ["log", "log10", "log1p", "log2", "sin", "sinh", "sqrt", "tan", "tanh"]
    },
    **{f"a{name}": getattr(np, f"arc{name}") for name in ["cos", "sin", "sinh", "tan", "tanh"]},
    "absf": np.abs,
    "erf": np.vectorize(math.erf),
    "erfc": np.vectorize(math.erfc),
    "roundeven": np.rint,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "trunc": np.trunc,
}
FLOAT_OPS = {
    **{f"math.{name} %x": lambda x, _, f=f: f(x) for name, f in UNARY_MATH.items()},
    "arith.negf %x": lambda x, _: -x,
    "arith.remf %x, %y": np.fmod,
    "arith.maxnumf %x, %y": np.fmax,
    "arith.minnumf %x, %y": np.fmin,
    "math.atan2 %x, %y": np.arctan2,
    "math.copysign %x, %y": np.copysign,
    "math.fma %x, %y, %x": lambda x, y: x * y + x,
}
INTEGER_OPS = {
    "arith.andi %x, %y": np.bitwise_and,
    "arith.xori %x, %y": np.bitwise_xor,
    "arith.shli %x, %y": np.left_shift,
    "arith.shrsi %x, %y": np.right_shift,
    "arith.remsi %x, %y": np.fmod,
    "arith.floordivsi %x, %y": np.floor_divide,
    "arith.ceildivsi %x, %y": lambda x, y: -(-x // y),
    "math.absi %x": lambda x, _: np.abs(x),
    "math.ipowi %x, %y": np.power,
}
COMPLEX_OPS = {
    **{
        f"complex.{name} %x": lambda x, _, name=name: getattr(np, name)(x)
        for name in ["conj", "cos", "exp", "log", "sin", "sqrt", "tan", "tanh"]
    },
    "complex.div %x, %y": np.divide,
}
TOLERANCES = {"f16": 2e-3, "bf16": 1e-2, "f32": 1e-5, "f64": 1e-13}


def check(folder, element, ops, x, y, tolerance):
    type_ = f"tensor<?x{element}>"
    updates = "\n".join(
        f"""%{i} = iu.apply %a[:], %b : {type_}, {type_} {{
        ^bb0(%x: {element}, %y: {element}):
          %new = {op} : {element}
          iu.yield %new : {element}
        }}"""
        for i, op in enumerate(ops)
    )
    types = ", ".join([type_] * len(ops))
    text = f"""func.func @f(%a: {type_}, %b: {type_}) -> ({types}) {{
      {updates}
      return {", ".join(f"%{i}" for i in range(len(ops)))} : {types}
    }}"""
    x, y = x.astype(DTYPES[element]), y.astype(DTYPES[element])
    wide = {"i": x.dtype, "c": complex}.get(x.dtype.kind, float)
    program = Program(folder, text, [x, y], len(ops))
    for way in ([], ["--reference"]):
        for found, (op, function) in zip(program.run(*way), ops.items(), strict=True):
            wanted = function(x.astype(wide), y.astype(wide))
            np.testing.assert_allclose(found.astype(wide), wanted, rtol=tolerance, err_msg=op)


@pytest.mark.parametrize("element", TOLERANCES)
def test_floats(tmp_path, element):
    # The small value shows a `log1p` or an `expm1` that adds or subtracts 1.
    x = np.append(np.linspace(0.05, 0.95, 36), 1e-4)
    check(tmp_path, element, FLOAT_OPS, x, np.linspace(-0.5, 2.3, 37), TOLERANCES[element])


@pytest.mark.parametrize("element", ["i8", "i64"])
def test_integers(tmp_path, element):
    check(tmp_path, element, INTEGER_OPS, np.arange(-35, 35), np.arange(70) % 7 + 1, 0)


@pytest.mark.parametrize("part", ["f32", "f64"])
def test_complex_numbers(tmp_path, part):
    x = np.linspace(-1 + 0.3j, 1.5 - 0.9j, 10)
    check(tmp_path, f"complex<{part}>", COMPLEX_OPS, x, x[::-1], TOLERANCES[part])


@pytest.mark.parametrize("source", ["i8", "i64", "f16", "bf16", "f32", "f64"])
def test_casts(tmp_path, source):
    def get_cast(target):
        if (source[0] == "i") != (target[0] == "i"):
            return "sitofp" if source[0] == "i" else "fptosi"
        growth = DTYPES[target].itemsize - DTYPES[source].itemsize
        names = ("extsi", "trunci") if source[0] == "i" else ("extf", "truncf")
        return names[growth < 0] if growth else None

    targets = [t for t in ("i8", "i64", "f16", "bf16", "f32", "f64") if get_cast(t)]
    casts = "\n".join(
        f"%{t} = arith.{get_cast(t)} %x : tensor<?x{source}> to tensor<?x{t}>" for t in targets
    )
    types = ", ".join(f"tensor<?x{t}>" for t in targets)
    text = f"""func.func @f(%x: tensor<?x{source}>) -> ({types}) {{
      {casts}
      return {", ".join(f"%{t}" for t in targets)} : {types}
    }}"""
    x = np.linspace(-120, 120, 77).astype(DTYPES[source])
    program = Program(tmp_path, text, [x], len(targets))
    for way in ([], ["--reference"]):
        for found, target in zip(program.run(*way), targets, strict=True):
            assert found.tobytes() == x.astype(DTYPES[target]).tobytes(), target


@pytest.mark.parametrize("part", ["f32", "f64"])
def test_complex_functions_keep_their_range(tmp_path, part):
    large = 89 if part == "f32" else 710
    x = np.array([1e-8j, 1e-8, 1e-8 + 1e-8j, large * 1j, 1 - large * 1j, 30 + 1j, 1.57 + 1e-4j])
    ops = {op: f for op, f in COMPLEX_OPS.items() if re.search("sin|cos|tan", op)}
    check(tmp_path, f"complex<{part}>", ops, x, x, TOLERANCES[part])


@pytest.mark.parametrize(
    ("source", "op", "numbers"),
    [
        ("f64", "truncf", [1 + 2**-8 + 2**-30, 1 + 3 * 2**-8 - 2**-30, 1e300, 1e-300, np.inf]),
        ("i32", "sitofp", [2**24 + 2**16 + 1, 2**24 + 3 * 2**16 - 1, 2**24 + 2**16]),
        ("i64", "sitofp", [2**60 + 2**52 + 1, 2**60 + 3 * 2**52 - 1, 2**60 + 2**52, 3]),
    ],
)
def test_bf16_is_rounded_once(tmp_path, source, op, numbers):
    def round_exactly(number):
        if not 1 <= abs(number) < 2**64:
            return number
        unit = Fraction(2) ** (int(abs(number)).bit_length() - 8)
        return float(round(Fraction(number) / unit) * unit)

    text = f"""func.func @f(%x: tensor<?x{source}>) -> tensor<?xbf16> {{
      %y = arith.{op} %x : tensor<?x{source}> to tensor<?xbf16>
      return %y : tensor<?xbf16>
    }}"""
    numbers = [sign * number for number in numbers for sign in (1, -1)] * 9
    with np.errstate(over="ignore"):
        wanted = np.array(list(map(round_exactly, numbers)), np.float32).astype(DTYPES["bf16"])
    program = Program(tmp_path, text, [np.array(numbers, DTYPES[source])], 1)
    for way in ([], ["--reference"]):
        assert program.run(*way)[0].tobytes() == wanted.tobytes()
