"""Find each photo's product in a catalogue, with Muslin and with SigLIP on the raw photo.

    python benchmarks/garment_search.py DATA [retail shop viton words views] [--cache FOLDER]

Designs are chosen on every other product of retail/ and shop/ (--tuning); figures come from the rest.
The cache keeps SigLIP's embedding of each picture that it has seen, so a run with another segmenter
embeds only the queries' new crops.
"""

import argparse
import hashlib
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from muslin.garment.describe import load_descriptor
from muslin.garment.describe.descriptor import crop, unit
from muslin.garment.describe.siglip import Siglip, download, picture_input
from muslin.garment.describe.views import see_garments
from muslin.garment.describe.with_siglip import WithSiglip
from muslin.tables import read_table

VITON_CATALOGUE = 699


class CachedSiglip(Siglip):
    def __init__(self, cache):
        super().__init__(download())
        self.cache = cache
        cache.mkdir(parents=True, exist_ok=True)

    def embed_picture(self, rgb):
        file = self.cache / f"{hashlib.sha256(picture_input(rgb).tobytes()).hexdigest()[:24]}.npy"
        if not file.exists():
            np.save(file, super().embed_picture(rgb))
        return np.load(file)


@dataclass(frozen=True)
class Trial:
    catalogue: list[Path]
    photos: list[Path]
    truth: list[int]
    """Each photo's place in the catalogue."""
    views: list[str]


def retail(data, half):
    flats = sorted(data.glob("retail/*/flat.jpg"))
    photos = [p for flat in flats[half] for p in sorted(flat.parent.glob("*.jpg")) if p != flat]
    truth = [flats.index(photo.with_name("flat.jpg")) for photo in photos]
    views = [photo.stem.partition("-")[0] for photo in photos]
    return Trial(flats + sorted(data.glob("catalogue/*.jpg")), photos, truth, views)


def shop(data, half):
    """Each colourway's main picture, sought by its view from behind and its other view, often a close-up."""
    mains = sorted(data.glob("shop/media/*/*/*_main.jpg"))
    styles = sorted({main.stem.partition("-")[0] for main in mains})[half]
    found = [
        (photo, place, view)
        for place, main in enumerate(mains)
        for view in ("back", "alt1")
        if main.stem.partition("-")[0] in styles
        and (photo := main.with_name(main.name.replace("main", view))).exists()
    ]
    return Trial(mains, *map(list, zip(*found, strict=True)))


def viton(data, _):
    photos = sorted(data.glob("tryoff/test/image/*.jpg"))
    flats = [data / "tryoff/test/cloth" / photo.name for photo in photos]
    flats += sorted(data.glob("tryoff/train/cloth/*.jpg"))
    return Trial(flats[:VITON_CATALOGUE], photos, list(range(len(photos))), ["front"] * len(photos))


def report(name, scores, truth, views):
    ranks = (scores >= scores[np.arange(len(truth)), truth][:, None]).sum(axis=1)
    parts = [f"{view} {np.mean(ranks[np.equal(views, view)] == 1):.3f}" for view in sorted(set(views))]
    print(f"  {name:36} top-1: {', '.join(parts)}, all {np.mean(ranks == 1):.3f}", end="")
    print(f"; top-5 {np.mean(ranks <= 5):.3f}", flush=True)


def report_closeness(scores, truth, descriptor):
    """How often the best match counts as close: when it is right, and when the product is taken out."""
    own = np.arange(scores.shape[1]) == np.array(truth)[:, None]
    right, unstocked = (
        np.mean([best[0] >= descriptor.close_score(best) for best in -np.sort(-rows)])
        for rows in (scores[scores.argmax(axis=1) == truth], np.where(own, -1, scores))
    )
    print(f"  close: {right:.2f} of right matches, {unstocked:.2f} of unstocked products")


