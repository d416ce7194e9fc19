"""Random reductions, products and scans: NumPy's answer, with one set of bits everywhere."""

import math
import re
from dataclasses import dataclass

import ml_dtypes
import numpy as np
import pytest
from device import SIMULATOR
from tools import DTYPES, Program, assert_same_bits

import indexed_update as iu

FLOATS = ["f32", "f32", "f64", "f16", "bf16"]
INTEGERS = ["i1", "i8", "i32", "i64"]
# Around a vector, a tile, a block of products and a chunk of terms.
EXTENTS = [0, 1, 1, 2, 3, 5, 8, 13, 16, 17, 32, 40, 67, 130, 257, 530, 2049, 4500]
MAX_POINTS = 15_000
COMBINERS = {
    "addf": np.add,
    "maximumf": np.maximum,
    "minimumf": np.minimum,
    "addi": np.add,
    "muli": np.multiply,
    "maxui": np.maximum,
    "minui": np.minimum,
    "andi": np.bitwise_and,
    "ori": np.bitwise_or,
    "xori": np.bitwise_xor,
}


@dataclass
class Operand:
    element: str
    loops: list
    array: np.ndarray

    def spread(self, rank):
        """Returns the array with an axis for each loop."""
        ordered = self.array.transpose(np.argsort(self.loops))
        return np.expand_dims(ordered, [i for i in range(rank) if i not in self.loops])


