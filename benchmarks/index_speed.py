"""Index pictures with Muslin, and embed them with transformers in eager PyTorch, turn by turn on one core.

    OMP_NUM_THREADS=1 python benchmarks/index_speed.py DATA [--products 101]    (needs the label extra)

Each side reads the files itself, and Muslin also stores its vectors and previews. Both then look for the
front photos of retail/ among its flat pictures, by SigLIP's embedding alone.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from transformers import SiglipImageProcessorPil, SiglipVisionModel

from muslin import Library
from muslin.garment.describe import load_descriptor
from muslin.garment.describe.descriptor import unit
from muslin.garment.describe.siglip import REPOSITORY, REVISION

BATCH = 8


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--products", type=int, default=101)
    arguments = parser.parse_args()
    photos = sorted(arguments.data.glob("retail/*/front.jpg"))[: arguments.products]
    paths = photos + [photo.with_name("flat.jpg") for photo in photos]
    model = SiglipVisionModel.from_pretrained(REPOSITORY, revision=REVISION).eval()
    processor = SiglipImageProcessorPil()

    @torch.inference_mode()
    def embed(batch):
        pixels = processor([Image.open(path).convert("RGB") for path in batch], return_tensors="pt")
        return [unit(row) for row in model(**pixels).pooler_output.numpy()]

    # Indexing's own embeddings are noted, to be compared.
    siglip, ours, theirs, seconds = load_descriptor("siglip").siglip, [], [], np.zeros(2)
    siglip.embed_picture(np.zeros((8, 8, 3), np.uint8)), embed(paths[:1])
    embed_picture = siglip.embed_picture
    siglip.embed_picture = lambda rgb: ours.append(embed_picture(rgb)) or ours[-1]
    with tempfile.TemporaryDirectory() as folder, Library(folder) as library:
        for start in range(0, len(paths), BATCH):
            batch, times = paths[start : start + BATCH], [time.process_time()]
            library.index(garments=batch, descriptor="siglip", workers=1)
            times.append(time.process_time())
            theirs += embed(batch)
            seconds += np.diff([*times, time.process_time()])
    for name, vectors, spent in zip(("Muslin", "transformers"), (ours, theirs), seconds, strict=True):
        queries, flats = np.split(np.array(vectors), 2)
        top_1 = np.mean((queries @ flats.T).argmax(axis=1) == np.arange(len(flats)))
        print(f"{name}: {1000 * spent / len(paths):.0f} ms a picture, top-1 {top_1:.3f} among {len(flats)}")
    cosines = np.sum(np.multiply(ours, theirs), axis=1)
    print(f"{seconds[1] / seconds[0]:.2f} x as fast; cosine {cosines.mean():.4f}, least {cosines.min():.4f}")


if __name__ == "__main__":
    main()
