"""Evaluates a read such as `a.b[0]` before Python does, without running user code."""

import contextlib
import importlib.util
import inspect
import sys
from collections.abc import Sequence
from types import FrameType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from .._core.captures import is_array
from .._core.guards import (
    ATOMS,
    ATTRIBUTE,
    CALL,
    ITEM,
    Guards,
    Place,
    is_users,
    is_watched,
    runs_watched_code,
)
from .._core.reads import Part, Step, Variable, get_reads
from .._core.tracer import Tracer
from .uses import Uses, gives_view

# Stands for what cannot be evaluated, or needs no guard.
UNKNOWN: Any = NotImplemented

_METADATA = ("dtype", "itemsize", "nbytes", "ndim", "shape", "size")
# The attributes of PyTorch's tensors that do not follow from their elements.
_TENSOR_STATE = ("grad", "requires_grad")


class Found(NamedTuple):
    value: Any = UNKNOWN
    # Where it was found, if that is outside.
    places: Sequence[Place] = ()


def _get_shape(tensor: Any) -> tuple[int, ...]:
    return tuple(tensor.shape)


def _consists_of(key: Any, kinds: tuple[type, ...]) -> bool:
    if isinstance(key, tuple):
        return all(_consists_of(item, kinds) for item in key)
    if isinstance(key, slice) and slice in kinds:
        return _consists_of((key.start, key.stop, key.step), kinds)
    return type(key) in kinds


def _find_getter(holder: Any, name: str) -> FunctionType | None:
    """Returns the Python function that `holder.name` would run, if there is one."""
    kind, found = type(holder), inspect.getattr_static(holder, name, UNKNOWN)
    if isinstance(found, property):
        getter: Any = found.fget
    elif found is UNKNOWN:
        getter = getattr(kind, "__getattr__", None)
    else:
        getter = getattr(type(found), "__get__", None)
    return next((x for x in (kind.__getattribute__, getter) if isinstance(x, FunctionType)), None)


def _get_own(holder: Any) -> Any:
    with contextlib.suppress(AttributeError):
        return object.__getattribute__(holder, "__dict__")
    return None


class Lookup:
    """`is_new` says that the trace may have made the closure that `frame` runs."""

    def __init__(self, guards: Guards, uses: Uses, frame: FrameType, is_new: bool) -> None:
        self._guards, self._uses = guards, uses
        self.frame, self._variables, self._is_new = frame, frame.f_locals, is_new

    def follow(self, root: Found, steps: Sequence[Step] = ()) -> Any:
        value = self.accept(root)
        for step in steps:
            value = self.accept(self.step(value, step))
        return value

    def find_callee(self, call: int) -> Any:
        read = get_reads(self.frame.f_code).callees.get(call)
        return self.follow(self.find(read.root), read.steps) if read else UNKNOWN

    def accept(self, found: Found) -> Any:
        if isinstance(found.value, Tracer):
            return UNKNOWN
        for place in found.places:
            self._guards.add(*place)
            self._guards.mark_outside(found.value)
        return found.value

    def peek(self, variable: Variable) -> Any:
        """Returns the value of a local variable, and for any other an arbitrary object."""
        return self._variables.get(variable.name) if variable.load == "LOAD_FAST" else self

    def find(self, variable: Variable) -> Found:
        frame, (load, name) = self.frame, variable
        if load == "LOAD_GLOBAL":
            value = frame.f_globals.get(name, frame.f_builtins.get(name, UNKNOWN))
            return Found(value, [(ITEM, frame.f_globals, name)])
        if load == "IMPORT_FROM":
            with contextlib.suppress(ImportError):
                name = importlib.util.resolve_name(name, frame.f_globals.get("__package__"))
            return Found(sys.modules.get(name, UNKNOWN))
        value = self._variables.get(name)
        if name not in frame.f_code.co_freevars or name == "__class__":
            return Found(value)
        cells = self._guards.find_cells(frame.f_code, name, value, self._is_new)
        return Found(value, [(ATTRIBUTE, cell, "cell_contents") for cell in cells])

    def step(self, holder: Any, step: Step) -> Found:
        if isinstance(holder, ATOMS):
            return Found()
        if is_array(holder) and step not in _TENSOR_STATE:
            return Found(self._step_into_array(holder, step))
        if isinstance(step, str):
            return self._get_attribute(holder, step)
        return self._get_item(holder, self._build(step))

    def _build(self, key: Variable | Part) -> Any:
        if isinstance(key, Variable):
            return self.accept(self.find(key))
        return key.build(*map(self._build, key.items))

    def _step_into_array(self, array: Any, step: Step) -> Any:
        is_plain = type(array) is np.ndarray
        if step in _METADATA:
            if self._guards.is_outside(array):
                self._guards.add(
                    *(ATTRIBUTE, array, step) if is_plain else (CALL, array, _get_shape)
                )
            return UNKNOWN
        if isinstance(step, str) and ((is_plain and step == "T") or gives_view(array, step)):
            return getattr(array, step)
        key = UNKNOWN if isinstance(step, str) else self._build(step)
        if is_plain and _consists_of(key, (int, slice, type(None), type(...))):
            with contextlib.suppress(IndexError, TypeError, ValueError):
                if isinstance(selected := array[key], np.ndarray):
                    return selected
                # One element is a copy.
                array = array[(*(key if isinstance(key, tuple) else (key,)), ...)]
        self._uses.use(array)
        return UNKNOWN

    def _get_attribute(self, holder: Any, name: str) -> Found:
        is_outside, own = self._guards.is_outside(holder), _get_own(holder)
        if isinstance(holder, ModuleType) and name in own:
            # Assume that library functions such as `np.exp` are never rebound.
            self._guards.mark_outside(own[name])
            is_fixed = callable(own[name]) and not is_users(holder)
            return Found(own[name], [] if is_fixed else [(ITEM, own, name)])
        if isinstance(holder, ModuleType) and holder.__name__ == "indexed_update.numpy":
            # What it does not store is fixed, but may be another object outside a trace.
            return Found(getattr(holder, name, UNKNOWN))
        if getter := _find_getter(holder, name):
            self._guards.mark_outside(getter)
            if not is_watched(getter.__code__):
                self._uses.use(holder)
            # An instance attribute may later shadow the getter.
            return Found(UNKNOWN, [(ITEM, own, name)] if is_outside and type(own) is dict else [])

        value = UNKNOWN
        with contextlib.suppress(Exception):
            value = getattr(holder, name)
        if inspect.isbuiltin(value) and value is not getattr(holder, name):
            return Found(value)
        if is_outside:
            return Found(value, [(ATTRIBUTE, holder, name)])
        # An object that the trace has made still has its class's attributes.
        if name not in (own or ()) and value is not UNKNOWN:
            self.accept(self._get_attribute(type(holder), name))
        return Found(value)

    def _get_item(self, holder: Any, key: Any) -> Found:
        getter = getattr(type(holder), "__getitem__", None)
        if runs_watched_code(getter):
            self._guards.mark_outside(getter)
            return Found()
        is_direct = getter in (dict.__getitem__, list.__getitem__, tuple.__getitem__)
        if is_direct and _consists_of(key, (bool, int, str)):
            value = UNKNOWN
            with contextlib.suppress(IndexError, TypeError):
                value = dict.get(holder, key, UNKNOWN) if isinstance(holder, dict) else holder[key]
            return Found(value, [(ITEM, holder, key)] if self._guards.is_outside(holder) else [])
        if is_direct and type(key) is slice:
            return Found(self._uses.pick(holder))
        self._uses.use(holder)
        return Found()
