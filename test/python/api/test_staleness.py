"""A compiled function sees whatever has changed outside it, and otherwise is not traced again."""

import dataclasses
import functools
import gc
import random
import sys
import time
import tracemalloc
import types
import weakref
from unittest import mock

import numpy as np
import pytest
from agreement import assert_same, ramp

import indexed_update as iu
from indexed_update._staleness.uses import Uses

SETUP = """
import collections, contextvars, dataclasses, functools, types, weakref
import numpy as np
import indexed_update as iu

class Model:
    shared = 1.0
    def __init__(self):
        self.rate, self.weights = 1.0, np.ones(3)
    @property
    def doubled(self):
        return 2 * self.rate
    @property
    def view(self):
        return self.weights
    def apply(self, x):
        return x * self.weights + self.rate
    __call__ = apply

class Slotted:
    __slots__ = ("rate",)

def make(amount):
    def add(x):
        return (lambda: x + amount)()
    def change(new):
        nonlocal amount
        amount = new
    return add, change

class Operator:
    pass

def helper(x, given=None):
    return x * rate + (given.rate if given else 0)

def get_model():
    return model

@functools.cache
def load():
    return np.ones(3)

rate, table, ids, name = 1.0, np.ones(3), np.array([0, 1]), "a"
matrix, model, slotted = np.arange(9.0).reshape(3, 3), Model(), Slotted()
slotted.rate = 1.0
layers, pairs = [Model(), Model()], [(np.ones(3), 1.0)]
options, module = {"a": 1.0, "b": [np.ones(3)]}, types.ModuleType("settings")
module.rate, space = 1.0, types.SimpleNamespace(inner=types.SimpleNamespace(rate=1.0))
add, change = make(1.0)
Operator.__radd__, change_hidden = (lambda f, g: (lambda _, x: f(x), g))(*make(1.0))
Operator.__array_ufunc__, operator = None, Operator()
inner, gradient = iu.jit(helper), iu.grad(lambda x: helper(x).sum())
bound = functools.partial(helper, given=model)
hidden = {"a": 1.0}
get, values, record = hidden.get, hidden.values(), np.ones(1, [("a", float)])[0]
line, variable, reference = np.poly1d([1.0, 2]), contextvars.ContextVar("v"), weakref.ref(model)
"""

