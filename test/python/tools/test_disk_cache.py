"""The disk cache, as `iu-run` and Python use it."""

import os
import resource
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from tools import FailedError, tool

import indexed_update as iu

PROGRAM = """
func.func @f(%x: tensor<?xi64>, %ids: tensor<?xi64>) -> tensor<?xi64> {
  %v = arith.constant 7 : i64
  %y = iu.add %x[%ids], %v unique : tensor<?xi64>[tensor<?xi64>], i64
  return %y : tensor<?xi64>
}
"""
WANTED = "[7, 0, 7]\n"


class Cache:
    def __init__(self, folder):
        self.folder, self.root = folder, folder / "100% cache"

    def run(self, *flags, text=PROGRAM, ids="[0, 2]", env=(), **options):
        env = os.environ | {"IU_CACHE_DIR": str(self.root)} | dict(env)
        env = {name: value for name, value in env.items() if value is not None}
        inputs = "--input=[0, 0, 0]", f"--input={ids}"
        return tool("iu-run", "-", *inputs, *flags, input=text, env=env, cwd=self.folder, **options)

    def entries(self):
        return sorted(self.folder.rglob("llvmcache-*"))

    def is_hit(self):
        """A compilation replaces the entry, and a load records its time."""
        (entry,) = self.entries()
        os.utime(entry, (1, 1))
        with entry.open() as old:
            assert self.run() == WANTED
            return os.fstat(old.fileno()).st_mtime > 1


@pytest.fixture
def cache(tmp_path):
    return Cache(tmp_path)


def test_a_second_process_loads_the_code(cache):
    assert cache.run() == WANTED
    assert cache.is_hit()
    assert cache.root.stat().st_mode & 0o077 == 0


def test_the_key_covers_the_program_its_lines_and_the_options(cache):
    assert cache.run(ids="[0, 0]") != WANTED
    assert cache.run(text=PROGRAM.replace("7", "8")) == "[8, 0, 8]\n"
    with pytest.raises(FailedError, match="unique"):
        cache.run("--check-promises", ids="[0, 0]")
    with pytest.raises(FailedError, match=":5:8"):
        cache.run(text="\n" + PROGRAM, ids="[3]")
    assert cache.run("--grain=1") == WANTED
    assert len(cache.entries()) == 5


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:40],
        lambda data: data[: len(data) // 2],
        lambda data: data[:-1],
        lambda data: data + b"\0",
        lambda data: data[:300] + bytes([data[300] ^ 1]) + data[301:],
    ],
)
def test_a_damaged_entry_is_compiled_again(cache, damage):
    cache.run()
    (entry,) = cache.entries()
    whole = entry.read_bytes()
    entry.write_bytes(damage(whole))
    assert not cache.is_hit()
    assert entry.read_bytes() == whole


def test_an_entry_is_valid_under_one_name(cache):
    cache.run(text=PROGRAM.replace("7", "8"))
    (other,) = cache.entries()
    cache.run()
    (own,) = set(cache.entries()) - {other}
    other.replace(own)
    assert not cache.is_hit()


def test_eight_processes_race(cache):
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda _: cache.run(), range(16))) == {WANTED}
    assert cache.is_hit()


@pytest.mark.parametrize("mode", [0o020, 0o002])
@pytest.mark.parametrize("level", range(3))
def test_nothing_is_loaded_from_where_others_can_write(cache, mode, level):
    cache.run()
    (entry,) = cache.entries()
    path = (entry, *entry.parents)[level]
    path.chmod(path.stat().st_mode | mode)
    assert not cache.is_hit()


def test_a_folder_that_cannot_be_written_is_no_error(cache):
    cache.root.write_text("a file")
    assert cache.run() == WANTED
    assert cache.run(env={"IU_CACHE_DIR": "/proc/self/cache"}) == WANTED


def test_a_full_disk_is_no_error(cache):
    assert (
        cache.run(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (99, 99))) == WANTED
    )
    assert cache.entries() == []


def test_the_size_is_capped(cache):
    cache.run()
    (first,) = cache.entries()
    for name in "llvmcache-big", "../llvmcache-not-ours":
        with (first.parent / name).open("w") as sparse:
            sparse.truncate(2**31)
            os.utime(sparse.fileno(), (first.stat().st_atime - 999,) * 2)
    (first.parent / "llvmcache.timestamp").unlink()
    cache.run("--grain=1")
    names = [entry.name for entry in cache.entries()]
    assert len(names) == 3
    assert {first.name, "llvmcache-not-ours"} < set(names)


@pytest.mark.parametrize(
    ("chosen", "xdg", "wanted"),
    [
        ("", "{}/xdg", None),
        (None, "{}/xdg", "xdg/indexed-update"),
        (None, None, "home/.cache/indexed-update"),
        (None, "", "home/.cache/indexed-update"),
        ("here", "{}/xdg", "here"),
    ],
)
def test_where_it_lies(cache, chosen, xdg, wanted):
    xdg = xdg and xdg.format(cache.folder)
    cache.run(env={"IU_CACHE_DIR": chosen, "XDG_CACHE_HOME": xdg, "HOME": f"{cache.folder}/home"})
    roots = [str(entry.parents[1].relative_to(cache.folder)) for entry in cache.entries()]
    assert roots == ([wanted] if wanted else [])


@pytest.mark.parametrize("target", ["cpu", "cuda"])
def test_python(cache, target, simulator, monkeypatch):
    monkeypatch.setenv("IU_CACHE_DIR", str(cache.root))
    inodes = set()
    for _ in range(2):
        function = iu.jit(lambda x, i: x.at[i].add(1), target=target)
        assert function(np.zeros(2), np.array([1, 1])).tolist() == [0, 2]
        with pytest.raises(IndexError, match=r"test_disk_cache.py:\d+: index 2"):
            function(np.zeros(2), np.array([1, 2]))
        inodes |= {entry.stat().st_ino for entry in cache.entries()}
    assert len(inodes) == 1
