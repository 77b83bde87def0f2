"""The network that turns a swatch into a descriptor."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from muslin.training.garment.backbone import WIDTHS, MobileNet
from muslin.training.garment.networks import conv

COLOURS = 128
_FORM = 192
_BANDS = 3


def colour_space(pixels: Tensor) -> Tensor:
    """Lightness and two opponent colours, with the pale tints that tell products apart spread out."""
    red, green, blue = (pixels / 255).unbind(-1)
    opponents = torch.stack([red - green, (red + green) / 2 - blue], -1)
    lightness = (0.3 * red + 0.55 * green + 0.15 * blue + 0.01).sqrt()
    return torch.cat(
        [lightness[..., None], opponents / (opponents.square().sum(-1, True) + 0.002) ** 0.25], -1
    )


class Describer(nn.Module):
    """A soft histogram of the garment's colours, beside an embedding of its print and cut."""

    def __init__(self) -> None:
        super().__init__()
        self.palette = nn.Parameter(torch.zeros(COLOURS, 3))
        self.sharpness = nn.Parameter(torch.full((3,), 4.0))
        self.balance = nn.Parameter(torch.zeros(()))
        self.backbone = MobileNet()
        self.backbone.blocks[2].requires_grad_(False)
        self.weave, self.motif = conv(WIDTHS[2], 96, 1), conv(WIDTHS[3], 192, 1)
        self.cut = conv(WIDTHS[4], 320, 1)
        pooled = 96 + _BANDS * (192 + 320)
        self.form = nn.Sequential(
            nn.BatchNorm1d(pooled), nn.Dropout(0.2), nn.Linear(pooled, _FORM, bias=False)
        )

    def forward(self, swatch: Tensor) -> Tensor:
        pixels, alpha = swatch[..., :3].float(), swatch[..., 3:].float() / 255
        form = functional.normalize(self._form(pixels, alpha).float())
        with torch.autocast(swatch.device.type, enabled=False):
            colours = self._colours(pixels[:, 2::4, 2::4].flatten(1, 2), alpha[:, 2::4, 2::4].flatten(1, 2))
        share = self.balance.sigmoid()
        return torch.cat([share.sqrt() * colours, (1 - share).sqrt() * form], 1)

    def _colours(self, pixels: Tensor, alpha: Tensor) -> Tensor:
        scale = (self.sharpness / 2).exp()
        points, centres = colour_space(pixels) * scale, self.palette * scale
        shares = (2 * points @ centres.T - centres.square().sum(1)).softmax(2)
        return functional.normalize(((shares * alpha**4).mean(1) + 1e-7).sqrt())

    def _form(self, pixels: Tensor, alpha: Tensor) -> Tensor:
        # Colour is told elsewhere. Without it, the seams of black and of white cloth show alike.
        weights = alpha**4 / ((alpha**4).sum((1, 2), keepdim=True) + 1e-3)
        relief = pixels - (pixels * weights).sum((1, 2), keepdim=True)
        contrast = (relief.abs() * weights).sum((1, 2, 3), keepdim=True) / 3
        evened = (120 + relief * 45 / (contrast + 9)).clamp(0, 255)
        _, _, by8, by16, by32 = self.backbone(evened * alpha + 255 * (1 - alpha))
        pooled = [self.weave(by8).mean((2, 3))]
        for features in (self.motif(by16), self.cut(by32)):
            pooled += [band.mean((2, 3)) for band in features.chunk(_BANDS, 2)]
        return self.form((torch.cat(pooled, 1) + 1e-3).sqrt())
