"""Times each dense primitive against NumPy, over shapes, axes, dtypes and layouts.

A cell is NumPy's median time over iu's, so above 1 means that iu is faster. Both get the same
arguments, and their results must agree. NumPy's products run on its BLAS, with its default threads.
"""

import argparse
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from inputs import Array

import indexed_update as iu

Shape = tuple[int, ...]
SHAPES = (400, 256), (2000, 1000), (3, 700_000), (700_000, 3), (50_000, 40)
# The rows, terms and columns of a product, after any batch.
PRODUCTS = (
    (256, 256, 256),
    (1024, 1024, 1024),
    (50_000, 128, 40),
    (40, 50_000, 40),
    (4, 1024, 4096),
    (4096, 1024, 4),
    (64, 128, 64, 128),
    (20_000, 3, 3, 3),
    (5000, 16, 16, 16),
)
LAYOUTS: dict[str, Callable[[Array], Array]] = {
    "C": lambda x: x,
    "Fortran": np.asfortranarray,
    "sliced": lambda x: np.concatenate([x, x], axis=-1)[..., : x.shape[-1]],
}
MATH = np.exp, np.log, np.tanh, np.sin, np.arctan, np.expm1, np.sqrt
# Longer than the idle threads of BLAS spin.
PAUSE_SECONDS = 0.15
WEAK = 0.7


@dataclass(frozen=True)
class Primitive:
    name: str
    function: Callable[..., Any]
    dtypes: tuple[str, ...]


def get_primitives() -> Iterator[Primitive]:
    def along(reduce: Callable[..., Any], axis: int | None) -> Callable[..., Any]:
        return lambda x: reduce(x, axis=axis)

    numbers = "float32", "float64", "int32"
    for reduce in np.sum, np.max, np.argmax, np.any, np.cumsum:
        for axis in None, 0, 1:
            dtypes = ("bool",) if reduce is np.any else numbers
            yield Primitive(f"{reduce.__name__}, axis {axis}", along(reduce, axis), dtypes)
    for ufunc in MATH:
        yield Primitive(ufunc.__name__, ufunc, numbers[:2])
    yield Primitive("power", lambda x: x**x, numbers[:2])
    yield Primitive("multiply", lambda x: x * x, numbers)
    yield Primitive("floor_divide", lambda x: x // (x[0, 0] + 3), ("int32", "int64"))
    yield Primitive("transpose", lambda x: x.T.copy(), numbers[:1])
    yield Primitive("nonzero", lambda x: np.nonzero(x > 1), numbers[:1])
    yield Primitive("matrix @ vector", lambda x: x @ x[0], numbers[:2])
    yield Primitive("vector @ matrix", lambda x: x[:, 0] @ x, numbers[:2])


def draw(rng: np.random.Generator, shape: Shape, dtype: str) -> Array:
    """Booleans are all false, so that NumPy's `any` cannot stop early."""
    if dtype == "bool":
        return np.full(shape, False)
    return ((rng.random(shape) + 0.5) * (1 if dtype.startswith("f") else 1000)).astype(dtype)


def time_calls(function: Callable[..., Any], arguments: list[Array], seconds: float) -> float:
    times: list[float] = []
    deadline = time.perf_counter() + seconds
    while len(times) < 3 or time.perf_counter() < deadline:
        start = time.perf_counter()
        function(*arguments)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def compare(function: Callable[..., Any], arguments: list[Array], *, uses_blas: bool) -> float:
    compiled = iu.jit(function)
    found = compiled(*arguments)
    seconds = 0.1 if uses_blas else 0.02
    ours = time_calls(compiled, arguments, seconds)
    # NumPy adds a long column of `float32` one by one, and loses digits.
    np.testing.assert_allclose(found, function(*arguments), rtol=2e-3)
    theirs = time_calls(function, arguments, seconds)
    time.sleep(PAUSE_SECONDS if uses_blas else 0)
    return theirs / ours


def print_row(label: str, ratios: list[float]) -> list[float]:
    cells = (f"**{x:.2f}**" if x < WEAK else f"{x:.2f}" for x in ratios)
    print(f"| {label} | {' | '.join(cells)} |", flush=True)
    return ratios


def print_header(shapes: tuple[Shape, ...]) -> None:
    columns = ("Primitive", *(" x ".join(map(str, shape)) for shape in shapes))
    print(f"\n| {' | '.join(columns)} |\n{'| --- ' * len(columns)}|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="the starts of names, as in sum; default: all")
    parser.add_argument("--layouts", nargs="+", choices=LAYOUTS, default=list(LAYOUTS))
    options = parser.parse_args()
    prefixes, rng = tuple(options.names or [""]), np.random.default_rng(0)

    cells: list[float] = []
    for layout in options.layouts:
        lay_out = LAYOUTS[layout]
        print_header(SHAPES)
        for primitive in get_primitives():
            for dtype in primitive.dtypes if primitive.name.startswith(prefixes) else ():
                arrays = (lay_out(draw(rng, shape, dtype)) for shape in SHAPES)
                uses_blas = "@" in primitive.name
                ratios = [compare(primitive.function, [x], uses_blas=uses_blas) for x in arrays]
                cells += print_row(f"{primitive.name}, {dtype}, {layout}", ratios)
        print_header(PRODUCTS)
        for dtype in ("float32", "float64") if "matmul".startswith(prefixes) else ():
            pairs = (
                [lay_out(draw(rng, (*batch, *shape), dtype)) for shape in ((m, k), (k, n))]
                for *batch, m, k, n in PRODUCTS
            )
            ratios = [compare(np.matmul, pair, uses_blas=True) for pair in pairs]
            cells += print_row(f"matmul, {dtype}, {layout}", ratios)

    mean, weak = statistics.geometric_mean(cells), sum(x < WEAK for x in cells)
    print(f"\nThe geometric mean of {len(cells)} cells is {mean:.2f}, and {weak} are below {WEAK}.")


if __name__ == "__main__":
    main()
