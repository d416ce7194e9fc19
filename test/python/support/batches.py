"""Maps the cases of `generator.py` over a batch, and stacks plain loops."""

import re

import numpy as np
from generator import Generator

from indexed_update import _native

ROWS = 3


def stack_rows(function, *batches):
    """Calls `function` on a copy of each row, and stacks the leaves of its results."""
    rows = [function(*(x.copy() for x in row)) for row in zip(*batches, strict=True)]
    tree = _native.flatten(rows[0])[1]
    columns = zip(*(_native.flatten(row)[0] for row in rows), strict=True)
    return tree.unflatten([np.stack(column) for column in columns])


class BatchedCase:
    """`@main` maps a read or an update over some of its inputs, `depth` times.

    The first row has the inputs of the case. With `is_guarded`, the op is in a branch, and rows
    that do not take it have indices that are out of bounds.
    """

    def __init__(self, seed, depth, is_guarded):
        generator = Generator(seed)
        with np.errstate(all="ignore"):
            self.case = case = generator.case()
        self.rng = np.random.default_rng(seed)
        self.types = [re.match(r"%\w+: (\S+)", x)[1] for x in generator.arguments]
        self.inputs = list(case.inputs)
        self.results = re.search(r"-> \((.*)\) \{", case.text)[1].split(", ")
        self.text = case.text.replace("func.func", "func.func private").replace(" {iu.donate}", "")
        self.subscript = re.search(r"%a0\[(.*?)\]", case.text)[1]
        # The numbers of the inputs that some level maps.
        self.mapped = set()

        callee = self.guard() if is_guarded else "f"
        levels = [self.choose(len(case.inputs), is_guarded) for _ in range(depth)]
        for i, array in enumerate(case.inputs):
            for _ in filter(lambda level, i=i: i in level, levels):
                self.inputs[i] = self.vary(self.inputs[i], array.ndim)
        if is_guarded:
            self.choose_rows(levels)
        for number, level in enumerate(levels):
            callee = self.map(callee, "main" if number == depth - 1 else f"map{number}", level)

    @property
    def may_be_ragged(self):
        """Returns whether a mask, or a part of a slice, is mapped."""
        slices = [x for x in self.subscript.split(", ") if re.search(r"(?<!\+):", x)]
        ragged = {int(i) for i in re.findall(r"%a(\d+)", " ".join(slices))}
        used = {int(i) for i in re.findall(r"%a(\d+)", self.subscript)}
        ragged |= {i for i in used if self.case.inputs[i].dtype == bool}
        return bool(ragged & self.mapped)

    def add_function(self, name, lines):
        arguments = ", ".join(f"%a{i}: {type_}" for i, type_ in enumerate(self.types))
        results = ", ".join(self.results)
        names = ", ".join(f"%r#{i}" for i in range(len(self.results)))
        self.text += f"""func.func {"private " * (name != "main")}@{name}({arguments})
    -> ({results}) {{
  %r:{len(self.results)} = {lines}
  return {names} : {results}
}}
"""
        return name

    def format_call(self, numbers, between=""):
        names = ", ".join(f"%a{i}" for i in numbers)
        types = ", ".join(self.types[i] for i in numbers)
        return f"({names}) {between} : ({types}) -> ({', '.join(self.results)})"

    def guard(self):
        """The other side gives the tensor of an update, or a read of the case's own inputs."""
        count, results = len(self.inputs), ", ".join(self.results)
        self.types += [*self.types, "i1"]
        self.inputs += [*self.inputs, np.array(True)]

        def side(first):
            names = ", ".join(f"%s#{i}" for i in range(len(self.results)))
            call = self.format_call(range(first, first + count))
            return f"%s:{len(self.results)} = func.call @f{call}\nscf.yield {names} : {results}"

        other = f"scf.yield {', '.join(['%a0'] * len(self.results))} : {results}"
        other = side(count) if self.case.op == "at" else other
        branch = f"scf.if %a{2 * count} -> ({results}) {{\n{side(0)}\n}} else {{\n{other}\n}}"
        return self.add_function("guarded", branch)

    def choose(self, count, is_guarded):
        level = {i for i in range(count) if self.rng.random() < 0.6}
        level |= {2 * count} if is_guarded else {int(self.rng.integers(count))}
        self.mapped |= level
        return sorted(level)

    def vary(self, array, rank):
        """Stacks `array` and others of its kind. They shuffle its last axis, or move a scalar."""

        def change():
            if rank:
                return self.rng.permuted(array, axis=-1)
            if array.dtype.kind == "b":
                return array ^ (self.rng.random() < 0.3)
            return array // 2 if array.dtype.kind == "i" else -array

        return np.stack([array, *(change() for _ in range(ROWS - 1))]).astype(array.dtype)

    def choose_rows(self, levels):
        taken = self.rng.random([ROWS] * len(levels)) < 0.6
        taken.flat[0] = True
        self.inputs[-1] = taken
        for i in set.intersection(*map(set, levels)):
            if self.inputs[i].dtype.kind == "i":
                self.inputs[i][~taken] = 101

    def map(self, callee, name, level):
        size = self.rng.choice([str(ROWS), "?"])

        def add_axis(type_):
            return f"tensor<{size}x{type_[7:-1] if type_.startswith('tensor') else type_}>"

        self.types = [add_axis(x) if i in level else x for i, x in enumerate(self.types)]
        self.results = list(map(add_axis, self.results))
        call = self.format_call(range(len(self.types)), f"batched {level}")
        return self.add_function(name, f"iu.vmap @{callee}{call}")
