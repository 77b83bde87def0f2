import os
import random
import shutil
import signal
import time
from collections.abc import Sequence

import pytest
from loky import cpu_count

from muslin.batch import run, run_batch
from muslin.errors import UsageError


@pytest.mark.parametrize("workers", [1, 2])
def test_each_failure_is_one_line_in_its_place_and_stops_nothing(chores, workers, caplog):
    caplog.set_level("INFO", "muslin")
    first, bad, bug, locked, last = run_batch(chores.act, [1, "bad", "bug", "locked", "note"], workers)
    assert (first.result, last.result, caplog.messages) == (1, "note", ["note is odd."])
    assert bad.error == "it is bad."
    assert "ZeroDivisionError at chores.py" in bug.error
    assert locked.error.startswith("out: Permission denied")


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize(("job", "error"), [("usage", UsageError), ("full", OSError)])
def test_a_wrong_call_or_a_full_disk_ends_the_batch(chores, workers, job, error):
    with pytest.raises(error):
        list(run_batch(chores.act, [1, job, 2], workers))


def test_a_job_that_kills_its_worker_is_the_only_one_to_fail(chores):
    jobs = [*range(5), "crash", *range(40), "threads"]
    outcomes = list(run_batch(chores.act, jobs, workers=2))
    assert [outcome.result for outcome in outcomes] == [
        *range(5),
        None,
        *range(40),
        str(max(1, cpu_count() // 2)),
    ]
    assert "worker died" in outcomes[5].error


def test_jobs_are_taken_only_as_results_are_used(chores):
    class Counted(Sequence):
        taken = 0

        def __len__(self):
            return 10**9

        def __getitem__(self, index):
            self.taken += 1
            return index

    outcomes = run_batch(chores.act, jobs := Counted(), workers=2)
    assert [next(outcomes).result for _ in range(50)] == list(range(50))
    outcomes.close()
    assert jobs.taken < 100


def test_a_few_jobs_go_to_workers_only_if_they_prove_slow(chores, monkeypatch):
    assert {outcome.result for outcome in run_batch(chores.nap, [0] * 5)} == {os.getpid()}
    monkeypatch.setattr(run, "_WORTH_WORKERS_S", 0.01)
    assert [o.result == os.getpid() for o in run_batch(chores.nap, [0.01] * 5)] == [True] * 2 + [False] * 3


@pytest.mark.parametrize("workers", [1, 2])
def test_a_killed_command_carries_on_and_redoes_only_what_has_changed(shouting, workers):
    shouting.kill_after(10, "--workers", workers)
    (shouting.folder / "in" / "01").write_text("edited")
    (shouting.folder / "out" / "02").unlink()
    (shouting.folder / "out" / "03").write_text("")
    (shouting.folder / "out" / ".0123456789abcdef.partial").write_text("half")
    assert {name for name in shouting.finish("--workers", workers) if name < "10"} == {"01", "02", "03"}
    assert not list((shouting.folder / "cache").rglob("*.journal"))


def test_kills_at_any_moment_leave_only_whole_results(shouting):
    rng = random.Random(0)
    for _ in range(int(os.environ.get("MUSLIN_TEST_KILLS", 3))):
        shutil.rmtree(shouting.folder / "out", ignore_errors=True)
        process = shouting.start("--workers", rng.choice([1, 2]))
        process.stdout.readline()
        time.sleep(rng.uniform(0, 0.1))
        os.killpg(process.pid, signal.SIGKILL)
        process.communicate()
        for result in (shouting.folder / "out").glob("[!.]*"):
            assert result.read_text() == f"TEXT {int(result.name)}!"
    assert "00" not in shouting.finish()


def test_nothing_is_carried_over_once_a_shared_file_such_as_the_model_has_changed(shouting):
    shouting.kill_after(10)
    (shouting.folder / "ending").write_text("??")
    assert len(shouting.finish()) == shouting.count


def test_a_torn_journal_loses_only_its_last_result(shouting):
    shouting.kill_after(10)
    [journal] = (shouting.folder / "cache").rglob("*.journal")
    journal.write_bytes(journal.read_bytes()[:-9])
    assert min(shouting.finish()) >= "09"


def test_a_batch_runs_where_no_journal_can_be_kept(shouting):
    (shouting.folder / "cache").write_text("a file where the folder should be")
    assert len(shouting.finish()) == shouting.count


def test_ctrl_c_ends_the_command_and_its_workers_quietly(shouting):
    process = shouting.start("--workers", 2)
    process.stdout.readline()
    os.killpg(process.pid, signal.SIGINT)
    _, err = process.communicate(timeout=30)
    assert (process.returncode, err.strip()) == (130, "")
    assert "00" not in shouting.finish()
