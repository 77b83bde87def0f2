"""The networks inside a flatten model."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from muslin.garment.parts import JOINT_COUNT, Part, Scene
from muslin.garment.pattern import LANDMARKS
from muslin.garment.sorting import CLOSE_UP
from muslin.garment.stages import GUIDES, STANCE_CHANNELS
from muslin.garment.stance import POSTURE_TERMS
from muslin.training.garment.backbone import WIDTHS, MobileNet
from muslin.training.garment.dino import WIDTH, Dino


def conv(given: int, width: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(given, width, kernel, stride, kernel // 2, bias=False), nn.BatchNorm2d(width), nn.ReLU()
    )


def doubled(x: Tensor) -> Tensor:
    return functional.interpolate(x, scale_factor=2.0, mode="nearest")


class Parser(nn.Module):
    """A view of a picture -> logits of its parts (at half size), joints (at an eighth) and scene.

    Each joint has one logit for each cell, then one for lying outside the view.
    """

    def __init__(self) -> None:
        super().__init__()
        self.backbone = MobileNet()
        self.at32 = nn.Sequential(conv(WIDTHS[4], 128), conv(128, 96))
        self.whole = nn.Sequential(
            nn.Linear(WIDTHS[4], 192), nn.ReLU(), nn.Linear(192, 96 + len(Scene) + JOINT_COUNT)
        )
        self.at16 = nn.Sequential(conv(96 + WIDTHS[3], 96, 1), conv(96, 96), conv(96, 64))
        self.at8 = nn.Sequential(conv(64 + WIDTHS[2], 64, 1), conv(64, 64))
        self.narrow = conv(64, 32, 1)
        self.at4 = nn.Sequential(conv(32 + WIDTHS[1], 32, 1), conv(32, 32))
        self.parts = nn.Sequential(nn.Conv2d(32, 4 * len(Part), 1), nn.PixelShuffle(2))
        self.joints = nn.Sequential(conv(64, 48), nn.Conv2d(48, JOINT_COUNT, 1))

    def forward(self, view: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        _, by4, by8, by16, by32 = self.backbone(view)
        context, scene, outside = self.whole(by32.mean((2, 3))).split((96, len(Scene), JOINT_COUNT), 1)
        x = self.at32(by32) + context[..., None, None]
        x = self.at16(torch.cat([doubled(x), by16], 1))
        x = self.at8(torch.cat([doubled(x), by8], 1))
        joints = torch.cat(
            [self.joints(x).reshape(-1, JOINT_COUNT, x.shape[2] * x.shape[3]), outside[..., None]], 2
        )
        return self.parts(self.at4(torch.cat([doubled(self.narrow(x)), by4], 1))), joints, scene


class Sorter(nn.Module):
    """A close-up of an outfit -> logits of its parts, with four cells across each patch."""

    def __init__(self) -> None:
        super().__init__()
        self.backbone = Dino(CLOSE_UP, fixed=4)
        # A few of DINOv2's channels are far larger than the rest, and would drown them.
        self.early_norm, self.late_norm = (nn.BatchNorm1d(WIDTH, affine=False) for _ in range(2))
        self.early, self.late, self.whole = (nn.Linear(WIDTH, width) for width in (64, 96, 96))
        self.drop = nn.Dropout1d(0.1)
        self.coarse = nn.Sequential(nn.GELU(), nn.Conv2d(96, 96, 3, padding=1), nn.GELU())
        self.parts = nn.Sequential(
            nn.Conv2d(96 + 64, 4 * 48, 1),
            nn.PixelShuffle(2),
            nn.GELU(),
            nn.Conv2d(48, 4 * len(Part), 3, padding=1),
            nn.PixelShuffle(2),
        )

    def forward(self, close_up: Tensor) -> Tensor:
        def planes(patches: Tensor) -> Tensor:
            return patches.reshape(-1, *self.backbone.grid, patches.shape[2]).permute(0, 3, 1, 2)

        tokens = self.backbone(close_up)
        # An early block still knows where in its patch an edge lies.
        early, late = (functional.layer_norm(tokens[i], (WIDTH,)).transpose(1, 2) for i in (2, -1))
        early, late = self.early_norm(early).transpose(1, 2), self.drop(self.late_norm(late)).transpose(1, 2)
        x = self.coarse(planes(self.late(late[:, 1:]) + self.whole(late[:, :1])))
        return self.parts(torch.cat([x, planes(self.early(early[:, 1:]))], 1))


class Tailor(nn.Module):
    """A stance -> the flat top's landmarks, and the posture that lays it on the wearer."""

    usual: Tensor
    mirror: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.look = nn.Sequential(
            conv(STANCE_CHANNELS, 16, 4, 2),
            conv(16, 32, 3, 2),
            conv(32, 32),
            conv(32, 64, 3, 2),
            conv(64, 64),
            conv(64, 48, 3, 2),
            nn.Flatten(),
        )
        self.decide = nn.Sequential(
            nn.Dropout(0.15),
            nn.Linear(48 * 5 * 7, 256),
            nn.GELU(),
            nn.Linear(256, 256),
            nn.GELU(),
            nn.Linear(256, 2 * LANDMARKS + POSTURE_TERMS),
        )
        self.register_buffer("usual", torch.zeros(2 * LANDMARKS + POSTURE_TERMS))
        self.register_buffer(
            "mirror", torch.tensor([1.0] * (2 * LANDMARKS + 2) + [-1.0] * (POSTURE_TERMS - 2))
        )

    def forward(self, stance: Tensor) -> tuple[Tensor, Tensor]:
        x = stance.permute(0, 3, 1, 2).float() / 255
        answer, flipped = (self.decide(self.look(side)).float() for side in (x, x.flip(3)))
        answer = self.usual + 0.15 * (answer + self.mirror * flipped)
        return torch.stack([answer[:, :LANDMARKS], answer[:, LANDMARKS:-POSTURE_TERMS]], 2), answer[
            :, -POSTURE_TERMS:
        ]


