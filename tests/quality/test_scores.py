import numpy as np
import pytest
from scipy.spatial.distance import cosine as cosine_distance
from scipy.stats import pearsonr
from skimage import data as samples
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from muslin.quality import scores

RNG = np.random.default_rng(0)
COLOUR = samples.astronaut()[100:220, 150:250]


def noisy(picture):
    peak = np.iinfo(picture.dtype).max
    return np.clip(picture + RNG.normal(0, peak / 12, picture.shape), 0, peak).astype(picture.dtype)


@pytest.mark.parametrize(
    "target", [COLOUR, COLOUR[..., 0], COLOUR * np.uint16(257)], ids=["rgb", "grey", "16-bit"]
)
def test_psnr_and_ssim_are_scikit_image_s(target):
    made = noisy(target)
    assert scores.psnr(made, target) == pytest.approx(peak_signal_noise_ratio(target, made))
    wang = {"gaussian_weights": True, "sigma": 1.5, "use_sample_covariance": False}
    expected = structural_similarity(made, target, channel_axis=2 if target.ndim == 3 else None, **wang)
    assert scores.ssim(made, target) == pytest.approx(expected, abs=1e-6)


def test_a_perfect_match_has_a_finite_psnr():
    assert scores.psnr(COLOUR, COLOUR) == 100


def test_wrapping_in_eight_bits_turns_black_for_white_into_48_decibels():
    black, white = np.zeros((4, 4), np.uint8), np.full((4, 4), 255, np.uint8)
    assert scores.psnr(black, white) == 0
    assert scores.wrapped_psnr(black, white) == pytest.approx(48.13, abs=0.01)


def test_cosine_and_correlation_are_scipy_s():
    target = COLOUR[..., 0]
    made, skirt = noisy(target), RNG.random(target.shape) < 0.3
    assert scores.cosine(made, target) == pytest.approx(
        1 - cosine_distance(made.ravel() / 1, target.ravel() / 1)
    )
    assert scores.skirt_correlation(made, target, skirt) == pytest.approx(
        pearsonr(made[skirt] / 1, target[skirt] / 1)[0]
    )
    assert scores.skirt_correlation(0 * made + 9, target, skirt) == 0


def test_skirt_error_counts_only_the_skirt():
    made, target = np.array([[10, 200, 0]], np.uint8), np.array([[30, 190, 255]], np.uint8)
    assert scores.skirt_error(made, target, np.array([[True, True, False]])) == 15
