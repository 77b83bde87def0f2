"""The model file (ONNX with its card), the runtime and the shipped weights."""

from muslin.model.card import Card, Source
from muslin.model.runtime import Model, ModelSource, load_model

__all__ = ["Card", "Model", "ModelSource", "Source", "load_model"]
