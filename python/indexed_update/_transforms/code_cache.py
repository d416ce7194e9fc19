"""Shares machine code among traces that differ only in extents and constants."""

import collections
import contextlib
import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from .. import _native

_MAX_FAMILIES = 256
_MAX_VERSIONS = 64
# Compiled code takes only the bytes of an argument, so any dtype of the right size will do.
_DTYPE_OF_SIZE = {1: np.uint8, 2: np.uint16, 4: np.uint32, 8: np.uint64, 16: np.complex128}


class _Version(NamedTuple):
    scheme: _native.Scheme
    code: _native.Code
    # The numbers that the code takes as its last arguments.
    variables: list[int]


@dataclass
class _Family:
    """The code for traces of one structure, from the most special to the most general."""

    versions: list[_Version] = field(default_factory=list)
    # False once a general program has been refused, as for an `inplace=True` that it cannot keep.
    can_widen: bool = True


class Match(NamedTuple):
    code: _native.Code
    # What to pass after the trace's own arguments.
    extras: list[Any]
    is_new: bool
    # Whether the code is for these sizes alone.
    is_special: bool


def _to_argument(number: int | tuple[list[int], bytes]) -> Any:
    if isinstance(number, int):
        return number
    shape, data = number
    item_size = len(data) // math.prod(shape) if data else 1
    return np.frombuffer(data, _DTYPE_OF_SIZE[item_size]).reshape(shape)


class CodeCache:
    def __init__(self, dynamic: bool | None) -> None:
        self.dynamic = dynamic
        self._families: collections.OrderedDict[Hashable, _Family] = collections.OrderedDict()

    def clear(self) -> None:
        self._families.clear()

    def find(self, builder: _native.Builder, sample: _native.Sample, target: Hashable) -> Match:
        """Returns code for the function of `builder`, which `sample` describes."""
        key = sample.structure, target
        family = self._families.pop(key, None) or _Family()
        self._families[key] = family
        if len(self._families) > _MAX_FAMILIES:
            self._families.popitem(last=False)

        known = next((x for x in family.versions if x.scheme.contains(sample)), None)
        version = known or self._compile(builder, sample, family)
        # Another thread may have been quicker.
        is_new = not known and not any(x.scheme.contains(sample) for x in family.versions)
        if is_new:
            family.versions = [*family.versions, version][-_MAX_VERSIONS:]
        extras = [_to_argument(sample.get_number(i)) for i in version.variables]
        return Match(
            version.code,
            extras,
            is_new,
            is_special=version is family.versions[0] or not family.can_widen,
        )

    def _compile(
        self, builder: _native.Builder, sample: _native.Sample, family: _Family
    ) -> _Version:
        is_first = not family.versions
        if family.can_widen and (self.dynamic or (self.dynamic is None and not is_first)):
            scheme = (
                _native.Scheme(sample, True)
                if is_first
                else family.versions[-1].scheme.widen(sample)
            )
            # An error that is the function's own is raised below, for the sizes at hand.
            with contextlib.suppress(RuntimeError, ValueError):
                variables = builder.generalize(scheme)
                return _Version(scheme, builder.compile(), variables)
            family.can_widen = False
            builder.generalize(None)
        return _Version(_native.Scheme(sample, False), builder.compile(), [])
