"""Adds guards for the way in which an object is used.

`len(config)` needs a guard on the length alone, but `json.dumps(config)` one on every part.
"""

import array
import collections
import contextvars
import functools
import inspect
import io
import operator
import weakref
from collections.abc import Callable, Iterator, Mapping, MappingView, Sequence
from types import CodeType, MemberDescriptorType, MethodType, ModuleType
from typing import Any

import numpy as np

from .._core.captures import Captures, Site, is_array
from .._core.guards import ATOMS, ATTRIBUTE, CALL, ITEM, Guards, Place, is_users, runs_watched_code
from .._core.reads import Action, Use, get_reads
from .._core.trace import get_trace
from .._core.tracer import Tracer

_CONTAINERS = (collections.deque, dict, frozenset, list, set, tuple)
_ADDING_METHODS = {"add", "append", "appendleft", "clear", "extend", "insert", "update"}
_TAKING_METHODS = {"pop", "popitem", "popleft", "remove", "reverse", "rotate"}
# These give a container's items without looking at them.
_PICKING_METHODS = {"copy", "get", "items", "keys", "values"}
_PICKING_FUNCTIONS = (dict, enumerate, list, reversed, tuple, zip)
_BLIND_FUNCTIONS = (callable, id, isinstance, print, type)

# What gives another result each time: clocks, files and random numbers.
_RANDOM_MODULES = ("_random", "numpy.random", "random", "secrets", "uuid")
_RANDOM_NAMES = {"rand", "randint", "randn", "randperm"}
_VOLATILE_NAMES = {
    *("eval", "exec", "getenv", "globals", "input", "now", "today", "urandom", "utcnow"),
    *("fromfile", "genfromtxt", "load", "loadtxt", "open", "read", "read_bytes", "read_text"),
    *("readline", "readlines"),
    *("exists", "getsize", "glob", "is_dir", "is_file", "isdir", "isfile", "iterdir", "listdir"),
}


def _is_from(value: Any, modules: tuple[str, ...]) -> bool:
    module = f"{getattr(value, '__module__', None)}."
    return any(module.startswith(f"{name}.") for name in modules)


def _has_hidden_state(value: Any) -> bool:
    is_iterator = isinstance(value, Iterator) and not isinstance(value, io.IOBase)
    return is_iterator or _is_from(type(value), _RANDOM_MODULES)


def gives_view(array: Any, method: Any) -> bool:
    """Returns whether a method gives a view of `array`, unless it is told another order."""
    is_packed = type(array) is np.ndarray and array.flags.c_contiguous
    return is_packed and method in ("ravel", "reshape", "squeeze", "swapaxes", "transpose")


def _is_among(function: Any, functions: Sequence[Any]) -> bool:
    return any(function is other for other in functions)


def _get_receiver(function: Any) -> Any:
    """Returns the object of a bound method."""
    is_method = isinstance(function, MethodType) or inspect.isbuiltin(function)
    return function.__self__ if is_method and not inspect.ismodule(function.__self__) else None


def _get_own_name(function: Any) -> str | None:
    """Returns None for a wrapper, whose name is borrowed."""
    is_wrapper = inspect.getattr_static(function, "__wrapped__", None) is not None
    return None if is_wrapper else getattr(function, "__name__", None)


def _get_context_value(variable: contextvars.ContextVar[Any]) -> Any:
    return variable.get(None)


def _has_plain_state(kind: type) -> bool:
    """Returns whether instances keep all their state in attributes."""
    is_numpys = _is_from(kind, ("numpy",)) and inspect.isfunction(getattr(kind, "__init__", None))
    return is_users(kind) or is_numpys or kind.__name__ == "Namespace"


def _is_plain_container(value: Any) -> bool:
    """Returns whether `value` is a list, a tuple or a dict of nothing but tracers and atoms."""
    if type(value) not in (dict, list, tuple):
        return False
    kinds = set(map(type, _list_values(value) if type(value) is dict else value))
    return all(issubclass(kind, (Tracer, *ATOMS)) for kind in kinds)


