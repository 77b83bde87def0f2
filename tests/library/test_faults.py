"""Kills, full disks and other writers."""

import errno
import json
import os
import random
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest

from muslin.library import Library

resource = pytest.importorskip("resource")

# Each line of input starts one `muslin index`, forked so that a kill lands in its work and not its imports.
INDEXER = """
import os, sys
import muslin.drape.describe, muslin.library.indexing
from muslin.cli import main
muslin.library.indexing._COMMIT_EVERY_S = 0
for _ in sys.stdin:
    if not (child := os.fork()):
        print(os.getpid(), flush=True)
        main()
    os.waitpid(child, 0)
    print("\\nended", flush=True)
"""


@pytest.fixture
def many(tmp_path, drawn):
    (tmp_path / "many").mkdir()
    for number in range(40):
        drawn.garment((6 * number, 90, 240 - 6 * number)).save(tmp_path / "many" / f"{number}.png")
    return tmp_path / "many"


def whole_entries(folder):
    """The entries' names, once SQLite and the library's own rules have passed the file."""
    with closing(sqlite3.connect(folder / "library.sqlite")) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        if not db.execute("SELECT 1 FROM sqlite_master").fetchone():
            return set()
        counts = {
            db.execute(f"SELECT count(*) FROM {t}").fetchone() for t in ("entries", "vectors", "previews")
        }
        assert len(counts) == 1
        return {name for (name,) in db.execute("SELECT name FROM entries")}


def test_a_kill_at_any_moment_loses_nothing_that_was_reported(tmp_path, drawn):
    (tmp_path / "in").mkdir()
    for number in range(150):
        drawn.drape("poplin", number / 100).save(tmp_path / "in" / f"{number}.png")
    command = [sys.executable, "-c", INDEXER, "index", "mill", "--fabrics", "in", "--json", "--workers", "1"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    rng, reported, cut_short = random.Random(0), set(), 0
    with subprocess.Popen(command, cwd=tmp_path, text=True, bufsize=1, **pipes) as indexer:
        for _ in range(int(os.environ.get("MUSLIN_TEST_KILLS", 8))):
            print(file=indexer.stdin)
            child = int(indexer.stdout.readline())
            while "added" not in (line := indexer.stdout.readline()):
                assert line != "ended\n"
            time.sleep(rng.uniform(0, 0.008))
            os.kill(child, signal.SIGKILL)
            lines = [line, *iter(indexer.stdout.readline, "ended\n")]
            reported |= {json.loads(line)["name"] for line in lines if line.endswith("}\n")}
            cut_short += (tmp_path / "mill" / "library.sqlite-journal").exists()
            assert reported <= whole_entries(tmp_path / "mill")
            if len(reported) > 100:
                Library(tmp_path / "mill").remove(*reported)
                reported.clear()
    print(f"{cut_short} kills landed within a transaction")
    with Library(tmp_path / "mill") as mill:
        mill.index(fabrics=tmp_path / "in", workers=1)
    assert len(whole_entries(tmp_path / "mill")) == 150


def test_a_full_disk_leaves_the_library_whole_and_the_same_call_then_completes(shop, many):
    before = whole_entries(shop.path)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    for room in (0, 20_000, (shop.path / "library.sqlite").stat().st_size + 9000):
        # No file may grow past this, which is how a full disk looks to SQLite.
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            with pytest.raises(OSError) as failure:
                shop.index(garments=many, workers=1)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert failure.value.errno in (errno.ENOSPC, errno.EIO)
        assert before <= whole_entries(shop.path)
    shop.index(garments=many, workers=1)
    assert len(whole_entries(shop.path)) == 44


def test_two_writers_and_a_reader_at_once_do_no_harm(shop, many, drawn):
    command = [sys.executable, "-m", "muslin", "index", shop.path, "--garments", many, "--workers", "1"]
    writers = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(2)]
    query = shop.describe(drawn.garment("yellow"), raw=True)
    while any(writer.poll() is None for writer in writers):
        matches = shop.search(query, 99)
        assert matches[0].name == "yellow"
        assert len({match.name for match in matches}) == len(matches)
        time.sleep(0.005)
    assert [writer.returncode for writer in writers] == [0, 0]
    assert len(whole_entries(shop.path)) == len(shop.search(query, 99)) == 44


@pytest.mark.skipif(os.geteuid() == 0, reason="permissions do not bind root")
def test_a_read_only_library_is_searched_but_not_changed(shop, many, drawn):
    shop.close()
    (shop.path / "library.sqlite").chmod(0o444)
    shop.path.chmod(0o555)
    try:
        assert shop.search(drawn.garment("red"), raw=True)
        with pytest.raises(OSError, match="read-only"):
            shop.index(garments=many, workers=1)
    finally:
        shop.path.chmod(0o755)