# Each of these changes is seen without tracing again.
LIVE = [
    ("x + table", "table[1] = 5"),
    ("iu.asarray(table)[[1, 1, 0]] * x", "table *= 3"),
    ("x[ids].sum() + x", "ids[0] = 2"),
    ("x @ matrix.T + matrix[1] + x @ matrix[::-1, :]", "matrix[1, 2] = 0"),
    ("np.concatenate([x, table])[3:] + np.where(x > 0, table, 0)", "table[0] = 4"),
    ("model(x) + model.apply(x)", "model.weights[0] = 2"),
    ("sum(layer(x) for layer in layers)", "layers[1].weights[2] = 2"),
    ("sum([x * w + b for w, b in pairs])", "pairs[0][0][1] = 2"),
    ("x * options['b'][0] * table.shape[0] * len(table)", "options['b'][0][1] = table[0] = 2"),
    ("iu.fori_loop(0, 2, lambda i, y: y * table, x)", "table[2] = 3"),
    ("iu.grad(lambda y, t: (y * t).sum())(x, table)", "table[2] = 3"),
    ("iu.at(table)[iu.arange(3)].get() * x", "table[2] = 3"),
    ("x @ matrix.reshape(3, -1) + get_model().weights", "matrix[0] = model.weights[0] = 2"),
    ("x * model.view + model.view.shape[0]", "model.weights[0] = 2"),
    ("x + rate + model.rate", "model.other = options['a'] = 2.0; rate = float('1')"),
]
RETRACED = [
    ("x + rate", "rate = 2.0"),
    ("x.astype(int) * rate", "rate = 1"),
    ("x + table", "table = table + 1"),
    ("x[:, None] + table", "table.resize((1, 3), refcheck=False)"),
    ("x + table * 2", "table[1] = 5"),
    ("x * table.sum() + table", "table[1] = 5"),
    ("x + table[1]", "table[1] = 5"),
    ("x + sum(t for t in table)", "table[1] = 5"),
    ("x + np.sum([table, table], 0)", "table[1] = 5"),
    ("x + sum(a * c for a, _, c in options['b'])", "options['b'][0][0] = 5"),
    ("x + model.view[1] + table.reshape(-1)[0]", "model.weights[1] = 5"),
    ("x + table.reshape(-1)[0] + table", "table[0] = 5"),
    ("x @ matrix.ravel('F').reshape(3, 3)", "matrix[0, 1] = 5"),
    ("x + sum(map(lambda _: table, 'ab'))", "table[0] = 5"),
    ("x + load()", "load()[0] = 5"),
    ("helper(x)", "rate = 2.0"),
    ("helper(x)", "helper = abs"),
    ("helper(x, model)", "model.rate = 2.0"),
    ("inner(x)", "rate = 2.0"),
    ("gradient(x)", "rate = 2.0"),
    ("bound(x)", "model.rate = 2.0"),
    ("add(x)", "change(2.0)"),
    ("operator.__radd__(x)", "change_hidden(2.0)"),
    ("(lambda: 1 + operator)() + x", "change_hidden(2.0)"),
    ("abs(x)", "abs = np.negative"),
    ("x + module.rate", "module.rate = 2.0"),
    ("x + space.inner.rate", "space.inner.rate = 2.0"),
    ("x + space.inner.rate", "space.inner = types.SimpleNamespace(rate=3.0)"),
    ("x + slotted.rate", "slotted.rate = 2.0"),
    ("x + model.doubled", "model.rate = 2.0"),
    ("x + model.shared", "Model.shared = 2.0"),
    ("x + model.shared", "model.shared = 2.0"),
    ("x + Model().shared", "Model.shared = 2.0"),
    ("model.apply(x)", "Model.apply = lambda self, x: -x"),
    ("x + get_model().rate", "model.rate = 2.0"),
    ("x + getattr(model, 'extra', 0)", "model.extra = 2.0"),
    ("x + options[name]", "options['a'] = 2.0"),
    ("x + options.get('c', 0)", "options['c'] = 2.0"),
    ("x + ('c' in options)", "options['c'] = 2.0"),
    ("x + get('a')", "hidden['a'] = 2.0"),
    ("x + sum(values)", "hidden['a'] = 2.0"),
    ("x + record['a']", "record['a'] = 2.0"),
    ("x + line(2)", "line.coeffs[0] = 3"),
    ("x + variable.get(0)", "variable.set(1)"),
    ("x + reference().rate", "model.rate = 2.0"),
    ("x * (2 if rate is True else 3)", "rate = True"),
    ("x + len(layers)", "layers.pop()"),
    ("sum(layer(x) for layer in layers)", "layers.append(model)"),
    ("sum(layer(x) for _, layer in enumerate(layers[1:]))", "layers[1].rate = 2.0"),
]


@pytest.mark.parametrize(("expression", "change"), LIVE + RETRACED)
def test_change_is_seen(expression, change):
    names = {"__name__": "program", "traces": []}
    exec(f"{SETUP}\ndef function(x):\n    traces.append(0)\n    return {expression}", names)
    compiled, x = iu.jit(names["function"]), np.array([1.0, -2, 3])

    def count_traces():
        wanted = names["function"](x)
        names["traces"].clear()
        assert_same([compiled(x), compiled(x)], [wanted, wanted])
        return len(names["traces"])

    assert count_traces() == 1
    exec(change, names)
    assert count_traces() == ((expression, change) in RETRACED)


def test_counters_and_logs_do_not_trace_again():
    count, counts, state = 0, {"traces": 0}, types.SimpleNamespace(traces=0)

    @iu.jit
    def function(x):
        nonlocal count
        count += 1
        counts["traces"] += 1
        state.traces += 1
        return x

    assert [function(1), function(2)] == [1, 2]
    assert count == counts["traces"] == state.traces == 1


