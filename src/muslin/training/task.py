"""What a recipe hands to the training loop."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import MappingProxyType

import numpy as np
import torch
from torch import Tensor, nn

from muslin.training.export import Export, load_weights
from muslin.training.optimizers import Optimizer

Example = dict[str, np.ndarray]
Batch = dict[str, Tensor]
Terms = dict[str, Tensor]


class Task(ABC):
    networks: Mapping[str, nn.Module]
    """Each is checkpointed, and has its own optimiser."""
    frozen: Mapping[str, nn.Module] = MappingProxyType({})
    """Modules that only need to be on the device, in evaluation mode."""
    examples: int
    """Training examples in one epoch."""
    fingerprint: str = ""
    """Tells this data from other data when a run resumes. Without it, the data's path does."""
    score: str = "l1"
    """The key of `validate()` that picks the best checkpoint."""
    higher_is_better: bool = False
    device: torch.device = torch.device("cpu")

    @abstractmethod
    def example(self, index: int, rng: np.random.Generator) -> Example:
        """One training example. It runs ahead in a thread, and takes all its randomness from `rng`."""

    @abstractmethod
    def losses(self, batch: Batch, progress: float) -> dict[str, Terms]:
        """The weighted loss terms of each network that is to be updated. `progress` runs from 0 to 1.

        A network gets the gradient of its own terms only, so nothing needs detaching between networks.
        """

    @abstractmethod
    def validate(self) -> dict[str, float]:
        """Scores on examples that are never trained on."""

    @abstractmethod
    def sheet(self) -> np.ndarray:
        """A picture of sample results."""

    @abstractmethod
    def export(self) -> Export:
        """What goes into the model file. The loop adds the recipe and the scores to its card."""

    def data_identity(self, data: Path) -> dict[str, str]:
        """What must be the same of the data for a run to carry on."""
        return {"data": f"{self.examples} examples ({self.fingerprint or data.resolve()})"}

    def optimizer(self, name: str, default: Optimizer) -> Optimizer:
        return default

    def start_from(self, path: Path) -> None:
        load_weights(self.export().module, path)

    def collate(self, examples: Sequence[Example]) -> Batch:
        """Examples stacked into a batch on the device."""
        batch = {}
        for key, values in stacked(examples).items():
            stack = torch.from_numpy(values).to(self.device)
            pictures = stack.ndim == 4 and stack.is_floating_point()
            batch[key] = stack.contiguous(memory_format=torch.channels_last) if pictures else stack
        return batch


def stacked(samples: Sequence[Example]) -> Example:
    """One example that holds those samples along a new first axis."""
    return {key: np.stack([sample[key] for sample in samples]) for key in (samples or [{}])[0]}
