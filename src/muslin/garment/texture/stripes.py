"""Carry even stripes on into hidden cloth, however they bend on the body."""

import cv2
import numpy as np

from muslin.garment.segment.morphology import depth_in
from muslin.garment.texture.prints import detail_of, pixel_grid
from muslin.garment.texture.push_pull import push_pull

_SPECTRUM = 512
_PERIODS_PX = (3, 36)
_RUN_PX = 8
_LEAN = 0.3
# The share of the seen cloth's variation that the stripes must account for.
_LEAST_EXPLAINED = 0.3


def stripe_sources(grey: np.ndarray, known: np.ndarray) -> np.ndarray | None:
    """For each pixel, the x and y of seen cloth at the same point of a stripe. None unless it is striped."""
    detail = detail_of(grey, known, 37)
    wave = _strongest_wave(detail)
    period = 1 / np.hypot(*wave)
    grid = pixel_grid(known.shape).astype(np.float32)
    carrier = 2 * np.pi * grid @ wave
    # What is left when the even wave is divided out says how far the real stripes lead or lag it.
    lag = cv2.GaussianBlur(
        np.dstack([detail * np.cos(carrier), -detail * np.sin(carrier)]), (0, 0), 0.6 * period
    )
    strength = np.hypot(*cv2.split(lag))
    room = depth_in(known) > period / 2 + _RUN_PX / 2 + 1
    if not room.any():
        return None
    # Stripes that lean a little do so because the wearer does, so hidden ones run true.
    wave = wave * (abs(wave) > _LEAN * abs(wave).max())
    true = 2 * np.pi * grid @ wave
    lead = carrier - true + np.arctan2(lag[..., 1], lag[..., 0])
    clear = known & (strength > 0.25 * np.median(strength[room]))
    lag = push_pull(np.dstack([np.cos(lead), np.sin(lead)]), clear)
    turns = (true + np.arctan2(lag[..., 1], lag[..., 0])) / (2 * np.pi)

    # The sample is one stripe, from where the wave is at its clearest.
    clarity = strength / (np.sqrt(cv2.GaussianBlur(detail * detail, (0, 0), period).clip(0)) + 3)
    y, x = np.unravel_index((clarity * room).argmax(), known.shape)
    onward, along = wave * period**2, wave[::-1] * (1, -1) * period
    run = abs((grid @ along) % (2 * _RUN_PX) - _RUN_PX) - _RUN_PX / 2
    sources = ((x, y) + run[..., None] * along).astype(np.float32)
    unit = np.dstack([np.cos(2 * np.pi * turns), np.sin(2 * np.pi * turns)]).astype(np.float32)
    # The sample's stripes are not quite even either, so one step does not land on the phase.
    for _ in range(3):
        there = cv2.remap(unit, sources, None, cv2.INTER_LINEAR)
        ahead = (turns - np.arctan2(there[..., 1], there[..., 0]) / (2 * np.pi) + 0.5) % 1 - 0.5
        sources += ahead[..., None] * onward
    made = cv2.remap(detail, sources, None, cv2.INTER_LINEAR)[known]
    seen = detail[known]
    explained = max(made @ seen, 0) ** 2 / (made @ made * (seen @ seen) + 1e-6)
    return sources if explained > _LEAST_EXPLAINED else None


def _strongest_wave(detail: np.ndarray) -> np.ndarray:
    """Its cycles a pixel, across and down."""
    power = abs(np.fft.rfft2(detail, (_SPECTRUM, _SPECTRUM // 2))) ** 2
    across, down = np.meshgrid(np.fft.rfftfreq(_SPECTRUM // 2), np.fft.fftfreq(_SPECTRUM))
    frequency = np.hypot(across, down)
    allowed = (frequency > 1 / _PERIODS_PX[1]) & (frequency < 1 / _PERIODS_PX[0])
    peak = np.where(allowed, cv2.GaussianBlur(power, (5, 5), 0), -1).argmax()
    return np.array([across.flat[peak], down.flat[peak]], np.float32)
