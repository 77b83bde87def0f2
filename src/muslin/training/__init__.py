"""All that needs torch: networks, losses, recipes, the loop, export and import."""

from muslin.errors import require_extra

require_extra("train", "torch", "accelerate", "onnx")
