"""Makes small random changes to the text of programs. Many of the results are still valid."""

import functools
import random
import re

from generator import generate
from modules import Module
from tools import DTYPES, ROOT

ELEMENTS = [*DTYPES, "index", "i0", "i4", "i128", "ui8", "f80", "f8E5M2", "vector<2xf32>"]
INTEGERS = [0, 1, 2, 3, -1, -2, 64, 2**31, 2**32 + 1, 2**62, 2**63 - 1, -(2**63)]
FLAGS = ["unique", "sorted", "unordered", "absolute", "unsigned", "inplace", "adjoint", "acc(f32)"]
FLAGS += [f"oob({mode})" for mode in ("drop", "clip", "wrap", "unchecked")]
UPDATES = [f"iu.{name}" for name in ("set", "add", "sub", "mul", "div", "pow", "min", "max")]
ITEMS = ["new", "...", ":", "::-1", "0", "-1", "1 +: 0", "0 +: 2"]

VALUE = r"%\w+(?:#\d+)?"
TENSOR = r"tensor<(?:[^<>]|<[^<>]*>)*>"


def replace_one(rng, text, pattern, choices):
    """Replaces a match of `pattern` by one of `choices`, in which \\g<0> stands for the match."""
    if not (found := list(re.finditer(pattern, text, re.MULTILINE))):
        return text
    match = rng.choice(found)
    return text[: match.start()] + match.expand(str(rng.choice(choices))) + text[match.end() :]


def replace_all(rng, text, pattern, choices):
    """Replaces every match that is spelled like a chosen one, so that types keep agreeing."""
    if not (found := re.findall(pattern, text)):
        return text
    old, new = rng.choice(found), str(rng.choice(choices))
    return re.sub(pattern, lambda match: match.expand(new) if match[0] == old else match[0], text)


def change_value(rng, text):
    return replace_one(rng, text, rf"{VALUE}(?![\w#]| =|:)", re.findall(VALUE, text) or [""])


def change_integer(rng, text):
    return replace_one(rng, text, r"(?<=[\s\[:,<])-?\d+(?![\w.])", INTEGERS)


def change_extent(rng, text):
    extents = ["?", "?", *(n for n in INTEGERS if n >= 0)]
    return replace_all(rng, text, r"(?<=[<x])(?:\d+|\?)(?=x)", extents)


def change_element(rng, text):
    return replace_all(rng, text, r"complex<f\d+>|(?<=[\s(\[<x])(?:b?f|i)\d+\b", ELEMENTS)


def change_tensor(rng, text):
    others = ["tensor<*xf32>", 'tensor<?xf32, "encoded">', "memref<?xf32>", "tensor<f32>", "f32"]
    return replace_all(rng, text, TENSOR, re.findall(TENSOR, text) + others)


def change_update(rng, text):
    return replace_one(rng, text, "|".join(UPDATES), UPDATES)


def add_flag(rng, text):
    return replace_one(rng, text, r"= iu\.\w+ %\w+\[.*?(?= : )", [rf"\g<0> {f}" for f in FLAGS])


def add_item(rng, text):
    return replace_one(rng, text, r"= iu\.\w+ %\w+\[", [rf"\g<0>{item}, " for item in ITEMS])


def change_function(rng, text):
    changes = [
        (r"func\.func (?:private )?@", ["func.func @", "func.func private @"]),
        (rf"%\w+: (?:{TENSOR}|!\w+)(?=[,)])", [r"\g<0> {iu.donate}"]),
        (r" \{iu\.donate\}", [""]),
        (r"@\w+(?=\()", re.findall(r"@\w+", text) or [""]),
    ]
    return replace_one(rng, text, *rng.choice(changes))


def move_line(rng, text):
    lines = text.splitlines()
    line = lines.pop(rng.randrange(len(lines)))
    for _ in range(rng.randrange(3)):
        lines.insert(rng.randrange(len(lines) + 1), line)
    return "\n".join(lines) + "\n"


CHANGES = [
    *(change_value, change_integer, change_extent, change_element) * 2,
    *(change_tensor, change_update, add_flag, add_item, change_function, move_line),
]


@functools.cache
def get_written_programs():
    """Returns the programs of the lit tests, which hold every stage of the pipelines."""
    programs = []
    for path in sorted((ROOT / "test").rglob("*.mlir")):
        if {"Inputs", "Workarounds"} & set(path.parts):
            continue
        for part in re.split(r"^// ?---.*", path.read_text(), flags=re.MULTILINE):
            text = re.sub(r"\n\s*\n", "\n", re.sub(r"//.*", "", part))
            aliases = "".join(re.findall(r"^[#!].*\n", text, re.MULTILINE))
            functions = re.findall(r"^func\.func.*?^\}\n", text, re.MULTILINE | re.DOTALL)
            if re.search(r"(call|vjp|jvp) @", text):
                programs.append(text)
            else:
                programs += [aliases + function for function in functions]
    return programs


def mutate(seed):
    rng = random.Random(seed)
    source = rng.choices(
        [
            lambda: rng.choice(get_written_programs()),
            lambda: generate(seed).text,
            lambda: Module(seed).text,
        ],
        weights=[14, 5, 1],
    )
    text = source[0]()
    for change in rng.choices(CHANGES, k=rng.randint(1, 3)):
        text = change(rng, text)
    return text
