"""pix2pixHD's 183-million-weight generator at 1024x512: converted, against eager PyTorch.

    python benchmarks/converted_speed.py PHOTO

The weights are random, from N(0, 0.02) as pix2pixHD starts. The three take turns; each one's best counts.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from torch import nn

import muslin
from muslin.model import Model
from muslin.model.planes import to_planes
from muslin.pictures import read_rgb, resize
from muslin.training.networks.generators import CoarseToFine
from muslin.training.networks.layers import initialise

GENERATORS = {"local": CoarseToFine(), "global": CoarseToFine(width=64, enhancers=0)}


def checkpoint_of(network):
    """The weights under pix2pixHD's names. Only their order and their module's name matter to convert."""
    state = {}
    convolutions = [
        pair for pair in network.named_modules() if isinstance(pair[1], nn.Conv2d | nn.ConvTranspose2d)
    ]
    for number, (name, layer) in enumerate(convolutions, 1):
        fine = hasattr(network[0], "coarse") and "coarse" not in name
        module = "model" if not fine else "model1_1" if "front" in name else "model1_2"
        block = ".conv_block.1" if layer.in_channels == layer.out_channels else ""
        state |= layer.state_dict(prefix=f"{module}.{number}{block}.")
    return state


def timed(work, *arguments, **options):
    start = time.perf_counter()
    return work(*arguments, **options), time.perf_counter() - start


def main(photo, rounds, generator):
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    network = GENERATORS[generator].build(3, 3).eval()
    initialise(network, 0.02)
    planes = np.ascontiguousarray(to_planes(resize(read_rgb(photo), (1024, 512)), "rgb")[None])
    runners = {"eager PyTorch": lambda: network(torch.from_numpy(planes)).numpy()}
    with tempfile.TemporaryDirectory() as folder:
        checkpoint = Path(folder, "latest_net_G.pth")
        torch.save(checkpoint_of(network), checkpoint)
        for name, int8 in (("converted", False), ("converted --int8", True)):
            converted, converting_s = timed(muslin.convert, checkpoint, folder, int8=int8)
            model, loading_s = timed(Model, converted.output)
            megabytes = converted.output.stat().st_size / 1e6
            print(f"{name}: {megabytes:.0f} MB, made in {converting_s:.0f} s, loads in {loading_s:.1f} s")
            runners[name] = lambda model=model: model.run(input=planes)["output"]

    results, seconds = {}, {name: [] for name in runners}
    for _ in range(rounds):
        for name, run in runners.items():
            results[name], took = timed(run)
            seconds[name].append(took)
    for name, result in results.items():
        error = result - results["eager PyTorch"]
        speed = min(seconds["eager PyTorch"]) / min(seconds[name])
        match = (
            f", {10 * np.log10(4 / np.mean(error**2)):.0f} dB, largest error {abs(error).max():.1g}"
            if error.any()
            else ""
        )
        print(f"{name}: {min(seconds[name]):.2f} s, {speed:.2f}x{match}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("photo", type=Path)
    parser.add_argument("--rounds", type=int, default=8)
    parser.add_argument("--generator", choices=GENERATORS, default="local")
    main(**vars(parser.parse_args()))
