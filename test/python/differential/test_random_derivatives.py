"""Derivatives of random reads and updates, of the whole grammar, against NumPy's differences."""

import itertools

import numpy as np
from differences import assert_close, differentiate, dot
from generator import OPS, Generator
from tools import Program


class Smooth(Generator):
    """Makes cases that have a derivative, and stay of moderate size."""

    def __init__(self, seed):
        super().__init__(seed)
        self.element, self.op, self.large = "f64", self.pick(OPS), False
        self.shift = 0

    def elements(self, shape):
        if self.op not in ("min", "max"):
            return np.asarray(self.rng.uniform(0.8, 1.2, shape))
        # No two come close, so a step changes no winner.
        self.shift += 0.003
        size = int(np.prod(shape))
        return np.asarray((self.rng.permutation(size) - size / 2) * 0.02 + self.shift).reshape(
            shape
        )

    @staticmethod
    def get_body(_, has_value):
        text = f"""{{
  ^bb0(%old: f64{", %v: f64" * has_value}):
    %cos = math.cos %old : f64
    %new = arith.mulf %cos, {"%v" if has_value else "%old"} : f64
    iu.yield %new : f64
  }}"""
        return text, lambda old, value: np.cos(old) * (value if has_value else old)


def generate(seed):
    for attempt in itertools.count():
        generator = Smooth([seed, attempt])
        case = generator.case()
        if case.wanted is not None and case.num_results == 1:
            return generator, case


def build_module(generator, case):
    """For y = sin(f(...)), `@main` gives y and its tangent along t, the gradient of w.y, and the
    product of that one's Hessian with t, in each of three ways."""
    names, types = zip(*(x.split(" {")[0].split(": ") for x in generator.arguments), strict=True)
    wrt, y = generator.values, generator.result_type
    count, ds = len(wrt), ", ".join(types[i] for i in wrt)
    xs, given = ", ".join(names), ", ".join(types)
    declared = ", ".join(f"{name}: {type_}" for name, type_ in zip(names, types, strict=True))
    ts = ", ".join(f"%t{i}" for i in wrt)
    tangents = ", ".join(f"%t{i}: {types[i]}" for i in wrt)

    def last(name, total):
        return ", ".join(f"%{name}#{i}" for i in range(total - count, total))

    return f"""{case.text.replace("@f", "private @f").replace(" {iu.donate}", "")}
func.func private @h({declared}) -> {y} {{
  %r = call @f({xs}) : ({given}) -> {y}
  %y = math.sin %r : {y}
  return %y : {y}
}}
func.func private @gradient({declared}, %w: {y}) -> ({ds}) {{
  %g:{1 + count} = iu.vjp @h({xs}) seed(%w) wrt {wrt} : ({given}) -> ({y}, {ds})
  return {last("g", 1 + count)} : {ds}
}}
func.func private @tangent({declared}, {tangents}) -> {y} {{
  %y, %ty = iu.jvp @h({xs}) tangent({ts}) wrt {wrt} : ({given}) -> ({y}, {y})
  return %ty : {y}
}}
func.func @main({", ".join(generator.arguments)}, %w: {y}, {tangents})
    -> ({y}, {y}, {ds}, {ds}, {ds}, {ds}) {{
  %y, %ty = iu.jvp @h({xs}) tangent({ts}) wrt {wrt} : ({given}) -> ({y}, {y})
  %g:{count} = call @gradient({xs}, %w) : ({given}, {y}) -> ({ds})
  %fr:{2 * count} = iu.jvp @gradient({xs}, %w) tangent({ts}) wrt {wrt}
      : ({given}, {y}) -> ({ds}, {ds})
  %rr:{2 * count} = iu.vjp @gradient({xs}, %w) seed({ts}) wrt {wrt} : ({given}, {y}) -> ({ds}, {ds})
  %rf:{1 + count} = iu.vjp @tangent({xs}, {ts}) seed(%w) wrt {wrt} : ({given}, {ds}) -> ({y}, {ds})
  return %y, %ty, {last("g", count)}, {last("fr", 2 * count)}, {last("rr", 2 * count)},
      {last("rf", 1 + count)} : {y}, {y}, {ds}, {ds}, {ds}, {ds}
}}
"""


def test_derivatives(program_seed, tmp_path):
    generator, case = generate(program_seed)
    text, rng = build_module(generator, case), generator.rng
    print(text)
    point = [case.inputs[i] for i in generator.values]
    t, u = ([rng.uniform(-1, 1, x.shape) for x in point] for _ in range(2))
    w, count = rng.uniform(-1, 1, case.wanted[0].shape), len(point)

    def function(*values):
        return [np.sin(generator.meaning(*map(np.asarray, values)))]

    def along_t(*values):
        return differentiate(function, values, t, step=3e-5)

    program = Program(tmp_path, text, [*case.inputs, w, *t], 2 + 4 * count)
    for way in (["--threads=3", "--grain=2", "--check-promises"], ["--reference"]):
        y, tangent, *rest = program.run(*way)
        gradient, *products = (rest[i : i + count] for i in range(0, len(rest), count))
        assert_close([y], function(*point), tolerance=1e-13)
        assert_close([tangent], differentiate(function, point, t))
        assert_close([dot(gradient, u)], [dot([w], differentiate(function, point, u))])
        second = dot([w], differentiate(along_t, point, u, step=3e-5))
        assert_close([dot(products[0], u)], [second], scale=1 + np.sqrt(w.size))
        for product in products[1:]:
            assert_close(product, products[0], tolerance=1e-11)
