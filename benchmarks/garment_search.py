"""Find each test photo's garment among all the catalogue pictures, with each kind of query.

Usage: python benchmarks/garment_search.py DATA [--dino]    (--dino needs the label extra)
"""

import sys
from pathlib import Path

import cv2
import numpy as np
from muslin.garment.outfit import chosen_garment
from muslin.garment.parts import LEGWEAR, Part

from muslin import MuslinError
from muslin.garment.describe import describe_catalogue, describe_swatches, swatches, whole_swatch
from muslin.garment.flatten import look_at
from muslin.pictures import letterbox, read_rgb

SIZE = (288, 384)


def views_of(path, garment=None):
    """Each kind of query as a swatch, and the garment's part. With none, the photo stands for all."""
    photo, parsed, model = look_at(path, SIZE, None)
    raw = whole_swatch(photo)
    try:
        part = chosen_garment(parsed, garment)
        flat, *worn = swatches(photo, parsed, part, model)
    except MuslinError:
        return dict.fromkeys(("raw photo", "crop", "cut-out", "flattened"), raw), None
    own = parsed.parts == part
    left, top, width, height = cv2.boundingRect(own.view(np.uint8))
    crop = whole_swatch(parsed.picture[top : top + height, left : left + width])
    return {"raw photo": raw, "crop": crop, "cut-out": (worn or [flat])[0], "flattened": flat}, part


def dino():
    import torch
    from muslin.training.garment.backbone import imagenet_input
    from transformers import AutoModel

    network = AutoModel.from_pretrained("facebook/dinov2-small").eval()

    @torch.inference_mode()
    @torch.autocast("cpu", enabled=torch.cpu._is_avx512_bf16_supported())
    def describe(picture):
        pixels = torch.tensor(letterbox(read_rgb(picture), (168, 224)))[None]
        vector = network(pixel_values=imagenet_input(pixels)).pooler_output[0].float().numpy()
        return vector / np.linalg.norm(vector)

    return describe


def report(name, queries, catalogue):
    """Query i's garment is the catalogue's picture i."""
    likeness = np.array(queries) @ np.array(catalogue).T
    ranks = (likeness >= likeness.diagonal()[:, None]).sum(axis=1)
    print(
        f"{name:44} top-1 {np.mean(ranks <= 1):.3f}",
        f"top-5 {np.mean(ranks <= 5):.3f}  MRR {np.mean(1 / ranks):.3f}",
        flush=True,
    )


def tops(data, with_dino):
    photos = sorted((data / "tryoff/test/image").iterdir())
    flats = [data / "tryoff/test/cloth" / photo.name for photo in photos]
    flats += sorted((data / "tryoff/train/cloth").iterdir())
    views, parts = zip(*map(views_of, photos), strict=True)
    catalogue = [describe_catalogue(flat) for flat in flats]
    for kinds in (*([kind] for kind in views[0]), ["flattened", "cut-out"]):
        queries = [
            describe_swatches([view[kind] for kind in kinds], None if "raw photo" in kinds else part)
            for view, part in zip(views, parts, strict=True)
        ]
        report(f"Muslin, {' and '.join(kinds)}", queries, catalogue)
    if with_dino:
        describe = dino()
        catalogue = [describe(flat) for flat in flats]
        for kind in views[0]:
            report(f"DINOv2-small, {kind}", [describe(view[kind]) for view in views], catalogue)


def other_kinds(data):
    """No real pairs exist for these, so ask whether a street photo finds home photos of the same kind."""
    from muslin.training.garment.labelling.street import street_parts, with_skirts_renamed

    homes = sorted(data.glob("flat/*/*.jpg"))[::4]
    catalogue = np.array([describe_catalogue(path) for path in homes])
    kinds = np.array([path.parent.name.replace("shorts", "trousers") for path in homes])
    for kind, parts, garment in (
        ("trousers", LEGWEAR, "bottom"),
        ("skirt", Part.SKIRT, "bottom"),
        ("dress", Part.DRESS, "dress"),
    ):
        shares = []
        for path in sorted(data.glob("parsing/photo/*1.jpg")):
            truth = with_skirts_renamed(street_parts(data / f"parsing/label/{path.stem}.png"))
            if np.isin(truth, parts).sum() > 0.1 * (truth >= Part.T_SHIRT).sum():
                view, part = views_of(path, garment)
                likeness = catalogue @ describe_swatches([view["flattened"], view["cut-out"]], part)
                shares.append(np.mean(kinds[np.argsort(-likeness)[:5]] == kind))
        print(
            f"{kind}: {np.mean(shares):.2f} of the top 5 are that kind, for {len(shares)} photos;",
            f"chance {np.mean(kinds == kind):.2f}",
        )


if __name__ == "__main__":
    tops(Path(sys.argv[1]), "--dino" in sys.argv)
    other_kinds(Path(sys.argv[1]))
