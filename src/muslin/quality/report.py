"""An evaluation as tables of means, as a table of every pair, and as an HTML page."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from muslin.files import companion, write_bytes
from muslin.pairs.page import render_page
from muslin.quality.predictions import MODEL
from muslin.quality.results import COLUMNS, Evaluation
from muslin.tables import write_table

TABLE_ENDING = "-scores.csv"

Grid = list[list[str]]


def write_report(result: Evaluation, page: Path) -> None:
    """Write the web page, and the table of every pair's scores beside it."""
    write_bytes(page, as_html(result).encode(errors="replace"))
    write_table(companion(page, TABLE_ENDING), as_rows(result))


def grids(result: Evaluation) -> dict[str, Grid]:
    """The tables of means, each under its title, with its headings as the first row."""
    columns = result.columns
    tables = {
        f"Means over {len(result.cases)} pairs": [
            ["Method", *(column.heading for column in columns.values())],
            *(
                [method, *(column.text(means.get(key)) for key, column in columns.items())]
                for method, means in result.scores.items()
            ),
        ]
    }
    if result.bands:
        bands = result.bands.values()
        tables["Skirt error by drape coefficient"] = [
            ["Method", *(f"{name} ({count})" for name, (count, _) in result.bands.items())],
            *(
                [method, *(COLUMNS["skirt_error"].text(means[method]["skirt_error"]) for _, means in bands)]
                for method in result.scores
            ),
        ]
    return tables


def remarks(result: Evaluation) -> list[str]:
    said = list(result.notes)
    if refused := [case for case in result.cases if case.refusal]:
        said.append(
            f"the model made nothing of {len(refused)} of the pairs, which are scored as blank pages. "
            f"The first, {refused[0].name}: {refused[0].refusal}"
        )
    if result.unmatched:
        said.append(
            f"no partner was found for {len(result.unmatched)} of the files, such as {result.unmatched[0]}. "
            "The report lists them."
        )
    return said


def as_rows(result: Evaluation) -> Iterator[dict[str, Any]]:
    for case in result.cases:
        for method, values in case.scores.items():
            row = {
                "pair": case.name,
                "method": method,
                **{key: round(value, 6) for key, value in values.items()},
            }
            if case.drape_coefficient is not None:
                row["drape_coefficient"] = round(case.drape_coefficient, 4)
            yield row


def as_html(result: Evaluation) -> str:
    key, column = next(iter(result.columns.items()))
    cards = [
        {
            "title": f"{label}: {case.name}",
            "remark": case.refusal,
            "pictures": [
                ("input", prediction.source),
                ("target", prediction.target),
                # The model and its nearest rival: the other baselines look the same in every case.
                *(
                    (
                        f"{method}: {column.heading} {column.text(case.scores[method][key])}",
                        prediction.made[method],
                    )
                    for method in (MODEL, "cut-out", "straight skirt")
                    if method in prediction.made
                ),
            ],
        }
        for label, case, prediction in result.shown
    ]
    return render_page(
        title=f"{result.model.name} on {result.pairs}",
        remarks=remarks(result),
        grids=grids(result),
        galleries={f"Best, middle and worst by {column.heading}": cards},
        lists={
            "Pairs that could not be scored": [f"{name}: {error}" for name, error in result.failures],
            "Files with no partner": result.unmatched,
        },
    )
