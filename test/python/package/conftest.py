import os

import pytest

import indexed_update as iu


@pytest.fixture
def threads():
    """Sets the number of threads until the test ends."""
    yield iu.set_num_threads
    iu.set_num_threads(len(os.sched_getaffinity(0)))
