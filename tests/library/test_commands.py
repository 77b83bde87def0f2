import re
import shlex
import shutil
from pathlib import Path

import muslin
from muslin import flatten
from muslin.demo.figure import dressed_figure
from muslin.pictures import write_picture
from muslin.tables import read_table


def test_garments_are_indexed_searched_listed_and_removed(cli, catalogue, tmp_path):
    (catalogue / "torn.jpg").write_bytes(b"\xff\xd8")
    (tmp_path / "t.csv").write_text("file;price;note\nred.png;19,90;=1+1\nblue.png;45;\x1b[2J\n")
    indexed = cli("index", "shop", "--garments", "catalogue", "--table", "t.csv", "--json")
    assert indexed.code == 1
    assert [line["status"] for line in indexed.lines] == ["added", "added", "added", "failed", "added"]
    assert "error" in indexed.lines[3]

    found = cli("search", "shop", "catalogue/red.png", "gone.png", "--raw", "--where", "price<20", "--json")
    [match] = found.lines[0]["matches"]
    assert (match["name"], match["path"]) == ("red", str(catalogue.resolve() / "red.png"))
    assert match["details"]["price"] == "19,90"
    assert (found.code, list(found.lines[1])) == (1, ["input", "error"])

    (catalogue / "green.png").unlink()
    assert [line["name"] for line in cli("remove", "shop", "yellow", "--missing", "--json").lines] == [
        "green",
        "yellow",
    ]
    listed = cli("list", "shop").out
    assert [line.split()[0] for line in listed.splitlines()] == ["blue", "red"]
    assert "\x1b" not in listed
    cli("list", "shop", "-o", "all.csv")
    assert b"'=1+1" in (tmp_path / "all.csv").read_bytes()
    assert [row.cells["entry"] for row in read_table(tmp_path / "all.csv").rows] == ["blue", "red"]


def test_a_fabric_library_lends_its_tester_to_queries_taken_together(cli, captures):
    assert cli("index", "mill", "--fabrics", "captures", "--mm-per-pixel", 1.5).code == 0
    found = cli("search", "mill", "captures/poplin", "--together", "--json")
    [line] = found.lines
    assert (found.code, found.err, line["input"]) == (0, "", "captures/poplin")
    assert line["matches"][0]["name"] == "poplin"
    assert len(line["matches"]) == 3


def test_wrong_calls_exit_2_and_make_nothing(cli, catalogue, tmp_path):
    for call in (
        ["index", "shop", "catalogue"],
        ["index", "shop", "--garments", "catalogue", "--table", "gone.csv"],
        ["search", "shop", "catalogue"],
    ):
        done = cli(*call)
        assert (done.code, len(done.err.splitlines())) == (2, 1)
    assert not (tmp_path / "shop").exists()


def test_the_manuals_examples_run(cli, catalogue, captures, tmp_path, monkeypatch, capsys):
    docs = Path(__file__).parents[2] / "docs"
    blocks = re.findall(r"```(\w+)\n(.*?)```", (docs / "search.md").read_text("utf-8"), re.S)
    blocks += re.findall(r"```(python)\n(.*?)```", (docs / "batches.md").read_text("utf-8"), re.S)
    (tmp_path / "products.csv").write_text(dict(blocks)["csv"])
    write_picture(tmp_path / "photo.jpg", dressed_figure())
    flatten(tmp_path / "photo.jpg").save(catalogue / "blue.png")
    shutil.copytree(captures / "denim", tmp_path / "specimen")
    write_picture(tmp_path / "photos/a.jpg", dressed_figure())
    monkeypatch.chdir(tmp_path)
    for language, code in blocks:
        if language == "python":
            exec(code, {"muslin": muslin})
        for line in code.splitlines() if language == "sh" else ():
            assert cli(*shlex.split(line)[1:]).code == 0, line
    printed = capsys.readouterr().out.splitlines()
    assert (printed[0].split()[0], printed[2]) == ("blue", "denim")
    assert printed[-1].endswith("2.png 6")


def test_emptying_a_library_needs_a_yes_and_can_be_undone(cli, shop):
    shop.attach(b"name,price\nred,5\n")
    refused = cli("remove", "shop", ".")
    assert (refused.code, len(shop)) == (2, 4) and "--yes" in refused.err
    assert (cli("remove", "shop", ".", "--yes").code, len(shop)) == (0, 0)
    assert cli("remove", "shop", "--undo").code == 0
    assert [entry.name for entry in shop.entries("price=5")] == ["red"]
