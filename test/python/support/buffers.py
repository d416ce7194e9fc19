"""Shows what a program allocates and passes over, once it is bufferized."""

import math
import re

from tools import tool


def get_lines(text):
    """Returns each line of the bufferized program, and whether a loop holds it."""
    lines, holders = [], {}
    for line in tool("iu-opt", "--iu-bufferize", input=text).splitlines():
        depth = len(line) - len(line.lstrip())
        if not line.lstrip().startswith(("^", "}")):
            holders = {d: op for d, op in holders.items() if d < depth} | {depth: line}
        lines.append((line, any(re.search(r"scf.(for|while)", op) for op in holders.values())))
    return lines


def find_buffers(text, allows_copies=False):
    """Returns the elements of each buffer that is allocated, and whether a loop holds the op."""
    buffers = []
    for line, in_loop in get_lines(text):
        assert allows_copies or not ("memref.copy" in line or "clone" in line)
        if found := re.search(r"memref.alloc\(.*: memref<(.*)>", line):
            extents = re.findall(r"(\d+|\?)x", found[1])
            buffers.append((math.prod(math.inf if x == "?" else int(x) for x in extents), in_loop))
    return buffers


def find_dense_work(text, shape, only_in_loops=True):
    """Returns the ops that pass over a whole buffer of `shape`."""
    return [
        line
        for line, in_loop in get_lines(text)
        if re.search(rf"(linalg\.|memref.copy|clone).*memref<{shape}x", line)
        and (in_loop or not only_in_loops)
    ]
