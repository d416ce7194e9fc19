"""Shows what a program allocates and passes over, once it is bufferized."""

import math
import re

from tools import tool


def _drop_many_terms(text, size):
    """Drops the branch for terms that cost more than two passes over `size` elements."""
    test = rf"^( *)(%\w+) = arith.cmpi sge, %\w+, %c{2 * size}\b.*\n"
    return re.sub(rf"{test}.*scf.if \2 .*\n(\1 .*\n)*", "", text, flags=re.M)


def get_lines(text, table_size=None):
    """Returns each line of the bufferized program, and whether a loop holds it.

    With `table_size`, returns only what runs for a gradient of few rows of such a table.
    """
    lines, holders = [], {}
    text = tool("iu-opt", "--iu-bufferize", input=text)
    for line in (_drop_many_terms(text, table_size) if table_size else text).splitlines():
        depth = len(line) - len(line.lstrip())
        if not line.lstrip().startswith(("^", "}")):
            holders = {d: op for d, op in holders.items() if d < depth} | {depth: line}
        lines.append((line, any(re.search(r"scf.(for|while)", op) for op in holders.values())))
    return lines


def find_buffers(text, allows_copies=False, table_size=None):
    """Returns the elements of each buffer that is allocated, and whether a loop holds the op."""
    buffers = []
    for line, in_loop in get_lines(text, table_size):
        assert allows_copies or not ("memref.copy" in line or "clone" in line)
        if found := re.search(r"memref.alloc\(.*: memref<(.*)>", line):
            extents = re.findall(r"(\d+|\?)x", found[1])
            buffers.append((math.prod(math.inf if x == "?" else int(x) for x in extents), in_loop))
    return buffers


def find_dense_work(text, shape, only_in_loops=True, table_size=None):
    """Returns the ops that pass over a whole buffer of `shape`."""
    return [
        line
        for line, in_loop in get_lines(text, table_size)
        if re.search(rf"(linalg\.|memref.copy|clone).*memref<{shape}x", line)
        and (in_loop or not only_in_loops)
    ]
