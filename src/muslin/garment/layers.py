"""Settle which garments are worn, where the parser's pixels disagree."""

from itertools import combinations, product

import cv2
import numpy as np

from muslin.garment.parts import LEGWEAR, TOPS, Part

# What a further garment must gain in log-likelihood, per pixel of the person, to count as worn.
_COST_OF_A_GARMENT = 0.04
# The overlap of two colour histograms, and of the parser's two verdicts, above which two layers are one.
_ALIKE = 0.7
_CONFUSED = 0.25


def one_outfit(chances: np.ndarray) -> np.ndarray:
    """The same probabilities, for the likeliest set of garments that can be worn together."""
    chances = chances.copy()
    for first, second in (TOPS, LEGWEAR):
        both = chances[..., first] + chances[..., second]
        leaning = ((chances[..., first] - chances[..., second]) * both).sum()
        chances[..., first], chances[..., second] = (both, 0) if leaning > 0 else (0, both)
    clothed = chances[::2, ::2][chances[::2, ::2, Part.T_SHIRT :].sum(axis=2) > 0.5].T
    if not clothed.size:
        return chances
    logs = np.log(clothed + 0.01)

    def merit(outfit: list[Part]) -> float:
        # A dress is seldom worn with a top or trousers, so the parser must be surer of that.
        count = len(outfit) + 2 * (Part.DRESS in outfit) * len({*outfit} - {Part.DRESS, Part.JACKET})
        return logs[outfit].max(axis=0).mean() - _COST_OF_A_GARMENT * count

    choices = product((0, Part.JACKET), (0, *TOPS), (0, *LEGWEAR, Part.SKIRT), (0, Part.DRESS))
    outfits = [[Part(part) for part in choice if part] for choice in choices if any(choice)]
    outfit = max((o for o in outfits if not {Part.SKIRT, Part.DRESS} <= {*o}), key=merit)
    cloth, kept = chances[..., Part.T_SHIRT :].sum(axis=2, keepdims=True), chances[..., outfit] + 1e-6
    chances[..., Part.T_SHIRT :] = 0
    chances[..., outfit] = kept * (cloth / kept.sum(axis=2, keepdims=True))
    return chances


def joined_where_alike(
    picture: np.ndarray, parts: np.ndarray, chances: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Parts and probabilities, with two layers made one if they look alike and were hard to tell apart."""
    areas = np.bincount(parts.ravel(), minlength=len(Part))
    layers = sorted((p for p in (*TOPS, Part.JACKET, Part.DRESS) if areas[p]), key=lambda p: -areas[p])
    for larger, smaller in combinations(layers, 2):
        lab = cv2.cvtColor(picture, cv2.COLOR_RGB2Lab)
        masks = [(parts == part).view(np.uint8) for part in (larger, smaller)]
        first, second = (cv2.calcHist([lab], [0, 1, 2], mask, [8, 23, 23], [0, 256] * 3) for mask in masks)
        alike = np.sqrt(first * second).sum() > _ALIKE * np.sqrt(first.sum() * second.sum())
        where = cv2.resize(masks[1], chances.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT) > 0
        if alike and chances[where, larger].sum() > _CONFUSED * where.sum():
            parts, chances = np.where(parts == smaller, np.uint8(larger), parts), chances.copy()
            chances[..., larger] += chances[..., smaller]
            chances[..., smaller] = 0
    return parts, chances
