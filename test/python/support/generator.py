"""Makes a random read or update from a seed, with the answer that NumPy gives."""

from dataclasses import dataclass

import numpy as np
import oracle
from tools import DTYPES

INDEX_TYPES = {name: DTYPES[name] for name in ("i8", "i16", "i32", "i64")}
INDEX_TYPES["index"] = DTYPES["i64"]
# The ops that take floats.
OPS = ("at", "at", "at", "set", "set", "apply", "apply", *oracle.UFUNCS)
MODES = ("error", "error", "error", "drop", "drop", "clip", "wrap", "unchecked")


@dataclass
class Case:
    text: str
    inputs: list
    op: str
    num_results: int
    # The results, or None if the call must fail.
    wanted: list | None
    check_promises: bool


def format_constant(value, element):
    if element == "i1":
        return str(bool(value)).lower()
    if element.startswith("complex"):
        part = element[len("complex<") : -1]
        return f"[{format_constant(value.real, part)}, {format_constant(value.imag, part)}]"
    if element.startswith("i"):
        return f"{value} : {element}"
    return f"0x{value.view(f'u{value.itemsize}'):X} : {element}"


def get_body(element, has_value):
    """Returns a region whose result depends on the order of calls, and its meaning."""
    if element.startswith("complex"):
        names, function = ("complex.neg %old", "complex.sub %v, %old"), np.subtract
    elif element.startswith("i"):
        names = ("arith.subi %zero, %old", "arith.subi %v, %old")
        function = np.logical_xor if element == "i1" else np.subtract
    else:
        names, function = ("arith.negf %old", "arith.subf %v, %old"), np.subtract
    arguments = f"%old: {element}" + (f", %v: {element}" if has_value else "")
    zero = f"%zero = arith.constant 0 : {element}" if element.startswith("i") else ""
    text = f"""{{
  ^bb0({arguments}):
    {zero}
    %new = {names[has_value]} : {element}
    iu.yield %new : {element}
  }}"""
    if has_value:
        return text, lambda old, value: function(value, old)
    return text, lambda old, _: old if element == "i1" else -old


