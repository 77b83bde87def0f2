"""Name results so that nothing is lost.

A result replaces only a file that the caller names, or an earlier result of the same input.
Otherwise it takes a free name: `a-2.png`, then `a-3.png`.
"""

import os
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from pathlib import Path

from muslin.errors import UsageError
from muslin.files.inputs import Input
from muslin.files.provenance import Provenance, real_path

DEFAULT_OUTPUT = Path("muslin-out")


def names_a_file(output: Path) -> bool:
    """Whether an output path means one file rather than a folder."""
    return output.suffix[1:2].isalpha() and not output.is_dir()


def companion(result: Path, ending: str) -> Path:
    """The path of a further file beside a result: `a.png` and "-mask.png" give `a-mask.png`."""
    return result.with_name(result.stem + ending)


def plan_outputs(
    inputs: Sequence[Input],
    output: Path,
    suffixes: Sequence[str],
    companions: Sequence[str] = (),
    *,
    own_folder: bool = False,
) -> list[Path]:
    """One output path for each input, to be written within `made_from(input.path)`.

    A folder's results end in the first of `suffixes`; a single result may have any of them.
    `companions` are the endings, such as "-mask.png", of further files beside each result.
    With `own_folder`, the caller answers for all that the folder holds, as a data set does.
    """
    planner = _Planner((item.path for item in inputs), companions, own_folder)
    if not names_a_file(output):
        return [
            planner.free(output / item.relative.parent, item.relative.stem, suffixes[0], [item.path])
            for item in inputs
        ]
    if len(inputs) > 1:
        raise UsageError(
            f"`output={output}` names one file, but there are {len(inputs)} inputs. Name a folder."
        )
    return [planner.named(output, suffixes)]


def plan_output(
    sources: Iterable[str | os.PathLike[str]], output: Path, name: str, companions: Sequence[str] = ()
) -> Path:
    """The path of one result of all `sources`, such as a table, to be written within `made_from(*sources)`.

    It is `output` if that names a file, which must have the suffix of `name`. Otherwise it is `name`, or a
    free name like it, in the folder `output`.
    """
    paths = [Path(source) for source in sources]
    planner, default = _Planner(paths, companions), Path(name)
    if names_a_file(output):
        return planner.named(output, [default.suffix])
    return planner.free(output, default.stem, default.suffix, paths)


class _Planner:
    def __init__(self, inputs: Iterable[Path], companions: Sequence[str], own_folder: bool = False) -> None:
        self._own_folder = own_folder
        self._taken = set(map(_identity, inputs))
        self._companions = companions
        self._provenance = Provenance()
        self._numbers: dict[str, Iterator[int]] = {}

    def named(self, path: Path, suffixes: Sequence[str]) -> Path:
        if path.suffix.lower() not in suffixes:
            raise UsageError(
                f"`output={path}`: that kind of file cannot be written. Use {', '.join(suffixes)}."
            )
        for file in self._files(path):
            if _identity(file) in self._taken:
                raise UsageError(f"`output={path}` would overwrite the input. Choose another name.")
            if file != path and os.path.lexists(file) and self._provenance.sources(file) is None:
                raise UsageError(
                    f"`output={path}` would also overwrite {file}. Move it, or choose another name."
                )
        return path

    def free(self, folder: Path, stem: str, ending: str, sources: Sequence[Path]) -> Path:
        first = path = folder / f"{stem}{ending}"
        while not all(self._may_write(file, sources) for file in self._files(path)):
            # Inputs of one name share a count, so that thousands of them do not each start from 2.
            number = next(self._numbers.setdefault(_identity(first), count(2)))
            path = companion(first, f"-{number}{first.suffix}")
        self._taken.update(map(_identity, self._files(path)))
        return path

    def _files(self, path: Path) -> list[Path]:
        return [path, *(companion(path, ending) for ending in self._companions)]

    def _may_write(self, file: Path, sources: Sequence[Path]) -> bool:
        if _identity(file) in self._taken:
            return False
        if self._own_folder or not os.path.lexists(file):
            return True
        return self._provenance.sources(file) == set(map(real_path, sources))


def _identity(path: Path) -> str:
    # Windows and macOS take names that differ in case or in Unicode form for one file.
    return unicodedata.normalize("NFC", os.path.realpath(path)).casefold()
