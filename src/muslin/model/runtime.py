"""Run model files with ONNX Runtime, on a GPU where it has one."""

import hashlib
import logging
import os
import threading
from contextlib import nullcontext
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
import onnxruntime

from muslin.errors import UsageError, naming
from muslin.files import refuse_lfs_pointer
from muslin.model.card import CARD_KEY, Card
from muslin.model.integers import CANNOT_SATURATE

SHIPPED = Path(__file__).parent / "weights"
_CPU, _DIRECTML = "CPUExecutionProvider", "DmlExecutionProvider"
# CUDA's default, TF32, keeps 10 bits of each factor, so its results would differ from a CPU's.
_GPU_PROVIDERS = {"CUDAExecutionProvider": {"use_tf32": "0"}, "ROCMExecutionProvider": {}, _DIRECTML: {}}
_PICTURE_AXES = 4

_log = logging.getLogger(__name__)

# For programs that imported ONNX Runtime before Muslin, and for builds that report through Windows.
onnxruntime.disable_telemetry_events()


def read_model_file(path: Path) -> bytes:
    """The file's bytes, provided that they ask for no other file.

    ONNX lets any tensor, however deeply nested, take its data from a file named under the key "location".
    However that key's length is encoded, the byte before it is 8 or 0.
    """
    content = path.read_bytes()
    place = 0
    while (place := content.find(b"location", place + 1)) > 0:
        if content[place - 1] in (0, 8):
            raise UsageError(
                f"{path}: this model reads its weights from other files, which Muslin does not allow. "
                "Name a whole model file, from muslin train or muslin convert."
            )
    return content


def session_options(may_saturate: bool = True) -> onnxruntime.SessionOptions:
    """How every ONNX Runtime session of Muslin's is set up."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    # A batch sets this in its workers, so that together they use each core once. OpenMP allows a list,
    # whose first number is for the outermost level. 0 means all cores.
    threads = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    options.intra_op_num_threads = int(threads) if threads.isdecimal() else 0
    # Spinning threads would take the cores from the picture work between two runs.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    # The runtime's own format would get past read_model_file.
    options.add_session_config_entry("session.load_model_format", "ONNX")
    # Without VNNI, x86 sums unsigned-by-signed 8-bit products in 16 bits, which saturate. On such a
    # processor alone, this makes the runtime shift signed weights to unsigned ones, whose sums are exact.
    options.add_session_config_entry("session.x64quantprecision", str(int(may_saturate)))
    return options


def _session(content: bytes, gpu: bool, one_thread: bool = False) -> onnxruntime.InferenceSession:
    options = session_options(may_saturate=CANNOT_SATURATE.encode() not in content)
    if one_thread:
        options.intra_op_num_threads = 1
    for name in onnxruntime.get_available_providers() if gpu else ():
        if name in _GPU_PROVIDERS:
            options.enable_mem_pattern = name != _DIRECTML  # Which does not support it.
            try:
                # The runtime's own fallback would print among the results.
                return onnxruntime.InferenceSession(
                    content, options, [(name, _GPU_PROVIDERS[name]), _CPU], enable_fallback=False
                )
            except Exception:  # ONNX Runtime's errors share no narrower base class.
                _log.info("%s did not take the model, so it is passed over.", name)
    return onnxruntime.InferenceSession(content, options, [_CPU], enable_fallback=False)


class Model:
    """A loaded model file. It may be run from several threads at once."""

    def __init__(self, path: Path, gpu: bool = True) -> None:
        self.path = path
        content = read_model_file(path)
        with naming(path, UsageError):
            try:
                self._session = _session(content, gpu)
            except Exception:
                refuse_lfs_pointer(path)
                raise UsageError(
                    "this is not a whole model file. Name an .onnx file from muslin train; "
                    "a PyTorch checkpoint needs muslin convert first."
                ) from None
            self.card = Card.from_json(self._session.get_modelmeta().custom_metadata_map.get(CARD_KEY, ""))
        if all(len(given.shape) < _PICTURE_AXES for given in self._session.get_inputs()):
            # A network that sees no picture is done before a second thread, or a GPU, would wake.
            self._session = _session(content, gpu=False, one_thread=True)
        # DirectML allows one run at a time in a session.
        self._run_lock = threading.Lock() if _DIRECTML in self._session.get_providers() else nullcontext()

    @cached_property
    def fingerprint(self) -> str:
        """Differs between any two model files."""
        return hashlib.sha256(self.path.read_bytes()).hexdigest()[:16]

    def run(self, **inputs: np.ndarray) -> dict[str, np.ndarray]:
        names = [output.name for output in self._session.get_outputs()]
        with self._run_lock:
            return dict(zip(names, self._session.run(names, inputs), strict=True))


ModelSource = str | os.PathLike[str] | Model | None


def load_model(source: ModelSource, shipped: str | None = None, tasks: tuple[str, ...] = ()) -> Model:
    """The model at `source`, or else the shipped one of that name. A file is loaded only once.

    With `tasks`, a model made for any other task is refused.
    """
    if isinstance(source, Model):
        model = source
    else:
        path = SHIPPED / f"{shipped}.onnx" if source is None else Path(source)
        if not path.is_file():
            raise UsageError(f"{path}: there is no such model file. Check the path.")
        model = _load(path.resolve(), path.stat().st_mtime_ns)
    if tasks and model.card.task not in tasks:
        raise UsageError(
            f"{model.path}: this is a {model.card.task} model. Name a {' or '.join(tasks)} model."
        )
    return model


@lru_cache(maxsize=8)
def _load(path: Path, modified_ns: int) -> Model:
    return Model(path)
