import pytest

import muslin
from muslin.demo import drawn_silhouette
from muslin.demo.figure import dressed_figure
from muslin.pictures import write_picture


@pytest.mark.parametrize(
    ("page", "made"),
    [
        ("README.md", ["muslin-out/photo.png", "muslin-out/silhouette.png", "shop/library.sqlite"]),
        ("docs/flatten.md", ["flat/a-t-shirt.png", "top.png"]),
    ],
)
def test_the_examples_run(page, made, tmp_path, run_examples):
    figure = dressed_figure()
    pictures = {"photo.jpg": figure, "photos/a.jpg": figure, "silhouette.png": drawn_silhouette()}
    for name, picture in (pictures | {"catalogue/red.png": muslin.flatten(figure).picture}).items():
        write_picture(name, picture)
    run_examples(page)
    assert all((tmp_path / name).is_file() for name in made)
