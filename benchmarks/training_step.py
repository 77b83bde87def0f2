"""One training step of each paper's networks: Muslin's loop against a plain eager one, in turns.

    python benchmarks/training_step.py [RECIPE...] [--size WxH] [--precision float32]

The plain loop is the one that pix2pix's own code has: float32, torch's own layout, layers and optimiser,
and one pass through the discriminator for each player.
"""

import argparse
import os
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import numpy as np
import torch
from clock import clock
from torch import nn

from muslin.files import parse_size
from muslin.pictures import write_picture
from muslin.training.learner import Learner
from muslin.training.networks.convolutions import Conv, TransposedConv
from muslin.training.networks.layers import InstanceNorm
from muslin.training.optimizers import Adam
from muslin.training.processes import compute_type, join_processes
from muslin.training.train import resolve_recipe

TORCHS_OWN = {InstanceNorm: nn.InstanceNorm2d, Conv: nn.Conv2d, TransposedConv: nn.ConvTranspose2d}


class PlainLoop:
    def __init__(self, task, device):
        self.task = task
        for network in (*self.task.networks.values(), self.task.objective):
            for module in network.to(device).modules():
                module.__class__ = TORCHS_OWN.get(type(module), type(module))
        chosen = task.recipe.optimizer
        self.optimizers = {
            name: torch.optim.Adam(network.parameters(), chosen.learning_rate, (chosen.beta1, chosen.beta2))
            if isinstance(chosen, Adam)
            else torch.optim.SGD(network.parameters(), chosen.learning_rate)
            for name, network in self.task.networks.items()
        }

    def step(self, batch):
        task, (width, height) = self.task, self.task.recipe.size
        source, target = batch["input"].contiguous(), batch["target"].contiguous()
        fake = task.generator(source)[..., :height, :width]

        def discriminate(pictures):
            condition = [source[..., :height, :width]] * task.recipe.conditional
            return task.discriminator(torch.cat([*condition, pictures], 1))

        adversarial, *others = task.objective.terms
        on_real = discriminate(target)
        self.update("discriminator", adversarial.discriminator_loss(discriminate(fake.detach()), on_real))
        task.discriminator.requires_grad_(False)
        on_fake = discriminate(fake)
        arguments = {"FeatureMatching": (on_fake, on_real), "Content": (fake, target)}
        arguments["Perceptual"] = (getattr(task.objective, "vgg", None), fake, target)
        terms = [term.weight * term(*arguments[type(term).__name__]) for term in others]
        self.update("generator", adversarial.generator_loss(on_fake) + sum(terms))
        task.discriminator.requires_grad_(True)

    def update(self, name, loss):
        self.optimizers[name].zero_grad()
        loss.backward()
        self.optimizers[name].step()


@cache
def prepared(recipe, data, plain):
    if plain:
        os.environ["THP_MEM_ALLOC_ENABLE"] = "0"  # Torch's default, which importing muslin.training changes.
    device, task = join_processes().device, recipe.build(data)
    task.device = device
    batch = task.collate([task.example(0, np.random.default_rng(0))])
    if plain:
        return device, partial(PlainLoop(task, device).step, batch)
    return device, partial(Learner(recipe, task, device).step, batch, 0, 1000)


def seconds(recipe, data, plain):
    device, step = prepared(recipe, data, plain)
    start = clock()
    step()
    if device.type != "cpu":
        torch.accelerator.synchronize()
    return clock() - start


def compare(recipe, data, rounds):
    """Each loop has a process of its own, and its first step is not timed."""
    context = get_context("spawn")
    with ProcessPoolExecutor(1, context) as plain, ProcessPoolExecutor(1, context) as muslin:
        turns = [
            [pool.submit(seconds, recipe, data, pool is plain).result() for pool in (plain, muslin)]
            for _ in range(1 + rounds)
        ]
    theirs, ours = map(median, zip(*turns[1:], strict=True))
    precision = str(compute_type(recipe.precision, join_processes().device)).removeprefix("torch.")
    return f"{precision} | {theirs:.3f} | {ours:.3f} | {theirs / ours:.2f}"


def main(recipes, size, precision, rounds):
    print("| Recipe | Size | Muslin computes in | Plain loop (s) | Muslin (s) | Ratio |\n" + "|---" * 6 + "|")
    for name in recipes:
        recipe = replace(resolve_recipe(name), precision=precision)
        recipe = replace(recipe, size=size or recipe.size)
        shape = (64, 64) if name == "drape-filling" else (64, 64, 3)
        with tempfile.TemporaryDirectory() as folder:
            for path in ("A/1", "B/1", "A/2", "B/2"):
                write_picture(
                    Path(folder, f"{path}.png"), np.random.default_rng(0).integers(0, 256, shape, np.uint8)
                )
            figures = compare(recipe, Path(folder), rounds)
        print(f"| `{name}` | {recipe.size[0]}x{recipe.size[1]} | {figures} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("recipes", nargs="*", default=["drape-filling", "pix2pix", "pix2pixhd"])
    parser.add_argument("--size", type=parse_size, help="in place of each recipe's own")
    parser.add_argument("--precision", default="auto")
    parser.add_argument("--rounds", type=int, default=5)
    main(**vars(parser.parse_args()))
