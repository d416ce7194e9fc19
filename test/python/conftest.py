import ctypes
import gc
import os

import pytest

# Tests exercise the compiler, and leave nothing in the home folder.
os.environ["IU_CACHE_DIR"] = ""

pytest.register_assert_rewrite("agreement", "extremes", "outcomes", "tools")


def pytest_addoption(parser):
    parser.addoption("--cases", type=int, default=300, help="how many random cases to run")
    parser.addoption("--first-seed", type=int, default=0, help="the seed of the first of them")
    parser.addoption("--large", action="store_true", help="also run tests that need gigabytes")


def pytest_generate_tests(metafunc):
    first, count = map(metafunc.config.getoption, ("first_seed", "cases"))
    # A whole program takes several times as long as one read or update.
    for name, share in (("seed", 1), ("program_seed", 5), ("long_seed", 25)):
        if name in metafunc.fixturenames:
            metafunc.parametrize(name, range(first, first + count // share))


@pytest.fixture(scope="session", autouse=True)
def _find_leaks_under_asan():
    yield
    if check := getattr(ctypes.CDLL(None), "__lsan_do_recoverable_leak_check", None):
        assert check() == 0, "memory has leaked"


@pytest.fixture(scope="session")
def api():
    """The C interface."""
    from dlpack import Status
    from tools import BUILD

    library = ctypes.CDLL(BUILD / "lib" / "libIndexedUpdateC.so")
    for name in (
        "iuModuleCompile",
        "iuModuleCall",
        "iuModuleCallInto",
        "iuModuleGetArity",
        "iuSetNumThreads",
    ):
        getattr(library, name).restype = Status
    return library


@pytest.fixture
def simulator():
    """The simulated device, which must hold no more memory after the test than before."""
    from device import get_simulator

    import indexed_update as iu

    def count_allocations():
        gc.collect()
        iu.release_device_memory()
        return device.take_counters().allocations

    device = get_simulator()
    device.seed(0)
    before = count_allocations()
    yield device
    assert count_allocations() <= before


@pytest.fixture
def threads():
    """Sets the number of threads until the test ends."""
    import indexed_update as iu

    yield iu.set_num_threads
    iu.set_num_threads(len(os.sched_getaffinity(0)))


@pytest.fixture(params=["cpu", "cuda", "reference"])
def compute(request):
    """Runs a function that returns a list of arrays, on each back end."""
    from agreement import run_plainly, run_reference

    import indexed_update as iu

    if request.param == "cuda":
        request.getfixturevalue("simulator")

    def run(function, *arguments):
        if request.param != "reference":
            return iu.jit(function, target=request.param)(*arguments)
        dtypes = [x.dtype for x in run_plainly(function, *arguments)]
        return run_reference(function, arguments, dtypes)

    return run


@pytest.fixture
def compilations(monkeypatch):
    """A list that gains, for each compilation in this test, whether it was for any size."""
    from indexed_update._transforms.code_cache import CodeCache

    found, compile_for = [], CodeCache._compile

    def spy(self, builder, sample, family):
        version = compile_for(self, builder, sample, family)
        assert family.can_widen, "the general program was refused"
        found.append("not compiled for these extents" in builder.print("iu", False))
        return version

    monkeypatch.setattr(CodeCache, "_compile", spy)
    return found
