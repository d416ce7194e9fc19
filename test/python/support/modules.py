"""Writes random modules, with what Python's tracer never emits: calls, recursion, switches,
selects, dynamic shapes and the slices of `tensor`.

Each op is written as text and as a NumPy function together. A value is its name, and running a
block means filling a dictionary from names to arrays.
"""

import random

import numpy as np

SIDE = 4


def set_at(x, key, value):
    y = x.copy()
    y[key] = value
    return y


def add_at(x, key, value):
    y = x.copy()
    np.add.at(y, key, np.broadcast_to(value, y[key].shape).copy())
    return y


class Block:
    """Squares are `!m`, and rows `!v`. Positions are indices below `SIDE`."""

    def __init__(self, module, outer=None):
        self.module, self.rng = module, module.rng
        self.depth = outer.depth + 1 if outer else 0
        self.squares = list(outer.squares) if outer else []
        self.lines, self.steps = [], []

    def emit(self, text, function, *operands, count=1):
        names = [self.module.name() for _ in range(count)]
        self.lines.append(f"{', '.join(names)} = {text}")

        def step(values):
            results = function(values) if not operands else function(*map(values.get, operands))
            values.update(zip(names, results if count > 1 else [results], strict=True))

        self.steps.append(step)
        return names if count > 1 else names[0]

    def run(self, values, results):
        for step in self.steps:
            step(values)
        return [values[name] for name in results]

    # Operands

    def square(self):
        return self.rng.choice(self.squares + 3 * self.squares[-2:])

    def literal(self, number):
        return self.emit(f"arith.constant {number} : index", lambda _: number)

    def position(self):
        if self.rng.random() < 0.3:
            return self.literal(self.rng.randrange(SIDE))
        x, i, j = self.square(), self.rng.randrange(SIDE), self.rng.randrange(SIDE)
        element = self.emit(f"iu.at {x}[{i}, {j}] : !m -> i64", lambda a: a[i, j], x)
        low = self.emit(f"arith.andi {element}, %low : i64", lambda a: a & (SIDE - 1), element)
        return self.emit(f"arith.index_cast {low} : i64 to index", int, low)

    def condition(self):
        i, j = self.position(), self.position()
        return self.emit(f"arith.cmpi ule, {i}, {j} : index", lambda a, b: a <= b, i, j)

    def row(self):
        x, i = self.square(), self.position()
        if self.rng.random() < 0.5:
            return self.emit(f"iu.at {x}[:, {i}] : !m[index] -> !v", lambda a, k: a[:, k], x, i)
        text = f"tensor.extract_slice {x}[{i}, 0] [1, {SIDE}] [1, 1] : !m to !v"
        return self.emit(text, lambda a, k: a[k], x, i)

    # Ops that give a square

    def set_row(self):
        x, i, v = self.square(), self.position(), self.row()
        return self.emit(f"iu.set {x}[{i}], {v} : !m[index], !v", set_at, x, i, v)

    def add_rows(self):
        x, ids, v = self.square(), self.row(), self.square()
        text = f"iu.add {x}[{ids}], {v} oob(wrap) : !m[!v], !m"
        return self.emit(text, lambda a, k, b: add_at(a, k % SIDE, b), x, ids, v)

    def add_whole(self):
        x, v = self.square(), self.square()
        key, view = self.rng.choice([("...", ...), ("::-1", slice(None, None, -1))])
        return self.emit(f"iu.add {x}[{key}], {v} : !m, !m", lambda a, b: add_at(a, view, b), x, v)

    def overwrite(self):
        x, v = self.square(), self.row()
        if self.rng.random() < 0.5:
            return self.emit(f"iu.set {x}[:], %low : !m, i64", lambda a: a * 0 + SIDE - 1, x)
        return self.emit(f"iu.set {x}[:], {v} : !m, !v", lambda a, b: set_at(a, ..., b), x, v)

    def shift(self):
        x, i, j = self.square(), self.position(), self.position()
        y = x if self.rng.random() < 0.7 else self.square()
        half = f"tensor<{self.module.rows}x2xi64>"
        v = self.emit(
            f"iu.at {y}[:, {j} +: 2] oob(clip) : !m[index] -> {half}",
            lambda a, k: a[:, min(k, SIDE - 2) :][:, :2],
            y,
            j,
        )
        return self.emit(
            f"iu.set {x}[:, {i} +: 2], {v} oob(clip) : !m[index], {half}",
            lambda a, k, b: set_at(a, np.s_[:, min(k, SIDE - 2) : min(k, SIDE - 2) + 2], b),
            x,
            i,
            v,
        )

    def insert(self):
        x, i, j = self.square(), self.position(), self.position()
        text = f"tensor.insert %low into {x}[{i}, {j}] : !m"
        return self.emit(text, lambda a, k, m: set_at(a, (k, m), SIDE - 1), x, i, j)

    def update_slice(self):
        x, i = self.square(), self.position()
        where = f"[{i}, 0] [1, {SIDE}] [1, 1]"
        v = self.emit(f"tensor.extract_slice {x}{where} : !m to !v", lambda a, k: a[k], x, i)
        if self.rng.random() < 0.7:
            w = self.row()
            v = self.emit(f"iu.add {v}[::-1], {w} : !v, !v", lambda a, b: a + b[::-1], v, w)
        y = x if self.rng.random() < 0.7 else self.square()
        text = f"tensor.insert_slice {v} into {y}{where} : !v into !m"
        return self.emit(text, set_at, y, i, v)

    def update_flat(self):
        x, i, flat = self.square(), self.position(), self.module.flat
        y = self.emit(f"tensor.collapse_shape {x} [[0, 1]] : !m into {flat}", np.ravel, x)
        text = f"iu.add {y}[{i}::3], %low : {flat}[index], i64"
        y = self.emit(text, lambda a, k: add_at(a, np.s_[k::3], SIDE - 1), y, i)
        shape = f"[{'%side' if self.module.rows == '?' else SIDE}, {SIDE}]"
        text = f"tensor.expand_shape {y} [[0, 1]] output_shape {shape} : {flat} into !m"
        return self.emit(text, lambda a: a.reshape(SIDE, SIDE), y)

    def combine(self):
        x, y, z = self.square(), self.square(), self.square()
        if self.rng.random() < 0.5:
            return self.emit(f"arith.addi {x}, {y} : !m", np.add, x, y)
        return self.emit(
            f"linalg.sub ins({x}, {y} : !m, !m) outs({z} : !m) -> !m", np.subtract, x, y
        )

    def fill(self):
        x = self.square()
        text = f"linalg.fill ins(%low : i64) outs({x} : !m) -> !m"
        return self.emit(text, lambda a: np.full_like(a, SIDE - 1), x)

    def constant(self):
        array = np.arange(SIDE * SIDE).reshape(SIDE, SIDE) * self.rng.randrange(2)
        static = f"tensor<{SIDE}x{SIDE}xi64>"
        x = self.emit(f"arith.constant dense<{array.tolist()}> : {static}", lambda _: array)
        return self.emit(f"tensor.cast {x} : {static} to !m", np.array, x)

    def select(self):
        c, x, y = self.condition(), self.square(), self.square()
        return self.emit(f"arith.select {c}, {x}, {y} : !m", np.where, c, x, y)

    # Ops that give two

    def fill_block(self, count):
        """Adds `count` ops, and returns two squares."""
        simple = [self.set_row, self.set_row, self.add_rows, self.add_whole, self.shift]
        simple += [self.insert, self.update_slice, self.update_flat, self.combine, self.fill]
        simple += [self.constant, self.select, self.overwrite]
        nested = [self.branch, self.switch, self.count_up, self.repeat]
        nested += [self.call] * 2 * bool(self.module.functions)
        for _ in range(count):
            made = self.rng.choice(simple + nested * (self.depth < 2))()
            self.squares += made if isinstance(made, list) else [made]
        return [self.square(), self.square()]

    def nest(self, carries=()):
        """Returns the text of an inner block without its end, its results and how to run it."""
        block = Block(self.module, self)
        block.squares += carries
        results = block.fill_block(self.rng.randrange(4))

        def run(values, *given):
            return block.run(values | dict(zip(carries, given, strict=True)), results)

        return "\n".join(block.lines), ", ".join(results), run

    def arm(self):
        text, results, run = self.nest()
        return f"{{\n{text}\nscf.yield {results} : !m, !m\n}}", run

    def branch(self):
        c, (first, run_first), (second, run_second) = self.condition(), self.arm(), self.arm()
        return self.emit(
            f"scf.if {c} -> (!m, !m) {first} else {second}",
            lambda values: (run_first if values[c] else run_second)(values),
            count=2,
        )

    def switch(self):
        i, arms = self.position(), [self.arm() for _ in range(3)]
        text = "scf.index_switch {} -> !m, !m\ncase 0 {}\ncase 1 {}\ndefault {}"
        return self.emit(
            text.format(i, *(arm for arm, _ in arms)),
            lambda values: arms[min(values[i], 2)][1](values),
            count=2,
        )

    def count_up(self):
        n, x, y = self.position(), self.square(), self.square()
        k, a, b = (self.module.name() for _ in range(3))
        body, results, run_body = self.nest([a, b])

        def run(values):
            state = values[x], values[y]
            for _ in range(values[n]):
                state = run_body(values, *state)
            return state

        head = f"scf.for {k} = %c0 to {n} step %c1 iter_args({a} = {x}, {b} = {y}) -> (!m, !m)"
        return self.emit(f"{head} {{\n{body}\nscf.yield {results} : !m, !m\n}}", run, count=2)

    def repeat(self):
        n, x, y = self.position(), self.square(), self.square()
        k, a, b, c, d, test, after = (self.module.name() for _ in range(7))
        first, passed, run_first = self.nest([a, b])
        second, results, run_second = self.nest([c, d])

        def run(values):
            state = run_first(values, values[x], values[y])
            for _ in range(values[n]):
                state = run_first(values, *run_second(values, *state))
            return state

        text = f"""scf.while ({a} = {x}, {b} = {y}, {k} = %c0)
: (!m, !m, index) -> (!m, !m, index) {{
{first}
{test} = arith.cmpi ult, {k}, {n} : index
scf.condition({test}) {passed}, {k} : !m, !m, index
}} do {{
^bb0({c}: !m, {d}: !m, {k}: index):
{second}
{after} = arith.addi {k}, %c1 : index
scf.yield {results}, {after} : !m, !m, index
}}"""
        return self.emit(text, lambda values: [*run(values), None], count=3)[:2]

    def call(self):
        name, function = self.rng.choice(self.module.functions)
        x, y, n = self.square(), self.square(), self.position()
        text = f"func.call @{name}({x}, {y}, {n}) : (!m, !m, index) -> (!m, !m)"
        return self.emit(text, function, x, y, n, count=2)


