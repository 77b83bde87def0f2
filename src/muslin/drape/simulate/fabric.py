"""A fabric's mechanical properties, in the units that textile laboratories use."""

import math
from dataclasses import dataclass, fields

import numpy as np

from muslin.errors import UsageError

GRAVITY = 9.81
USUAL_BENDING_LENGTH_MM = 18.6
_STRETCH_PER_SHEAR = 16.0


@dataclass(frozen=True)
class Fabric:
    """Bending lengths are Peirce's: the cube root of rigidity over weight per area.

    Whatever is left out follows from the rest, as for a usual fabric of that stiffness.
    """

    warp_mm: float = USUAL_BENDING_LENGTH_MM
    weft_mm: float | None = None
    bias_mm: float | None = None
    weight_gsm: float = 200.0
    shear_n_per_m: float | None = None
    """Shear rigidity at small strain. Kawabata's 1 gf/(cm degree) is 56.2 N/m."""
    stretch_n_per_m: float | None = None
    """Tensile stiffness along the yarns at small strain."""

    def __post_init__(self) -> None:
        for field in fields(self):
            _require_positive(field.name, getattr(self, field.name))
        warp, weft, bias = self.bending_lengths_mm
        if bias < (least := least_bias_mm(warp, weft)):
            raise UsageError(
                f"no sheet with bending lengths of {warp:.3g} and {weft:.3g} mm in warp and weft has only "
                f"{bias:.3g} mm on the bias. Give at least {least * 1.005:.3g} mm, or leave the bias out."
            )

    @property
    def bending_lengths_mm(self) -> tuple[float, float, float]:
        """Warp, weft and bias."""
        weft = self.weft_mm or self.warp_mm
        return self.warp_mm, weft, self.bias_mm or ((self.warp_mm**3 + weft**3) / 2) ** (1 / 3)

    @property
    def bending_length_mm(self) -> float:
        """The geometric mean of warp, weft and bias."""
        return math.prod(self.bending_lengths_mm) ** (1 / 3)

    @property
    def membrane_mm(self) -> tuple[float, float]:
        """Stretch and shear stiffness over weight per area, which is all of them that a drape feels."""
        per_weight = 1e6 / (self.weight_gsm * GRAVITY)
        shear = (
            self.shear_n_per_m * per_weight if self.shear_n_per_m else usual_shear_mm(self.bending_length_mm)
        )
        return (
            self.stretch_n_per_m * per_weight if self.stretch_n_per_m else _STRETCH_PER_SHEAR * shear,
            shear,
        )


def bending_length_mm(rigidity_unm: float, weight_gsm: float) -> float:
    """The bending length for a rigidity in micronewton metres. Kawabata's 1 gf cm2/cm is 98.1 of those."""
    _require_positive("rigidity", rigidity_unm)
    _require_positive("weight", weight_gsm)
    return 100 * (rigidity_unm / (weight_gsm * GRAVITY)) ** (1 / 3)


def least_bias_mm(warp_mm: float, weft_mm: float) -> float:
    """Below about this bias length, some way of bending the sheet would cost no energy."""
    return ((warp_mm**3 + weft_mm**3 - 1.8 * (warp_mm * weft_mm) ** 1.5) / 4) ** (1 / 3)


def random_fabric(rng: np.random.Generator, quantile: float | None = None) -> Fabric:
    """A fabric from the range on the market. `quantile` picks its stiffness, from 0 (limp) to 1 (stiff).

    The differences between directions and the weights are spread like those of 618 measured fabrics.
    The bending lengths cover their range evenly, so that limp and stiff fabrics are not rare.
    """
    length = 8.5 * (36 / 8.5) ** (rng.random() if quantile is None else quantile)
    warp_over_weft, bias_over_both = np.clip(
        rng.normal((0.13, 0), (0.24, 0.16)), (-0.55, -0.35), (0.75, 0.45)
    )
    logs = np.array([warp_over_weft / 2, -warp_over_weft / 2, bias_over_both])
    warp, weft, bias = (length * np.exp(logs - logs.mean())).round(2).tolist()
    weight = round(float(np.clip(rng.lognormal(np.log(180), 0.7), 25, 800)), 1)
    shear = usual_shear_mm(length) * np.exp(np.clip(rng.normal(0, 0.7), -1.4, 1.4)) * weight * GRAVITY / 1e6
    stretch = shear * np.exp(rng.uniform(np.log(5), np.log(50)))
    bias = max(bias, round(1.1 * least_bias_mm(warp, weft), 2))
    return Fabric(warp, weft, bias, weight, float(f"{shear:.3g}"), float(f"{stretch:.3g}"))


def usual_shear_mm(bending_length_mm: float) -> float:
    # Yarns that slide easily make a fabric limp in shear as well as in bending.
    return 20_000 * (bending_length_mm / USUAL_BENDING_LENGTH_MM) ** 2.7


def _require_positive(name: str, value: float | None) -> None:
    if value is not None and not 1e-6 < value < 1e9:
        raise UsageError(
            f"a fabric's {name.split('_')[0]} cannot be {value:g}. Give a measured number above 0."
        )
