"""Checkpoints in the layouts that pix2pix and pix2pixHD save, against plain torch networks laid out so."""

from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

import muslin
from muslin import MuslinError, UsageError
from muslin.model import load_model
from muslin.pictures import write_picture

NORMS = {
    "batch": nn.BatchNorm2d,
    "instance": nn.InstanceNorm2d,
    "old instance": partial(nn.InstanceNorm2d, track_running_stats=True),
    "none": nn.Identity,
}


class Named(nn.Module):
    """Layers under one name, whose result is joined with their input."""

    def __init__(self, name, layers, join=lambda given, made: made):
        super().__init__()
        self.name, self.join = name, join
        self.add_module(name, layers[0] if len(layers) == 1 else nn.Sequential(*layers))

    def forward(self, given):
        return self.join(given, getattr(self, self.name)(given))


class Parts:
    def __init__(self, norm="instance", dropout=False, bias=None, padding="reflect"):
        self.norm, self.dropout, self.padding = NORMS[norm], [nn.Dropout(0)] * dropout, padding
        self.bias = "instance" in norm if bias is None else bias

    def stem(self, inputs, width):
        return [
            nn.ReflectionPad2d(3),
            nn.Conv2d(inputs, width, 7, bias=self.bias),
            self.norm(width),
            nn.ReLU(),
        ]

    def down(self, width):
        return [nn.Conv2d(width, 2 * width, 3, 2, 1, bias=self.bias), self.norm(2 * width), nn.ReLU()]

    def up(self, width):
        return [nn.ConvTranspose2d(2 * width, width, 3, 2, 1, 1, bias=self.bias), self.norm(width), nn.ReLU()]

    def head(self, width):
        return [nn.ReflectionPad2d(3), nn.Conv2d(width, 3, 7), nn.Tanh()]

    def block(self, width):
        def half():
            pad = [nn.ReflectionPad2d(1)] * (self.padding == "reflect")
            return [*pad, nn.Conv2d(width, width, 3, padding=int(not pad), bias=self.bias), self.norm(width)]

        return Named("conv_block", [*half(), nn.ReLU(), *self.dropout, *half()], torch.add)

    def trunk(self, inputs, width, halvings, blocks):
        middle = [self.block(width << halvings) for _ in range(blocks)]
        for level in reversed(range(halvings)):
            middle = [*self.down(width << level), *middle, *self.up(width << level)]
        return [*self.stem(inputs, width), *middle]

    def resnet(self, inputs=3, width=4, halvings=2, blocks=2):
        return Named("model", [*self.trunk(inputs, width, halvings, blocks), *self.head(width)])

    def unet(self, widths=(4, 8, 16, 32, 32, 32)):
        inside = []
        for above, width in reversed(list(pairwise(widths))):
            down = [nn.LeakyReLU(0.2), nn.Conv2d(above, width, 4, 2, 1, bias=self.bias)]
            up = nn.ConvTranspose2d(width * (1 + len(inside)), above, 4, 2, 1, bias=self.bias)
            layers = [*down, *[self.norm(width)] * len(inside), *inside, nn.ReLU(), up, self.norm(above)]
            inside = [Named("model", [*layers, *self.dropout], lambda *both: torch.cat(both, 1))]
        first, last = nn.Conv2d(3, 4, 4, 2, 1, bias=self.bias), nn.ConvTranspose2d(8, 3, 4, 2, 1)
        return Named("model", [Named("model", [first, *inside, nn.ReLU(), last, nn.Tanh()])])


