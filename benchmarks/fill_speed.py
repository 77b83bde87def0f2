"""Warm fill, from a JPEG's bytes to the shaded picture, beside one pass of pix2pix's U-Net in eager PyTorch.

Usage: python benchmarks/fill_speed.py
"""

import statistics
import time
from collections.abc import Callable

import torch

import muslin
from muslin.pictures import encode_picture
from muslin.training.networks.generators import UNet


def median_ms(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        work()
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times[1:])


if __name__ == "__main__":
    peer, mesh = UNet(norm="batch").build(3, 3).eval(), muslin.simulate(16, seed=5)
    with torch.no_grad():
        peer_ms = median_ms(lambda: peer(torch.zeros(1, 3, 256, 256)), 20)
    print(f"pix2pix U-Net, 256x256: {peer_ms:.1f} ms")
    for size, repeats in (((256, 256), 100), ((1024, 1024), 20), ((8000, 6000), 3)):
        content = encode_picture(muslin.render(mesh, size=size, binary=True), ".jpg")
        ms = median_ms(lambda content=content: muslin.fill(content).picture, repeats)
        print(
            f"fill, {size[0]}x{size[1]}: {ms:.1f} ms" + (f", {peer_ms / ms:.1f}x" if size[0] == 256 else "")
        )
