"""Scores on VGG features: DISTS and LPIPS. They need torch, and both can serve as losses.

All modules here take batches of RGB pictures from 0 to 1, as N x 3 x height x width.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import lru_cache
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from muslin.errors import UsageError, require_extra
from muslin.model.torch_file import read_torch_file

HUB_NAMES = {"vgg16": "timm/vgg16.tv_in1k", "vgg19": "timm/vgg19.tv_in1k"}
_CONVOLUTIONS_IN_EACH_BLOCK = {13: (2, 2, 3, 3, 3), 16: (2, 2, 4, 4, 4)}
_BLOCK_ENDS = ("relu1_2", "relu2_2", "relu3_3", "relu4_3", "relu5_3")


def as_imagenet(pictures: Tensor) -> Tensor:
    """Pictures as networks trained on ImageNet expect them."""
    mean, deviation = torch.tensor([(0.485, 0.456, 0.406), (0.229, 0.224, 0.225)], device=pictures.device)
    return (pictures - mean[:, None, None]) / deviation[:, None, None]


def _max_pool(maps: Tensor) -> Tensor:
    return functional.max_pool2d(maps, 2)


def _l2_pool(maps: Tensor) -> Tensor:
    """Root mean square under a Hann window: unlike a maximum, it does not alias."""
    line = maps.new_tensor([0.25, 0.5, 0.25])
    window = torch.outer(line, line).expand(maps.shape[1], 1, 3, 3)
    return (functional.conv2d(maps * maps, window, stride=2, padding=1, groups=maps.shape[1]) + 1e-12).sqrt()


class Vgg(nn.Module):
    """The feature maps of a frozen ImageNet VGG at the named layers, such as "relu5_4".

    `network` is "vgg16", "vgg19", a name on the Hugging Face hub, or a file of weights.
    """

    def __init__(
        self,
        layers: Sequence[str] = ("relu5_4",),
        network: str | Path = "vgg19",
        pool: Callable[[Tensor], Tensor] = _max_pool,
    ) -> None:
        super().__init__()
        weights = _read_convolutions(str(network))
        names = [
            f"relu{block}_{place}"
            for block, count in enumerate(_CONVOLUTIONS_IN_EACH_BLOCK[len(weights)], 1)
            for place in range(1, count + 1)
        ]
        for layer in layers:
            if layer not in names:
                raise UsageError(f"{network} has no layer {layer}. Use one from {names[0]} to {names[-1]}.")
        self.layers, self.pool = tuple(layers), pool
        self.convolutions = nn.ModuleDict()
        for name, (weight, bias) in zip(names[: max(map(names.index, layers)) + 1], weights, strict=False):
            convolution = nn.Conv2d(weight.shape[1], weight.shape[0], 3, padding=1, device="meta")
            convolution.load_state_dict({"weight": weight, "bias": bias}, assign=True)
            self.convolutions[name] = convolution
        self.requires_grad_(False)

    def forward(self, pictures: Tensor) -> list[Tensor]:
        maps = as_imagenet(pictures).contiguous(memory_format=torch.channels_last)
        cached = {}
        for name, convolution in self.convolutions.items():
            if name.endswith("_1") and name != "relu1_1":
                maps = self.pool(maps)
            maps = convolution(maps).relu_()
            if name in self.layers:
                cached[name] = maps
        return [cached[name] for name in self.layers]


class Dists(nn.Module):
    """Deep image structure and texture similarity (Ding, Ma, Wang and Simoncelli, 2020). 0 is alike."""

    texture_weights: Tensor
    structure_weights: Tensor

    def __init__(self, network: str | Path = "vgg16") -> None:
        super().__init__()
        self.vgg = Vgg(_BLOCK_ENDS, network, _l2_pool)
        head = _read_head("dists_models/weights.pt")
        total = head["alpha"].sum() + head["beta"].sum()
        self.register_buffer("texture_weights", (head["alpha"] / total).detach().flatten())
        self.register_buffer("structure_weights", (head["beta"] / total).detach().flatten())

    def features(self, pictures: Tensor) -> list[Tensor]:
        return [pictures, *self.vgg(pictures)]

    def distance(self, first: Sequence[Tensor], second: Sequence[Tensor]) -> Tensor:
        textures, structures = [], []
        for a, b in zip(first, second, strict=True):
            # Half precision cannot hold these small differences of large sums.
            a, b = a.float(), b.float()
            mean_a, mean_b = a.mean((2, 3)), b.mean((2, 3))
            a, b = a - mean_a[..., None, None], b - mean_b[..., None, None]
            variances = (a * a).mean((2, 3)) + (b * b).mean((2, 3))
            textures.append((2 * mean_a * mean_b + 1e-6) / (mean_a**2 + mean_b**2 + 1e-6))
            structures.append((2 * (a * b).mean((2, 3)) + 1e-6) / (variances + 1e-6))
        similarity = (
            torch.cat(textures, 1) * self.texture_weights + torch.cat(structures, 1) * self.structure_weights
        )
        return 1 - similarity.sum(1)

    def forward(self, first: Tensor, second: Tensor) -> Tensor:
        return self.distance(self.features(first), self.features(second))


class Lpips(nn.Module):
    """Learned perceptual image patch similarity on VGG16 (Zhang and others, 2018). 0 is alike."""

    channel_weights: Tensor

    def __init__(self, network: str | Path = "vgg16") -> None:
        super().__init__()
        self.vgg = Vgg(_BLOCK_ENDS, network)
        head = _read_head("lpips_models/vgg.pth")
        weights = [head[f"lin{block}.model.1.weight"].flatten() for block in range(len(_BLOCK_ENDS))]
        self.register_buffer("channel_weights", torch.cat(weights).detach())

    def features(self, pictures: Tensor) -> list[Tensor]:
        blocks = (maps.float() for maps in self.vgg(pictures))
        return [maps * ((maps * maps).sum(1, keepdim=True) + 1e-8).rsqrt() for maps in blocks]

    def distance(self, first: Sequence[Tensor], second: Sequence[Tensor]) -> Tensor:
        differences = [(a - b).square().mean((2, 3)) for a, b in zip(first, second, strict=True)]
        return (torch.cat(differences, 1) * self.channel_weights).sum(1)

    def forward(self, first: Tensor, second: Tensor) -> Tensor:
        return self.distance(self.features(first), self.features(second))


class PerceptualMetrics:
    """Scores 8-bit pictures against one target after another, with the named learned scores."""

    def __init__(self, names: Sequence[str], network: str | Path = "vgg16") -> None:
        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self._networks = {
            name: (Dists if name == "dists" else Lpips)(network).to(self._device) for name in names
        }
        # Twice as fast where the processor has it, and a score moves by about 0.001.
        self._half = self._device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
        self._cached: dict[tuple[str, tuple[int, ...], bytes], list[Tensor]] = {}

    @torch.inference_mode()
    def scores(
        self, predictions: Mapping[str, np.ndarray], target: np.ndarray, reused: Collection[str] = ()
    ) -> dict[str, dict[str, float]]:
        """Each picture's scores. The next call can reuse the features of the target and of `reused`."""
        scores: dict[str, dict[str, float]] = {method: {} for method in predictions}
        cached = {}
        for name, network in self._networks.items():
            wanted = cached[name, target.shape, target.tobytes()] = self._features(name, target)
            for method, picture in predictions.items():
                features = self._features(name, picture)
                scores[method][name] = float(network.distance(features, wanted))
                if method in reused:
                    cached[name, picture.shape, picture.tobytes()] = features
        self._cached = cached
        return scores

    def _features(self, name: str, picture: np.ndarray) -> list[Tensor]:
        if features := self._cached.get((name, picture.shape, picture.tobytes())):
            return features
        planes = (
            torch.tensor(np.atleast_3d(picture), device=self._device).permute(2, 0, 1).expand(1, 3, -1, -1)
        )
        with torch.autocast("cpu", torch.bfloat16, enabled=self._half):
            return self._networks[name].features(planes / 255)


