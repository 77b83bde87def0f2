"""The two networks inside a flatten model: the landmark regressor and the shading network."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from muslin.garment.kinds import KINDS
from muslin.garment.networks import DRAFT
from muslin.garment.warp.masks import CHANNELS, SIDE_PX
from muslin.garment.warp.template import LANDMARKS
from muslin.model import Card, Source
from muslin.training.export import Export
from muslin.training.networks.layers import conv, doubling

_CELLS = SIDE_PX // 4


class LandmarkRegressor(nn.Module):
    """Masks and the kind's probabilities -> worn landmarks, flat landmarks, and the logit of having sleeves.

    Worn landmarks (N x 2 x LANDMARKS x 2) are the centres of heatmaps (Sun et al., ECCV 2018), in the masks'
    pixels. Flat ones (N x LANDMARKS x 2) have the same unit, and y = 0 at the middle of the garment.
    """

    grid: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.at4 = nn.Sequential(conv(CHANNELS, 32, 4, 4), conv(32, 32))
        self.at8 = nn.Sequential(conv(32, 64, 3, 2), conv(64, 64))
        self.at16 = nn.Sequential(conv(64, 96, 3, 2), conv(96, 96))
        self.at32 = nn.Sequential(conv(96, 64, 3, 2), nn.Flatten())
        self.whole = nn.Sequential(nn.Linear(64 * 16 + len(KINDS), 384), nn.ReLU())
        self.spread = nn.Linear(384, 24 * 16)
        self.bias = nn.Linear(384, 96 + 48)
        self.to16, self.up16 = doubling(24, 96), conv(96, 96)
        self.to8, self.up8 = doubling(96, 64), conv(64, 64)
        self.to4, self.up4 = doubling(64, 32), conv(32, 48)
        self.heatmaps = nn.Conv2d(48, 2 * LANDMARKS, 1)
        # A landmark that lies off the masks has no cell, so all get an offset too.
        self.offsets = nn.Linear(384, 4 * LANDMARKS)
        self.lay_flat = nn.Sequential(
            nn.Linear(384 + 4 * LANDMARKS + len(KINDS), 384),
            nn.GELU(),
            nn.Linear(384, 384),
            nn.GELU(),
            nn.Linear(384, 2 * LANDMARKS + 1),
        )
        steps = (torch.arange(_CELLS) + 0.5) / _CELLS * 2 - 1
        self.register_buffer(
            "grid", torch.stack(torch.meshgrid(steps, steps, indexing="xy"), 2).flatten(0, 1)
        )

    def forward(self, masks: Tensor, kind: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        by4 = self.at4(masks.permute(0, 3, 1, 2).float() / 255)
        by8 = self.at8(by4)
        by16 = self.at16(by8)
        whole = self.whole(torch.cat([self.at32(by16), 4 * kind], 1))
        coarse, fine = self.bias(whole)[..., None, None].split((96, 48), 1)
        x = self.up16(by16 + coarse + self.to16(self.spread(whole).reshape(-1, 24, 4, 4)))
        x = self.up4(by4 + self.to4(self.up8(by8 + self.to8(x))))
        logits = self.heatmaps((x + fine).relu()).reshape(-1, 2 * LANDMARKS, _CELLS**2)
        # Sixteen bits would round a landmark to half a pixel.
        with torch.autocast(masks.device.type, enabled=False):
            worn = (3 * logits.float()).softmax(2) @ self.grid
            worn = worn.flatten(1) + 0.1 * self.offsets(whole.float())
            flat = self.lay_flat(torch.cat([whole.float(), 3 * worn.detach(), 4 * kind], 1))
        return (
            (worn.reshape(-1, 2, LANDMARKS, 2) + 1) * (SIDE_PX / 2) - 0.5,
            flat[:, 1:].reshape(-1, LANDMARKS, 2) * (SIDE_PX / 8),
            flat[:, :1],
        )


def _plain(given: int, width: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(given, width, 3, stride, 1), nn.LeakyReLU(0.1))


class ShadingNetwork(nn.Module):
    """A draft (N x H x W x RGBA, uint8) -> the gain (N x 3 x H x W) that takes out its creases and shadows.

    The gain's colour is the same all over, so it cannot paint out a print.
    """

    def __init__(self) -> None:
        super().__init__()
        self.at2 = nn.Sequential(nn.Conv2d(5, 24, 4, 2, 1), nn.LeakyReLU(0.1))
        self.at4 = nn.Sequential(_plain(24, 32, 2), _plain(32, 32))
        self.at8 = nn.Sequential(_plain(32, 48, 2), _plain(48, 48))
        self.at16 = nn.Sequential(_plain(48, 64, 2), _plain(64, 64))
        self.whole = nn.Sequential(nn.Linear(64 + 3, 64), nn.LeakyReLU(0.1), nn.Linear(64, 64 + 3))
        self.up16, self.up8, self.up4 = _plain(64, 48), _plain(48, 32), _plain(32, 24)
        self.up2 = nn.Sequential(_plain(24, 16), nn.Conv2d(16, 2, 1))
        for module in self.modules():
            if isinstance(module, nn.Conv2d):
                nn.init.kaiming_normal_(module.weight, 0.5)

    def forward(self, draft: Tensor) -> Tensor:
        x = draft.permute(0, 3, 1, 2).float() / 255
        # Shading multiplies the cloth's colour, so in logarithms it adds.
        logs, alpha = (x[:, :3] + 0.06).log(), x[:, 3:]
        usual = (logs * alpha).mean((2, 3), keepdim=True) / (alpha.mean((2, 3), keepdim=True) + 1e-4)
        relief = (logs - usual) * alpha
        light = relief.mean(1, keepdim=True)
        by2 = self.at2(torch.cat([2 * (1.5 * light).tanh(), 5 * (relief - light), alpha], 1))
        by4 = self.at4(by2)
        by8 = self.at8(by4)
        by16 = self.at16(by8)
        context, cast = self.whole(torch.cat([by16.mean((2, 3)), usual.flatten(1)], 1))[
            ..., None, None
        ].split(64, 1)
        y = self.up8(by8 + _doubled(self.up16(by16 + context)))
        y = self.up2(by2 + _doubled(self.up4(by4 + _doubled(y))))
        share, smooth = _doubled(y.float()).split(1, 1)
        return (0.05 * smooth - (0.3 * share - 1).sigmoid() * light + 0.1 * cast).exp()


def _doubled(x: Tensor) -> Tensor:
    return functional.interpolate(x, scale_factor=2.0, mode="bilinear")


class Flattener(nn.Module):
    """Both networks side by side, as one model file holds them."""

    def __init__(self) -> None:
        super().__init__()
        self.landmarks, self.shading = LandmarkRegressor(), ShadingNetwork()

    def forward(self, masks: Tensor, kind: Tensor, draft: Tensor) -> tuple[Tensor, ...]:
        return *self.landmarks(masks, kind), self.shading(draft)

    def export(self, data: tuple[Source, ...]) -> Export:
        seeded = torch.Generator().manual_seed(0)
        inputs = {
            "masks": torch.randint(2, (1, SIDE_PX, SIDE_PX, CHANNELS), generator=seeded).byte(),
            "kind": torch.eye(len(KINDS))[:1],
            "draft": torch.randint(256, (1, *DRAFT[::-1], 4), generator=seeded).byte(),
        }
        networks = {"landmarks": ("masks", "kind", "worn", "flat", "sleeved"), "shading": ("draft", "gain")}
        conventions = {
            "networks": networks,
            "inputs": "Pictures are 8-bit, channels last. An empty batch skips its network.",
        }
        dynamic = {name: {0: network} for network, names in networks.items() for name in names}
        card = Card("flatten", conventions, data=data)
        return Export(self, inputs, ("worn", "flat", "sleeved", "gain"), card, dynamic)
