"""Fill a drape's silhouette: predict its surface, for the one renderer to shade."""

from muslin.drape import polygon
from muslin.drape.outline.scale import ratios
from muslin.drape.outline.silhouette import Silhouette, find_silhouette
from muslin.drape.skirt import Filled
from muslin.drape.tester import CUSICK, Tester
from muslin.model import ModelSource, load_model
from muslin.pictures import PictureSource

RAYS = 384


def fill(source: PictureSource | Silhouette, tester: Tester = CUSICK, model: ModelSource = None) -> Filled:
    """The shaded picture, heights and mesh of the drape in a silhouette or a tester's photo."""
    network = load_model(model, "fill", tasks=("fill",))
    silhouette = find_silhouette(source, tester)
    inputs = ratios(silhouette.radii_mm(RAYS), silhouette.tester)
    outputs = network.run(**{name: value[None] for name, value in inputs.items()})
    overhang_mm = silhouette.tester.overhang_mm
    x, y = outputs["offset"][0] * overhang_mm
    drop_mm = polygon.smoothed(outputs["drop"][0], 1.0).clip(min=0) * overhang_mm
    return Filled(silhouette, drop_mm, outputs["normal_z"][0].clip(0, 1), (float(x), float(y)))