class Local(nn.Module):
    def __init__(self, parts, enhancers):
        super().__init__()
        self.enhancers, self.model = enhancers, nn.Sequential(*parts.trunk(3, 4 << enhancers, 2, 2))
        for number in range(1, enhancers + 1):
            width = 4 << (enhancers - number)
            head = parts.head(width) * (number == enhancers)
            self.add_module(f"model{number}_1", nn.Sequential(*parts.stem(3, width), *parts.down(width)))
            self.add_module(
                f"model{number}_2", nn.Sequential(parts.block(2 * width), *parts.up(width), *head)
            )

    def forward(self, pictures, number=None):
        number = self.enhancers if number is None else number
        if not number:
            return self.model(pictures)
        coarse = self(nn.functional.avg_pool2d(pictures, 3, 2, 1, count_include_pad=False), number - 1)
        return getattr(self, f"model{number}_2")(getattr(self, f"model{number}_1")(pictures) + coarse)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def saved(network, folder, wrap=lambda state: state, **options):
    with torch.no_grad():
        for name, tensor in network.state_dict().items():
            if tensor.ndim == 1:  # As after training, when no norm has its defaults.
                tensor += torch.rand_like(tensor) * (0.3 if "var" not in name else 1)
    torch.save(wrap(network.state_dict()), folder / "latest_net_G.pth", **options)
    return folder / "latest_net_G.pth"


def error_against(network, model, planes=None):
    planes = torch.rand(1, 3, 128, 192) * 2 - 1 if planes is None else planes
    return abs(load_model(model).run(input=planes.numpy())["output"] - network(planes).detach().numpy()).max()


