"""The elements of a traced array that depends on no argument. See `_numpy/folding.py`."""

import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .dtypes import HostArray


class Known:
    """A value that NumPy computes from `inputs`, once something asks for it."""

    def __init__(self, compute: Callable[[], Any], inputs: Sequence["Known"]) -> None:
        self._compute: Callable[[], Any] | None = compute
        self._inputs = inputs
        self._value: Any = None
        self._loan: weakref.ref[HostArray] | None = None

    def evaluate(self) -> Any:
        """Returns the value, which the caller must neither change nor keep."""
        # A Python loop makes chains that are too long for recursion.
        pending = [self]
        while pending:
            last = pending[-1]
            if missing := [x for x in last._inputs if x._compute]:
                pending += missing
                continue
            if last._compute:
                with np.errstate(all="ignore"):
                    last._value = last._compute()
                last._compute, last._inputs = None, ()
            pending.pop()
        return self._value

    def lend(self) -> HostArray:
        """Returns a read-only copy, which is the same one while anything holds it."""
        loan = self._loan() if self._loan else None
        if loan is None:
            loan = np.copy(self.evaluate())
            loan.flags.writeable = False
            self._loan = weakref.ref(loan)
        return loan
