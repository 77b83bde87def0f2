"""DINOv2-small (Oquab et al., 2023) in four bits, for pictures of one size, with adapters that learn."""

from functools import partial

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from muslin.model import Source
from muslin.training.four_bits import FourBitLinear
from muslin.training.garment.backbone import imagenet_input

WEIGHTS = "facebook/dinov2-small"
SOURCE = Source(WEIGHTS, "Apache-2.0", "Meta", commercial_use=True)
PATCH, WIDTH = 14, 384
_DEPTH, _HEADS = 12, 6
_ADAPTER_WIDTH = 32


class _Block(nn.Module):
    def __init__(self, learns: bool, whole: bool) -> None:
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(WIDTH, 1e-6), nn.LayerNorm(WIDTH, 1e-6)
        self.qkv, self.mix = FourBitLinear(WIDTH, 3 * WIDTH), FourBitLinear(WIDTH, WIDTH)
        self.mlp = nn.Sequential()
        if whole:
            self.mlp.extend([FourBitLinear(WIDTH, 4 * WIDTH), nn.GELU(), FourBitLinear(4 * WIDTH, WIDTH)])
        self.adapter = _adapter() if learns else None
        self.requires_grad_(learns)

    def forward(self, x: Tensor) -> Tensor:
        heads = self.qkv(self.norm1(x)).reshape(-1, x.shape[1], 3 * _HEADS, WIDTH // _HEADS).transpose(1, 2)
        query, key, value = heads.split(_HEADS, 1)
        # For so few tokens, a CPU does this several times faster than torch's fused attention.
        attended = (query * (WIDTH // _HEADS) ** -0.5 @ key.transpose(2, 3)).softmax(3) @ value
        x = x + self.mix(attended.transpose(1, 2).reshape(-1, x.shape[1], WIDTH))
        normed = self.norm2(x)
        x = x + self.mlp(normed) if self.mlp else x
        return x + 0.1 * self.adapter(normed) if self.adapter else x

    def imitate(self, given: dict[str, Tensor], x: Tensor) -> Tensor:
        """Take a pretrained block's weights, rounded to suit the tokens `x`, and return its result."""
        for name in ("norm1", "norm2"):
            self.get_submodule(name).load_state_dict({k: given[f"{name}.{k}"] for k in ("weight", "bias")})
        layers: list[tuple[nn.Module, list[str], Tensor | float]] = [
            (self.qkv, [f"attention.attention.{part}" for part in ("query", "key", "value")], 1),
            (self.mix, ["attention.output.dense"], given["layer_scale1.lambda1"]),
        ]
        if self.mlp:
            layers += [
                (self.mlp[0], ["mlp.fc1"], 1),
                (self.mlp[2], ["mlp.fc2"], given["layer_scale2.lambda1"]),
            ]
        hooks = []
        for layer, names, gain in layers:
            weight, bias = (torch.cat([given[f"{name}.{k}"] for name in names]) for k in ("weight", "bias"))
            hooks.append(layer.register_forward_pre_hook(partial(_imitate, (weight.T * gain).T, bias * gain)))
        result = self(x)
        for hook in hooks:
            hook.remove()
        return result


def _imitate(weight: Tensor, bias: Tensor, layer: FourBitLinear, inputs: tuple[Tensor]) -> None:
    layer.imitate(weight, bias, *inputs)


def _adapter() -> nn.Module:
    """It changes nothing until it learns."""
    widen = nn.Linear(_ADAPTER_WIDTH, WIDTH, bias=False)
    nn.init.zeros_(widen.weight)
    return nn.Sequential(nn.Linear(WIDTH, _ADAPTER_WIDTH), nn.GELU(), widen)


class Dino(nn.Module):
    def __init__(self, size: tuple[int, int], fixed: int) -> None:
        """The first `fixed` blocks learn nothing."""
        super().__init__()
        self.grid = (size[1] // PATCH, size[0] // PATCH)
        self.patches = nn.Conv2d(3, WIDTH, PATCH, PATCH)
        self.whole = nn.Parameter(torch.zeros(1, 1, WIDTH))
        self.places = nn.Parameter(torch.zeros(self.grid[0] * self.grid[1], WIDTH))
        self.requires_grad_(False)
        # The package's allowance for weights leaves no room for the last block's MLP, which is missed least.
        self.blocks = nn.ModuleList(_Block(number >= fixed, number < _DEPTH - 1) for number in range(_DEPTH))

    @torch.no_grad()
    def load_pretrained(self, samples: Tensor) -> None:
        """`samples` are pictures like those that it will see."""
        given = load_file(hf_hub_download(WEIGHTS, "model.safetensors"))

        def under(prefix: str) -> dict[str, Tensor]:
            return {name.removeprefix(prefix): w for name, w in given.items() if name.startswith(prefix)}

        places = given["embeddings.position_embeddings"]
        square = places[:, 1:].mT.unflatten(2, (round((places.shape[1] - 1) ** 0.5), -1))
        self.places.copy_(functional.interpolate(square, self.grid, mode="bicubic")[0].flatten(1).T)
        self.whole.copy_(given["embeddings.cls_token"] + places[:, :1])
        self.patches.load_state_dict(under("embeddings.patch_embeddings.projection."))
        x = self._tokens(samples)
        for number, block in enumerate(self.blocks):
            x = block.imitate(under(f"encoder.layer.{number}."), x)  # type: ignore[operator]

    def _tokens(self, pixels: Tensor) -> Tensor:
        x = self.patches(imagenet_input(pixels)).flatten(2).transpose(1, 2) + self.places
        return torch.cat([self.whole.expand(x.shape[0], -1, -1), x], 1)

    def forward(self, pixels: Tensor) -> list[Tensor]:
        """The tokens after each block, from 8-bit RGB pictures with channels last. The whole's is first."""
        tokens = [self._tokens(pixels)]
        for block in self.blocks:
            tokens.append(block(tokens[-1]))
        return tokens[1:]
