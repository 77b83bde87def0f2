"""All that needs torch: networks, losses, recipes, the loop, export and import."""

import os

from muslin.errors import require_extra

require_extra("train", "torch", "accelerate", "onnx")
# A step allocates its large tensors afresh, and in small pages a quarter of its time goes in page faults.
# Torch reads this when it makes its first tensor.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
