"""The retoucher: a U-Net that distrusts scraps, and steers an interpolation of the cloth that it trusts."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from muslin.garment.networks import DRAFT
from muslin.garment.texture.retouch import CLOTH, KNOWN, PLANES, STEPS_A_PIXEL, TRUSTED
from muslin.training.networks.layers import conv, doubling

_SOURCES, _EMBEDDING, _COORDINATES = 1024, 8, 11
_DISTANCES = CLOTH + 2
# In pixels: the distance from an edge at which half a pixel's width still counts.
_NEAR_AN_EDGE = 14


@dataclass(frozen=True)
class Reading:
    """What the U-Net makes of a batch of drafts."""

    planes: Tensor
    """N x pixels x PLANES, as given."""
    usual: Tensor
    """N x 1 x 3: the logarithm of the cloth's usual colour."""
    features: Tensor
    """N x channels x H/4 x W/4."""
    trust: Tensor
    """N x pixels: logits."""
    sources: Tensor
    """N x sources: the numbers of the pixels that are interpolated from."""


def _inputs(planes: Tensor, usual: Tensor) -> Tensor:
    """Any pixels' planes, channels last, scaled for a network. Hidden pixels say nothing of their colour."""
    x = planes.float() / 255
    known = x[..., KNOWN : KNOWN + 1]
    relief = (x[..., :3] + 0.08).log() - usual
    light = relief.mean(-1, keepdim=True)
    colour = torch.cat([2 * (1.5 * light).tanh(), 2 * (3 * (relief - light)[..., ::2]).tanh()], -1)
    nearness = 2 / (1 + 12 * x[..., _DISTANCES:])
    seen = torch.cat([colour, known, 1.5 * x[..., KNOWN + 1 : CLOTH]], -1) * known
    return torch.cat([seen, x[..., CLOTH:_DISTANCES], nearness], -1)


def _at(values: Tensor, places: Tensor) -> Tensor:
    """N x pixels x channels at N x places."""
    return values.gather(1, places[..., None].expand(-1, -1, values.shape[2]))


