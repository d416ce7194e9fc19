import pytest

pytest.register_assert_rewrite("agreement", "tools")


def pytest_addoption(parser):
    parser.addoption("--cases", type=int, default=300, help="how many random cases to run")
    parser.addoption("--first-seed", type=int, default=0, help="the seed of the first of them")


def pytest_generate_tests(metafunc):
    if "seed" in metafunc.fixturenames:
        first = metafunc.config.getoption("first_seed")
        metafunc.parametrize("seed", range(first, first + metafunc.config.getoption("cases")))
