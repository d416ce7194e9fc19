"""Writes a function of imperative NumPy from a seed: views of views, and writes through them.

Each statement is tried under NumPy as it is written, so the shapes are known, and one that NumPy
refuses is left out. A *smooth* program has only float64, and a derivative.
"""

import contextlib
import copy
import random
import types
import warnings

import numpy as np

DTYPES = ["float64", "float32", "float16", "int64", "int32", "int8", "uint8", "bool", "complex128"]
SHAPES = [(12,), (4, 6), (3, 4), (4, 4), (2, 3, 4), (2, 2, 3)]
# The last two are a Python integer, and an array of them. All are 0, 1 or -1.
PARAMETERS = "x, y, z, k, ids"


def _fori_loop(lower, upper, body, value):
    value = np.copy(value)
    for i in range(lower, upper):
        value = body(i, value)
    return value.copy()


def _cond(test, if_true, if_false, value):
    return (if_true if test else if_false)(np.copy(value)).copy()


PLAIN = types.SimpleNamespace(fori_loop=_fori_loop, cond=_cond)


@contextlib.contextmanager
def quietly():
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


class Block:
    """Statements, and the variables as they stand after them."""

    def __init__(self, rng, is_smooth, variables, arrays, writable, depth=0):
        self.rng, self.is_smooth, self.depth = rng, is_smooth, depth
        self.variables = {"np": np, "iu": PLAIN, "apart": copy.copy, **variables}
        self.arrays, self.writable = list(arrays), list(writable)
        self.lines = []

    def evaluate(self, expression):
        return eval(expression, self.variables)

    def pick(self, names):
        """Prefers recent arrays, which makes for long chains of views."""
        return self.rng.choice(names[-2:] if self.rng.random() < 0.5 else names)

    def run(self, *lines):
        exec("\n".join(lines), self.variables)
        self.lines += lines

    def define(self, expression, is_writable):
        value = self.evaluate(expression)
        if isinstance(value, np.ndarray) and 0 < value.size <= 200 and value.ndim <= 4:
            name = f"{'uvw'[self.depth]}{len(self.lines)}"
            self.run(f"{name} = {expression}")
            self.arrays.append(name)
            if is_writable and value.flags.writeable:
                self.writable.append(name)

    def extend(self, count):
        kinds = [self.view] * 7 + [self.value] * 2 + [self.write] * 8
        kinds += [self.loop] * 2 * (self.depth < 2)
        goal = len(self.lines) + count
        while len(self.lines) < goal:
            with contextlib.suppress(ArithmeticError, IndexError, TypeError, ValueError), quietly():
                self.rng.choice(kinds)()
        return self

    def position(self, extent):
        traced = ["k", "ids[0]", *(["i"] if "i" in self.variables else [])]
        is_traced = extent > 1 and self.rng.random() < 0.4
        return self.rng.choice(traced) if is_traced else str(self.rng.randrange(-extent, extent))

    def span(self, extent):
        bounds = ["", "", *map(str, range(-extent, extent + 1))]
        start, stop = self.rng.choice(bounds), self.rng.choice(bounds)
        if extent > 2 and self.rng.random() < 0.04:
            return self.rng.choice(["k * k :", ": k * k + 2", "k * k :: 2"][: extent - 1])
        return self.rng.choice([":", "1:", ":-1", "::2", "::-1", f"{start}:{stop}", f"{start}::-2"])

    def subscript(self, name, is_advanced=False):
        shape, rng = self.evaluate(name).shape, self.rng
        if is_advanced and shape and rng.random() < 0.2:
            return rng.choice([f"{name}.real > 0.1", f"np.arange({shape[0]}) != 1"])
        items = [(self.position if rng.random() < 0.3 else self.span)(n) for n in shape]
        for _ in range(rng.choice([1, 1, 2]) if is_advanced and shape else 0):
            axis = rng.randrange(len(shape))
            repeats = [rng.randrange(shape[axis]) for _ in range(3)]
            items[axis] = rng.choice(["ids", "ids[:, None]", str(repeats)])
        start = rng.randrange(len(items) + 1)
        if rng.random() < 0.5:
            is_end = rng.random() < 0.5
            items[start : None if is_end else start + 1] = [] if is_end else ["..."]
        if rng.random() < 0.15:
            items.insert(rng.randrange(len(items) + 1), "None")
        return ", ".join(items) or "..."

    def new_shape(self, size):
        shape = []
        for _ in range(self.rng.randrange(3)):
            shape.append(self.rng.choice([n for n in range(1, size + 1) if size % n == 0]))
            size //= shape[-1]
        return (*shape, self.rng.choice([size, -1]))

    def view(self):
        name, rng = self.pick(self.arrays), self.rng
        array = self.evaluate(name)
        axes = rng.sample(range(array.ndim), array.ndim)
        choices = [
            *[f"{name}[{self.subscript(name)}]"] * 8,
            *[f"{name}.reshape({self.new_shape(array.size)})"] * 4,
            *(f"{name}.T", f"{name}.transpose({axes})", f"np.moveaxis({name}, 0, -1)"),
            *(f"{name}.ravel()", f"{name}.squeeze()", f"np.expand_dims({name}, -1)"),
            *(f"np.flip({name}, {axes[:1]})", f"np.broadcast_to({name}, {(2, *array.shape)})"),
            *[f"{name}.real", f"{name}.imag"] * (4 if array.dtype.kind == "c" else 0),
        ]
        self.define(rng.choice(choices), name in self.writable)

    def value(self):
        name, rng = self.pick(self.arrays), self.rng
        dtype = "float64" if self.is_smooth else rng.choice(DTYPES)
        choices = [
            *(f"{name}.copy()", f"np.copy({name})", f"{name}.flatten()", f"{name}.flat[1:]"),
            *(f"{name}.astype('{dtype}')", f"np.zeros_like({name})", f"np.cumsum({name}, 0)"),
            f"{name}[{self.subscript(name, is_advanced=True).replace('.real > 0.1', '[0]')}]",
            f"{name} + {self.operand(name)}",
            f"np.where({name}.real > 0.1, {name}, {self.operand(name)})",
            f"np.concatenate([{name}, {name}])",
            f"np.tanh({name}).sum(0)" if self.is_smooth else f"{name}.real.max(0) + 0",
        ]
        chosen = rng.choice(choices)
        is_view = np.shares_memory(self.evaluate(chosen), self.evaluate(name))
        self.define(chosen, name in self.writable or not is_view)

    def operand(self, target):
        """Returns an expression that broadcasts to `target`, and often overlaps it."""
        shape, rng = np.shape(self.evaluate(target)), self.rng
        if rng.random() < 0.15:
            return rng.choice(["2", "3", "k", "0.5", "-1.25", "0.1", "np.float32(0.1)", "True"])
        if rng.random() < 0.15 and shape:
            return f"np.flip({target})"
        for _ in range(30):
            name = self.pick(self.arrays)
            expression = rng.choice([name, f"{name}.T", *[f"{name}[{self.subscript(name)}]"] * 4])
            with contextlib.suppress(IndexError, ValueError):
                found = self.evaluate(expression)
                is_fixed = ">" not in target or not found.ndim
                if is_fixed and np.broadcast_to(found, shape).size and found.ndim <= len(shape):
                    return expression
        return "2"

    def write(self):
        name, rng = self.pick(self.writable), self.rng
        key = self.subscript(name, is_advanced=rng.random() < 0.4)
        target, view = f"{name}[{key}]", f"{name}[{self.subscript(name)}]"
        is_complex = any(self.evaluate(x).dtype.kind == "c" for x in self.arrays)
        # NumPy may round the product of complex numbers once, where it can fuse.
        operators = ["+", "-"] + ["*"] * (not is_complex)
        ufuncs = ["add", "subtract"] + ["multiply"] * (not is_complex)
        if not self.is_smooth and not is_complex:
            operators += ["//", "^", "%"]
            ufuncs += ["minimum", "maximum", "bitwise_or"]
        operator, ufunc = rng.choice(operators), rng.choice(ufuncs)
        flat = rng.choice(["::3", "ids", "k", "1:4", "[0, 0]"])
        choices = [
            *[f"{target} = apart({self.operand(target)})"] * 3,
            *[f"{target} {operator}= {self.operand(target)}"] * 3,
            *[f"{name} {operator}= {self.operand(name)}"] * 2,
            *[f"np.{ufunc}.at({name}, np.s_[{key}], {self.operand(target)})"] * 3,
            f"np.negative.at({name}, np.s_[{key}])",
            f"np.{ufunc}({self.operand(view)}, {view}, out={view})",
            f"{view}[{self.subscript(view)}] = 5",
            f"{name}.flat[{flat}] = ({self.operand(name + '.flat[0]')}) * 2",
            f"{name}.real = apart({self.operand(name)})",
        ]
        self.run(rng.choice(choices))

    def loop(self):
        name, rng = self.pick(self.writable), self.rng
        array, carried = self.evaluate(name), f"c{self.depth}"
        kind = rng.choice(["rows", "fori_loop", "cond"])
        if not array.ndim or (kind == "rows" and (array.ndim < 2 or len(array) > 3)):
            return
        # The trial of the body runs on copies.
        variables = {key: self.variables[key] for key in ("k", "ids", *self.arrays)}
        variables = copy.deepcopy(variables) | {
            carried: np.copy(array[0] if kind == "rows" else array)
        }
        variables |= {"i": 1} if kind == "fori_loop" else {}
        body = Block(
            rng, self.is_smooth, variables, [*self.arrays, carried], [carried], self.depth + 1
        )
        lines = [f"    {line}" for line in body.extend(rng.randrange(1, 4)).lines]
        if kind == "rows":
            self.run(f"for {carried} in {name}:", *lines)
            return
        head = f"def body({'i, ' * (kind == 'fori_loop')}{carried}):"
        # A name that the body augments is its own.
        call = f"iu.fori_loop(0, 2, body, {name})"
        if kind == "cond":
            call = f"iu.cond(k != 0, body, np.copy, {name})"
        self.run(head, *lines, f"    return {carried}", f"{name}[...] = {call}")


