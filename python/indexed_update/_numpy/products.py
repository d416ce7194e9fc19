"""Products of traced arrays. Whatever sums over shared axes is built from matrix products."""

import collections
import itertools
import math
import operator
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from .. import _native
from .._core.dtypes import DType, get_working_dtype, to_dtype
from .._core.layout import Layout
from .._core.scalars import Scalar
from .._core.trace import emit, require
from .._core.tracer import Tracer
from .._core.values import cast
from .._indexing import views
from .arguments import deliver, lay_out, to_array, to_vector
from .creation import eye

# For choosing the order of products, an extent that depends on data counts as this long.
_ASSUMED_EXTENT = 1000


def matmul(lhs: Tracer, rhs: Tracer) -> Tracer:
    """Both operands have the result's dtype."""
    working = get_working_dtype(lhs.dtype)

    def body(values: list[_native.Value]) -> list[_native.Value]:
        x, y = (Scalar(value, lhs.dtype).cast(working) for value in values[:2])
        return [(Scalar(values[2], working) + x * y).value]

    factors, builder = (lhs.use(), rhs.use()), emit()
    product = builder.matmul(*factors, Scalar.constant(0, working).value, body)
    result = cast(Tracer(product, working), lhs.dtype)
    if max(lhs.ndim, rhs.ndim) > 2:
        # Only the axes of a batch follow those of the factors.
        lay_out(result, lhs, rhs)
    return result


class _Factor(NamedTuple):
    """An array with a label for each axis. Axes of the same label run together."""

    array: Any
    labels: list[int]

    def take_diagonals(self) -> "_Factor":
        for first, second in itertools.combinations(range(len(self.labels)), 2):
            if self.labels[first] == self.labels[second]:
                _require_same_extent(self.array.shape[first], self.array.shape[second])
                others = [x for i, x in enumerate(self.labels) if i not in (first, second)]
                diagonal = np.diagonal(self.array, 0, first, second)
                return _Factor(diagonal, [*others, self.labels[first]]).take_diagonals()
        return self

    def squeeze(self, long: Collection[int]) -> "_Factor":
        """Drops the axes that are broadcast to one of the labels `long`."""
        pairs = enumerate(zip(self.labels, self.array.static_shape, strict=True))
        axes = tuple(i for i, (label, extent) in pairs if extent == 1 and label in long)
        return self._without(axes, self.array.squeeze(axes)) if axes else self

    def sum_all_but(self, needed: Collection[int]) -> "_Factor":
        axes = tuple(i for i, label in enumerate(self.labels) if label not in needed)
        return self._without(axes, self.array.sum(axes, self.array.dtype)) if axes else self

    def _without(self, axes: Sequence[int], array: Tracer) -> "_Factor":
        return _Factor(array, [x for i, x in enumerate(self.labels) if i not in axes])

    def measure(self, labels: Sequence[int]) -> list[Any]:
        return [self.array.shape[self.labels.index(label)] for label in labels]

    def arrange(self, groups: Sequence[Sequence[int]]) -> Any:
        """Returns the array with one axis for each group of labels."""
        array = views.transpose(self.array, [self.labels.index(x) for g in groups for x in g])
        if all(len(group) <= 1 for group in groups):
            key = tuple(slice(None) if group else None for group in groups)
            return array if all(groups) else array[key]
        return views.reshape(array, [math.prod(self.measure(group)) for group in groups])


def _require_same_extent(first: Any, second: Any) -> None:
    require(first == second, ValueError, "the axes that a product pairs differ in length")


