"""Two open models, far larger than the ones that ship: SAM 2.1 outlines things and SigLIP names them."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import cv2
import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer, Sam2Config, Sam2Model

from muslin.garment.kinds import KINDS, Kind
from muslin.garment.segment.morphology import depth_in
from muslin.garment.segment.window import Window
from muslin.pictures import resize
from muslin.training.garment.segmenter.network import imagenet_input
from muslin.training.processes import compute_type

SAM, SIGLIP = "facebook/sam2.1-hiera-tiny", "google/siglip-base-patch16-224"
# Half of SAM's own side is six times as quick, and about the size of the photos.
_SAM_SIDE, _SIGLIP_SIDE = 512, 224
_WORDS = {
    Kind("t-shirt", "t-shirt"): "short-sleeved t-shirt",
    Kind("long-sleeved top", "t-shirt"): "long-sleeved jersey t-shirt",
    Kind("sweatshirt", "t-shirt"): "crew-neck sweatshirt",
    Kind("jumper", "t-shirt"): "knitted sweater",
    Kind("hoodie", "t-shirt"): "pullover hoodie",
    Kind("polo", "t-shirt"): "polo shirt",
    Kind("tank top", "t-shirt"): "sleeveless tank top",
    Kind("bra", "t-shirt"): "sports bra",
    Kind("shirt", "shirt"): "button-up collared shirt",
    Kind("hoodie", "jacket"): "zip-up hooded jacket",
    Kind("waistcoat", "jacket"): "sleeveless waistcoat vest",
    Kind("joggers", "trousers"): "jogger sweatpants",
    Kind("jeans", "jeans"): "denim jeans",
    Kind("shorts", "jeans"): "denim shorts",
}
# SigLIP is too fond of some words, and shy of others.
_CORRECTIONS = {
    "blouse": 0.05,
    "coat": 0.25,
    "sweatshirt": 4,
    "joggers": 2,
    "long-sleeved top": 1.5,
    "shirt": 2,
}
_PROMPTS = ("a photo of a {}.", "a person wearing a {}.", "{}")


def _autocast() -> torch.autocast:
    kind = compute_type("auto", torch.device("cpu"))
    return torch.autocast("cpu", kind, enabled=kind != torch.float32)


@cache
def _sam() -> Any:
    config: Any = Sam2Config.from_pretrained(SAM)
    config.prompt_encoder_config.image_size = _SAM_SIDE
    config.vision_config.backbone_feature_sizes = [[_SAM_SIDE // stride] * 2 for stride in (4, 8, 16)]
    return Sam2Model.from_pretrained(SAM, config=config).eval()


class Outliner:
    """SAM's view of one RGB picture, which any number of prompts can then ask about."""

    def __init__(self, picture: np.ndarray) -> None:
        self.size = picture.shape[1::-1]
        pixels = imagenet_input(torch.tensor(resize(picture, (_SAM_SIDE,) * 2))[None])
        with torch.inference_mode(), _autocast():
            self.embeddings = _sam().get_image_embeddings(pixels)

    def masks(self, inside: np.ndarray, box: np.ndarray | None = None) -> list[tuple[np.ndarray, float]]:
        """Three guesses at a thing's mask, each with its expected IoU.

        inside: points x, y on the thing. box: its two corners. Both are in pixels.
        """
        scale = _SAM_SIDE / np.array(self.size)
        points = torch.tensor(inside * scale).float()[None, None]
        with torch.inference_mode(), _autocast():
            answer = _sam()(
                image_embeddings=self.embeddings,
                input_boxes=None if box is None else torch.tensor(box * scale).float().reshape(1, 1, 4),
                input_points=points,
                input_labels=torch.ones(points.shape[:3], dtype=torch.long),
            )
        return [
            (cv2.resize(logits.float().numpy(), self.size, interpolation=cv2.INTER_CUBIC) > 0, float(score))
            for logits, score in zip(answer.pred_masks[0, 0], answer.iou_scores[0, 0], strict=True)
        ]

    def refined(self, rough: np.ndarray) -> tuple[np.ndarray, float]:
        """SAM's mask of the thing that a rough mask covers, and the IoU of the two."""
        left, top, width, height = cv2.boundingRect(rough.astype(np.uint8))
        depth = depth_in(rough)
        deep = np.argwhere(depth >= 0.4 * depth.max())[:, ::-1]
        inside = deep[np.linspace(0, len(deep) - 1, 7).astype(int)[1:-1]]
        guesses = self.masks(inside, np.array([(left, top), (left + width, top + height)]))
        scored = [(mask, (mask & rough).sum() / (mask | rough).sum(), score) for mask, score in guesses]
        return max(scored, key=lambda guess: guess[1] + guess[2] / 2)[:2]


@cache
def _siglip() -> tuple[Any, torch.Tensor]:
    """The model, and a unit vector for each kind."""
    model = AutoModel.from_pretrained(SIGLIP, attn_implementation="eager").eval()
    texts = [prompt.format(_WORDS.get(kind, kind.name)) for kind in KINDS for prompt in _PROMPTS]
    tokens = AutoTokenizer.from_pretrained(SIGLIP)(texts, padding="max_length", return_tensors="pt")
    with torch.inference_mode(), _autocast():
        vectors = model.text_model(input_ids=tokens.input_ids).pooler_output.float()
    vectors = torch.nn.functional.normalize(vectors).unflatten(0, (len(KINDS), -1)).mean(1)
    return model.to(compute_type("auto", torch.device("cpu"))), torch.nn.functional.normalize(vectors)


def kind_probabilities(picture: np.ndarray, mask: np.ndarray, prior: Sequence[float]) -> list[float]:
    """The probability of each of KINDS for the garment under `mask`, given its prior weight."""
    model, texts = _siglip()
    # The rest is faded, or SigLIP would name whichever garment is the most striking.
    near = cv2.GaussianBlur(cv2.dilate(mask.astype(np.float32), np.ones((7, 7))), (0, 0), 2)[..., None]
    faded = (255 - (255 - picture) * (0.2 + 0.8 * near)).astype(np.uint8)
    size = (_SIGLIP_SIDE,) * 2
    view = Window.around(cv2.boundingRect(mask.astype(np.uint8)), size, 1.15).cut(faded, 255)
    weights = torch.tensor(prior) * torch.tensor([_CORRECTIONS.get(kind.name, 1) for kind in KINDS])
    with torch.inference_mode():
        pixels = (torch.tensor(view).permute(2, 0, 1)[None] / 127.5 - 1).to(model.dtype)
        vector = torch.nn.functional.normalize(model.vision_model(pixel_values=pixels).pooler_output.float())
        logits = model.logit_scale.float().exp() * texts @ vector[0] + weights.log()
    return logits.softmax(0).double().numpy().round(3).tolist()
