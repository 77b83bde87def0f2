import numpy as np
import pytest
import torch

from muslin.pictures import resize, write_picture
from muslin.training.run import RunFolder


@pytest.fixture
def no_curves(monkeypatch):
    """Drawing them takes longer than a small run."""
    monkeypatch.setattr(RunFolder, "draw_curves", lambda *_: None)


@pytest.fixture
def negatives(tmp_path):
    """Writes a set of smooth pictures whose targets are their negatives."""

    def write(count=8, size=(32, 32), channels=3, dtype=np.uint8, suffix=".png"):
        rng, peak = np.random.default_rng(0), np.iinfo(dtype).max
        for number in range(count):
            picture = (resize(rng.random((3, 3, channels)), size).squeeze() * peak).astype(dtype)
            write_picture(tmp_path / f"pairs/trainA/{number}{suffix}", picture)
            write_picture(tmp_path / f"pairs/trainB/{number}{suffix}", peak - picture)
        return tmp_path / "pairs"

    return write


@pytest.fixture(scope="session")
def vgg19_file(tmp_path_factory):
    """VGG19's layers with four random channels each, since tests download nothing."""
    places = [0, 2, 5, 7, 10, 12, 14, 16, 19, 21, 23, 25, 28, 30, 32, 34]
    rng, weights = torch.Generator().manual_seed(0), {}
    for place in places:
        weights[f"features.{place}.weight"] = torch.randn(4, 4 if place else 3, 3, 3, generator=rng) / 5
        weights[f"features.{place}.bias"] = torch.full((4,), 0.1)
    path = tmp_path_factory.mktemp("vgg") / "vgg19.pth"
    torch.save(weights, path)
    return str(path)
