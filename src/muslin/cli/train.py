from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from muslin.cli.options import Json, Output, parse_size
from muslin.cli.report import Line, print_line, run_and_report
from muslin.errors import UsageError
from muslin.files import DEFAULT_OUTPUT

app = typer.Typer()

# The recipes themselves need torch, and the help must not.
RECIPES = [
    "tiled-clothes",
    "pix2pixhd",
    "drape-filling",
    "pix2pix",
    "fill",
    "segmenter",
    "retoucher",
    "flatten-synthetic",
    "flatten",
]


@app.command()
def train(
    recipe: Annotated[
        str,
        typer.Argument(help=f"{', '.join(RECIPES)}, or a .toml file."),
    ],
    pairs: Annotated[Path, typer.Argument(help="The training data.")],
    output: Annotated[Path, typer.Option("-o", "--output", help="The run's folder.")] = DEFAULT_OUTPUT,
    steps: Annotated[int | None, typer.Option(min=1, help="Length of the whole run.")] = None,
    minutes: Annotated[float | None, typer.Option(min=0, help="Pause and export after this long.")] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Seed of the weights and the data's order.")] = None,
    start: Annotated[
        str | None,
        typer.Option("--from", metavar="MODEL", help="Fine-tune this model file or shipped model."),
    ] = None,
    changes: Annotated[
        list[str] | None, typer.Option("--set", metavar="FIELD=VALUE", help="Change a field of the recipe.")
    ] = None,
    config: Annotated[Path | None, typer.Option(help="A TOML file of changed fields.")] = None,
    show: Annotated[bool, typer.Option("--show", help="Print every field as TOML, and stop.")] = False,
    as_json: Json = False,
) -> None:
    """Train a model. The same command again carries the run on."""
    import json

    from muslin.training.overrides import read_overrides, settings
    from muslin.training.train import resolve_recipe, train

    overrides: dict[str, Any] = read_overrides(config) if config else {}
    overrides.pop("recipe", None)
    for change in changes or ():
        name, equals, value = change.partition("=")
        if not equals:
            raise UsageError(f"--set {change}: give a field and its value, such as --set batch_size=4.")
        overrides[name.strip()] = value.strip()
    overrides |= {k: v for k, v in {"steps": steps, "seed": seed, "start": start}.items() if v is not None}
    resolved = resolve_recipe(recipe, overrides)
    if show:
        for name, value in settings(resolved).items():
            if value is not None:
                print(f"{name} = {json.dumps(value, ensure_ascii=False)}")
        return

    run = train(resolved, pairs, output, minutes=minutes)
    if run.scores:
        line = {"input": str(pairs), "output": str(run.model), "step": run.step, "steps": run.steps}
        line |= {"finished": run.finished, "scores": run.scores, "seconds": round(run.seconds, 1)}
        if not run.finished:
            line["note"] = f"paused at step {run.step} of {run.steps}. The same command carries on."
        print_line(line, as_json, lambda line: f"{line['input']} -> {line['output']}")


@app.command()
def convert(
    checkpoint: Annotated[Path, typer.Argument(help="A generator's file, such as latest_net_G.pth.")],
    output: Output = DEFAULT_OUTPUT,
    size: Annotated[
        str | None, typer.Option(metavar="WxH", help="Run at this size.  [default: each picture's own]")
    ] = None,
    kind: Annotated[
        Literal["grey", "rgb", "rgba", "labels", "labels+edges", "rgb+edges"] | None,
        typer.Option("--input", help="What the input planes mean, where their count does not tell."),
    ] = None,
    statistics: Annotated[
        Literal["picture", "stored"],
        typer.Option(help="Of batch norm. Both tools test with the picture's; stored is pix2pix's --eval."),
    ] = "picture",
    int8: Annotated[
        bool, typer.Option("--int8", help="8-bit weights: faster, with a loss that is printed.")
    ] = False,
    sample: Annotated[Path | None, typer.Option(help="A picture of yours to measure that loss on.")] = None,
    as_json: Json = False,
) -> None:
    """Turn a pix2pix or pix2pixHD checkpoint into a model file."""
    working_size = parse_size(size) if size else None
    from dataclasses import asdict

    from muslin.training.convert import convert

    def work(path: Path) -> Line:
        return asdict(
            convert(
                path, output, size=working_size, input=kind, statistics=statistics, int8=int8, sample=sample
            )
        )

    run_and_report(work, [checkpoint], [checkpoint], as_json=as_json, as_text=_conversion_as_text)


def _conversion_as_text(line: Line) -> str:
    return (
        f"{line['input']} -> {line['output']}: {line['architecture']}, "
        f"{line['parameters'] / 1e6:.1f} M weights; "
        f"{line['psnr_db']:.1f} dB from torch's output, largest error {line['largest_error']:.1g}"
    )