def test_state_that_the_function_changes_and_reads():
    count, log, total = 0, [], np.zeros(1)

    def counter(x):
        nonlocal count
        count += 1
        return x * count

    def logger(x):
        log.append(0)
        return x * len(log)

    def summer(x):
        total[0] += 1
        return x * total

    numbers = iter(range(1, 9))
    for function in (counter, logger, summer, lambda x: x * next(numbers)):
        compiled = iu.jit(function)
        assert [np.sum(compiled(1.0)) for _ in range(3)] == [1, 2, 3]


def test_random_numbers_are_drawn_at_each_call():
    rng = np.random.default_rng(0)
    for function in (
        lambda x: x + rng.random(),
        lambda x: x + np.random.rand(),  # noqa: NPY002
        lambda x: x + np.random.default_rng().random(),
        lambda x: x + random.random(),
        lambda x: x + random.randint(0, 2**50),
        lambda x: x + time.perf_counter(),
    ):
        compiled = iu.jit(function)
        assert compiled(0.0) != compiled(0.0)


def test_bodies_that_run_once_cannot_change_pythons_state():
    rng, numbers = np.random.default_rng(0), iter(range(9))

    def count(x):
        n = 0

        def body(i, x):
            nonlocal n
            n += 1
            return x + n

        return iu.fori_loop(0, 3, body, x)

    def mark(x):
        marks = np.zeros(1)

        def branch():
            marks[0] = 1

        iu.cond(x > 9, branch, lambda: None)
        return x + marks

    def advance(make, take):
        def function(x):
            state = make()
            return iu.fori_loop(0, 3, lambda i, x: x + take(state), x)

        return function

    def take_first(items):
        for item in items:
            return item

    def make_noise():
        generator = np.random.default_rng(0)
        return lambda: generator.random()

    for function in (
        advance(lambda: np.random.default_rng(0), lambda rng: rng.random()),
        advance(lambda: {"rng": np.random.RandomState(0)}, lambda state: state["rng"].rand()),
        advance(make_noise, lambda noise: noise()),
        advance(lambda: iter(range(9)), lambda items: next(items)),
        advance(lambda: iter(range(9)), take_first),
        advance(lambda: [1, 2, 3], lambda items: items.pop()),
        count,
        mark,
        lambda x: iu.fori_loop(0, 3, lambda i, x: x + rng.random(), x),
        lambda x: iu.scan(lambda c, _: (c + next(numbers), ()), x, length=3),
    ):
        with pytest.raises(TypeError, match=r"staleness.py:\d+: .* is traced once"):
            iu.jit(function)(1.0)


def test_a_body_may_use_up_what_it_makes():
    def body(i, x):
        rng, items = np.random.default_rng(0), [1, 2]
        return x + rng.integers(9) + items.pop() + next(iter(items))

    assert iu.fori_loop(0, 2, body, 0) == body(1, body(0, 0))


def test_imports_in_the_function(monkeypatch):
    monkeypatch.setitem(sys.modules, "settings", module := types.ModuleType("settings"))

    @iu.jit
    def function(x):
        import settings
        from settings import shift

        return x * settings.rate + shift

    for module.rate, module.shift in ((1, 0), (2, 0), (2, 5)):
        assert function(1) == module.rate + module.shift


def test_first_import_does_not_trace_again(tmp_path, monkeypatch):
    (tmp_path / "imported_late.py").write_text("import time\nshift = 1 + 0 * time.time()")
    monkeypatch.syspath_prepend(tmp_path)
    traces = []

    @iu.jit
    def function(x):
        from imported_late import shift

        traces.append(0)
        return x + shift

    assert [function(1), function(1), len(traces)] == [2, 2, 1]


def test_attribute_of_a_static_argument():
    class Model:
        @iu.jit(static_argnums=0)
        def scale(self, x):
            return x * self.factor

    model = Model()
    for model.factor in (2, 3):
        assert model.scale(1) == model.factor


@dataclasses.dataclass(frozen=True)
class Box:
    item: object


@pytest.mark.parametrize(
    ("wrap", "unwrap"),
    [
        (Box, lambda box: box.item),
        (lambda x: Box((Box(x),)), lambda box: box.item[0].item),
        (lambda x: frozenset([x]), lambda items: next(iter(items))),
        (lambda x: functools.partial(abs, x), lambda function: function()),
    ],
)
def test_equal_static_arguments_of_other_types(wrap, unwrap):
    scale = iu.jit(lambda x, given: x * unwrap(given), static_argnums=1)
    for factor in (1, 1.0, True, np.int16(1), np.float32(1), 1):
        assert_same(scale(np.int8(3), wrap(factor)), np.int8(3) * unwrap(wrap(factor)))


