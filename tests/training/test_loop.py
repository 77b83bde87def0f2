"""The loop, on a task that is no GAN: telling a picture's brightness."""

import csv
import signal
from dataclasses import dataclass, replace

import numpy as np
import pytest
import torch
from torch import nn

from muslin import MuslinError, UsageError
from muslin.model import Card, load_model
from muslin.training.batches import batches
from muslin.training.export import Export, read_weights
from muslin.training.optimizers import Adam, Cosine, GradientDescent, LinearDecay
from muslin.training.recipe import Recipe
from muslin.training.run import RunFolder
from muslin.training.task import Task
from muslin.training.train import train


class Brightness(Task):
    examples = 10

    def __init__(self):
        self.network = nn.Sequential(
            nn.Conv2d(1, 128, 3), nn.BatchNorm2d(128), nn.Dropout(0.2), nn.Flatten(), nn.Linear(512, 1)
        )
        self.networks = {"network": self.network}

    def example(self, index, rng):
        level = np.float32([index / self.examples])
        return {"picture": (level + rng.normal(0, 0.05, (1, 4, 4))).astype(np.float32), "level": level}

    def _error(self, batch):
        return (self.network(batch["picture"]) - batch["level"]).abs().mean()

    def losses(self, batch, progress):
        return {"network": {"l1": self._error(batch)}}

    def validate(self):
        rng = np.random.default_rng(99)
        return {"l1": self._error(self.collate([self.example(index, rng) for index in range(10)]))}

    def sheet(self):
        return np.zeros((8, 8, 3), np.uint8)

    def export(self):
        return Export(self.network, {"picture": torch.rand(1, 1, 4, 4)}, ("level",), Card("brightness"))


@dataclass(frozen=True, kw_only=True)
class Toy(Recipe):
    def build(self, data):
        return Brightness()


TOY = Toy(steps=12, batch_size=4, validate_every=5, optimizer=Adam(2e-3), precision="float32")


@pytest.fixture(autouse=True)
def curves_only_where_tested(request):
    if "curves" not in request.node.name:
        request.getfixturevalue("no_curves")


def latest(folder):
    return torch.load(folder / "latest.pt", weights_only=True)


def test_a_run_leaves_checkpoints_log_curves_sheets_and_a_model(tmp_path):
    run = train(TOY, tmp_path, tmp_path / "run")
    assert (run.step, run.finished) == (12, True)
    assert {"latest.pt", "best.pt", "curves.png", "model.onnx"} < {p.name for p in run.model.parent.iterdir()}
    assert [int(path.stem) for path in sorted((tmp_path / "run/sheets").iterdir())] == [5, 10, 12]
    rows = list(csv.DictReader((tmp_path / "run/log.csv").open()))
    card = load_model(run.model).card
    assert card.scores == run.scores == {"l1": min(float(row["l1"]) for row in rows)}
    assert card.recipe["optimizer.learning_rate"] == 2e-3


@pytest.mark.parametrize("precision", ["float32", "bfloat16", "float16"])
def test_a_run_paused_at_every_step_ends_as_an_unbroken_one(tmp_path, precision):
    recipe = replace(TOY, steps=7, schedule=Cosine(), average=0.9, clip_norm=1, precision=precision)
    whole = train(recipe, tmp_path, tmp_path / "whole")
    slices = [train(recipe, tmp_path, tmp_path / "sliced", minutes=0) for _ in range(7)]
    assert [run.step for run in slices] == [1, 2, 3, 4, 5, 6, 7]
    assert slices[-1].model.read_bytes() == whole.model.read_bytes()
    assert (tmp_path / "sliced/log.csv").read_text() == (tmp_path / "whole/log.csv").read_text()
    torch.testing.assert_close(
        *(latest(tmp_path / name)["learner"] for name in ("whole", "sliced")), rtol=0, atol=0
    )


def test_a_resume_does_not_restart_the_schedule(tmp_path):
    recipe = replace(TOY, steps=4, schedule=LinearDecay(after=0.5), optimizer=GradientDescent(0.004))
    rates = []
    for _ in range(4):
        train(recipe, tmp_path, tmp_path / "run", minutes=0)
        rates.append(latest(tmp_path / "run")["learner"]["optimizers"]["network"]["param_groups"][0]["lr"])
    assert rates == pytest.approx([0.004, 0.004, 0.004, 0.002])


def test_ctrl_c_saves_the_step_in_hand(tmp_path, monkeypatch):
    losses = Brightness.losses

    def interrupted(self, batch, progress):
        if progress == 2 / 12:
            signal.raise_signal(signal.SIGINT)
        return losses(self, batch, progress)

    monkeypatch.setattr(Brightness, "losses", interrupted)
    with pytest.raises(KeyboardInterrupt):
        train(TOY, tmp_path, tmp_path / "run")
    assert latest(tmp_path / "run")["history"]["step"] == 3