def _read_head(name: str) -> dict[str, Tensor]:
    """The channel weights that a score's authors fitted to human judgements, as torchmetrics ships them."""
    require_extra("train", "torchmetrics")
    path = distribution("torchmetrics").locate_file(f"torchmetrics/functional/image/{name}")
    return read_torch_file(Path(str(path)))


@lru_cache(maxsize=2)
def _read_convolutions(network: str) -> list[tuple[Tensor, Tensor]]:
    """Each convolution's weight and bias, in order, from a file with torchvision's or timm's names."""
    from safetensors import safe_open

    path = Path(network) if Path(network).is_file() else _download(network)
    try:
        if path.suffix == ".safetensors":
            with safe_open(path, "pt") as file:
                names = [name for name in file.keys() if name.startswith("features.")]  # noqa: SIM118
                tensors = {name: file.get_tensor(name) for name in names}
        else:
            tensors = read_torch_file(path)
        places = sorted({int(name.split(".")[1]) for name in tensors if name.startswith("features.")})
        found = [
            (tensors[f"features.{i}.weight"].float(), tensors[f"features.{i}.bias"].float()) for i in places
        ]
    except Exception:  # Neither reader's errors share a narrower base class.
        found = []
    if len(found) not in _CONVOLUTIONS_IN_EACH_BLOCK:
        raise UsageError(
            f"{network}: these are not the weights of a plain VGG16 or VGG19. "
            f"Name a file from torchvision or timm, or {HUB_NAMES['vgg16']}."
        )
    return found


def _download(network: str) -> Path:
    require_extra("train", "huggingface_hub")
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    name = HUB_NAMES.get(network, network)
    try:
        cached = try_to_load_from_cache(name, "model.safetensors")
        return Path(cached if isinstance(cached, str) else hf_hub_download(name, "model.safetensors"))
    except Exception:  # The hub's client passes on the errors of whatever transport it uses.
        other = "" if name == HUB_NAMES["vgg16"] else f", or use VGG16 ({HUB_NAMES['vgg16']}) in their place"
        raise UsageError(
            f"the weights '{name}' are no file here, and the Hugging Face hub did not give them. "
            f"Name a file that holds them{other}."
        ) from None