class Case:
    """One op. `text` defines `%result` from `%x0`, `%x1` and so on, which are `operands`."""

    def __init__(self, rng, kind):
        self.rng, self.operands, self.tolerance = rng, [], 0
        rank = rng.integers(3, 6) if kind == "product" else rng.integers(1, 4)
        self.extents = [MAX_POINTS + 1]
        while not 0 <= math.prod(max(n, 1) for n in self.extents) <= MAX_POINTS:
            self.extents = [int(n) for n in rng.choice(EXTENTS, rank)]
        self.is_dynamic = rng.random(rank) < rng.choice([0, 0.5, 1])
        self.loops = [int(loop) for loop in rng.permutation(rank)]
        getattr(self, f"make_{kind}")()

    def add(self, element, loops, specials=()):
        """Adds an operand, whose axes are usually in the order of the loops."""
        loops = sorted(loops) if self.rng.random() < 0.6 else list(loops)
        shape = [self.extents[loop] for loop in loops]
        if element in FLOATS:
            array = self.rng.normal(size=shape).round(self.rng.choice([0, 9]))
        else:
            array = self.rng.integers(-300, 300, shape) % (2 if element == "i1" else 2**40)
        array = np.array(array)
        if specials and array.size and self.rng.random() < 0.5:
            array.flat[self.rng.integers(0, array.size, 3)] = self.rng.choice(specials, 3)
        self.operands.append(Operand(element, loops, array.astype(DTYPES[element])))
        return self.operands[-1]

    def get_type(self, operand):
        axes = ("?" if self.is_dynamic[i] else str(self.extents[i]) for i in operand.loops)
        return f"tensor<{'x'.join([*axes, operand.element])}>"

    def reduce(self, ufunc, terms, init, **options):
        """Returns the reduction of `terms`, in the axes of `init`."""
        rank = len(self.extents)
        reduced = tuple(i for i in range(rank) if i not in init.loops)
        terms = np.broadcast_to(terms, self.extents)
        total = ufunc.reduce(terms, reduced, terms.dtype, **options)
        return np.transpose(total, np.argsort(np.argsort(init.loops)))

    def write_generic(self, body, outputs=1):
        loops = [f"d{i}" for i in range(len(self.extents))]
        maps = [
            f"affine_map<({', '.join(loops)}) -> ({', '.join(loops[i] for i in x.loops)})>"
            for x in self.operands
        ]
        kept = self.operands[-1].loops
        kinds = ['"parallel"' if i in kept else '"reduction"' for i in range(len(loops))]
        names = [f"%x{i}" for i in range(len(self.operands))]
        types = [self.get_type(x) for x in self.operands]
        arguments = ", ".join(f"%e{i}: {x.element}" for i, x in enumerate(self.operands))
        self.text = f"""
  {"%best, " * (outputs - 1)}%result = linalg.generic {{indexing_maps = [{", ".join(maps)}],
      iterator_types = [{", ".join(kinds)}]}}
      ins({", ".join(names[:-outputs])} : {", ".join(types[:-outputs])})
      outs({", ".join(names[-outputs:])} : {", ".join(types[-outputs:])}) {{
  ^bb0({arguments}):
    {body}
  }} -> ({", ".join(types[-outputs:])})"""

    def make_reduction(self):
        name = self.rng.choice([*COMBINERS, *["addf"] * 6])
        ufunc, is_sum = COMBINERS[name], name == "addf"
        element = self.rng.choice(FLOATS if name.endswith("f") else INTEGERS)
        if element == "i1" and name == "addi":
            ufunc = np.bitwise_xor
        specials = [np.nan, np.inf, -np.inf] if element in FLOATS and not is_sum else []
        x = self.add(element, self.loops, specials)
        if is_sum and element in ("f32", "f64") and x.array.size > 1:
            # Large terms that cancel make the order of the others show.
            x.array.flat[self.rng.choice(x.array.size, 2, replace=False)] = 1e25, -1e25
        init = self.add(element, self.loops[self.rng.integers(len(self.loops)) + 1 :])
        self.write_generic(f"%n = arith.{name} %e1, %e0 : {element}\n linalg.yield %n : {element}")

        terms, first = x.spread(len(self.loops)), init.array
        if element in FLOATS:
            terms, first = terms.astype(float), first.astype(float)
        elif name.endswith("ui") and element != "i1":
            terms, first = (a.view(f"u{a.itemsize}") for a in (terms, first))
        if terms.size == 0:
            self.wanted = init.array
            return
        self.wanted = np.array(ufunc(first, self.reduce(ufunc, terms, init)))
        if is_sum:
            size = self.reduce(np.add, abs(terms), init) + abs(first)
            self.tolerance = size * 4 * float(ml_dtypes.finfo(x.array.dtype).eps)

    def make_search(self):
        element, is_max = self.rng.choice(FLOATS + INTEGERS[1:]), self.rng.random() < 0.5
        x = self.add(element, self.loops, [np.nan, np.inf, -0.0] if element in FLOATS else [])
        best, order = self.add(element, self.loops[1:]), "gt" if is_max else "lt"
        found = Operand("i64", best.loops, np.full(best.array.shape, -1))
        self.operands.append(found)
        wins = f"%wins = arith.cmpi s{order}, %e0, %e1 : {element}"
        if element in FLOATS:
            wins = f"""%beats = arith.cmpf u{order}, %e0, %e1 : {element}
    %is_number = arith.cmpf ord, %e1, %e1 : {element}
    %wins = arith.andi %beats, %is_number : i1"""
        body = f"""{wins}
    %i = linalg.index {self.loops[0]} : index
    %here = arith.index_cast %i : index to i64
    %value = arith.select %wins, %e0, %e1 : {element}
    %position = arith.select %wins, %here, %e2 : i64
    linalg.yield %value, %position : {element}, i64"""
        self.write_generic(body, outputs=2)
        rank, axis = len(self.loops), self.loops[0]
        terms = np.concatenate([best.spread(rank), x.spread(rank)], axis)
        terms = terms.astype(float) if element in FLOATS else terms
        position = (np.argmax if is_max else np.argmin)(terms, axis) - 1
        self.wanted = np.transpose(position, np.argsort(np.argsort(best.loops)))

    def make_product(self):
        roles = ["m", "n", "k", *self.rng.choice(list("mnkb"), len(self.loops) - 3)]

        def select(wanted):
            return [loop for loop, role in zip(self.loops, roles, strict=True) if role in wanted]

        element, has_mask = self.rng.choice(FLOATS), self.rng.random() < 0.4
        lhs = self.add(element, select("mkb"), [np.inf] if has_mask else [])
        rhs = self.add(element, select("nkb"))
        rank = len(self.loops)
        terms = lhs.spread(rank).astype(float) * rhs.spread(rank).astype(float)
        body, term = f"%product = arith.mulf %e0, %e1 : {element}", "%product"
        if has_mask:
            terms, term = np.where(self.add("i1", select("nk")).spread(rank), terms, 0), "%term"
            body += f"""
    %zero = arith.constant 0.0 : {element}
    %term = arith.select %e2, %product, %zero : {element}"""
        init = self.add(element, select("mnb"))
        self.write_generic(f"""{body}
    %sum = arith.addf %e{len(self.operands) - 1}, {term} : {element}
    linalg.yield %sum : {element}""")
        first = init.array.astype(float)
        self.wanted = first + self.reduce(np.add, terms, init)
        size = self.reduce(np.add, abs(terms), init) + abs(first)
        self.tolerance = size * 8 * float(ml_dtypes.finfo(init.array.dtype).eps)

    def make_matvec(self):
        """The vector lacks a kept loop, if there is more than one loop."""
        element, rank = self.rng.choice(FLOATS), len(self.loops)
        matrix = self.add(element, self.loops)
        vector = self.add(element, self.loops[: max(rank - 1, 1)])
        init = self.add(element, self.loops[self.rng.integers(1, max(rank, 2)) :])
        self.write_generic(f"""%product = arith.mulf %e0, %e1 : {element}
    %sum = arith.addf %e2, %product : {element}
    linalg.yield %sum : {element}""")
        terms = matrix.spread(rank).astype(float) * vector.spread(rank).astype(float)
        first = init.array.astype(float)
        self.wanted = first + self.reduce(np.add, terms, init)
        size = self.reduce(np.add, abs(terms), init) + abs(first)
        limits = ml_dtypes.finfo(init.array.dtype)
        self.tolerance = size * 8 * float(limits.eps) + float(limits.smallest_normal)

    def make_map(self):
        """Its operands have their axes in any order."""
        element, rank = self.rng.choice(INTEGERS[1:]), len(self.loops)
        x, y, old = (self.add(element, self.rng.permutation(rank)) for _ in range(3))
        self.write_generic(f"""%difference = arith.subi %e0, %e1 : {element}
    %new = arith.xori %difference, %e2 : {element}
    linalg.yield %new : {element}""")
        self.wanted = old.array ^ (x.spread(rank) - y.spread(rank)).transpose(old.loops)

    def make_scan(self):
        element = self.rng.choice([*FLOATS, *INTEGERS, "complex<f32>"])
        x, axis = self.add(element, self.loops), self.loops[0]
        reverse = "reverse" if self.rng.random() < 0.3 else ""
        self.text = f"\n  %result = iu.cumsum %x0 axis {axis} {reverse} : {self.get_type(x)}"
        flipped = (axis,) if reverse else ()
        self.wanted = np.flip(np.cumsum(np.flip(x.array, flipped), axis, x.array.dtype), flipped)

    def check(self, found):
        if found.dtype.kind in "ib":
            assert_same_bits(found, np.array(self.wanted).astype(found.dtype))
            return
        found, wanted = found.astype(complex), np.array(self.wanted).astype(complex)
        assert found.shape == wanted.shape
        is_close = (found == wanted) | (abs(found - wanted) <= self.tolerance)
        assert (is_close | (np.isnan(found) & np.isnan(wanted))).all(), (found, wanted)