def _multiply(left: _Factor, right: _Factor, needed: Collection[int]) -> _Factor:
    """Multiplies two factors, and sums over the labels that are not `needed`."""
    left = left.sum_all_but({*needed, *right.labels})
    right = right.sum_all_but({*needed, *left.labels})
    shared = [x for x in left.labels if x in right.labels]
    for extents in zip(left.measure(shared), right.measure(shared), strict=True):
        _require_same_extent(*extents)
    batch, terms = ([x for x in shared if (x in needed) == wanted] for wanted in (True, False))
    rows, columns = ([x for x in factor.labels if x not in shared] for factor in (left, right))

    if not terms or not (rows or columns):
        labels = [*left.labels, *columns]
        x, y = (f.arrange([[x] * (x in f.labels) for x in labels]) for f in (left, right))
        # The sum of a single term is never -0.
        product = x * y if terms else x * y + np.zeros((), x.dtype)
        return _Factor(product, labels).sum_all_but(needed)

    # Outside a batch, a factor with no axes of its own is a vector.
    stack = [[x] for x in batch]
    row_axis, column_axis = ([group] if group or batch else [] for group in (rows, columns))
    product = matmul(
        left.arrange([*stack, *row_axis, terms]), right.arrange([*stack, terms, *column_axis])
    )
    if any(len(group) != 1 for group in (*row_axis, *column_axis)):
        product = views.reshape(product, [*left.measure(batch + rows), *right.measure(columns)])
    return _Factor(product, batch + rows + columns)


def _contract(factors: list[_Factor], output: list[int], dtype: DType) -> Any:
    """Multiplies in pairs, each time choosing the fewest terms, and then the smallest result."""
    working = get_working_dtype(dtype)
    factors = [_Factor(cast(cast(x, dtype), working), labels) for x, labels in factors]
    extents = {
        label: _ASSUMED_EXTENT if extent is None else extent
        for x, labels in factors
        for label, extent in zip(labels, x.static_shape, strict=True)
    }

    def find_needed(pair: tuple[int, int]) -> set[int]:
        return {*output, *(x for i, f in enumerate(factors) if i not in pair for x in f.labels)}

    def estimate_cost(pair: tuple[int, int]) -> list[int]:
        labels = {x for i in pair for x in factors[i].labels}
        return [math.prod(extents[x] for x in own) for own in (labels, labels & find_needed(pair))]

    while len(factors) > 1:
        i, j = min(itertools.combinations(range(len(factors)), 2), key=estimate_cost)
        factors[i] = _multiply(factors[i], factors[j], find_needed((i, j)))
        del factors[j]
    return cast(factors[0].sum_all_but(output).arrange([[x] for x in output]), dtype)


def _parse_subscripts(text: str) -> list[Any]:
    return [... if x == "." else ord(x) for x in text.replace("...", ".").replace(" ", "")]


def _label_axes(subscripts: Sequence[Any], rank: int) -> list[int]:
    """The axes that `...` stands for have negative labels, which count from its end."""
    hidden = range(len(subscripts) - 1 - rank, 0)
    return [label for x in subscripts for label in (hidden if x is ... else [int(x)])]


def einsum(
    *operands: Any, out: Any = None, dtype: Any = None, casting: Any = "safe", optimize: Any = False
) -> Any:
    """The order of the products does not depend on `optimize`."""
    given = list(operands)
    if isinstance(given[0], str):
        places = range(1, len(given))
        inputs, arrow, result = given[0].partition("->")
        subscripts = [_parse_subscripts(text) for text in inputs.split(",")]
        explicit = _parse_subscripts(result) if arrow else None
    else:
        places = range(0, len(given) - 1, 2)
        subscripts, explicit = given[1::2], given[-1] if len(given) % 2 else None
    arrays = [to_array(given[i]) for i in places]

    # NumPy checks the subscripts, and chooses the dtype and the rank, on arrays of one element.
    for i, array in zip(places, arrays, strict=True):
        given[i] = np.zeros([1] * array.ndim, array.dtype)
    model = np.einsum(*given, dtype=dtype, casting=casting)
    if explicit is None:
        counts = collections.Counter(x for own in subscripts for x in own if x is not ...)
        explicit = [..., *sorted(x for x, count in counts.items() if count == 1)]
    output = _label_axes(explicit, model.ndim)
    pairs = zip(arrays, subscripts, strict=True)
    factors = [_Factor(x, _label_axes(own, x.ndim)).take_diagonals() for x, own in pairs]

    if len(factors) == 1 and len(factors[0].labels) == len(output):
        view = np.transpose(factors[0].array, [factors[0].labels.index(x) for x in output])
        return deliver(view if output else view[()], out, casting)
    long = {
        x for f in factors for x, n in zip(f.labels, f.array.static_shape, strict=True) if n != 1
    }
    product = _contract([f.squeeze(long) for f in factors], output, to_dtype(model.dtype))
    product = product.as_array(Layout.unordered(product.static_shape)) if output else product[()]
    return deliver(product, out, casting)


