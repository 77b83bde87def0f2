"""Scores of a prediction against its target: both height x width, or x channels too, and of one dtype."""

import cv2
import numpy as np

# A perfect match has infinite PSNR, which no mean and no JSON file can hold.
MAX_PSNR = 100.0
SSIM_WINDOW = 11


def _peak(picture: np.ndarray) -> float:
    return float(np.iinfo(picture.dtype).max) if picture.dtype.kind == "u" else 1.0


def _decibels(mean_square: float, peak: float) -> float:
    return min(MAX_PSNR, float(10 * np.log10(peak**2 / mean_square))) if mean_square else MAX_PSNR


def psnr(prediction: np.ndarray, target: np.ndarray) -> float:
    """Peak signal-to-noise ratio in decibels (the first paper's Eq. 7). Floats run from 0 to 1."""
    return _decibels(float(np.mean(np.square(prediction.astype(np.float64) - target))), _peak(target))


def wrapped_psnr(prediction: np.ndarray, target: np.ndarray) -> float:
    """What PSNR comes to when the difference and its square wrap around in 8 bits: a fault, not a score."""
    return _decibels(float(np.mean((prediction.astype(np.uint8) - target.astype(np.uint8)) ** 2)), 255)


def ssim(prediction: np.ndarray, target: np.ndarray) -> float:
    """Structural similarity (the first paper's Eq. 8), averaged over the channels.

    The window is that of Wang and others (2004): a Gaussian of sigma 1.5, 11 pixels wide.
    """
    x, y = (picture / _peak(picture) for picture in (prediction, target))
    border = SSIM_WINDOW // 2

    def local_mean(values: np.ndarray) -> np.ndarray:
        return cv2.GaussianBlur(values, (SSIM_WINDOW, SSIM_WINDOW), 1.5)[border:-border, border:-border]

    mean_x, mean_y = local_mean(x), local_mean(y)
    product, squares = mean_x * mean_y, mean_x * mean_x + mean_y * mean_y
    covariance, variances = local_mean(x * y) - product, local_mean(x * x + y * y) - squares
    c1, c2 = 0.01**2, 0.03**2
    return float(np.mean((2 * product + c1) * (2 * covariance + c2) / ((squares + c1) * (variances + c2))))


def cosine(prediction: np.ndarray, target: np.ndarray) -> float:
    """The second paper's pixel cosine similarity; 0 if either picture is all black."""
    x, y = prediction.astype(np.float64).ravel(), target.astype(np.float64).ravel()
    lengths = np.linalg.norm(x) * np.linalg.norm(y)
    return float(x @ y / lengths) if lengths else 0.0


def skirt_error(prediction: np.ndarray, target: np.ndarray, skirt: np.ndarray) -> float:
    """The mean absolute difference in grey levels, where the mask `skirt` is true."""
    return float(np.mean(np.abs(prediction[skirt].astype(np.float64) - target[skirt])))


def skirt_correlation(prediction: np.ndarray, target: np.ndarray, skirt: np.ndarray) -> float:
    """Pearson's correlation where the mask `skirt` is true; 0 for a skirt of one tone."""
    x, y = prediction[skirt].astype(np.float64), target[skirt].astype(np.float64)
    return cosine(x - x.mean(), y - y.mean())