def test_table_is_neither_copied_nor_kept():
    table = ramp(500_000)
    look_up, watcher = iu.jit(lambda ids: iu.asarray(table)[ids]), weakref.ref(table.base)
    tracemalloc.start()
    for count in (1, 2, 3):
        assert_same(look_up(np.arange(count)), table[:count])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < table.nbytes / 4

    table = -table
    assert_same(look_up(np.arange(1)), table[:1])
    gc.collect()
    assert watcher() is None


def test_pullback_keeps_the_table_that_it_saw():
    table = ramp(300)
    _, pull_back = iu.vjp(lambda x: x * table, np.ones(300))
    table[:] = 0
    assert_same(pull_back(np.ones(300)), (ramp(300),))


def test_assignment_to_a_closed_over_array_changes_a_copy():
    table = np.zeros(2)

    def assign(x):
        iu.asarray(table)[0] = x
        return x + table

    assert_same((iu.jit(assign)(1.0), table), (np.array([2.0, 1]), np.zeros(2)))


TABLE = np.zeros(3)


def write_and_drop(x):
    iu.asarray(TABLE)[0] = x
    return x


def write_and_compute(x):
    local = np.zeros(3)
    shared = iu.asarray(local)
    shared[0] = x
    return shared + local.sum()


def write_and_read_a_view(x):
    shared = iu.asarray(TABLE)
    shared[0] = x
    return shared[:2] + TABLE[:2]


def change_the_source(x):
    local = np.zeros(3)
    shared = iu.asarray(local)
    local[0] = 1
    return x + shared


def write_in_a_loop(x):
    local = np.zeros(3)
    return iu.fori_loop(0, 2, lambda i, y: y + iu.asarray(local).__iadd__(1)[0], np.float64(x.ndim))


def change_after_use(x):
    y = x + TABLE
    TABLE[0] += 1
    return y


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (write_and_drop, "closes over.*return it"),
        (write_and_compute, "NumPy would read"),
        (write_and_read_a_view, "has assigned to its elements"),
        (change_the_source, "has changed since"),
        (write_in_a_loop, "outside this loop"),
        (change_after_use, "changes a NumPy array"),
    ],
)
def test_sharing_with_numpy_that_cannot_be_followed(function, message):
    with pytest.raises((TypeError, ValueError), match=message):
        iu.jit(function)(1.0)


def test_another_trace_function_goes_on_working():
    lines, previous = [], sys.gettrace()

    def function(x):
        return x + 1

    def record(frame, event, _):
        lines.extend([event] * (frame.f_code is function.__code__))
        return record

    sys.settrace(record)
    try:
        iu.jit(function)(1)
        assert sys.gettrace() is record
    finally:
        sys.settrace(previous)
    assert lines == ["call", "line", "return"]


def test_a_loop_looks_into_its_iterable_once():
    layers = [types.SimpleNamespace(rate=1.0) for _ in range(50)]

    def function(x):
        for layer, _ in zip(layers, layers, strict=True):
            x = x * layer.rate
        return x

    compiled = iu.jit(function)
    with mock.patch.object(Uses, "pick", autospec=True, side_effect=Uses.pick) as pick:
        assert compiled(1.0) == 1
    assert sum(call.args[1] is layers for call in pick.call_args_list) == 2
    layers[-1].rate = 2.0
    assert compiled(1.0) == 2
    layers.append(layers[-1])
    assert compiled(1.0) == 4


def test_what_a_loop_adds_to_its_iterable_is_guarded():
    later = [types.SimpleNamespace(rate=2.0)]

    @iu.jit
    def function(x):
        work = [None, None]
        for layer in work:
            work[1] = later[0]
            x = x * (layer.rate if layer else 1)
        return x

    assert function(1.0) == 2
    later[0].rate = 3.0
    assert function(1.0) == 3
