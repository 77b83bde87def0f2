"""Muslin makes pictures of cloth comparable, so that people can search by them."""

import os

import lazy_loader

__version__ = "0.1.0"

# ONNX Runtime reads this when it is imported. Without it, it stores a device identifier and reports usage.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
# Without this, each download from the hub also reports on the software round it.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

# The public names are listed in __init__.pyi. Each loads on first use, so that importing muslin is quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
