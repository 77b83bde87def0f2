"""The one training loop: steps, validation, checkpoints and the model file."""

import logging
import math
import os
import signal
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from accelerate import PartialState

from muslin.errors import UsageError
from muslin.training.batches import batches, torch_seed
from muslin.training.export import export_model, round_weights
from muslin.training.learner import Learner
from muslin.training.overrides import settings
from muslin.training.processes import average_over_processes
from muslin.training.run import History, Row, RunFolder

log = logging.getLogger("muslin.training")

_STEPS_A_ROW = 20
_REPORT_SECONDS = 15
_CHECKPOINT_SECONDS = 600
# A run may carry on under other values of these.
_FREE = ("steps", "epochs", "validate_every", "keep", "storage", "precision")


class Loop:
    def __init__(self, learner: Learner, folder: RunFolder, processes: PartialState, data: Path) -> None:
        self.learner, self.folder, self.processes = learner, folder, processes
        self.recipe, self.task = learner.recipe, learner.task
        self.steps = self.recipe.total_steps(self.task.examples, processes.num_processes)
        self.history = History()
        self.identity = {
            **settings(self.recipe),
            "batch_size": self.recipe.batch_size * processes.num_processes,
        }
        self.data_identity = self.task.data_identity(data)

    def resume(self) -> None:
        saved = self.folder.load(self.folder.latest)
        now = self.identity | self.data_identity
        # Only what the run saved is compared, so a field that a later release adds does not shut it out.
        for name, then in saved["identity"].items():
            if name not in _FREE and now.get(name, then if name == "data" else None) != then:
                raise UsageError(
                    f"{self.folder.path}: the run there has {name} = {then}, not {now.get(name)}. "
                    "Repeat its command to carry it on, or name another folder with `output`."
                )
        try:
            self.learner.restore(saved["learner"])
        except RuntimeError, KeyError, ValueError:
            raise UsageError(
                f"{self.folder.path}: the run there has other networks. Name another folder with `output`."
            ) from None
        self.history = History(**saved["history"])
        self._say(f"carrying on from step {self.history.step} of {self.steps}")

    def run(self, deadline: float) -> None:
        """Take steps until the last, or until `deadline` on the monotonic clock. Ctrl-C saves first."""
        recipe, history, process = self.recipe, self.history, self.processes.process_index
        if recipe.start and not history.scores:
            self._validate()  # So that fine-tuning cannot hand back a worse model than it was given.
        steps = range(history.step, self.steps)
        stream = batches(
            self.task, recipe.seed, steps, recipe.batch_size, process, self.processes.num_processes
        )
        began = said = saved = time.monotonic()
        with closing(stream), _deferred_signals() as signalled:
            for batch in stream:
                history.waiting_seconds += time.monotonic() - began
                torch.manual_seed(torch_seed(recipe.seed, history.step, process))
                losses = self.learner.step(batch, history.step, self.steps)
                now = time.monotonic()
                self._record(losses, now - began)
                if now - said > _REPORT_SECONDS:
                    self._report(losses)
                    said = now
                interrupted, late = self._any_process(signalled.is_set(), now > deadline)
                due = history.step % recipe.validate_every == 0 or history.step == self.steps
                if due:
                    self._validate()
                if due or interrupted or late or now - saved > _CHECKPOINT_SECONDS:
                    self._checkpoint()
                    saved = time.monotonic()
                if interrupted:
                    self._say(f"stopped at step {history.step}; the same command carries on")
                    raise KeyboardInterrupt
                if late:
                    return
                began = time.monotonic()

    def export(self) -> dict[str, float]:
        """Write the model file, and return the scores of the weights in it."""
        weights = {name: value.clone() for name, value in self.learner.weights().items()}
        if self.history.scores and self.history.scores[-1]["step"] == self.history.step:
            row = self.history.scores[-1]
        else:
            # A pause is left out of the history, so that where a run pauses cannot change how it ends.
            row = self._scored()
        if self.recipe.keep == "best" and self.history.scores and self.folder.best.exists():
            best = self.folder.load(self.folder.best)
            if self._ranking(best["scores"]) > self._ranking(row):
                weights, row = best["weights"], best["scores"]
        scores = {name: value for name, value in row.items() if name != "step"}
        with self.learner.evaluating(weights):
            if self.recipe.storage != "float32":
                round_weights(self.learner.networks, self.recipe.storage)
                scores = self._scores()
            export = self.task.export()
            recipe = {**export.card.recipe, **settings(self.recipe), "trained_steps": int(row["step"])}
            # The card travels with the model, and the trainer's own folders are nobody else's business.
            recipe |= {key: Path(value).name for key, value in recipe.items() if _is_a_path(value)}
            card = replace(export.card, recipe=recipe, scores={**export.card.scores, **scores})
            export_model(replace(export, card=card), self.folder.model, self.recipe.storage)
        return scores

    def _record(self, losses: Row, seconds: float) -> None:
        history = self.history
        history.step += 1
        history.seconds += seconds
        history.recent.append(losses)
        if history.step % max(_STEPS_A_ROW, self.steps // 2000) == 0 or history.step == self.steps:
            names = dict.fromkeys(name for row in history.recent for name in row)
            means = {name: fmean(row[name] for row in history.recent if name in row) for name in names}
            history.losses.append({"step": history.step, **means})
            history.recent.clear()

    def _any_process(self, *flags: bool) -> list[bool]:
        """Each flag, true in all processes if it is in one."""
        votes = torch.tensor(flags, dtype=torch.float32, device=self.task.device)
        average_over_processes([votes])
        return (votes > 0).tolist()

    def _ranking(self, scores: Row) -> float:
        value = scores[self.task.score]
        return -math.inf if math.isnan(value) else value if self.task.higher_is_better else -value

    def _scores(self) -> Row:
        torch.manual_seed(self.recipe.seed)
        return {name: float(value) for name, value in self.task.validate().items()}

    def _scored(self) -> Row:
        with self.learner.evaluating():
            scores = self._scores()
            self.folder.write_sheet(self.history.step, self.task.sheet())
        self._say(f"step {self.history.step}: validation {_listed(scores)}")
        return {"step": self.history.step, **scores}

    def _validate(self) -> None:
        if self.processes.is_main_process:
            row = self._scored()
            if all(self._ranking(row) > self._ranking(earlier) for earlier in self.history.scores):
                self.folder.save(self.folder.best, {"weights": self.learner.weights(), "scores": row})
            self.history.scores.append(row)

    def _checkpoint(self) -> None:
        if self.processes.is_main_process:
            state = {
                "identity": self.identity | self.data_identity,
                "history": asdict(self.history),
                "learner": self.learner.state(),
            }
            self.folder.save(self.folder.latest, state)
            self.folder.write_log(self.history)
            if self.history.losses or self.history.scores:
                self.folder.draw_curves(self.history)

    def _report(self, losses: Row) -> None:
        step, seconds = self.history.step, self.history.seconds
        self._say(
            f"step {step}/{self.steps}, {seconds / step:.3g} s each "
            f"({self.history.waiting_seconds / seconds:.0%} waiting for data), "
            f"{(self.steps - step) * seconds / step / 60:.1f} min left: {_listed(losses)}"
        )

    def _say(self, message: str) -> None:
        if self.processes.is_main_process:
            log.info(message)


def _is_a_path(value: object) -> bool:
    # Unlike pathlib's, this check answers for text too long to be a path.
    return isinstance(value, str) and os.path.exists(value)  # noqa: PTH110


def _listed(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} {value:.4g}" for name, value in values.items())


@contextmanager
def _deferred_signals() -> Iterator[threading.Event]:
    """Let Ctrl-C, or a scheduler's request to end, wait for the step in hand. A second one does not wait."""
    signalled = threading.Event()

    def note(number: int, frame: object) -> None:
        if signalled.is_set() and number == signal.SIGINT:
            raise KeyboardInterrupt
        signalled.set()

    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, note) for number in numbers}
    try:
        yield signalled
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
