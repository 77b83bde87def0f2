"""The segmenter: DINOv2-small (Oquab et al., 2023) under a decoder that finds edges in the pixels."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import Dinov2Config, Dinov2Model

from muslin.garment.segment.classes import CELL_PX, KEYPOINTS, WAISTBAND, Layer, Scene
from muslin.quality.learned import as_imagenet
from muslin.training.networks.layers import conv

BACKBONE = "facebook/dinov2-small"
OUTPUTS = ("layers", "keypoints", "garments", "whole", "features")
WHOLE = (len(Scene), 4, KEYPOINTS)
_WIDTH, _PATCH_PX = 384, 14
# An early block still knows where in its patch an edge lies, and a late one what the patch shows.
_TAPPED_BLOCKS = (2, 7, 11)


def imagenet_input(pixels: Tensor) -> Tensor:
    """8-bit RGB pictures with channels last, as networks trained on ImageNet expect them."""
    return as_imagenet(pixels.permute(0, 3, 1, 2).float() / 255)


class Segmenter(nn.Module):
    """Views (N x H x W x 3, uint8, each side a multiple of CELL_PX) -> the logits of OUTPUTS.

    layers: N x (layers + 1) x H/2 x W/2; the last plane marks the arms. keypoints: N x KEYPOINTS x H/8 x W/8.
    garments: N x (kinds + 2) x H/16 x W/16, to be averaged over a garment; the last are IN_VIEW, WAISTBAND.
    whole: the scene, the quarter turns that the view has had, and each keypoint's lying outside it.
    features: N x 384 x H/16 x W/16, the backbone's last.
    """

    def __init__(self, pretrained: bool, frozen_blocks: int) -> None:
        super().__init__()
        # For so few tokens, plain attention is quicker on a CPU than torch's fused kind.
        config = Dinov2Config(hidden_size=_WIDTH, num_attention_heads=6, image_size=518)
        config._attn_implementation = "eager"
        self.backbone = (
            Dinov2Model.from_pretrained(BACKBONE, config=config) if pretrained else Dinov2Model(config)
        )
        self.backbone.requires_grad_(False)
        self.backbone.encoder.layer[frozen_blocks:].requires_grad_(True)
        tapped = _WIDTH * len(_TAPPED_BLOCKS)
        # A few of DINOv2's channels are far larger than the rest, and would drown them.
        self.even = nn.BatchNorm2d(tapped)
        self.context = nn.Linear(_WIDTH, 128)
        self.narrow = nn.Conv2d(tapped, 128, 1)
        self.at16 = nn.Sequential(nn.GELU(), conv(128, 128))
        self.to8 = nn.Sequential(nn.Conv2d(128, 4 * 48, 1), nn.PixelShuffle(2))
        self.pixels4 = nn.Sequential(conv(3, 24, 4, 4), conv(24, 24))
        self.pixels8 = conv(24, 32, 3, 2)
        self.at8 = conv(48 + 32, 64)
        self.to4 = nn.Sequential(nn.Conv2d(64, 4 * 24, 1), nn.PixelShuffle(2))
        self.layers = nn.Sequential(conv(48, 32), conv(32, 32), nn.Conv2d(32, 4 * (len(Layer) + 1), 1))
        self.rough = nn.Conv2d(128, len(Layer) + 1, 1)
        self.keypoints = nn.Conv2d(64, KEYPOINTS, 3, padding=1)
        self.garments = nn.Sequential(nn.Dropout2d(0.1), nn.Conv2d(_WIDTH + 128, WAISTBAND + 1, 1))
        self.whole = nn.Linear(_WIDTH + 128, sum(WHOLE))

    def _tokens(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """The tapped blocks' patch tokens as planes, and the last class token."""
        embeddings = self.backbone.embeddings
        rows, columns = pixels.shape[2] // CELL_PX, pixels.shape[3] // CELL_PX
        pixels = functional.interpolate(pixels, (rows * _PATCH_PX, columns * _PATCH_PX), mode="bilinear")
        first, places = embeddings.position_embeddings[:, :1], embeddings.position_embeddings[:, 1:]
        places = functional.interpolate(
            places.transpose(1, 2).reshape(1, _WIDTH, 37, 37), (rows, columns), mode="bilinear"
        )
        x = (embeddings.patch_embeddings.projection(pixels) + places).flatten(2).transpose(1, 2)
        x = torch.cat([(embeddings.cls_token + first).expand(x.shape[0], -1, -1), x], 1)
        tapped = []
        for number, block in enumerate(self.backbone.encoder.layer):
            x = block(x)
            if number in _TAPPED_BLOCKS:
                tapped.append(self.backbone.layernorm(x))
        patches = torch.cat(tapped, 2)[:, 1:].reshape(-1, rows, columns, _WIDTH * len(tapped))
        return patches.permute(0, 3, 1, 2), tapped[-1][:, 0]

    def forward(self, view: Tensor) -> tuple[Tensor, ...]:
        pixels = imagenet_input(view)
        patches, summary = self._tokens(pixels)
        even = self.even(patches)
        by16 = self.at16(self.narrow(even) + 0.3 * self.context(summary)[..., None, None])
        edges = self.pixels4(pixels)
        by8 = self.at8(torch.cat([self.to8(by16), self.pixels8(edges)], 1))
        fine = functional.pixel_shuffle(self.layers(torch.cat([self.to4(by8), edges], 1)), 2)
        return (
            fine + functional.interpolate(self.rough(by16), scale_factor=8.0, mode="bilinear"),
            self.keypoints(by8),
            self.garments(torch.cat([even[:, -_WIDTH:], by16], 1)),
            self.whole(torch.cat([0.3 * summary, by16.mean((2, 3))], 1)),
            patches[:, -_WIDTH:],
        )
