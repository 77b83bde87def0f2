"""A user's own ONNX file as the descriptor."""

import hashlib
from pathlib import Path

import numpy as np
import onnxruntime

from muslin.errors import UsageError, naming
from muslin.files import refuse_lfs_pointer
from muslin.garment.describe.descriptor import Descriptor, crop, unit
from muslin.garment.describe.views import Seen, see_garments
from muslin.model.runtime import read_model_file, session_options
from muslin.pictures import letterbox, resize

_USUAL_SIDE_PX = 224
_CONTRACT = "Name one that takes 1 x 3 x height x width float32 RGB from 0 to 1, and gives a vector."


class OwnModel(Descriptor):
    """Any picture encoder. It sees a catalogue's picture whole, and a query cropped to its garment.

    A model of the task "describe" takes the garment cut out instead, as 8-bit RGBA with channels last.
    """

    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise UsageError(
                f"{path}: the descriptor's file is gone. Put it back, or index with `descriptor`."
            )
        content = read_model_file(path)
        self.name = f"own-{hashlib.sha256(content).hexdigest()[:16]}"
        with naming(path, UsageError):
            refuse_lfs_pointer(path)
            try:
                self._session = onnxruntime.InferenceSession(
                    content, session_options(), ["CPUExecutionProvider"]
                )
                [self._input] = self._session.get_inputs()
                self._takes_cut_out = self._input.name == "swatch"
                sides = self._input.shape[1:3] if self._takes_cut_out else self._input.shape[2:]
                height, width = (side if isinstance(side, int) else _USUAL_SIDE_PX for side in sides)
                self._size = (width, height)
                self.describe_whole(np.full((height, width, 3), 128, np.uint8))
            except Exception:  # ONNX Runtime's errors share no narrower base class.
                raise UsageError(f"this is no ONNX model that describes a picture. {_CONTRACT}") from None

    def describe_entry(self, rgb: np.ndarray) -> np.ndarray:
        found = see_garments(rgb) if self._takes_cut_out else []
        return self.describe_garment(rgb, found[0], True) if found else self.describe_whole(rgb)

    def describe_garment(self, rgb: np.ndarray, garment: Seen, is_main: bool) -> np.ndarray:
        if self._takes_cut_out:
            return self._run(crop(np.dstack([rgb, garment.mask * np.uint8(255)]), garment, margin=0.08))
        return self._run(crop(rgb, garment) if garment.worn else rgb)

    def describe_whole(self, rgb: np.ndarray) -> np.ndarray:
        return self._run(np.dstack([rgb, np.full_like(rgb[..., 0], 255)]) if self._takes_cut_out else rgb)

    def _run(self, pixels: np.ndarray) -> np.ndarray:
        if self._takes_cut_out:
            given = letterbox(pixels, self._size, 0)
        else:
            given = resize(pixels, self._size).transpose(2, 0, 1) / np.float32(255)
        vector = self._session.run(None, {self._input.name: np.ascontiguousarray(given[None])})[0].ravel()
        if not np.isfinite(vector).all():
            raise UsageError(f"the descriptor's model gives values that are no numbers. {_CONTRACT}")
        return unit(vector)