def tensordot(a: Any, b: Any, axes: Any = 2) -> Any:
    a, b = to_array(a), to_array(b)
    mine, theirs = axes if np.iterable(axes) else (range(-axes, 0), range(axes))
    mine, theirs = normalize_axis_tuple(mine, a.ndim), normalize_axis_tuple(theirs, b.ndim)
    if len(mine) != len(theirs):
        raise ValueError("tensordot needs as many axes of one array as of the other")
    left = [*range(a.ndim)]
    right = [mine[theirs.index(i)] if i in theirs else a.ndim + i for i in range(b.ndim)]
    output = [x for x in left + right if x not in mine]
    factors = [_Factor(a, left), _Factor(b, right)]
    return _contract(factors, output, to_dtype(np.result_type(a, b))).as_array()


def dot(a: Any, b: Any, out: Any = None) -> Any:
    a, b = to_array(a), to_array(b)
    if a.ndim == 0 or b.ndim == 0:
        return deliver(a * b, out, "no")
    return deliver(a @ b if b.ndim <= 2 else tensordot(a, b, (-1, -2)), out, "no")


def inner(a: Any, b: Any, /) -> Any:
    a, b = to_array(a), to_array(b)
    return dot(a, b) if min(a.ndim, b.ndim) == 0 or b.ndim == 1 else tensordot(a, b, (-1, -1))


def vdot(a: Any, b: Any, /) -> Any:
    return to_vector(a).conj() @ to_vector(b)


def matrix_power(a: Any, n: int) -> Any:
    if a.ndim < 2 or a.shape[-1] != a.shape[-2]:
        raise np.linalg.LinAlgError("the last 2 dimensions of the array must be square")
    if operator.index(n) < 0:
        raise TypeError("a negative matrix power is not supported on traced arrays")
    if n < 2:
        return a if n else views.broadcast(eye(a.shape[-1], dtype=a.dtype), a.shape)
    half = matrix_power(a, n // 2)
    return half @ half @ a if n % 2 else half @ half


def outer(a: Any, b: Any, out: Any = None) -> Any:
    return deliver(to_vector(a)[:, None] * to_vector(b), out)


def kron(a: Any, b: Any) -> Any:
    a, b = to_array(a), to_array(b)
    rank = max(a.ndim, b.ndim)
    a, b = (x[(*[None] * (rank - x.ndim), ...)] for x in (a, b))
    product = a[(slice(None), None) * rank] * b[(None, slice(None)) * rank]
    shape = [m * n for m, n in zip(a.shape, b.shape, strict=True)]
    return lay_out(views.reshape(product, shape), a, b)


def cross(
    a: Any, b: Any, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None
) -> Any:
    if axis is not None:
        axisa = axisb = axisc = axis
    a, b = to_array(a), to_array(b)
    dtype = np.result_type(a, b)

    def split(array: Any, axis: int) -> list[Any]:
        length = array.static_shape[normalize_axis_tuple(axis, array.ndim)[0]]
        if length is None:
            require(array.shape[axis] == 3, ValueError, "cross needs vectors of 3 components")
        elif length not in (2, 3):
            raise ValueError("cross needs vectors of 2 or 3 components")
        return [cast(array.take(i, axis), dtype) for i in range(length or 3)]

    u, v = split(a, axisa), split(b, axisb)

    def compute_minor(i: int, j: int) -> Any:
        """Leaves out the term of a third component that a vector lacks."""
        terms: Any = [
            u[m] * v[n] if m < len(u) and n < len(v) else None for m, n in ((i, j), (j, i))
        ]
        if terms[0] is None:
            return np.negative(terms[1])
        return terms[0] if terms[1] is None else terms[0] - terms[1]

    if len(u) == len(v) == 2:
        return compute_minor(0, 1).as_array()
    components = [compute_minor(*pair) for pair in ((1, 2), (2, 0), (0, 1))]
    return np.moveaxis(np.stack(components, -1), -1, axisc)
