import sys
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from skimage import data as samples

from muslin import UsageError

torch = pytest.importorskip("torch")

from muslin.quality.learned import Dists, Lpips, PerceptualMetrics, Vgg  # noqa: E402

PICTURES = samples.astronaut()[100:164, 200:248], samples.astronaut()[300:364, 100:148]
FIRST, SECOND = (torch.tensor(picture).permute(2, 0, 1)[None] / 255 for picture in PICTURES)


def vgg_layers(blocks, widths):
    layers, channels = [], 3
    for count, width in zip(blocks, widths, strict=True):
        for _ in range(count):
            layers += [torch.nn.Conv2d(channels, width, 3, padding=1), torch.nn.ReLU()]
            torch.nn.init.kaiming_normal_(layers[-2].weight)
            channels = width
        layers.append(torch.nn.MaxPool2d(2))
    return torch.nn.Sequential(*layers)


def saved(layers, path):
    torch.save({f"features.{name}": value for name, value in layers.state_dict().items()}, path)
    return path


@pytest.fixture(scope="module")
def vgg16(tmp_path_factory):
    """Random weights: the formulas are under test, and they need no download."""
    torch.manual_seed(0)
    layers = vgg_layers((2, 2, 3, 3, 3), (64, 128, 256, 512, 512))
    return SimpleNamespace(features=layers, path=saved(layers, tmp_path_factory.mktemp("vgg") / "vgg16.pth"))


@pytest.fixture
def trusting_torch(monkeypatch):
    """The reference reads its own files with torch.load, whose safe mode refuses their format."""
    monkeypatch.setattr(torch, "load", partial(torch.load, weights_only=False))


def test_dists_is_torchmetrics_own(trusting_torch, vgg16, monkeypatch):
    from torchmetrics.functional.image import dists

    monkeypatch.setattr(dists, "_TORCHVISION_AVAILABLE", True)
    monkeypatch.setattr(dists, "vgg16", lambda weights: vgg16, raising=False)
    monkeypatch.setattr(dists, "VGG16_Weights", SimpleNamespace(DEFAULT=None), raising=False)
    expected = dists.DISTSNetwork()(FIRST, SECOND).item()
    both = Dists(vgg16.path)(torch.cat([FIRST, SECOND]), torch.cat([SECOND, SECOND]))
    assert expected > 0.05
    assert both.tolist() == pytest.approx([expected, 0], abs=1e-4)


def test_lpips_is_torchmetrics_own(trusting_torch, vgg16, monkeypatch):
    from torchmetrics.functional.image import lpips

    monkeypatch.setattr(lpips, "_get_tv_model_features", lambda *_, **__: vgg16.features)
    expected = lpips._LPIPS(net="vgg")(FIRST, SECOND, normalize=True).item()
    assert expected > 0.05
    assert Lpips(vgg16.path)(FIRST, SECOND).item() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("score", [Dists, Lpips])
def test_a_step_down_the_gradient_lowers_the_score(vgg16, score):
    network, made = score(vgg16.path), FIRST.clone().requires_grad_()
    before = network(made, SECOND)
    before.backward()
    assert network(made - 0.002 * made.grad.sign(), SECOND) < before


def test_cached_features_give_the_same_scores(vgg16):
    metrics, expected = PerceptualMetrics(["dists"], vgg16.path), Dists(vgg16.path)(FIRST, SECOND).item()
    for target, other in (PICTURES, PICTURES[::-1]):
        found = metrics.scores({"same": target, "other": other}, target, reused=["other"])
        assert (found["same"]["dists"], found["other"]["dists"]) == pytest.approx((0, expected), abs=0.005)
    assert np.isfinite(metrics.scores({"grey": PICTURES[0][..., 0]}, PICTURES[1][..., 0])["grey"]["dists"])


def test_relu5_4_is_vgg19_s_last_activation(tmp_path):
    layers = vgg_layers((2, 2, 4, 4, 4), (4,) * 5)
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    (found,) = Vgg(["relu5_4"], saved(layers, tmp_path / "vgg19.pth"))(FIRST)
    assert torch.allclose(found, layers[:36]((FIRST - mean) / deviation), atol=1e-5)


def test_weights_that_cannot_be_had_stop_with_an_offer_of_vgg16(monkeypatch):
    def refuse(*_):
        raise OSError

    hub = SimpleNamespace(hf_hub_download=refuse, try_to_load_from_cache=lambda *_: None, __spec__=object())
    monkeypatch.setitem(sys.modules, "huggingface_hub", hub)
    with pytest.raises(UsageError, match=r"timm/vgg16\.tv_in1k"):
        Vgg(network="someone/vgg19")


def test_a_wrong_layer_or_file_gets_a_message(vgg16, tmp_path):
    with pytest.raises(UsageError, match="no layer relu5_4"):
        Vgg(["relu5_4"], vgg16.path)
    (tmp_path / "notes.pth").write_text("hello")
    with pytest.raises(UsageError, match="not the weights"):
        Vgg(network=tmp_path / "notes.pth")