LAYOUTS = {
    "pix2pixHD global": lambda: Parts().resnet(halvings=4, width=2),
    "pix2pixHD local": lambda: Local(Parts(), 1),
    "pix2pixHD local, two enhancers, batch norm": lambda: Local(Parts("batch", bias=True), 2),
    "ResNet, batch norm, dropout": lambda: Parts("batch", dropout=True).resnet(blocks=6),
    "ResNet, old instance norm, zero padding": lambda: Parts("old instance", padding="zeros").resnet(),
    "ResNet, no norm": lambda: Parts("none").resnet(),
    "U-Net, batch norm, dropout": lambda: Parts("batch", dropout=True).unet(),
    "U-Net, instance norm": lambda: Parts().unet(),
    "U-Net, no norm": lambda: Parts("none").unet(),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_result_is_the_originals_as_its_test_script_runs_it(tmp_path, layout):
    network = LAYOUTS[layout]().train()
    converted = muslin.convert(saved(network, tmp_path), tmp_path)
    assert converted.output == tmp_path / "latest_net_G.onnx"
    assert error_against(network, converted.output) < 1e-3
    assert converted.largest_error < 1e-3 and converted.psnr_db > 70


def test_stored_statistics_give_pix2pixs_eval_mode(tmp_path):
    network = Parts("batch").unet()
    model = muslin.convert(saved(network, tmp_path), tmp_path, statistics="stored").output
    assert error_against(network.eval(), model) < 1e-3 < error_against(network.train(), model)


@pytest.mark.parametrize(
    ("wrap", "options"),
    [
        (lambda state: {f"module.{key}": value for key, value in state.items()}, {}),
        (
            lambda state: {
                k.replace("conv_block", "block").replace("model", "main"): v for k, v in state.items()
            },
            {},
        ),
        (lambda state: {"epoch": 3, "state_dict": dict(sorted(state.items()))}, {}),
        (
            lambda state: {k: v for k, v in state.items() if "tracked" not in k},
            {"_use_new_zipfile_serialization": False},
        ),
    ],
    ids=["DataParallel", "other names", "wrapped and reordered", "before torch 0.4"],
)
def test_no_way_of_saving_gives_missing_keys(tmp_path, wrap, options):
    network = Parts("batch").resnet(blocks=1)
    assert (
        error_against(network, muslin.convert(saved(network, tmp_path, wrap, **options), tmp_path).output)
        < 1e-3
    )


def test_label_maps_are_asked_about_then_run_with_their_instance_edges(tmp_path, cli):
    network = Parts().resnet(inputs=6, blocks=1)
    checkpoint = saved(network, tmp_path)
    with pytest.raises(UsageError, match="`input` to labels"):
        muslin.convert(checkpoint, tmp_path)
    model = muslin.convert(checkpoint, tmp_path, input="labels+edges").output
    labels, instances = np.zeros((16, 16), np.uint8), np.full((16, 16), 26001, np.uint16)
    labels[8:], instances[:, 4:] = 3, 26002
    planes = torch.zeros(1, 6, 16, 16)
    planes[0, 0, :8] = planes[0, 3, 8:] = planes[0, 5, :, 3:5] = 1
    write_picture(tmp_path / "label/a_labelIds.png", labels)
    write_picture(tmp_path / "inst/a_instanceIds.png", instances)
    assert cli("translate", "label", "--model", model, "--instances", "inst", "-o", "a.png").code == 0
    wanted = (network(planes)[0].permute(1, 2, 0).detach().numpy() + 1) * 127.5
    np.testing.assert_allclose(muslin.pictures.read_native(tmp_path / "a.png"), wanted, atol=0.6)
    with pytest.raises(MuslinError, match="class 9"):
        muslin.translate(labels * 3, model, instances=instances)


def test_eight_bits_quarter_the_file_and_their_loss_is_measured(tmp_path, cli):
    network = Parts().resnet(width=32, halvings=3, blocks=1)
    checkpoint = saved(network, tmp_path)
    [line] = cli("convert", checkpoint, "--int8", "--json").lines
    model = tmp_path / line["output"]
    assert model.stat().st_size < 0.27 * checkpoint.stat().st_size
    assert b"MatMulInteger" in model.read_bytes()
    assert 35 < line["psnr_db"] < 70
    assert error_against(network, model) == pytest.approx(line["largest_error"], rel=0.6)


def test_a_converted_model_can_be_fine_tuned(tmp_path, negatives, no_curves):
    network = Parts("batch").unet()
    model = muslin.convert(saved(network, tmp_path), tmp_path).output
    changes = {"start": str(model), "size": "64x64", "discriminator.width": 2, "steps": 1}
    run = muslin.train(
        "pix2pix", negatives(), tmp_path / "run", overrides=changes | {"optimizer.learning_rate": 0}
    )
    assert error_against(network, run.model) < 1e-3


def test_a_pickles_code_is_never_run(tmp_path):
    class Touches:
        def __reduce__(self):
            return Path.touch, (tmp_path / "touched",)

    torch.save({"model.1.weight": Touches()}, tmp_path / "a.pth")
    with pytest.raises(MuslinError, match="runs no code"):
        muslin.convert(tmp_path / "a.pth", tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["a.pth"]


@pytest.mark.parametrize(
    ("wrap", "message"),
    [
        (lambda state: {"model.0.weight": torch.zeros(4, 6, 4, 4)}, "no pix2pix"),
        (lambda state: {"a": state, "b": state}, "2 pix2pix"),
        (
            lambda state: {**state, "model.4.weight": torch.zeros(8, 4, 5, 5)},
            "model.4.weight has an unexpected",
        ),
        (lambda state: {**state, "model.4.bias": torch.full((8,), torch.nan)}, "not finite"),
        (lambda state: {**state, "model.4.bias": torch.zeros(1).expand(10**10)}, "over the limit"),
    ],
)
def test_what_is_no_sound_generator_gets_a_message(tmp_path, wrap, message):
    with pytest.raises(MuslinError, match=message):
        muslin.convert(saved(Parts().resnet(), tmp_path, wrap), tmp_path)


@pytest.mark.parametrize(
    "layout", ["pix2pixHD local, two enhancers, batch norm", "U-Net, batch norm, dropout"]
)
def test_a_checkpoint_that_lacks_any_one_weight_is_refused(tmp_path, layout):
    state = LAYOUTS[layout]().state_dict()
    for lost in [key for key in state if key.endswith("weight")]:
        torch.save({key: value for key, value in state.items() if key != lost}, tmp_path / "a.pth")
        with pytest.raises(MuslinError):
            muslin.convert(tmp_path / "a.pth", tmp_path)


@pytest.mark.parametrize("open_it", [muslin.convert, load_model, muslin.pictures.read_rgb])
def test_a_git_lfs_pointer_is_called_one(tmp_path, open_it):
    (tmp_path / "a").write_text(
        f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 9\n"
    )
    with pytest.raises(MuslinError, match="git lfs pull"):
        open_it(tmp_path / "a")
