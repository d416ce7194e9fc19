"""Living in another's process: its floating-point modes, its signals and its exit."""

import os
import platform
import subprocess
import sys
import textwrap

import numpy as np
import pytest
from tools import ROOT, run, tool

import indexed_update as iu

PRELUDE = """
import ctypes, signal, sys, threading, time
import numpy as np
import indexed_update as iu
"""


def run_python(*parts, **options):
    """Runs a script in a process of its own, which must end cleanly."""
    script = PRELUDE + "".join(map(textwrap.dedent, parts))
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, timeout=300, **options
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


# Floating-point modes.

on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="sets the bits of MXCSR")
MODES = {"flush": 0x9FC0, "downward": 0x3F80, "upward": 0x5F80, "trapping": 0x1900}
SET_MODE = """
    libm = ctypes.CDLL("libm.so.6")

    def swap_mode(mxcsr):
        environment = (ctypes.c_uint32 * 8)()
        libm.fegetenv(environment)
        old, environment[7] = environment[7], mxcsr
        libm.fesetenv(environment)
        return old & ~0x3F

    def call_in_mode(mxcsr, function, *arguments):
        swap_mode(mxcsr)
        result = function(*arguments)
        assert swap_mode(0x1F80) == mxcsr, "the caller's mode has changed"
        return result
"""


@on_x86
@pytest.mark.parametrize("mode", MODES)
def test_results_ignore_the_mode_of_every_thread(mode):
    run_python(
        SET_MODE,
        f"""
        def f(x):
            traced = np.float32(1e-38) / np.float32(3)
            return x / 3 + traced, (x * 0 + 1).sum() / 7

        x = np.random.default_rng(0).random(1 << 18, np.float32) * np.float32(1e-38)
        wanted, compiled = f(x), iu.jit(f)
        iu.set_num_threads(4)
        # The first call traces, compiles and starts the pool.
        for mxcsr in ({MODES[mode]}, 0x1F80, {MODES[mode]}):
            found = call_in_mode(mxcsr, compiled, x)
            assert [a.tobytes() for a in found] == [a.tobytes() for a in wanted]
        """,
    )


FOLDED = """func.func @f(%x: f64) -> (f64, f64, f64) {
  %c = arith.constant -740.0 : f64
  %three = arith.constant 3.0 : f64
  %tiny = math.exp %c : f64
  %root = math.sqrt %three : f64
  %third = arith.divf %x, %three : f64
  return %tiny, %root, %third : f64, f64, f64
}"""


@on_x86
@pytest.mark.parametrize("mode", MODES)
def test_c_callers_get_the_default_mode(mode, tmp_path):
    (tmp_path / "p.mlir").write_text(FOLDED)
    tool("iu-compile", "p.mlir", "-o", "libp.so", cwd=tmp_path)
    run_python(
        SET_MODE,
        f"""
        import math
        sys.path.append({str(ROOT / "test/python/support")!r})
        from dlpack import Result, Status, compile_module, describe, take
        from tools import BUILD

        api, library = ctypes.CDLL(BUILD / "lib/libIndexedUpdateC.so"), ctypes.CDLL("./libp.so")
        api.iuModuleCompile.restype = api.iuModuleCall.restype = library.p_f.restype = Status
        module = call_in_mode({MODES[mode]}, compile_module, api, {FOLDED!r})
        x, results, count = np.array(1e-310), (Result * 3)(), ctypes.c_size_t
        argument = ctypes.pointer(describe(x))
        for call in (
            (api.iuModuleCall, module, b"f", argument, count(1), results, count(3)),
            (library.p_f, argument, *(ctypes.byref(results, 8 * i) for i in range(3))),
        ):
            call_in_mode({MODES[mode]}, *call).check()
            assert list(map(take, results)) == [math.exp(-740), math.sqrt(3), x / 3]
        api.iuModuleDestroy(module)
        """,
        cwd=tmp_path,
    )


@on_x86
@pytest.mark.parametrize("way", [[], ["--reference"]])
def test_tools_ignore_the_mode_of_a_preloaded_library(way, tmp_path):
    source = "__attribute__((constructor)) void set(void) { __builtin_ia32_ldmxcsr(0xDFC0); }"
    run("clang", "-shared", "-xc", "-", "-o", tmp_path / "mode.so", input=source)
    preload = f"{os.environ.get('LD_PRELOAD', '')} {tmp_path}/mode.so"
    command = ("iu-run", "-", "--input=1e-310", *way)
    found = tool(*command, input=FOLDED, env=os.environ | {"LD_PRELOAD": preload})
    assert found == tool(*command, input=FOLDED)