def test_more_steps_carry_a_finished_run_on(tmp_path):
    train(TOY, tmp_path, tmp_path / "run")
    train(TOY, tmp_path, tmp_path / "run", overrides={"steps": 15})
    assert [row["step"] for row in latest(tmp_path / "run")["history"]["scores"]] == [5, 10, 12, 15]


def test_the_seed_changes_the_result(tmp_path):
    first, second = (train(replace(TOY, seed=seed), tmp_path, tmp_path / str(seed)) for seed in (0, 1))
    assert first.scores != second.scores


def test_another_recipe_or_other_data_cannot_take_over_a_run(tmp_path):
    model = train(TOY, tmp_path, tmp_path / "run").model.read_bytes()
    with pytest.raises(UsageError, match="seed = 0, not 1"):
        train(replace(TOY, seed=1), tmp_path, tmp_path / "run")
    with pytest.raises(UsageError, match="data ="):
        train(TOY, tmp_path / "run", tmp_path / "run")
    assert (tmp_path / "run/model.onnx").read_bytes() == model


def test_a_run_carries_on_when_a_later_model_picks_other_examples_from_its_data(tmp_path, monkeypatch):
    train(TOY, tmp_path, tmp_path / "run")
    monkeypatch.setattr(Brightness, "data_identity", lambda task, data: {"offered_data": task.fingerprint})
    for name, value in {"examples": 9, "fingerprint": "pairs"}.items():
        monkeypatch.setattr(Brightness, name, value)
    assert train(replace(TOY, steps=14), tmp_path, tmp_path / "run").step == 14
    monkeypatch.setattr(Brightness, "fingerprint", "others")
    with pytest.raises(UsageError, match="data = pairs, not others"):
        train(replace(TOY, steps=16), tmp_path, tmp_path / "run")


@pytest.mark.parametrize("name", ["model.onnx", "best.pt", "latest.pt"])
def test_a_file_that_no_run_made_is_not_overwritten(tmp_path, name):
    (tmp_path / name).write_text("precious")
    with pytest.raises(UsageError, match="another folder"):
        train(TOY, tmp_path, tmp_path)
    assert (tmp_path / name).read_text() == "precious"


def test_two_runs_cannot_share_a_folder(tmp_path):
    with RunFolder(tmp_path).claimed(), pytest.raises(UsageError, match="another run"):
        train(TOY, tmp_path, tmp_path)


def test_a_damaged_or_later_checkpoint_gets_a_message(tmp_path):
    (tmp_path / "latest.pt").write_bytes(b"PK")
    with pytest.raises(UsageError, match="not a whole Muslin checkpoint"):
        train(TOY, tmp_path, tmp_path)
    torch.save({"format_version": 99}, tmp_path / "latest.pt")
    with pytest.raises(UsageError, match="later Muslin"):
        train(TOY, tmp_path, tmp_path)


def test_a_full_disk_leaves_the_last_checkpoint_whole(tmp_path):
    resource = pytest.importorskip("resource")
    train(TOY, tmp_path, tmp_path / "run", minutes=0)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        with pytest.raises((MuslinError, OSError)):
            train(TOY, tmp_path, tmp_path / "run")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert latest(tmp_path / "run")["history"]["step"] == 1
    assert not list((tmp_path / "run").glob(".*.partial"))
    assert train(TOY, tmp_path, tmp_path / "run").finished


def test_a_loss_that_blows_up_stops_the_run_before_it_is_saved(tmp_path):
    with pytest.raises(MuslinError, match=r"network\.l1 became"):
        train(replace(TOY, optimizer=GradientDescent(1e30)), tmp_path, tmp_path / "run")
    assert not (tmp_path / "run/model.onnx").exists()


@pytest.mark.parametrize("storage", ["float32", "float16", "int8"])
def test_fine_tuning_starts_from_the_file_and_never_ends_worse(tmp_path, storage):
    first = train(replace(TOY, storage=storage), tmp_path, tmp_path / "first")
    ruinous = replace(TOY, start=str(first.model), optimizer=Adam(5.0))
    tuned = train(ruinous, tmp_path, tmp_path / "tuned")
    assert tuned.scores == pytest.approx(first.scores)
    torch.testing.assert_close(read_weights(tuned.model), read_weights(first.model))
    assert load_model(tuned.model).card.recipe["start"] == "model.onnx"


def test_each_epoch_shows_each_example_once_and_processes_share_them_out():
    def levels(batch_size, *place):
        return torch.stack([b["level"] for b in batches(Brightness(), 0, range(5), batch_size, *place)])

    alone = levels(4)
    first, second = (alone.flatten() * 10).round().split(10)
    assert sorted(first.tolist()) == sorted(second.tolist()) == list(range(10))
    assert first.tolist() != second.tolist()
    assert torch.equal(torch.cat([levels(2, 0, 2), levels(2, 1, 2)], 1), alone)