class Retoucher(nn.Module):
    """One draft's planes (1 x H x W x PLANES, uint8) -> each pixel's trust, and places' new colours.

    A new colour is a weighted mean of trusted pixels (Shepard, 1968), so it keeps to the cloth's own.
    The network sets, for each hidden pixel, what counts as near: level with it, its mirror image, as far
    from the hem, on its own panel, or alike in some learned way. To save time, only every other pixel
    gets one, as on a chequerboard.
    """

    order: Tensor
    chequer: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.at2 = conv(PLANES, 24, 2, 2)
        self.at4 = nn.Sequential(conv(24, 32, 3, 2), conv(32, 32))
        self.at8 = nn.Sequential(conv(32, 48, 3, 2), conv(48, 48))
        self.paired = conv(2 * 48, 48, 1)
        self.at16 = nn.Sequential(conv(48, 64, 3, 2), conv(64, 64))
        self.at32 = nn.Sequential(conv(64, 80, 3, 2), conv(80, 80))
        self.whole = nn.Linear(80 + 3, 80)
        self.up32 = conv(80, 80)
        self.to16, self.up16 = doubling(80, 64), conv(64, 64)
        self.to8, self.up8 = doubling(64, 48), conv(48, 48)
        self.to4, self.up4 = doubling(48, 32), conv(32, 32)
        self.to2, self.trust = doubling(32, 24), nn.Conv2d(24, 4, 3, padding=1)
        self.ask, self.offer = (
            nn.Sequential(nn.Linear(32 + PLANES, 64), nn.ReLU(), nn.Linear(64, _EMBEDDING + outputs))
            for outputs in (_COORDINATES, 1)
        )
        # A low-discrepancy order, so that any number of the first pixels is spread evenly.
        rows, columns = torch.meshgrid(torch.arange(DRAFT[1]), torch.arange(DRAFT[0]), indexing="ij")
        order = (0.7548776662 * columns.double() + 0.5698402910 * rows) % 1
        self.register_buffer("order", order.float().flatten() + 1e-3, persistent=False)
        self.register_buffer("chequer", ((rows + columns) % 2).float().flatten(), persistent=False)

    def read(self, planes: Tensor) -> Reading:
        known = planes[..., KNOWN : KNOWN + 1].float() / 255
        some, weights = planes[:, ::4, ::4, :3].float() / 255, known[:, ::4, ::4]
        usual = ((some + 0.08).log() * weights).sum((1, 2), True) / (weights.sum((1, 2), True) + 1e-3)
        by2 = self.at2(_inputs(planes, usual).permute(0, 3, 1, 2))
        by4 = self.at4(by2)
        by8 = self.at8(by4)
        # What a garment has on one side, it mostly has on the other. A scrap has no twin.
        by8 = by8 + self.paired(torch.cat([by8, by8.flip(3)], 1))
        by16 = self.at16(by8)
        by32 = self.at32(by16)
        whole = self.whole(torch.cat([by32.mean((2, 3)), usual.flatten(1) + 1], 1))
        x = self.up16(by16 + self.to16(self.up32(by32 + whole[..., None, None])))
        features = self.up4(by4 + self.to4(self.up8(by8 + self.to8(x))))
        trust = functional.pixel_shuffle(self.trust((by2 + self.to2(features)).relu()), 2) + 4
        # More sources lie by holes and edges, where the cloth must be matched closely.
        unseen = functional.avg_pool2d(1 - known[:, ::2, ::2, 0][:, None], 5, 1, 2)
        density = known.flatten(1) * functional.interpolate(
            0.12 + unseen.clamp(max=0.3), scale_factor=2.0
        ).flatten(1)
        # A scrap would otherwise be the nearest source of its own new colour.
        density = density * ((trust.flatten(1) > 1).float() + 1e-6)
        sources = (density / self.order).topk(_SOURCES, sorted=False).indices
        return Reading(planes.flatten(1, 2), usual[:, 0], features.float(), trust.flatten(1).float(), sources)

    def _described(self, reading: Reading, places: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Those pixels' planes, their features, and their coordinates in pixels."""
        planes = _at(reading.planes, places).float()
        x, y = (
            (places % DRAFT[0]).float() + (1 - DRAFT[0]) / 2,
            (places // DRAFT[0]).float() + (1 - DRAFT[1]) / 2,
        )
        grid = torch.stack([2 * x / DRAFT[0], 2 * y / DRAFT[1]], 2)[:, None]
        features = functional.grid_sample(reading.features, grid, align_corners=False)[:, :, 0].transpose(
            1, 2
        )
        out = x.abs()
        lines = torch.stack([x, out, y, y + 0.4 * out, out - 0.3 * y, planes[..., CLOTH + 1] / 3], 2)
        distances = _NEAR_AN_EDGE * 2 * (planes[..., _DISTANCES:] / STEPS_A_PIXEL / _NEAR_AN_EDGE).log1p()
        return (
            planes,
            torch.cat([features, _inputs(planes, reading.usual)], 2),
            torch.cat([lines, distances], 2),
        )

    def colours(self, reading: Reading, places: Tensor) -> Tensor:
        """N x places x RGB, from 0 to 255."""
        with torch.autocast(places.device.type, enabled=False):
            _, asking, here = self._described(reading, places)
            planes, offering, there = self._described(reading, reading.sources)
            sought, sharpness = self.ask(asking).split((_EMBEDDING, _COORDINATES), 2)
            offered, merit = self.offer(offering).split((_EMBEDDING, 1), 2)
            # The metric is bounded, so that single precision suffices.
            metric = torch.cat([(3 * sharpness - 5.5).sigmoid(), torch.full_like(sought, 9)], 2)
            here, there = torch.cat([here, sought], 2), torch.cat([there, offered], 2)
            # One product gives all the squared distances, plus 1.
            own = 1 + (metric * here**2).sum(2, keepdim=True)
            left = torch.cat([metric, -2 * metric * here, own], 2)
            right = torch.cat([there**2, there, torch.ones_like(merit)], 2)
            weights = (left @ right.transpose(1, 2)).reciprocal()
            weights = weights * weights
            trust = _at(reading.trust[..., None], reading.sources).sub(1).sigmoid()
            merit = (4 * merit.tanh()).exp() * (trust**4 + 1e-5) * (planes[..., KNOWN : KNOWN + 1] + 1e-3)
            sums = (weights * weights) @ torch.cat([planes[..., :3] * merit, merit], 2)
            return sums[..., :3] / sums[..., 3:]

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        reading = self.read(planes)
        trust = reading.trust.sigmoid() * (reading.planes[..., KNOWN] > 0)
        places = ((trust[0] < TRUSTED) & (reading.planes[0, :, CLOTH].float() * self.chequer > 0)).nonzero()[
            :, 0
        ]
        return trust.reshape(-1, *DRAFT[::-1]), places, self.colours(reading, places[None])[0]
