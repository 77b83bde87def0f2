"""The package as a user gets it from a git URL: outside the checkout, with no torch and no network."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from muslin.model import load_model
from muslin.pictures import read_grey, read_rgb

ROOT = Path(__file__).parents[1]
PIP = [sys.executable, "-m", "pip", "--quiet"]

PLAIN_MUSLIN = """
import sys

def refuse_network(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise SystemExit("it used the network")

sys.addaudithook(refuse_network)
EXTRAS = "torch onnx fastapi ray matplotlib skimage scipy numba faiss pyarrow networkx"
sys.modules.update(dict.fromkeys(EXTRAS.split()))
sys.path.insert(0, sys.argv.pop(1))
import muslin.cli
assert muslin.cli.__file__.startswith(sys.path[0])
muslin.cli.main()
"""


def run(*command, cwd=None):
    return subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Built from a git URL into a wheel, so that a file which git or the wheel leaves out is missed."""
    if not (ROOT / ".git").exists() or not shutil.which("git"):
        pytest.skip("this is not a git checkout")
    folder = tmp_path_factory.mktemp("install")
    built = run(*PIP, "wheel", "--no-deps", "--no-cache-dir", "--wheel-dir", folder, f"git+{ROOT.as_uri()}")
    assert built.returncode == 0, built.stderr
    run(
        *PIP, "install", "--no-deps", "--no-compile", "--target", folder / "site", *folder.glob("*.whl")
    ).check_returncode()
    return folder / "site"


@pytest.mark.slow
def test_the_demo_both_jobs_and_search_run_from_a_plain_install(installed, tmp_path):
    for command in (
        ["demo"],
        ["flatten", "muslin-out/demo-photo.png", "-o", "flat.png"],
        ["fill", "muslin-out/demo-silhouette.png", "-o", "filled.png", "--mesh", "--format=glb"],
        ["render", "filled.glb"],
        ["measure", "muslin-out/demo-silhouette.png", "filled.glb"],
        ["index", "shop", "--garments", "flat.png", "--descriptor=built-in"],
        ["search", "shop", "muslin-out/demo-photo.png"],
        ["index", "mill", "--fabrics", "muslin-out/demo-silhouette.png"],
        ["search", "mill", "muslin-out/demo-silhouette.png"],
    ):
        done = run(sys.executable, "-c", PLAIN_MUSLIN, installed, *command, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
    assert (read_rgb(tmp_path / "flat.png") == read_rgb(tmp_path / "muslin-out/demo-flattened.png")).all()
    filled = read_grey(tmp_path / "filled.png")
    # 255 * (0.3 + 0.6) on the level disk, and darker down the folds.
    assert abs(int(filled[400, 300]) - 229.5) < 1 and filled[filled > 70].std() > 20
    assert read_rgb(tmp_path / "muslin-out/demo.png").shape[1] > 1400


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "extra"),
    [
        ("train fill .", "train"),
        ("convert a.pth", "train"),
        ("serve", "serve"),
        ("simulate", "lab"),
        ("dataset --fabrics 3 --drapes 1", "lab"),
        ("fit .", "lab"),
        ("report .", "lab"),
        ("virtual-rig a.ply", "lab"),
        ("calibrate . --board 9x6 --square 25", "lab"),
        ("scan . --rig rig.json", "lab"),
    ],
)
def test_a_command_that_needs_an_extra_prints_its_install_line(installed, tmp_path, command, extra):
    done = run(sys.executable, "-c", PLAIN_MUSLIN, installed, *command.split(), cwd=tmp_path)
    assert done.returncode == 2 and f"pip install '.[{extra}]'" in done.stderr, done.stderr


@pytest.mark.slow
def test_the_wheel_holds_every_file_of_the_package_and_under_60_mb_of_weights(installed):
    tracked = run("git", "ls-tree", "-r", "--name-only", "HEAD", "muslin", cwd=ROOT / "src").stdout.split()
    assert tracked and not [name for name in tracked if not (installed / name).is_file()]
    assert sum(path.stat().st_size for path in installed.glob("muslin/model/weights/*")) < 60e6


@pytest.mark.parametrize("name", ["flatten", "segment", "retouch", "fill"])
def test_a_shipped_card_credits_its_data_and_names_no_folder(name):
    card = load_model(None, name).card
    assert card.scores and card.data and all(source.commercial_use for source in card.data)
    assert not [value for value in card.recipe.values() if isinstance(value, str) and "/" in value]


@pytest.mark.parametrize(
    ("statement", "absent"),
    [
        ("import muslin, muslin.cli", {"numpy", "cv2", "onnxruntime"}),
        ("import muslin; muslin.flatten, muslin.fill", {"scipy", "numba", "trimesh", "torch"}),
    ],
)
def test_nothing_heavy_loads_before_it_is_needed(statement, absent):
    loaded = run(sys.executable, "-c", f"{statement}; import sys; print(*sys.modules)").stdout.split()
    assert "muslin" in loaded and not absent & set(loaded)
