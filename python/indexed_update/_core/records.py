"""Flattens and rebuilds dataclasses, `OrderedDict`s and `defaultdict`s."""

import collections.abc
import dataclasses
from typing import Any

_DICTS: tuple[type, ...] = (collections.OrderedDict, collections.defaultdict)

# The type, the names of the children, and the fields that are passed as they are.
Form = tuple[type, tuple[Any, ...], tuple[Any, ...]]


def is_record(value: Any) -> bool:
    kind = type(value)
    if hasattr(kind, "__dataclass_fields__"):
        return not (hasattr(kind, "__array__") or hasattr(kind, "__dlpack__"))
    return kind in _DICTS


def _is_static(value: Any) -> bool:
    """Strings and callables are static, except for callable dataclasses."""
    return isinstance(value, str) or (callable(value) and not is_record(value))


def split(record: Any) -> tuple[Form, tuple[Any, ...]]:
    """Returns the record's hashable `Form`, and its children."""
    kind = type(record)
    if kind in _DICTS:
        factory = (record.default_factory,) if kind is collections.defaultdict else ()
        return (kind, tuple(record), factory), tuple(record.values())

    fields = dataclasses.fields(record)
    marked = {field.name for field in fields if field.metadata.get("static")}
    # `__post_init__` may have added attributes, and left fields unset.
    values = {x.name: getattr(record, x.name) for x in fields if hasattr(record, x.name)}
    values.update(getattr(record, "__dict__", {}))
    static = tuple((k, x) for k, x in values.items() if k in marked or _is_static(x))
    for name, value in static:
        if not isinstance(value, collections.abc.Hashable):
            raise TypeError(f"the static field {kind.__name__}.{name} must be hashable")
        del values[name]
    return (kind, tuple(values), static), tuple(values.values())


def join(form: Form, children: tuple[Any, ...]) -> Any:
    kind, names, static = form
    pairs = zip(names, children, strict=True)
    if kind in _DICTS:
        return kind(*static, pairs)
    # `__post_init__` has run already, and the class may be frozen.
    record: Any = object.__new__(kind)
    for name, value in (*static, *pairs):
        object.__setattr__(record, name, value)
    return record
