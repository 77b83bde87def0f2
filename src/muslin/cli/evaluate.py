"""muslin evaluate and muslin curate."""

import json
from pathlib import Path
from typing import Annotated

import typer

from muslin.cli.options import Json, ModelFile, Ray, Workers, parse_size
from muslin.cli.report import with_progress
from muslin.cli.tester import NO_OPTIONS, SCALE, TesterOptions, takes_tester
from muslin.cli.wording import say
from muslin.files import DEFAULT_OUTPUT, companion

app = typer.Typer()


@app.command()
@takes_tester(*SCALE)
def evaluate(
    pairs: Annotated[Path, typer.Argument(help="A folder or a CSV file of pairs.")],
    model: ModelFile = None,
    output: Annotated[
        Path, typer.Option("-o", "--output", help="A folder, or an .html file.")
    ] = DEFAULT_OUTPUT,
    split: Annotated[str, typer.Option(help="test, val or train, where the pairs are split.")] = "test",
    limit: Annotated[
        int | None, typer.Option(min=1, help="Score only this many pairs, evenly spread.")
    ] = None,
    learned: Annotated[
        str | None,
        typer.Option(
            metavar="NAMES", help="dists, lpips, dists,lpips or none.  [default: both, except for drapes]"
        ),
    ] = None,
    vgg: Annotated[str, typer.Option(metavar="NAME|FILE", help="VGG16 weights for those scores.")] = "vgg16",
    garment: Annotated[
        str | None, typer.Option(help="top, bottom or dress.  [default: the main one]")
    ] = None,
    size: Annotated[
        str | None, typer.Option(metavar="WxH", help="Score at this size.  [default: 256 wide for garments]")
    ] = None,
    reverse: Annotated[bool, typer.Option("--reverse", help="Swap inputs and targets (B to A).")] = False,
    options: TesterOptions = NO_OPTIONS,
    as_json: Json = False,
    workers: Workers = None,
    ray: Ray = None,
) -> None:
    """Score a model on pairs, beside trivial baselines, and write a report."""
    from muslin.quality import report
    from muslin.quality.evaluate import evaluate, recorded_tester

    result = evaluate(
        pairs,
        model,
        output=output,
        tester=options.tester(default=recorded_tester(pairs)),
        split=split,
        limit=limit,
        learned=None
        if learned is None
        else [n for n in learned.lower().replace(",", " ").split() if n != "none"],
        vgg=vgg,
        garment=garment,
        size=parse_size(size) if size else None,
        reverse=reverse,
        workers=workers,
        ray=ray,
        progress=with_progress,
    )
    for pair, error in result.failures:
        say("error", f"{pair}: {error}")
    for remark in report.remarks(result):
        say("note", remark)
    if not as_json:
        for title, grid in report.grids(result).items():
            print(title, _aligned(grid), sep="\n", end="\n\n")
    page = result.report or output
    table = companion(page, report.TABLE_ENDING)
    line = {"input": str(pairs), "output": str(page), "table": str(table), **result.as_line()}
    print(json.dumps(line) if as_json else f"report: {page}")
    if result.failures:
        raise typer.Exit(1)


@app.command()
def curate(
    export: Annotated[Path, typer.Argument(help="A folder with a folder per product, or a product table.")],
    output: Annotated[
        Path, typer.Option("-o", "--output", help="A folder, or a .csv file.")
    ] = DEFAULT_OUTPUT,
    test_share: Annotated[
        float, typer.Option(help="The share of products to test on, and to validate on.")
    ] = 0.1,
    download: Annotated[
        bool, typer.Option("--download", help="Fetch the pictures that an export names.")
    ] = False,
    model: ModelFile = None,
    as_json: Json = False,
    workers: Workers = None,
    ray: Ray = None,
) -> None:
    """Turn a shop's export into pairs of worn and flat pictures, to train and score on."""
    from muslin.pairs.curate import curate

    result = curate(
        export,
        output,
        test_share=test_share,
        download=download,
        model=model,
        workers=workers,
        ray=ray,
        progress=with_progress,
    )
    for product, why in result.unpaired:
        say("error", f"{product}: {why}")
    for note in result.notes:
        say("note", note)
    if as_json:
        line = {"input": str(export), "output": str(result.table), "sheet": str(result.sheet)}
        print(json.dumps(line | {"counts": result.counts, "unpaired": dict(result.unpaired)}))
    else:
        print(f"{_aligned(result.grid)}\n\npairs: {result.table}\nreview: {result.sheet}")
    if result.unpaired:
        raise typer.Exit(1)


def _aligned(grid: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:], strict=True)])
        for row in grid
    )
