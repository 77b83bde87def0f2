"""Fill the manual's two reference pages from the code, as MkDocs builds the site."""

import typer
from typer.testing import CliRunner

import muslin
from muslin.cli import app


def python_reference() -> str:
    names = sorted(muslin.__all__, key=lambda name: (name[0].isupper(), name))
    return "\n\n".join(f"::: muslin.{name}" for name in names)


def command_reference() -> str:
    sections = []
    for name in typer.main.get_command(app).commands:
        said = CliRunner().invoke(app, [name, "--help"], prog_name="muslin").output
        sections.append(f"## {name}\n\n```text\n{said}```")
    return "\n\n".join(sections)


def on_page_markdown(markdown: str, page, **_: object) -> str:
    make = {"python.md": python_reference, "commands.md": command_reference}.get(page.file.src_uri)
    return f"{markdown}\n\n{make()}" if make else markdown
