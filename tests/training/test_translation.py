"""Training on pictures from end to end, and the traps that pix2pix's users report in it."""

import os
import shutil
import socket
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

import muslin
from muslin.cli import app
from muslin.model import load_model
from muslin.model.planes import from_planes
from muslin.model.translate import input_planes
from muslin.pictures import read_labels, read_native, write_picture
from muslin.training.export import load_weights, read_weights
from muslin.training.pictures import split_pairs
from muslin.training.train import resolve_recipe

pytestmark = pytest.mark.usefixtures("no_curves")

STORED = Path(__file__).parent / "stored"
TINY = {
    "size": "32x32",
    "jitter": 0,
    "generator.depth": 3,
    "generator.width": 2,
    "discriminator.width": 2,
    "discriminator.layers": 1,
    "precision": "float32",
    "steps": 4,
}


def flags(changes):
    return [f"--set={name}={value}" for name, value in changes.items()]


@pytest.mark.parametrize(
    ("channels", "dtype"), [(1, np.uint8), (1, np.uint16), (3, np.uint16), (4, np.uint8)]
)
def test_grey_deep_and_transparent_pictures_come_out_in_their_own_kind(negatives, tmp_path, channels, dtype):
    data = negatives(3, (40, 24), channels, dtype)
    run = muslin.train("pix2pix", data, tmp_path / "run", overrides=TINY)
    made, target = muslin.translate(data / "trainA/0.png", run.model), read_native(data / "trainB/0.png")
    assert (made.shape, made.dtype) == (target.shape, target.dtype)
    assert dtype == np.uint8 or (made % 257).any()


@pytest.mark.parametrize(
    "changes", [{"size": "30x21"}, {"generator.norm": "pixel", "generator.upsampling": "resize"}]
)
def test_the_model_file_gives_what_training_saw_not_something_worse(negatives, tmp_path, changes):
    """With batch norm on single pictures, pix2pix's results change in eval mode."""
    recipe = resolve_recipe("pix2pix", TINY | changes | {"flips": False})
    data = negatives(3, recipe.size)
    run = muslin.train(recipe, data, tmp_path / "run")
    assert set(run.scores) == {"l1", "psnr"}
    task = recipe.build(data)
    load_weights(task.generator, run.model)
    in_training = task.generator.train()(task.collate([task.example(0, np.random.default_rng())])["input"])
    wanted = from_planes(in_training[0, :, : recipe.size[1], : recipe.size[0]].detach().numpy())
    np.testing.assert_allclose(muslin.translate(task.training[0][0], run.model), wanted, atol=1)


def test_half_precision_trains_without_nan(negatives, tmp_path):
    changes = TINY | {"precision": "float16", "steps": 12}
    run = muslin.train("pix2pix", negatives(), tmp_path / "run", overrides=changes)
    assert all(weight.isfinite().all() for weight in read_weights(run.model).values())
    [state, *_] = torch.load(tmp_path / "run/latest.pt")["learner"]["optimizers"]["generator"][
        "state"
    ].values()
    assert state["step"] > 0


def test_validation_pairs_are_never_trained_on(negatives):
    training, validation = split_pairs(negatives(40))
    assert (len(training), len(validation), len({*training, *validation})) == (38, 2, 40)


def test_a_damaged_or_lone_picture_is_named_and_training_goes_on(negatives, tmp_path, caplog):
    data = negatives(4)
    split_pairs(data)[0][0].target.write_bytes(b"not a picture")
    shutil.copy(data / "trainA/0.png", data / "trainA/lone.png")
    assert muslin.train("pix2pix", data, tmp_path / "run", overrides=TINY).finished
    assert "lone.png" in caplog.text and "not a picture" in caplog.text


def test_fine_tuning_needs_none_of_the_networks_settings_again(negatives, tmp_path):
    data = negatives()
    first = muslin.train("pix2pix", data, tmp_path / "first", overrides=TINY)
    changes = {"size": "32x32", "discriminator.width": 2, "steps": 1, "start": str(first.model)}
    tuned = muslin.train("pix2pixhd", data, tmp_path / "tuned", overrides=changes | {"precision": "float32"})
    assert load_model(tuned.model).card.recipe["generator.kind"] == "unet"
    assert tuned.scores["l1"] == pytest.approx(first.scores["l1"], abs=2e-3)


def test_a_stored_run_of_format_1_carries_on_and_its_model_runs(negatives, tmp_path):
    assert muslin.translate(np.zeros((20, 30, 3), np.uint8), STORED / "run-1/model.onnx").shape == (20, 30, 3)
    shutil.copytree(STORED / "run-1", tmp_path / "run")
    muslin.train("pix2pix", negatives(suffix=".bmp"), tmp_path / "run", overrides=TINY | {"steps": 6})
    assert [row["step"] for row in torch.load(tmp_path / "run/latest.pt")["history"]["scores"]] == [4, 6]