# Signals. Each of these calls would run for hours.

ENDLESS = {
    "while": "iu.while_loop(lambda s: s < n, lambda s: s * s % 2, n * 0)",
    "for": "iu.fori_loop(0, n, lambda i, s: s * 0.5 + i, x[0])",
    "nested": "iu.fori_loop(0, n, lambda i, y: iu.fori_loop(0, 3, lambda j, z: z * j, y), x[:4])",
    "kernels": "iu.fori_loop(0, n, lambda i, y: np.sin(y), x)",
    "one kernel": "np.sin(x[:, None] * x).max(axis=1)",
}
INTERRUPT = """
    def interrupt_soon(handler=signal.default_int_handler):
        signal.signal(signal.SIGALRM, handler)
        signal.setitimer(signal.ITIMER_REAL, 0.05)

    def is_interrupted(function, *arguments):
        try:
            function(*arguments)
        except KeyboardInterrupt:
            return True
        return False
"""


@pytest.mark.parametrize("body", ENDLESS.values(), ids=ENDLESS)
def test_ctrl_c_ends_a_call(body):
    run_python(
        INTERRUPT,
        f"""
        x, n = np.ones(1 << 21), np.int64(2**60)
        f = iu.jit(lambda x, n, go: iu.cond(go, lambda: ({body}).sum() * 1.0, lambda: x[0]))
        for threads in (1, 3):
            iu.set_num_threads(threads)
            assert f(x, n, False) == 1
            interrupt_soon()
            assert is_interrupted(f, x, n, True)
        assert np.array_equal(iu.jit(np.negative)(x), -x)
        """,
    )


@pytest.mark.parametrize("first", [-5, 2**31 - 3_000_001])
@pytest.mark.parametrize("count", [-7, 0, 1, 50, 1000, 3_000_000])
def test_polling_skips_and_repeats_no_iteration(first, count):
    def add_up(low, high):
        def inner(_, total):
            return iu.fori_loop(low, high, lambda i, s: s + i, total)

        return iu.fori_loop(0, 3, inner, np.int64(0))

    bounds = np.int32(first), np.int32(first + count)
    assert iu.jit(add_up)(*bounds) == 3 * sum(range(*bounds))


def test_handler_that_returns_lets_the_call_finish():
    run_python(
        INTERRUPT,
        """
        f = iu.jit(lambda n: iu.fori_loop(0, n, lambda i, s: s + 1.0, 0.0))
        n, seen = 1, []
        assert f(n) == n
        while not seen:
            n *= 4
            interrupt_soon(lambda *_: seen.append(f(2)))
            assert f(n) == n
            signal.alarm(0)
        assert seen == [2]
        """,
    )


LONG_PROGRAM = """
    def make_long(steps, on_traced=lambda: None):
        def f(x):
            for i in range(steps):
                x = np.tanh(x) / x.sum() + i
            on_traced()
            return x

        return iu.jit(f)
"""


def test_ctrl_c_ends_a_compilation():
    run_python(
        INTERRUPT,
        LONG_PROGRAM,
        """
        x = np.ones(100)
        assert is_interrupted(make_long(3000, interrupt_soon), x)
        assert np.allclose(make_long(1)(x), np.tanh(x) / 100)
        """,
    )


# Exit.


@pytest.mark.parametrize(
    "work",
    [
        "loop(2**60)",
        "loop(1)",
        "double(x)",
        "make_long(3000, started.set)(x)",
        "make_long(2)(x)",
        "iu.jit(lambda x: all(iter(lambda: time.sleep(0.001) or 1, 0)))(x)",
    ],
    ids=["long call", "short calls", "threads", "long compilation", "compilations", "tracing"],
)
def test_exit_with_a_busy_daemon_thread(work):
    printed = run_python(
        LONG_PROGRAM,
        f"""
        loop = iu.jit(lambda n: iu.fori_loop(0, n, lambda i, s: s * 0.5 + i, 0.0))
        double, x, started = iu.jit(lambda x: x * 2), np.ones(1 << 18), threading.Event()
        loop(1), double(x)

        def work():
            while True:
                {work}
                started.set()

        threading.Thread(target=work, daemon=True).start()
        started.wait(1)
        print("done")
        """,
    )
    assert printed == "done\n"