def compare(trial, descriptor, siglip):
    def described(paths):
        """SigLIP's embeddings, and the descriptor's vectors of the pictures taken as catalogue pictures."""
        pairs = [
            (siglip.embed_picture(rgb), descriptor.describe_entry(rgb)) for rgb in map(descriptor.read, paths)
        ]
        return map(np.array, zip(*pairs, strict=True))

    embeddings, entries = described(trial.catalogue)
    photos = np.array([siglip.embed_picture(descriptor.read(photo)) for photo in trial.photos])
    report("SigLIP, raw photo", photos @ embeddings.T, trial.truth, trial.views)
    centred = [
        np.array([unit(row - embeddings.mean(axis=0)) for row in side]) for side in (photos, embeddings)
    ]
    report("SigLIP, less the catalogue's mean", centred[0] @ centred[1].T, trial.truth, trial.views)
    for name, raw in (("Muslin, --raw", True), ("Muslin", False)):
        queries = (descriptor.describe_photo(photo, raw=raw)[0][0] for photo in trial.photos)
        scores = np.array([descriptor.centred(query, entries) for query in queries]) @ entries.T
        report(name, scores, trial.truth, trial.views)
    if descriptor.close_score([1]) is not None:
        report_closeness(scores, trial.truth, descriptor)


def views(trial, descriptor, siglip):
    """The first paper's claim: does SigLIP find a garment better from its flat picture?"""
    embeddings = np.array([siglip.embed_picture(descriptor.read(path)) for path in trial.catalogue])
    fronts = [place for place, view in enumerate(trial.views) if view == "front"]
    seen = {"photo": [], "crop": [], "cut-out": [], "flat picture": []}
    for rgb in (descriptor.read(trial.photos[place]) for place in fronts):
        pictures = [rgb] * len(seen)
        for garment in see_garments(rgb)[:1]:
            on_white = np.where(garment.mask[..., None], rgb, np.uint8(255))
            pictures[1:] = crop(rgb, garment), crop(on_white, garment, margin=0.1), garment.flat()
        for own, picture in zip(seen.values(), pictures, strict=True):
            own.append(siglip.embed_picture(picture))
    for name, own in seen.items():
        report(f"SigLIP, {name}", own @ embeddings.T, np.take(trial.truth, fronts), ["front"] * len(fronts))


def words(data, descriptor, siglip):
    """Precision at 5 for each colour and kind of which the catalogue has at least five."""
    rows = [row.cells for row in read_table(data / "catalogue/labels.csv").rows]
    labels = np.array([f"{row['colour']} {row['kind']}" for row in rows])
    asked = [label for label, count in Counter(labels.tolist()).items() if count >= 5]
    pictures = (descriptor.read(data / "catalogue" / row["file"]) for row in rows)
    pairs = [(siglip.embed_picture(rgb), descriptor.describe_entry(rgb)) for rgb in pictures]
    methods = {"SigLIP": siglip.embed_text, "Muslin": descriptor.describe_text}
    for (name, describe), catalogue in zip(
        methods.items(), map(np.array, zip(*pairs, strict=True)), strict=True
    ):
        best = [np.argsort(-catalogue @ describe(text))[:5] for text in asked]
        print(
            f"  {name}: precision at 5 is {np.mean(labels[best] == np.c_[asked]):.3f}, for {len(asked)} texts"
        )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=["retail", "shop", "viton", "words", "views"])
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir(), "muslin-siglip"))
    parser.add_argument("--descriptor", help="such as built-in; SigLIP's by default")
    parser.add_argument("--tuning", action="store_true")
    arguments = parser.parse_args()
    siglip, half = CachedSiglip(arguments.cache), slice(0 if arguments.tuning else 1, None, 2)
    descriptor = load_descriptor(arguments.descriptor) if arguments.descriptor else WithSiglip(siglip)
    for part in arguments.parts:
        print(part, flush=True)
        if part == "words":
            words(arguments.data, descriptor, siglip)
        elif part == "views":
            views(retail(arguments.data, half), descriptor, siglip)
        else:
            trial = {"retail": retail, "shop": shop, "viton": viton}[part](arguments.data, half)
            print(f"  {dict(Counter(trial.views))} among {len(trial.catalogue)}")
            compare(trial, descriptor, siglip)


if __name__ == "__main__":
    main()