@pytest.mark.slow
def test_the_same_command_after_a_kill_ends_as_an_unbroken_run(negatives, tmp_path, cli):
    changes = TINY | {"steps": 40, "validate_every": 20, "generator.depth": 6, "size": "64x64"}
    arguments = ["train", "pix2pix", negatives(), "-o", tmp_path / "killed", "--json", *flags(changes)]
    process = subprocess.Popen(
        [sys.executable, "-m", "muslin", *map(str, arguments)], stderr=subprocess.DEVNULL
    )
    while not (tmp_path / "killed/latest.pt").exists() and process.poll() is None:
        time.sleep(0.01)
    process.kill()
    process.wait()
    again = cli(*arguments)
    assert "carrying on from step 20" in again.err and again.lines[0]["finished"]
    whole = muslin.train("pix2pix", tmp_path / "pairs", tmp_path / "whole", overrides=changes)
    assert Path(again.lines[0]["output"]).read_bytes() == whole.model.read_bytes()


@pytest.mark.slow
def test_two_processes_reach_the_weights_of_one_with_twice_the_batch(negatives, tmp_path):
    """Both networks have batch norm, whose statistics must span the processes."""
    data = negatives()
    changes = TINY | {"optimizer": "gradient-descent", "optimizer.learning_rate": 0.01, "keep": "latest"}
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = [
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={port}",
    ]
    train = ["muslin", "train", "pix2pix", data, "-o", tmp_path / "two", *flags(changes)]
    on_cpu = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
    subprocess.run([sys.executable, "-m", *launch, "-m", *train], check=True, timeout=300, env=on_cpu)
    one = muslin.train("pix2pix", data, tmp_path / "one", overrides=changes | {"batch_size": 2})
    weights = read_weights(tmp_path / "two/model.onnx")
    assert any("running_var" in name for name in weights)
    torch.testing.assert_close(weights, read_weights(one.model), atol=1e-5, rtol=1e-4)


def test_the_fields_that_the_command_shows_are_a_config_file(tmp_path):
    (tmp_path / "changes.toml").write_text("seed = 5\nbatch_size = 2")
    options = [f"--config={tmp_path / 'changes.toml'}", "--set=seed=7", "--show"]
    shown = CliRunner().invoke(app, ["train", "drape-filling", ".", *options])
    recipe = resolve_recipe("drape-filling", tomllib.loads(shown.stdout))
    assert recipe == resolve_recipe("drape-filling", {"seed": 7, "batch_size": 2})


def cityscapes(folder, count=6):
    """pix2pixHD's sample layout. Each class has a colour that no ramp of brightness could give."""
    colours = np.uint8([[0, 0, 0], [255, 0, 0], [0, 0, 0], [0, 0, 255]])
    for number in range(count):
        labels = np.kron(
            np.random.default_rng(number).integers(0, 4, (4, 4), np.uint8), np.ones((16, 16), np.uint8)
        )
        name = f"aachen_{number:06}_000019"
        write_picture(folder / f"train_label/{name}_gtFine_labelIds.png", labels)
        write_picture(folder / f"train_inst/{name}_gtFine_instanceIds.png", labels.astype(np.uint16) * 1000)
        write_picture(folder / f"train_img/{name}_leftImg8bit.png", colours[labels])
    return folder


def test_label_maps_train_as_classes_with_their_edges_and_run_as_they_were_trained(tmp_path, no_curves):
    data = cityscapes(tmp_path / "city")
    task = resolve_recipe("pix2pix", TINY | {"flips": False}).build(data)
    pair = task.training._pairs[0]
    wanted = input_planes(read_labels(pair.source), pair.instances, task.conventions, (32, 32))
    assert wanted.shape == (5, 32, 32) and (wanted[:4].sum(0) == 1).all() and wanted[4].any()
    assert (task.example(0, np.random.default_rng(0))["input"] == wanted).all()

    run = muslin.train("pix2pix", data, tmp_path / "run", overrides=TINY | {"steps": 2})
    tuned = muslin.train(
        "pix2pix", data, tmp_path / "tuned", overrides=TINY | {"steps": 1, "start": str(run.model)}
    )
    assert len(muslin.evaluate(data, tuned.model, learned=False).cases) == 6


def test_label_maps_are_told_from_grey_pictures_in_any_layout(tmp_path, negatives):
    data = cityscapes(tmp_path / "city")
    (data / "train_label").rename(data / "train_A")
    (data / "train_img").rename(data / "train_B")
    recipe = resolve_recipe("pix2pix", TINY)
    assert recipe.build(data).conventions.classes == 4
    assert recipe.build(negatives(channels=1)).conventions.input == "grey"
    assert recipe.resuming({"input": "auto"}).build(data).conventions.input == "grey"
