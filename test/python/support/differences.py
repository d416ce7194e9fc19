"""Central differences in f64, which derivatives are held against."""

import numpy as np

# Relative to the size of the result, this covers the error of the differences themselves.
TOLERANCE = 2e-6


def differentiate(function, point, direction, step=1e-6):
    """Returns the derivative of each result of `function` along `direction`."""

    def evaluate(length):
        return function(*(x + length * t for x, t in zip(point, direction, strict=True)))

    pairs = zip(evaluate(step), evaluate(-step), strict=True)
    return [(np.asarray(above) - below) / (2 * step) for above, below in pairs]


def dot(first, second):
    return sum(np.sum(x * y) for x, y in zip(first, second, strict=True))


def assert_close(found, wanted, scale=1, tolerance=TOLERANCE):
    """Compares two lists of arrays."""
    for x, y in zip(found, wanted, strict=True):
        assert np.shape(x) == np.shape(y)
        size = np.max(np.abs(y), initial=scale)
        np.testing.assert_allclose(x, y, rtol=0, atol=tolerance * size, equal_nan=False)
