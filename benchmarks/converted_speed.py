"""pix2pixHD's 183-million-weight generator at 1024x512: converted, against eager PyTorch.

    python benchmarks/converted_speed.py PHOTO

The weights are random, from N(0, 0.02) as pix2pixHD starts. Each contender has a process of its own,
as it would in use, and they take turns. The first turn is not timed.
"""

import argparse
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import numpy as np
import torch
from clock import clock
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
    start = clock()
    return work(*arguments, **options), clock() - start


def random_generator(name):
    torch.manual_seed(0)
    network = GENERATORS[name].build(3, 3).eval().requires_grad_(False)
    initialise(network, 0.02)
    return network


@cache
def loaded(source):
    if isinstance(source, Path):
        model = Model(source)
        return lambda planes: model.run(input=planes)["output"]
    network = random_generator(source)
    return lambda planes: network(torch.from_numpy(planes)).numpy()


def take_turn(source, planes):
    run, loading_s = timed(loaded, source)
    return *timed(run, planes), loading_s


def main(photo, rounds, generator):
    planes = np.ascontiguousarray(to_planes(resize(read_rgb(photo), (1024, 512)), "rgb")[None])
    with tempfile.TemporaryDirectory() as folder:
        checkpoint = Path(folder, "latest_net_G.pth")
        torch.save(checkpoint_of(random_generator(generator)), checkpoint)
        sources = {
            "eager PyTorch": generator,
            "converted": muslin.convert(checkpoint, Path(folder, "float.onnx")).output,
            "converted --int8": muslin.convert(checkpoint, Path(folder, "int8.onnx"), int8=True).output,
        }
        pools = {name: ProcessPoolExecutor(1, get_context("spawn")) for name in sources}
        turns = {name: [] for name in sources}
        for _ in range(1 + rounds):
            for name, pool in pools.items():
                turns[name].append(pool.submit(take_turn, sources[name], planes).result())

    seconds = {name: [took for _, took, _ in taken[1:]] for name, taken in turns.items()}
    for name, [(result, _, loading_s), *_] in turns.items():
        speed = median(seconds["eager PyTorch"]) / median(seconds[name])
        line = f"{name}: {median(seconds[name]):.2f} s (best {min(seconds[name]):.2f}), {speed:.2f}x"
        if (error := result - turns["eager PyTorch"][0][0]).any():
            decibels = 10 * np.log10(4 / np.mean(error**2))
            line += f", {decibels:.0f} dB, largest error {abs(error).max():.1g}, loads in {loading_s:.1f} s"
        print(line)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("photo", type=Path)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--generator", choices=GENERATORS, default="local")
    main(**vars(parser.parse_args()))
