"""Score a model on pairs, beside baselines that learn nothing."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from muslin.batch import run_resumable
from muslin.drape.dataset import PAIRS_FILE, DataSet, read_dataset
from muslin.drape.measure import names_a_mesh
from muslin.drape.outline.silhouette import HOW_TO_SCALE, find_silhouette
from muslin.drape.tester import CUSICK, Tester
from muslin.errors import MuslinError, UsageError, require_extra
from muslin.files import companion, made_from, plan_output
from muslin.model import ModelSource, load_model
from muslin.pairs import Pair, PairSet, find_pairs
from muslin.pictures import read_rgb, resize
from muslin.quality import scores
from muslin.quality.predictions import (
    DrapePredictor,
    GarmentPredictor,
    PicturePredictor,
    Prediction,
    Predictor,
    SurfacePair,
    catalogue_view,
)
from muslin.quality.report import TABLE_ENDING, write_report
from muslin.quality.results import Case, Evaluation
from muslin.tasks import TASKS

if TYPE_CHECKING:
    from muslin.quality.learned import PerceptualMetrics

__all__ = ["Evaluation", "catalogue_view", "evaluate"]

LEARNED = ("dists", "lpips")
_TARGETS_IN_MEAN = 200
_SHOWN_OF_EACH = 3


def evaluate(
    pairs: str | os.PathLike[str],
    model: ModelSource = None,
    *,
    output: str | os.PathLike[str] | None = None,
    tester: Tester | None = None,
    split: str = "test",
    limit: int | None = None,
    learned: bool | Sequence[str] | None = None,
    vgg: str | Path = "vgg16",
    garment: str | None = None,
    size: tuple[int, int] | None = None,
    reverse: bool = False,
    workers: int | None = None,
    ray: str | None = None,
    progress: Callable[[Iterable[Any], int], Iterable[Any]] = lambda items, total: items,
) -> Evaluation:
    """Score `model`, or else the shipped one that suits the pairs.

    `pairs` is a folder or a table of pairs, and `limit` takes that many of them, evenly spaced. Pictures
    are scored at `size` (width, height).

    `learned` names the scores that need torch, "dists" and "lpips". By default both are given if torch and
    the VGG16 weights `vgg` are at hand, unless the pairs are drapes.

    With `output`, a folder or an .html file, it also writes a report and a table of every pair's scores.
    After a kill, the same call scores only the pairs that are left.
    """
    found = find_pairs(pairs, split, reverse)
    chosen = _evenly_spaced(found.pairs, limit)
    if not chosen:
        raise UsageError(
            f"{pairs}: there are no pairs to score. Choose another `split`, or a higher `limit`."
        )
    subject = _subject(found, model)
    loaded = load_model(model, "fill" if subject == "drapes" else "flatten", tuple(TASKS))
    sources = (pairs, loaded.path)
    page = None if output is None else plan_output(sources, Path(output), "evaluation.html", [TABLE_ENDING])
    predictor: Predictor
    if subject == "drapes":
        predictor = DrapePredictor(loaded.path, tester or recorded_tester(pairs))
        chosen = _with_surfaces(chosen, _data_set(pairs))
    elif subject == "garments":
        predictor = GarmentPredictor(loaded.path, size, garment)
    else:
        predictor = PicturePredictor(loaded.path, size)
    notes = []
    if found.split == "train" and split != "train":
        notes.append(
            "there is no test split, so these are training pairs. They flatter a model trained on them."
        )
    learned_names = _learned_scores(learned, subject, vgg, notes)

    predict = partial(_predict, predictor, _mean_target(predictor, chosen))
    work = partial(_score_pair, predict, learned_names, vgg)
    # The baseline "another garment" is the target of the pair before.
    has_other = subject == "garments" and len(chosen) > 1
    jobs = [(pair, chosen[i - 1] if has_other else None) for i, pair in enumerate(chosen)]
    cases, failures, scored = [], [], []
    with closing(run_resumable(work, jobs, workers=workers, ray=ray)) as outcomes:
        for job, outcome in zip(jobs, progress(outcomes, len(jobs)), strict=True):
            if outcome.result is None:
                failures.append((job[0].name, outcome.error or ""))
            else:
                cases.append(outcome.result)
                scored.append(job)
    if not all(case.scale_known for case in cases):
        notes.append(f"the scale is estimated, and with it where the skirt begins. {HOW_TO_SCALE}")
    if not cases:
        if page:  # An earlier report must not pass for this run's.
            page.unlink(missing_ok=True)
            companion(page, TABLE_ENDING).unlink(missing_ok=True)
        raise MuslinError(f"no pair could be scored. The first, {failures[0][0]}: {failures[0][1]}")
    result = Evaluation(
        str(pairs),
        loaded.path,
        subject,
        found.layout,
        tuple(cases),
        tuple(failures),
        found.unmatched,
        tuple(notes),
    )
    shown = [(label, case, predict(scored[cases.index(case)])) for label, case in _best_middle_worst(result)]
    result = replace(result, shown=tuple(shown), report=page)
    if page:
        with made_from(*sources):
            write_report(result, page)
    return result


def recorded_tester(pairs: str | os.PathLike[str]) -> Tester:
    """The tester that a drape data set was made for, or else the usual one."""
    data_set = _data_set(pairs)
    return data_set.tester if data_set else CUSICK


def _data_set(pairs: str | os.PathLike[str]) -> DataSet | None:
    """The data set of `muslin dataset` that this folder is, or is a split of."""
    folder = Path(pairs).resolve()
    homes = (folder, folder.parent) if folder.name in ("train", "val", "test") else (folder,)
    return next((read_dataset(home) for home in homes if (home / PAIRS_FILE).is_file()), None)


def _with_surfaces(pairs: Sequence[Pair], data_set: DataSet | None) -> Sequence[Pair]:
    if data_set is None:
        return pairs
    known = {pair.name: pair for pair in data_set.pairs}
    return [
        SurfacePair(**vars(pair), mesh=data_set.folder / entry.mesh, turn_degrees=entry.turn_degrees)
        if (entry := known.get(pair.name)) and (data_set.folder / entry.mesh).is_file()
        else pair
        for pair in pairs
    ]


def _evenly_spaced(pairs: Sequence[Pair], limit: int | None) -> Sequence[Pair]:
    if limit is None or limit >= len(pairs):
        return pairs
    return [pairs[i * len(pairs) // limit] for i in range(limit)]


def _subject(found: PairSet, model: ModelSource) -> str:
    """What the pairs show: "garments", "drapes", or "pictures" of any other kind."""
    of_model = None if model is None else TASKS[load_model(model, tasks=tuple(TASKS)).card.task].subject
    if of_model and found.subject and of_model != found.subject:
        raise UsageError(
            f"the model is for {of_model}, but the pairs are of {found.subject}. Name another `model`."
        )
    subject = of_model or found.subject
    if subject is None and any(map(_shows_a_drape, _evenly_spaced(found.pairs, 3))):
        return "drapes"
    return subject or ("garments" if model is None else "pictures")


def _shows_a_drape(pair: Pair) -> bool:
    """Whether the input is a silhouette, and the target a grey picture on black."""
    if names_a_mesh(pair.target):
        return True
    with suppress(MuslinError):
        source, target = pair.read(read_rgb)
        if np.ptp(target, axis=2).mean() < 2 and np.median(target[0]) < 10:
            return find_silhouette(source).area_mm2 > 0
    return False


def _learned_scores(
    learned: bool | Sequence[str] | None, subject: str, vgg: str | Path, notes: list[str]
) -> tuple[str, ...]:
    """The learned scores that are wanted and can be had."""
    wanted = subject != "drapes" if learned is None else learned
    names = LEARNED if wanted is True else tuple(wanted or ())
    for name in names:
        if name not in LEARNED:
            raise UsageError(f"there is no learned score '{name}'. Use {', '.join(LEARNED)} or none.")
    if names:
        try:
            _perceptual_metrics(names, vgg)
            return names
        except UsageError as error:
            if learned is not None:
                raise
            notes.append(f"DISTS and LPIPS are left out: {error}")
    return ()


@lru_cache(maxsize=1)
def _perceptual_metrics(names: tuple[str, ...], vgg: str | Path) -> PerceptualMetrics:
    require_extra("train", "torch", "torchmetrics", "safetensors")
    from muslin.quality.learned import PerceptualMetrics

    return PerceptualMetrics(names, vgg)


def _mean_target(predictor: Predictor, pairs: Sequence[Pair]) -> np.ndarray:
    total, count = np.zeros((16, 16), np.float32), 0
    for pair in _evenly_spaced(pairs, _TARGETS_IN_MEAN):
        # A pair that cannot be read is reported when its turn comes.
        with suppress(MuslinError):
            target = predictor.target(pair).astype(np.float32)
            total = total + resize(target, total.shape[1::-1]) if count else target
            count += 1
    return np.rint(total / max(count, 1)).astype(np.uint8)


def _predict(predictor: Predictor, mean_target: np.ndarray, job: tuple[Pair, Pair | None]) -> Prediction:
    pair, other = job
    prediction = predictor.predict(pair)
    size = prediction.target.shape[1::-1]
    if min(size) < 16:
        raise MuslinError("its target is too small to score. Use pictures of at least 16 pixels a side.")
    prediction.made["mean target"] = resize(mean_target, size)
    if other is not None:
        with suppress(MuslinError):
            prediction.made["another garment"] = resize(predictor.target(other), size)
    return prediction


def _score_pair(
    predict: Callable[[Any], Prediction],
    learned: tuple[str, ...],
    vgg: str | Path,
    job: tuple[Pair, Pair | None],
) -> Case:
    prediction = predict(job)
    by_method = {}
    for method, picture in prediction.made.items():
        values = {
            score.__name__: score(picture, prediction.target)
            for score in (scores.psnr, scores.ssim, scores.cosine)
        }
        if prediction.skirt is not None:
            values["skirt_error"] = scores.skirt_error(picture, prediction.target, prediction.skirt)
            values["skirt_correlation"] = scores.skirt_correlation(
                picture, prediction.target, prediction.skirt
            )
        if method in prediction.height_errors_mm:
            values["height_error_mm"] = prediction.height_errors_mm[method]
        by_method[method] = values
    if learned:
        perceptual = _perceptual_metrics(learned, vgg).scores(
            prediction.made, prediction.target, ("blank page", "mean target")
        )
        by_method = {method: values | perceptual[method] for method, values in by_method.items()}
    return Case(
        job[0].name, by_method, prediction.drape_coefficient, prediction.refusal, prediction.scale_known
    )


def _best_middle_worst(result: Evaluation) -> list[tuple[str, Case]]:
    ranked = result.ranked()
    count = min(_SHOWN_OF_EACH, len(ranked) // 3)
    if not count:
        return list(zip(("Best", "Worst"), ranked, strict=False))
    starts = {"Best": 0, "Middle": (len(ranked) - count) // 2, "Worst": len(ranked) - count}
    return [(label, case) for label, start in starts.items() for case in ranked[start : start + count]]