def _make_array(rng, is_smooth):
    shape, numbers = rng.choice(SHAPES), np.random.default_rng(rng.randrange(2**32))
    if is_smooth:
        return numbers.uniform(-1, 1, shape)
    dtype = np.dtype(rng.choice(DTYPES[:5] + DTYPES))
    array = numbers.normal(0, 4, shape)
    if dtype.kind == "c":
        return array + 1j * numbers.normal(0, 4, shape)
    return (array if dtype.kind == "f" else array.astype(int)).astype(dtype)


class Program:
    def __init__(self, seed, is_smooth):
        rng = random.Random(seed)
        self.arrays = [_make_array(rng, is_smooth) for _ in range(3)]
        self.layouts = rng.choices(["packed", "strided", "transposed"], [16, 3, 1], k=3)
        self.indices = rng.choice([0, 1, -1]), np.array(rng.choices([0, 1, -1], k=3))
        self.donated = [] if is_smooth else [i for i in range(3) if rng.random() < 0.4]

        variables = dict(zip(PARAMETERS.split(", "), self.copy_arguments(), strict=True))
        block = Block(rng, is_smooth, variables, "xyz", "xyz").extend(rng.randrange(6, 13))
        kept = [x for i, x in enumerate("xyz") if i not in self.donated or rng.random() < 0.5]
        kept += [name for name in block.arrays[3:] if rng.random() < 0.5]
        lines = [*block.lines, f"return [{', '.join(kept)}]"]
        self.source = "\n    ".join([f"def program({PARAMETERS}):", *lines])

    def define(self, library):
        # NumPy misses some overlaps in one dimension, as in `y[1] = y[:, 3]`, so it gets a copy.
        names = {"np": np, "iu": library, "apart": copy.copy if library is PLAIN else lambda x: x}
        exec(compile(self.source, "<program>", "exec"), names)
        return names["program"]

    def make_arguments(self, arrays=None):
        def lay_out(array, layout):
            if layout == "strided":
                return np.repeat(array, 2, axis=-1)[..., ::2]
            return np.array(array, order="F" if layout == "transposed" else "C")

        return [*map(lay_out, arrays or self.arrays, self.layouts), *self.indices]

    def copy_arguments(self, arrays=None):
        return copy.deepcopy(self.make_arguments(arrays))