def _plain(given: int, width: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(given, width, 3, stride, 1), nn.LeakyReLU(0.1))


class Finisher(nn.Module):
    """A draft -> what to add to it so that the body's shading becomes a catalogue's.

    The correction has a quarter of the size, so it applies to any page and leaves the weave and print alone.
    """

    def __init__(self) -> None:
        super().__init__()
        self.at2 = nn.Sequential(nn.Conv2d(GUIDES + 3, 32, 6, 2, 2), nn.LeakyReLU(0.1))
        self.at4 = nn.Sequential(_plain(32, 48, 2), _plain(48, 48))
        self.at8 = nn.Sequential(_plain(48, 64, 2), _plain(64, 64))
        self.at16 = nn.Sequential(_plain(64, 96, 2), _plain(96, 96))
        self.whole = nn.Sequential(nn.Linear(96 + 3, 96), nn.LeakyReLU(0.1), nn.Linear(96, 96 + 3))
        self.up16, self.up8, self.up4 = _plain(96, 64), _plain(64, 48), _plain(48, 32)
        self.last = nn.Conv2d(32, 4 * 5, 1)
        self.up2 = nn.Sequential(_plain(32, 32), self.last, nn.PixelShuffle(2))
        for module in self.modules():
            if isinstance(module, nn.Conv2d):
                nn.init.kaiming_normal_(module.weight, 0.5)
        nn.init.zeros_(self.last.weight)

    def forward(self, draft: Tensor) -> Tensor:
        x = draft.permute(0, 3, 1, 2).float() / 255
        picture, alpha = x[:, :3], x[:, 3:4]
        colour = (picture * alpha).mean((2, 3), keepdim=True) / (alpha.mean((2, 3), keepdim=True) + 1e-4)
        # A fold shows in proportion to the cloth's brightness, so the network works in those units.
        scale = 0.15 + 0.5 * colour.mean(1, keepdim=True)
        relief = (picture - colour) * alpha / scale
        by2 = self.at2(torch.cat([2 * relief.tanh(), 2 * x[:, 3:] - 1, (2 * colour - 1) * alpha], 1))
        by4 = self.at4(by2)
        by8 = self.at8(by4)
        by16 = self.at16(by8)
        context = self.whole(torch.cat([by16.mean((2, 3)), colour.flatten(1)], 1))[..., None, None]
        y = self.up16(by16 + context[:, :96])
        y = self.up8(by8 + _smoothly_doubled(y))
        y = self.up4(by4 + _smoothly_doubled(y))
        y = self.up2(by2 + _smoothly_doubled(y)).float()
        paint = 0.3 * y[:, 1:2] * (colour + 0.1) + 0.05 * y[:, 2:] + 0.05 * context[:, 96:]
        # It may take out only about half of any contrast, so it cannot paint over a print.
        correction = (0.55 * y[:, :1].tanh() * (picture - colour) + paint) * alpha
        return functional.avg_pool2d(correction, 4) / (functional.avg_pool2d(alpha, 4) + 1e-3)


def _smoothly_doubled(x: Tensor) -> Tensor:
    return functional.interpolate(x, scale_factor=2.0, mode="bilinear")


class Flattener(nn.Module):
    """The three networks side by side, as one model file holds them."""

    def __init__(self) -> None:
        super().__init__()
        self.parser, self.tailor, self.finisher = Parser(), Tailor(), Finisher()

    def forward(self, view: Tensor, stance: Tensor, draft: Tensor) -> tuple[Tensor, ...]:
        return *self.parser(view), *self.tailor(stance), self.finisher(draft)