def _list_values(mapping: Any) -> tuple[Any, ...]:
    return (*mapping, *mapping.values())


def _find_items(value: Any) -> Iterator[tuple[Place | None, Sequence[Any]]]:
    """Yields each read that a container's items depend on, with the items that it gives."""
    if isinstance(value, dict):
        yield (CALL, value, tuple), tuple(value)
        yield from (((ITEM, value, key), [item]) for key, item in dict.items(value))
    elif isinstance(value, _CONTAINERS):
        yield None if isinstance(value, frozenset | tuple) else (CALL, value, tuple), tuple(value)


def _find_state(value: Any) -> Iterator[tuple[Place | None, Sequence[Any]]]:
    """As `_find_items`, for other state that unwatched code could read."""
    if isinstance(value, array.array | bytearray | memoryview):
        yield (CALL, value, bytes), ()
    elif isinstance(value, np.void):
        yield (CALL, value, np.void.tobytes), ()
    elif isinstance(value, contextvars.ContextVar | weakref.ref):
        reader: Any = operator.call if callable(value) else _get_context_value
        yield (CALL, value, reader), [reader(value)]
    elif isinstance(value, functools.partial):
        yield None, (value.func, value.args, value.keywords)
    elif (receiver := _get_receiver(value)) is not None:
        yield None, () if runs_watched_code(value) else [receiver]
    elif isinstance(value, ModuleType | type):
        owners = value.__mro__ if isinstance(value, type) else [value]
        for owner in filter(is_users, owners):
            for name, item in list(vars(owner).items()):
                if inspect.isroutine(item) or isinstance(item, property | ModuleType):
                    continue
                if not name.startswith(("__", "_abc_")) and not hasattr(item, "__get__"):
                    yield (ATTRIBUTE, value, name), [item]
    elif _has_plain_state(type(value)):
        yield None, [type(value)]
        if isinstance(own := getattr(value, "__dict__", None), dict):
            yield (ATTRIBUTE, value, "__dict__"), [own]
        for name, member in inspect.getmembers_static(type(value)):
            if isinstance(member, MemberDescriptorType) and not name.startswith("__"):
                yield (ATTRIBUTE, value, name), [getattr(value, name, None)]
    elif isinstance(value, Mapping | MappingView | collections.UserList) and not isinstance(
        value, dict
    ):
        lister: Any = _list_values if isinstance(value, Mapping) else tuple
        yield (CALL, value, lister), lister(value)


