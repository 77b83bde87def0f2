"""Products, words and vectors over HTTP."""

import io
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import muslin
from muslin.pictures import encode_picture, read_rgb


@pytest.fixture
def shop(serving, make_app, libraries, token, tmp_path):
    """Call a writable server on a copy of the shop, with its token."""
    shutil.copytree(libraries[1], tmp_path / "shop")
    with serving(make_app([tmp_path / "shop"], token, writable=True)) as server:
        headers = {"authorization": f"Bearer {token}"}
        yield lambda *arguments, **options: server.call(*arguments, headers=headers, **options)


def names(answer):
    assert answer.ok, answer.text
    return [match["name"] for match in answer.json()["matches"]]


def test_a_product_is_added_found_changed_and_deleted(shop, drawn):
    picture = encode_picture(read_rgb(drawn.photo())[::4, ::4, [1, 0, 2]])
    path, details = "api/products/SKU%209%2Fgreen", json.dumps({"price": 12.5, "colour": "green"})
    added = shop(path, picture, method="PUT", data={"details": details}).json()
    assert (added["name"], added["variants"]) == ("SKU 9/green", [{"price": "12.5", "colour": "green"}])
    assert names(shop("api/search", picture, where="price<15")) == ["SKU 9/green"]

    shop(path, method="PATCH", json={"price": 99, "colour": None})
    assert shop(path).json()["variants"] == [{"price": "99"}]
    assert names(shop("api/search", picture, where="price<15")) == []

    changed = shop(path, method="PUT", data={"variants": json.dumps([{"size": "S"}, {"size": "M"}])})
    assert changed.json().get("variants") == [{"size": "S"}, {"size": "M"}], changed.text
    assert names(shop("api/search", picture, where="size=M")) == ["SKU 9/green"]

    assert shop(path, method="DELETE").status_code == 200
    assert [shop(path, method=method).status_code for method in ("GET", "DELETE")] == [404, 404]


def test_a_wrong_change_leaves_the_library_as_it_was(shop, drawn):
    before = shop("api/products/worn").json()
    for status, answer in [
        (
            422,
            shop("api/products/worn", drawn.photo(), b"text", method="PUT", data={"details": '{"price": 1}'}),
        ),
        (400, shop("api/products/worn", method="PUT", data={"details": "price=1"})),
        (404, shop("api/products/unknown", method="PATCH", json={"price": 1})),
        (404, shop("api/products/%2F", method="DELETE")),
        (400, shop("api/products/", method="DELETE")),
    ]:
        assert answer.status_code == status, answer.text
    assert shop("api/products/worn").json() == before
    assert shop("api/status").json()["libraries"][0]["products"] == 14


def test_changes_are_off_unless_enabled_and_never_without_a_token(server, make_app, drawn):
    for method, body in [("PUT", {"data": {"details": "{}"}}), ("PATCH", {"json": {}}), ("DELETE", {})]:
        assert server.call("api/products/worn", method=method, library="shop", **body).status_code == 403
    with pytest.raises(muslin.UsageError, match="needs a token"):
        make_app(writable=True)


def test_answers_carry_each_garment_and_its_box(server, drawn):
    found = server.call("api/search", drawn.photo(), library="shop", garment="all").json()
    top, bottom = found["garments"]
    assert (top["garment"], bottom["garment"], top["matches"][0]["name"]) == ("top", "bottom", "worn")
    assert (found["box"], found["matches"]) == (top["box"], top["matches"])
    # The figure's T-shirt is drawn over these shares of the photo.
    assert top["box"] == pytest.approx([0.23, 0.24, 0.57, 0.49], abs=0.06)
    assert (
        server.call("api/search", drawn.photo(), library="shop", at="0.4,0.9").json()["garment"] == "bottom"
    )


def test_pages_follow_each_other_and_a_product_is_not_like_itself(server):
    def page(**options):
        return names(server.call("api/search", method="POST", library="shop", like="other-3", **options))

    assert page(top=4) + page(top=20, offset=4) == page(top=20)
    assert len(page(top=20)) == 13 and "other-3" not in page(top=20)


def test_a_described_photo_finds_in_the_export_what_search_finds(server, drawn):
    exported = np.load(io.BytesIO(server.call("api/export", library="shop").content))
    vector = server.call("api/describe", drawn.photo(), library="shop").json()["vector"]
    scores = exported["vectors"] @ vector
    [best] = server.call("api/search", drawn.photo(), library="shop", top=1).json()["matches"]
    assert (exported["names"][scores.argmax()], best["name"]) == ("worn", "worn")
    assert scores.max() == pytest.approx(best["score"], abs=2e-3)
    assert "entry path" not in json.loads(exported["rows"].item())[0]


@pytest.mark.slow
def test_the_manuals_vector_database_finds_the_product(server, drawn, tmp_path, monkeypatch, capsys):
    pytest.importorskip("qdrant_client")
    [code] = re.findall(r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs/api.md").read_text(), re.S)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    Path("photo.jpg").write_bytes(drawn.photo())
    exec(code.replace("http://127.0.0.1:8000/", server.url), {})
    assert capsys.readouterr().out.split()[0] == "worn"
