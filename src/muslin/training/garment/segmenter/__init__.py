"""The `segmenter` recipe: its network, and the labelled views that it learns from."""

from muslin.errors import require_extra

require_extra("label", "transformers")
