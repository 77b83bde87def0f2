"""SigLIP (Zhai and others, ICCV 2023; Apache-2.0), in ONNX Runtime with 8-bit matrix products.

Muslin ships the two towers' graphs without weights, and fills them from the makers' own files.
"""

import hashlib
import string
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import onnxruntime
from PIL import Image
from sentencepiece import SentencePieceProcessor

from muslin.errors import UsageError
from muslin.model.integers import signed_codes
from muslin.model.runtime import SHIPPED, session_options

REPOSITORY = "google/siglip-base-patch16-224"
REVISION = "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed"
WIDTH = 768
"""The length of an embedding."""

_FILES = _WEIGHTS, _VOCABULARY = "model.safetensors", "spiece.model"
_SIDE_PX = 224
_TOKENS = 64
# A hyphen or a slash parts two words, as in "light-blue".
_PUNCTUATION = str.maketrans(dict.fromkeys(string.punctuation, "") | dict.fromkeys("-/", " "))
# How much of an input channel's range moves into the weights (SmoothQuant; Xiao and others, ICML 2023).
_SMOOTHING_STRENGTH = 0.5


class Unavailable(UsageError):
    """SigLIP's files are not on this machine, and cannot be downloaded."""


@cache
def download() -> Path:
    """The folder of SigLIP's files in the Hugging Face cache. The first call fetches 815 MB."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        files = [
            try_to_load_from_cache(REPOSITORY, name, revision=REVISION)
            or hf_hub_download(REPOSITORY, name, revision=REVISION)
            for name in _FILES
        ]
    except Exception as error:  # The hub's and its HTTP client's errors share no narrower base class.
        raise Unavailable(
            f"SigLIP cannot be downloaded from huggingface.co/{REPOSITORY} ({type(error).__name__}). "
            "Try again when that can be reached, or give `descriptor` a folder of its files."
        ) from None
    return Path(str(files[0])).parent


class Siglip:
    """The model in a folder of its makers' files. Each tower loads when it is first used."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        if missing := [name for name in _FILES if not (folder / name).is_file()]:
            raise UsageError(f"{folder}: it has no {missing[0]}. Copy that there from {REPOSITORY}.")

    def embed_picture(self, rgb: np.ndarray) -> np.ndarray:
        """height x width x 3, uint8 -> a unit vector of 768."""
        return _embedding(self._vision, picture_input(rgb))

    def embed_text(self, words: str) -> np.ndarray:
        """English words, of which the first 63 tokens count -> a unit vector of 768."""
        return _embedding(self._text, self.text_input(words))

    def text_input(self, words: str) -> np.ndarray:
        # SigLIP learned from texts in lower case with no punctuation, padded with the end token.
        tokens = self._tokenizer.encode(words.lower().translate(_PUNCTUATION))[: _TOKENS - 1]
        return np.array([tokens + [self._tokenizer.eos_id()] * (_TOKENS - len(tokens))], np.int64)

    @cached_property
    def fingerprint(self) -> str:
        """Differs between trainings, since each changes the layer that gives the embedding."""
        [bias] = self.weights("vision_model.head.mlp.fc2.bias").values()
        return hashlib.sha256(bias.tobytes()).hexdigest()[:8]

    def weights(self, prefix: str) -> dict[str, np.ndarray]:
        """The tensors whose names begin so, with each layer's query, key and value projections as one."""
        from safetensors import SafetensorError, safe_open

        try:
            with safe_open(self.folder / _WEIGHTS, "numpy") as file:
                names = [name for name in file.keys() if name.startswith(prefix)]  # noqa: SIM118
                weights = {name: file.get_tensor(name).astype(np.float32, copy=False) for name in names}
            for name in [name for name in names if ".q_proj." in name]:
                parts = [weights.pop(name.replace("q_proj", f"{part}_proj")) for part in "qkv"]
                weights[name.replace("q_proj", "qkv_proj")] = np.concatenate(parts)
        except SafetensorError, KeyError, TypeError:
            weights = {}
        if not weights:
            raise self._not_siglip()
        return weights

    @cached_property
    def _vision(self) -> onnxruntime.InferenceSession:
        return self._tower("vision")

    @cached_property
    def _text(self) -> onnxruntime.InferenceSession:
        return self._tower("text")

    def _tower(self, tower: str) -> onnxruntime.InferenceSession:
        weights = self.weights(f"{tower}_model.")
        try:
            for layer, peaks in statistics().items():
                if layer.startswith(f"{tower}_model."):
                    weights |= _quantise(layer, weights.pop(f"{layer}.weight"), peaks)
            return fill_graph((SHIPPED / f"siglip-{tower}.graph").read_bytes(), weights)
        except MemoryError:
            raise
        except Exception:  # ONNX Runtime's errors share no narrower base class.
            raise self._not_siglip() from None

    @cached_property
    def _tokenizer(self) -> SentencePieceProcessor:
        try:
            return SentencePieceProcessor(model_proto=(self.folder / _VOCABULARY).read_bytes())
        except RuntimeError:
            raise self._not_siglip(_VOCABULARY) from None

    def _not_siglip(self, name: str = _WEIGHTS) -> UsageError:
        return UsageError(f"{self.folder / name}: this is cut off, or not {REPOSITORY}. Fetch it again.")


@cache
def statistics() -> dict[str, np.ndarray]:
    """Each layer's input peaks, and garments' mean embedding, from `training.garment.describe_siglip`."""
    with np.load(SHIPPED / "siglip.npz") as saved:
        return {name: values.astype(np.float32) for name, values in saved.items()}


def picture_input(rgb: np.ndarray) -> np.ndarray:
    """The picture squeezed to a square, as SigLIP learned it: 1 x 3 x 224 x 224, from -1 to 1."""
    square = Image.fromarray(rgb).resize((_SIDE_PX, _SIDE_PX), Image.Resampling.BICUBIC)
    return np.ascontiguousarray(np.asarray(square, np.float32).transpose(2, 0, 1)[None] / 127.5 - 1)


def fill_graph(graph: bytes, weights: dict[str, np.ndarray]) -> onnxruntime.InferenceSession:
    options = session_options(may_saturate=False)
    values = [onnxruntime.OrtValue.ortvalue_from_numpy(tensor) for tensor in weights.values()]
    options.add_external_initializers(list(weights), values)
    session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
    session.borrowed_weights = values  # The session may read them in place.
    return session


def _quantise(layer: str, weight: np.ndarray, input_peaks: np.ndarray) -> dict[str, np.ndarray]:
    """A layer's outputs x inputs matrix in 8 bits, with a step for each output."""
    weight_peaks = np.abs(weight).max(axis=0)
    smoothing = input_peaks**_SMOOTHING_STRENGTH / weight_peaks ** (1 - _SMOOTHING_STRENGTH)
    codes, steps = signed_codes(weight * smoothing)
    return {
        f"{layer}.codes": np.ascontiguousarray(codes.T),
        f"{layer}.steps": steps,
        f"{layer}.smoothing": 1 / smoothing,
    }


def _embedding(tower: onnxruntime.InferenceSession, given: np.ndarray) -> np.ndarray:
    embedding = tower.run(["embedding"], {"input": given})[0].ravel()
    return embedding / np.linalg.norm(embedding)