class Uses:
    def __init__(self, guards: Guards, captures: Captures) -> None:
        self._guards, self._captures = guards, captures

    def _open(self, root: Any, *finders: Any) -> list[Any]:
        """Guards the parts of `root`, at any depth. Returns those that are not containers."""
        leaves, seen, pending = [], {}, [root]
        while pending:
            value = pending.pop()
            # A tracer comes first, since any other test of it calls its `__class__`.
            if isinstance(value, (Tracer, *ATOMS)) or id(value) in seen:
                continue
            seen[id(value)] = value
            if not isinstance(value, _CONTAINERS):
                leaves.append(value)
            is_outside = self._guards.is_outside(value)
            if not is_outside and _is_plain_container(value):
                continue
            for finder in () if is_array(value) else finders:
                for place, parts in finder(value):
                    pending += parts
                    if is_outside and place:
                        self._guards.add(*place)
                    for part in parts if is_outside else ():
                        self._guards.mark_outside(part)
        return leaves

    def use(self, value: Any, site: Site | None = None, *, is_pure: bool = False) -> None:
        """Code that is not watched may read all of `value`, and change it unless `is_pure`."""
        for leaf in self._open(value, _find_items, _find_state):
            if is_array(leaf):
                self._captures.note_use(leaf, site, is_pure)
            elif _has_hidden_state(leaf) and self._outlives_body(leaf):
                self._note_draw()

    def _outlives_body(self, value: Any) -> bool:
        """Returns whether `value` is older than the current call or iteration."""
        loop = get_trace().scope.loop
        return self._guards.is_outside(value) or bool(loop and loop.shares(value))

    def _note_draw(self) -> None:
        if get_trace().scope.loop:
            raise TypeError(
                "a loop body or a mapped function is traced once, so it cannot draw random "
                "numbers, advance an iterator or take items out of a container; do that outside "
                "it, and index the result"
            )
        self._guards.retrace_at_each_call()

    def pick(self, value: Any) -> tuple[Any, ...]:
        """Guards a container whose items are taken out, and returns those, at any depth."""
        if isinstance(value, _CONTAINERS):
            return tuple(self._open(value, _find_items))
        self.use(value, is_pure=True)
        return ()

    def follow(
        self, value: Any, code: CodeType, uses: Sequence[Use], find_callee: Callable[[int], Any]
    ) -> None:
        """Adds guards for the `uses` of `value`, until a variable holds it."""
        is_picked = False
        for (action, site), following in zip(uses, [*uses[1:], None], strict=True):
            if isinstance(value, ATOMS):
                return
            callee = find_callee(site) if action in (Action.PASS, Action.SPREAD) else None
            is_dropped = bool(following and get_reads(code).is_dropped(following.site))
            if action == Action.WRAP:
                value = (value,)
            elif action == Action.CALL and not is_picked:
                value, is_picked = self._call(value, get_reads(code).count_arguments(site)), True
            elif action == Action.PICK and is_picked:
                # The subscript may read an array's elements, so guard them.
                self.use(value, is_pure=True)
                return
            elif action == Action.PICK or _is_among(callee, _PICKING_FUNCTIONS):
                value, is_picked = self.pick(value), True
            elif callee is len and not is_picked and not runs_watched_code(value):
                if self._guards.is_outside(value):
                    self._guards.add(CALL, value, len)
                return
            elif _is_among(callee, _BLIND_FUNCTIONS) or (callee is next and is_dropped):
                return
            elif action == Action.UNPACK and isinstance(value, Iterator):
                self.use(value)
                return
            elif action in (Action.KEEP, Action.UNPACK) or runs_watched_code(callee):
                if is_picked or action in (Action.SPREAD, Action.UNPACK):
                    for leaf in filter(is_array, self.pick(value)):
                        self._captures.note_stored(leaf)
                return
            else:
                is_pure = action == Action.COMPUTE or _is_from(callee, ("indexed_update",))
                self.use(value, (code, site), is_pure=is_pure)
                return

    def _call(self, function: Any, num_arguments: int) -> Any:
        """Guards a call of `function`. Returns the outside objects that its result may hold."""
        if runs_watched_code(function):
            if isinstance(function, type):
                self.use(function)
            return None
        receiver, name = _get_receiver(function), _get_own_name(function)
        if isinstance(receiver, _CONTAINERS) and name in _PICKING_METHODS:
            return self.pick(receiver)
        if gives_view(receiver, name):
            return (receiver,)
        if isinstance(receiver, _CONTAINERS) and name in _ADDING_METHODS:
            if self._guards.is_outside(receiver):
                self._guards.note_change(receiver)
            return None
        is_taking = isinstance(receiver, _CONTAINERS) and name in _TAKING_METHODS
        if is_taking and get_trace().scope.loop and self._outlives_body(receiver):
            self._note_draw()

        # A seeded generator is deterministic.
        is_seeded = num_arguments and (isinstance(function, type) or name == "default_rng")
        is_random = receiver is None and _is_from(function, _RANDOM_MODULES) and not is_seeded
        if is_random or (receiver is None and name in _RANDOM_NAMES):
            self._note_draw()
        elif name in _VOLATILE_NAMES or (receiver is None and _is_from(function, ("time",))):
            self._guards.retrace_at_each_call()
        self.use(function)
        return None
