"""Sharded tables in `.npy` files."""

import os
import resource
import signal
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from ranks import get_world, on_ranks
from tools import IS_SANITIZED, ROOT, assert_same_bits, load, run

import indexed_update as iu


def save_once(path, array):
    if get_world().rank == 0:
        np.save(path, array)
    get_world().Barrier()


@on_ranks(1, 3)
def test_files_are_ordinary_and_load_at_any_number_of_ranks():
    world, rng = get_world(), np.random.default_rng(0)
    pair = world.Split(world.rank // 2)
    # The first takes several rounds, and ends within one.
    shapes = {(700_001, 10): "f4", (2, 3, 2): ml_dtypes.bfloat16, (5,): "?", (0, 2): "c8"}
    for shape, dtype in shapes.items():
        whole = (4 * rng.random(shape) - 1).astype(dtype)
        iu.shard(whole, world).save(Path("table.npy"))
        assert_same_bits(load("table.npy"), whole)
        table = iu.load_sharded("table.npy", pair)
        assert_same_bits(table.local, whole[pair.rank :: pair.size])
        assert os.listdir() == ["table.npy"]
        world.Barrier()

    whole = rng.random((7, 3, 2))
    for name, saved in {"f.npy": np.asfortranarray(whole), "b.npy": whole.astype(">f8")}.items():
        save_once(name, saved)
        assert_same_bits(iu.load_sharded(name).gather(), whole)


@on_ranks(2)
def test_save_keeps_links_and_permissions():
    save_once("real.npy", np.zeros(1))
    if get_world().rank == 0:
        os.chmod("real.npy", 0o640)
        os.symlink("real.npy", "link.npy")
    iu.shard(np.arange(3)).save("link.npy")
    assert os.path.islink("link.npy")
    assert (np.load("real.npy").tolist(), os.stat("real.npy").st_mode & 0o777) == ([0, 1, 2], 0o640)


@on_ranks(2)
def test_failures_reach_all_ranks_and_keep_the_old_file():
    table = iu.shard(np.ones((3_000_000, 1)))
    save_once("old.npy", np.arange(9))
    with pytest.raises(FileNotFoundError, match=r"absent/x\.npy"):
        table.save("absent/x.npy")
    with pytest.raises(IsADirectoryError):
        table.save(".")
    with pytest.raises(ValueError, match="one path"):
        table.save(f"{table.rank}.npy")
    with pytest.raises(ValueError, match="one path"):
        iu.load_sharded(["old.npy", "./old.npy"][table.rank])
    with pytest.raises(FileNotFoundError, match=r"absent\.npy"):
        iu.load_sharded(["old.npy", "absent.npy"][table.rank])

    # Only the second rank finds the disk full.
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    if table.rank == 1:
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
    with pytest.raises(OSError, match=r"cannot write 'old.npy': File too large \(on rank 1\)"):
        table.save("old.npy")
    get_world().Barrier()
    assert (os.listdir(), np.load("old.npy").tolist()) == (["old.npy"], [*range(9)])

    for size, message in ((150, "is cut short"), (20, "is not a .npy file")):
        get_world().Barrier()
        os.truncate("old.npy", size)
        with pytest.raises(ValueError, match=message):
            iu.load_sharded("old.npy")


@pytest.mark.skipif(IS_SANITIZED, reason="ASan cannot run under a cap on memory")
def test_recommender_survives_a_kill(tmp_path):
    printed = run(sys.executable, ROOT / "examples/sharding/kill_and_resume.py", tmp_path)
    assert "killed in the middle of a save" in printed
    assert "resumed from step 20 on 4 ranks" in printed
    losses = [float(line.split()[-1]) for line in printed.splitlines() if "loss" in line]
    assert losses[-1] < 0.5 * losses[0]
