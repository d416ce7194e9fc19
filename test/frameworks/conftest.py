import os

import pytest

os.environ["IU_CACHE_DIR"] = ""


@pytest.fixture(autouse=True)
def _start_afresh():
    import torch

    torch.manual_seed(0)
    torch.compiler.reset()


@pytest.fixture
def regions(monkeypatch):
    """A list that gains each region of compiled code that the back end runs."""
    from indexed_update._torch.region import Region

    found, call = [], Region.__call__

    def spy(self, *values):
        found.append(self)
        return call(self, *values)

    monkeypatch.setattr(Region, "__call__", spy)
    return found


@pytest.fixture
def threads():
    import torch

    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)
