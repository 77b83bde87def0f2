"""From a specimen's captures to the bending lengths that a garment simulator asks for."""

from muslin.errors import require_extra

require_extra("lab", "scipy")

from muslin.drape.fit.fit import Fit, fit, fit_files

__all__ = ["Fit", "fit", "fit_files"]