class Module:
    """`run` does what `@main` of `text` does. `donated` has a flag for each of its squares."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.count = 0
        self.rows = self.rng.choice(["?", SIDE])
        self.flat = f"tensor<{'?' if self.rows == '?' else SIDE * SIDE}xi64>"
        self.text = f"!m = tensor<{self.rows}x{SIDE}xi64>\n!v = tensor<{SIDE}xi64>\n"
        self.functions = []
        for number in range(self.rng.randrange(3)):
            kind = self.rng.choice(["public", "private", "no_inline", "recursive"])
            self.add_function(f"f{number}", kind, self.rng.randrange(3))
        self.add_function("main", "public", self.rng.randrange(2, 7))
        self.run = self.functions[-1][1]

    def name(self):
        self.count += 1
        return f"%v{self.count}"

    def add_function(self, name, kind, size):
        block = Block(self)
        block.depth, block.squares = int(name != "main"), ["%x", "%y"]
        results = block.fill_block(size)

        def run(x, y, n):
            return block.run({"%x": x, "%y": y, "%n": n}, results)

        if kind == "recursive":
            first, second = results
            goes_on = block.emit("arith.cmpi ne, %n, %c0 : index", bool, "%n")
            results = block.emit(
                f"""scf.if {goes_on} -> (!m, !m) {{
%less = arith.subi %n, %c1 : index
%r:2 = func.call @{name}({first}, {second}, %less) : (!m, !m, index) -> (!m, !m)
scf.yield %r#1, %r#0 : !m, !m
}} else {{
scf.yield {first}, %y : !m, !m
}}""",
                lambda a, b, y, n: run(a, b, n - 1)[::-1] if n else (a, y),
                *(first, second, "%y", "%n"),
                count=2,
            )

        self.donated = [kind == "public" and self.rng.random() < 0.5 for _ in range(2)]
        x, y = (" {iu.donate}" * donated for donated in self.donated)
        visibility = "" if kind == "public" else "private "
        attributes = " attributes {no_inline}" * (kind == "no_inline")
        body = "\n".join(block.lines)
        self.text += f"""
func.func {visibility}@{name}(%x: !m{x}, %y: !m{y}, %n: index) -> (!m, !m){attributes} {{
%c0 = arith.constant 0 : index
%c1 = arith.constant 1 : index
%side = arith.constant {SIDE} : index
%low = arith.constant {SIDE - 1} : i64
{body}
return {", ".join(results)} : !m, !m
}}
"""
        self.functions.append((name, run))