class Generator:
    get_body = staticmethod(get_body)

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.arguments, self.inputs = [], []
        # The numbers of the inputs that hold the tensor and the value, and the op as a function
        # of those.
        self.values, self.meaning, self.result_type = [0], None, None
        self.element = self.pick(list(DTYPES))
        self.op = self.pick([op for op in (*OPS, *oracle.BITWISE_UFUNCS) if self.allows(op)])
        self.oob = self.pick(MODES)
        self.absolute = self.chance(0.2)
        self.dynamic = self.pick((0, 0, 0.5, 1))
        # Large cases fill whole vectors and several blocks of indices.
        self.large = self.chance(0.15)
        self.wild = self.oob in ("drop", "clip", "wrap") or self.chance(0.1)
        self.ordered = self.chance(0.3)

    def chance(self, probability):
        return bool(self.rng.random() < probability)

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def allows(self, op):
        if op in oracle.BITWISE_UFUNCS:
            return self.element.startswith("i")
        if self.element == "i1":
            return op not in ("sub", "div", "pow")
        return not self.element.startswith("complex") or op not in ("min", "max")

    def extent(self):
        return self.pick((0, 1, 1, *[2, 3, 4, 5, 7] * 5))

    def shape(self):
        shape = [self.extent() for _ in range(self.pick((0, 1, 1, 1, 2, 2, 2, 3, 3, 3, 4, 5)))]
        if self.large and shape:
            shape = shape[:3]
            shape[-1] = self.pick((16, 33, 64, 100, 131))
            shape[0] = self.pick((shape[0], 9, 40))
        return tuple(shape)

    def elements(self, shape):
        dtype = DTYPES[self.element]
        if dtype.kind == "b":
            return np.asarray(self.rng.random(shape) < 0.5)
        if dtype.kind == "i":
            info = np.iinfo(dtype)
            usual = self.rng.integers(-4, 5, shape)
            special = [info.min, info.max, *self.rng.integers(info.min, info.max, 4)]
            return self.mix(usual, special).astype(dtype)
        if dtype.kind == "c":
            parts = self.reals((*shape, 2), np.dtype(f"f{dtype.itemsize // 2}"))
            return parts.view(dtype).reshape(shape)
        return self.reals(shape, dtype)

    def reals(self, shape, dtype):
        if self.op == "pow":
            # Exponents below 1 in magnitude keep repeats from amplifying rounding errors.
            return np.asarray(self.rng.uniform(0.3, 0.7, shape)).astype(dtype)
        subnormal = float(np.array(3, f"u{dtype.itemsize}").view(dtype))
        special = [0.0, -0.0, np.inf, -np.inf, np.nan, subnormal, 6e4]
        return self.mix(self.rng.standard_normal(shape), special).astype(dtype)

    def mix(self, usual, special):
        is_special = self.rng.random(np.shape(usual)) < self.pick((0, 0.02, 0.2))
        return np.where(is_special, self.rng.choice(special, np.shape(usual)), usual)

    def tensor_type(self, shape, element, static=()):
        extents = (
            "?" if axis not in static and self.chance(self.dynamic) else str(extent)
            for axis, extent in enumerate(shape)
        )
        return f"tensor<{'x'.join((*extents, element))}>"

    def argument(self, array, element, static=(), attributes=""):
        """Adds an argument, and returns its name and type."""
        is_scalar = array.ndim == 0 and static != "tensor" and self.chance(0.6)
        axes = () if static == "tensor" else static
        type_ = element if is_scalar else self.tensor_type(array.shape, element, axes)
        name = f"%a{len(self.inputs)}"
        self.arguments.append(f"{name}: {type_}{attributes}")
        self.inputs.append(array)
        return name, type_

    # Subscripts. Each item is its text and what it means to the oracle.

    def operand(self, array, element, static=()):
        name, type_ = self.argument(array, element, static)
        self.index_types.append(type_)
        return name

    def indices(self, shape, size, dtype):
        info = np.iinfo(dtype)
        low, high = (0 if self.absolute or self.ordered else -size), max(size, 1)
        indices = np.asarray(self.rng.integers(low, high, shape))
        if self.ordered and indices.size <= size and self.chance(0.5):
            indices = self.rng.permutation(high)[: indices.size].reshape(shape)
        if self.ordered and self.chance(0.7):
            indices = np.sort(indices, axis=None).reshape(shape)
        if self.wild:
            beyond = [size, size + 1, 2 * size + 1, -1, -size - 1, info.min, info.max, 2**32 + 1]
            indices = np.where(
                self.rng.random(shape) < 0.25, self.rng.choice(beyond, shape), indices
            )
        return np.asarray(np.clip(indices, info.min, info.max)).astype(dtype)

    def term(self, draw):
        """Returns a literal or an SSA value for the integer that `draw(dtype)` gives."""
        if self.chance(0.5):
            value = int(draw(np.int64))
            return str(value), value
        name = self.pick(list(INDEX_TYPES))
        value = np.asarray(draw(INDEX_TYPES[name])).astype(INDEX_TYPES[name])
        return self.operand(value, name), int(value)

    def slice_item(self, size):
        def part(choices):
            if self.chance(0.45):
                return "", None

            def draw(dtype):
                info = np.iinfo(dtype)
                value = self.pick((info.min, info.max) if self.chance(0.06) else choices)
                return np.clip(value, info.min, info.max)

            return self.term(draw)

        bounds = range(-size - 2, size + 3)
        start = part(bounds if self.chance(0.5) else (0, 1, 2))
        stop = part(bounds if self.chance(0.5) else (-1, size, size + 1))
        step = part((0, *[1, 1, 2, 3, -1, -1, -2] * 8))
        text = f"{start[0]}:{stop[0]}" + (f":{step[0]}" if step[0] or self.chance(0.2) else "")
        return text, [slice(start[1], stop[1], step[1])]

    def window_item(self, size):
        length = int(self.rng.integers(0, size + (3 if self.wild else 1)))
        limit = size if self.wild else size - length + 1
        text, start = self.term(
            lambda dtype: (
                self.indices((), limit, dtype)
                if self.wild
                else min(self.rng.integers(limit), np.iinfo(dtype).max)
            )
        )
        return f"{text} +: {length}", [oracle.Window(start, length)]

    def array_shape(self):
        """Returns a shape that broadcasts to the common one, and its axes that must."""
        shape = list(self.common[self.rng.integers(len(self.common) + 1) // 2 :])
        static = [axis for axis in range(len(shape)) if self.chance(0.2)]
        for axis in static:
            shape[axis] = 1
        if shape and shape[-1] > 1 and self.chance(0.02):
            shape[-1] += 1
        return tuple(shape), static

    def array_item(self, sizes, unpack):
        shape, static = self.array_shape()
        name = self.pick(list(INDEX_TYPES))
        rows = [self.indices(shape, size, INDEX_TYPES[name]) for size in sizes]
        if not unpack:
            return self.operand(rows[0], name, static), rows
        stacked = np.array(rows, INDEX_TYPES[name]).reshape(len(sizes), *shape)
        return "*" + self.operand(stacked, name, [0, *(axis + 1 for axis in static)]), rows

    def mask_item(self, sizes, alone):
        if sizes and self.chance(0.03):
            sizes = (*sizes[:-1], sizes[-1] + 1)
        mask = np.asarray(self.rng.random(sizes) < self.pick((0.1, 0.5, 0.9)))
        if not alone:
            # The count must broadcast with the other arrays.
            count = self.common[-1] if self.chance(0.7) and self.common[-1] <= mask.size else 1
            mask = np.asarray(self.rng.permutation(mask.size) < count).reshape(sizes)
        return self.operand(mask, "i1", "tensor"), [mask]

    def item(self, sizes, kinds):
        """Returns an item for some of the leading `sizes`."""
        kind = self.pick(kinds)
        several = sizes[: self.pick((0, 1, 1, 1, 2, 2, 3))]
        if kind == "mask":
            return self.mask_item(several, alone="array" not in kinds)
        if kind == "unpack":
            return self.array_item(several, unpack=True)
        if kind == "new" or not sizes:
            return "new", [None]
        if kind == "array":
            return self.array_item(sizes[:1], unpack=False)
        if kind == "position":
            text, value = self.term(lambda dtype: self.indices((), sizes[0], dtype))
            return text, [value]
        if kind == "window":
            return self.window_item(sizes[0])
        return (":", [slice(None)]) if kind == "whole" else self.slice_item(sizes[0])

    def subscript(self, shape):
        self.index_types = []
        self.common = tuple(self.extent() for _ in range(self.pick((1, 1, 1, 2, 2, 3))))
        if self.large:
            self.common = (*self.common[:-1][:1], self.pick((9, 40, 300, 4500)))
        basic = ["position", "slice", "slice", "whole", "window", "new"]
        kinds = basic + self.pick(
            ([], ["mask"] * 6, ["array"] * 8, ["array"] * 8, ["array", "unpack", "mask"] * 3)
        )

        texts, items, axis = [], [], 0
        while (axis < len(shape) and (axis == 0 or self.chance(0.75))) or self.chance(0.1):
            if "..." not in texts and self.chance(0.15):
                texts.append("...")
                items.append(Ellipsis)
                axis = int(self.rng.integers(axis, len(shape) + 1))
                continue
            text, meanings = self.item(shape[axis:], kinds)
            if "array" not in kinds and oracle.is_mask(meanings[0]):
                kinds = basic
            texts.append(text)
            items += meanings
            axis += sum(map(oracle.count_axes, meanings))
        # Items after an ellipsis count from the last axis.
        for _ in range(len(shape) - axis if "..." in texts else 0):
            texts.append(":")
            items.append(slice(None))
        return ", ".join(texts), items

    # Ops.

    def value(self, selected):
        shape = list(selected[self.rng.integers(len(selected) + 1) * self.chance(0.5) :])
        static = [axis for axis in range(len(shape)) if self.chance(0.2)]
        for axis in static:
            shape[axis] = 1
        if len(shape) == len(selected) and self.chance(0.1):
            shape, static = [1, *shape], [0, *(axis + 1 for axis in static)]
        mismatched = bool(shape) and len(shape) - 1 not in static and self.chance(0.02)
        if mismatched:
            shape[-1] += 2
        value = self.elements(tuple(shape))
        return value, *self.argument(value, self.element, static), mismatched

    def promises(self, shape, items):
        """Returns the promises to make, and whether they are all true."""
        true = oracle.find_true_promises(shape, items, self.oob, self.absolute)
        made = [p for p in ("unique", "sorted") if self.chance(0.5 if p in true else 0.02)]
        return made, true.issuperset(made)

    def case(self):
        shape = self.shape()
        x = self.elements(shape)
        donate = " {iu.donate}" if self.chance(0.6) else ""
        name, x_type = self.argument(x, self.element, "tensor", donate)
        subscript, items = self.subscript(shape)
        types = x_type + (f"[{', '.join(self.index_types)}]" if self.index_types else "")

        flags, fails, breaks_promise = [], False, False
        try:
            numbers = oracle.select(shape, items, self.oob, self.absolute)
            flags, kept = self.promises(shape, items)
            breaks_promise = not kept
        except (IndexError, ValueError):
            # The call fails, so only the rank of the selection matters.
            fails = True
            self.oob = "error" if self.oob == "unchecked" else self.oob
            numbers = np.zeros((2,) * get_rank(shape, items), np.int64)
            self.dynamic = 1
        flags += ["absolute"] * self.absolute
        flags += [f"oob({self.oob})"] * (self.oob != "error" or self.chance(0.1))

        value_text = body = ""
        if self.op == "at":
            fill = np.zeros((), x.dtype)[()]
            if self.oob == "drop" and self.chance(0.7):
                fill = self.elements(())[()]
                flags.append(f"fill({format_constant(fill, self.element)})")
            result_type = self.tensor_type(numbers.shape, self.element)
            if numbers.ndim == 0 and self.chance(0.5):
                result_type = self.element
            types += f" -> {result_type}"
            self.meaning = lambda x: oracle.read(x, numbers, fill)
        else:
            result_type, value, op = x_type, np.zeros((), x.dtype), self.op
            if op != "apply" or self.chance(0.6):
                value, value_name, value_type, mismatched = self.value(numbers.shape)
                value_text, types = f", {value_name}", f"{types}, {value_type}"
                fails |= mismatched
            unsigned = x.dtype.kind == "i" and op != "apply" and self.chance(0.3)
            flags += ["unsigned"] * unsigned
            # Only where no order can change the bits.
            is_exact = op in ("min", "max", *oracle.BITWISE_UFUNCS) or (
                x.dtype.kind in "bi" and op in ("add", "sub", "mul")
            )
            flags += ["unordered"] * (is_exact and self.chance(0.3))
            is_wide = self.element in ("f16", "bf16") and self.chance(0.4)
            flags += ["acc(f32)"] * is_wide
            if op == "apply":
                body, op = self.get_body(self.element, bool(value_text))
            if value_text:
                self.values.append(len(self.inputs) - 1)
            self.meaning = lambda x, v=value: oracle.update(x, numbers, v, op, unsigned, is_wide)

        wanted = None if fails else self.meaning(x)
        self.result_type = result_type
        results = [("%r", result_type, wanted)] + [(name, x_type, x)] * self.chance(0.25)
        names, result_types, arrays = zip(*results, strict=True)
        self.rng.shuffle(flags)
        text = f"""func.func @f({", ".join(self.arguments)}) -> ({", ".join(result_types)}) {{
  %r = iu.{self.op} {name}[{subscript}]{value_text} {" ".join(flags)} : {types} {body}
  return {", ".join(names)} : {", ".join(result_types)}
}}
"""
        return Case(
            text,
            self.inputs,
            self.op,
            len(results),
            None if fails or breaks_promise else list(arrays),
            check_promises=breaks_promise or self.chance(0.4),
        )


def get_rank(shape, items):
    arrays = [item for item in items if isinstance(item, np.ndarray)]
    advanced = max((1 if oracle.is_mask(a) else a.ndim for a in arrays), default=0)
    removed = sum(oracle.count_axes(i) for i in items if isinstance(i, np.ndarray | int))
    return len(shape) - removed + advanced + sum(item is None for item in items)


def generate(seed):
    with np.errstate(all="ignore"):
        return Generator(seed).case()