def build_program(folder, cases):
    """Puts the cases into one function, since each run of a tool takes time to start."""
    arguments, lines, types = [], [], []
    for n, case in enumerate(cases):
        arguments += [f"%x{i}_{n}: {case.get_type(x)}" for i, x in enumerate(case.operands)]
        lines.append(re.sub(r"%(x\d|result|best)\b", rf"%\1_{n}", case.text))
        types.append(case.get_type(case.operands[-1]))
    text = f"""func.func @f({", ".join(arguments)}) -> ({", ".join(types)}) {{{"".join(lines)}
  return {", ".join(f"%result_{n}" for n in range(len(cases)))} : {", ".join(types)}
}}"""
    return Program(folder, text, [x.array for case in cases for x in case.operands], len(cases))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_random(long_seed, tmp_path):
    rng = np.random.default_rng(long_seed)
    kinds = ["reduction"] * 4 + ["product"] * 2 + ["search", "scan", "matvec", "map"]
    cases = [Case(rng, kind) for kind in kinds]
    program = build_program(tmp_path, cases)
    results = program.run()
    for case, found in zip(cases, results, strict=True):
        case.check(found)

    threads = rng.choice([1, 2, 3, 8, 64])
    others = [
        program.run("--reference"),
        program.run(f"--threads={threads}", f"--grain={rng.choice([1, 300, 2000])}"),
    ]
    on_gpu = program.run("--target=cuda", env={"LD_LIBRARY_PATH": str(SIMULATOR)})
    program.transform("--iu-lower-to-upstream")
    others.append(program.run())
    for i, case in enumerate(cases):
        for other in others:
            assert_same_bits(other[i], results[i])
        # The GPU adds over 1024 terms in a tree.
        terms = math.prod(case.extents) // max(results[i].size, 1)
        if terms <= 1024:
            assert_same_bits(on_gpu[i], results[i])
        case.check(on_gpu[i])


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("reduce", [np.min, np.max])
def test_extremum_gives_the_plain_nan(dtype, reduce):
    x = np.ones((2, 100), dtype)
    x[1, 50] = np.nan
    assert (
        iu.jit(lambda x: reduce(x, axis=1))(x).tobytes() == np.array([1, np.nan], dtype).tobytes()
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", [(19, 2500), (4501, 3), (1030, 40), (1030, 11), (33, 300)])
def test_sums_have_one_order_in_every_layout(shape, dtype):
    """These shapes reach groups of results, short rows, and lanes with few terms."""
    x = np.random.default_rng(0).normal(size=shape).astype(dtype)
    function = iu.jit(lambda x: (x @ x[0], x[:, 0] @ x, x.sum()), dynamic=False)
    wanted = function(x)
    for found, exact in zip(wanted, function.__wrapped__(x.astype(float)), strict=True):
        np.testing.assert_allclose(found, exact, rtol=1e-5, atol=1e-4)
    for other in np.asfortranarray(x), np.hstack([x, x])[:, : shape[1]]:
        for pair in zip(function(other), wanted, strict=True):
            assert_same_bits(*map(np.asarray, pair))
