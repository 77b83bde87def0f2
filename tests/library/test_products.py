"""Products with variants and pictures: from an export, from folders, and one by one."""

import json
import shutil

import numpy as np
import pytest

from muslin import MuslinError, UsageError
from muslin.library import Library, NotFound
from muslin.tables import read_table

SHOPIFY = """Handle,Title,Type,Option1 Name,Option1 Value,Option2 Name,Option2 Value,Variant SKU,\
Variant Price,Image Src,Variant Image,Cost per item
tee,Plain tee,Tops,Color,Red,Size,S,T-R-S,10,https://shop.example/red.png?v=1,https://shop.example/red.png?v=1,3
tee,,,,Red,,L,T-R-L,12,https://shop.example/blue.png?v=1,,3
tee,,,,Blue,,S,T-B-S,30,,https://shop.example/blue.png?v=1,3
top,Green top,Tops,Title,Default Title,,,G,20,https://shop.example/green.png,,4
top,,,,,,,,,https://shop.example/yellow.png,,
"""


def names(found):
    return [item.name for item in found]


@pytest.fixture
def export(catalogue):
    (catalogue / "export.csv").write_text(SHOPIFY)
    return catalogue / "export.csv"


@pytest.fixture
def store(tmp_path, export):
    with Library(tmp_path / "store") as library:
        library.index(garments=export)
        yield library


def test_a_product_appears_once_with_its_nearest_picture_and_that_variants_columns(store, drawn):
    first, second = store.search(drawn.garment("blue"), raw=True)
    assert (first.name, first.path.name, second.name) == ("tee", "blue.png", "top")
    assert (first.title, first.details["Color"], first.details["price"]) == ("Plain tee", "Blue", "30")
    assert "Cost per item" not in first.details
    assert names(store.search(drawn.garment("blue"), raw=True, offset=1)) == ["top"]


def test_one_variant_must_meet_every_condition(store, drawn):
    [match] = store.search(drawn.garment("blue"), raw=True, where=["size=L", "title~plain"])
    assert (match.path.name, match.details["Variant SKU"]) == ("red.png", "T-R-L")
    assert store.search(drawn.garment("blue"), raw=True, where=["size=L", "color=blue"]) == []
    assert len(list(store.entries("type=tops"))) == 4


def test_an_export_groups_pictures_that_were_indexed_before_it(shop, export):
    shop.attach(b"name,fibre\nred,wool\n")
    shop.attach(export)
    assert (shop.summary().products, len(shop)) == (2, 4)
    assert [entry.details["price"] for entry in shop.entries("fibre=wool")] == ["10"]


def test_tomorrows_export_updates_the_library_and_on_request_drops_what_is_gone(store, export):
    store.attach(b"sku,stock\nT-R-L,7\n")
    export.write_text(SHOPIFY.partition("top,Green")[0].replace(",12,", ",9,"))
    assert {result.status for result in store.index(garments=export)} == {"unchanged"}
    [cheap] = store.entries("price<10")
    assert (cheap.details["stock"], store.summary().products) == ("7", 2)
    assert [r.name for r in store.index(garments=export, prune=True) if r.status == "removed"] == ["top"] * 2
    assert [entry.details["price"] for entry in store.restore()] == ["20", "20"]


def test_a_picture_that_is_missing_fails_alone_and_costs_its_product_nothing(store, export):
    export.write_text(SHOPIFY.replace("yellow.png", "mauve.png"))
    results = store.index(garments=export, prune=True)
    assert [(r.name, r.status) for r in results if r.status != "unchanged"] == [("top", "failed")]
    assert len(store.product("top").pictures) == 2


def test_removal_by_condition_keeps_a_picture_while_one_of_its_variants_stays(store):
    assert store.remove(where="size=L") == []
    assert [entry.path.name for entry in store.remove(where="color=red")] == ["red.png"]
    assert len(store.remove("top")) == 2
    store.restore(), store.restore()
    assert len(store.product("tee").variants) == 3
    with pytest.raises(NotFound):
        store.restore()


def test_more_like_a_stored_product_leaves_that_product_out(store, shop):
    assert names(store.search(like="tee")) == ["top"]
    assert names(shop.search(like="red", top=1)) == ["yellow"]
    with pytest.raises(NotFound):
        shop.search(like="mauve")


@pytest.mark.parametrize(("group", "spelling"), [("folder", "{}/{}.png"), ("prefix", "{}_{}.png")])
def test_pictures_are_grouped_with_no_export_and_a_table_is_keyed_by_the_group(
    tmp_path, drawn, group, spelling
):
    for sku, view, colour in (("SKU1", "front", "red"), ("SKU1", "back", "pink"), ("SKU2", "front", "blue")):
        (file := tmp_path / "in" / spelling.format(sku, view)).parent.mkdir(parents=True, exist_ok=True)
        drawn.garment(colour).save(file)
    with Library(tmp_path / "shop") as shop:
        shop.index(garments=tmp_path / "in", group=group, table=b"sku,price\nSKU1,10\nSKU2,20\n")
        shop.index(garments=tmp_path / "in")
        matches = shop.search(drawn.garment("red"), raw=True)
    assert [(m.name, m.details["price"]) for m in matches] == [("SKU1", "10"), ("SKU2", "20")]


def test_a_row_never_gives_its_price_to_a_namesake_in_another_folder(tmp_path, drawn):
    for sku, colour in (("SKU1", "red"), ("SKU2", "blue")):
        (tmp_path / "in" / sku).mkdir(parents=True)
        drawn.garment(colour).save(tmp_path / "in" / sku / "front.jpg")
    with Library(tmp_path / "shop") as shop:
        shop.index(garments=tmp_path / "in")
        with pytest.raises(MuslinError, match="no row names"):
            shop.attach(b"file,price\nSKU9/front.jpg,99\n")
        with pytest.raises(MuslinError, match="Give its folder"):
            shop.attach(b"file,price\nfront.jpg,99\n")
        attached = shop.attach(b"file,price\nSKU1/front.jpg,10\nSKU2/front.jpg,20\nSKU9/front.jpg,99\n")
        assert attached.unmatched_lines == (4,)
        assert {e.path.parent.name: e.details["price"] for e in shop.entries()} == {
            "SKU1": "10",
            "SKU2": "20",
        }
        shop.remove(tmp_path / "in/SKU2")
        with pytest.raises(MuslinError, match="no row names"):
            shop.attach(b"file,price\nSKU9/front.jpg,99\n")
        with pytest.raises(MuslinError, match="no row names"):
            shop.attach(b"file,price\nSKU2/front.jpg,20\nSKU9/front.jpg,99\n")


def test_columns_follow_a_copied_catalogue_and_a_renamed_file(shop, catalogue):
    shop.attach(b"name,price\nred,5\nblue,6\n")
    copy = shutil.copytree(catalogue, catalogue.with_name("copy"))
    shop.index(garments=copy)
    shutil.rmtree(catalogue)
    (copy / "red.png").rename(copy / "scarlet.png")
    shop.index(garments=copy)
    assert shop.remove(missing=True) == [] and len(shop) == 4
    assert {e.path.name: e.details["price"] for e in shop.entries("price>0")} == {
        "blue.png": "6",
        "scarlet.png": "5",
    }


def test_a_library_that_is_copied_with_its_catalogue_finds_the_copies(store, catalogue, tmp_path):
    there = tmp_path / "there"
    shutil.copytree(catalogue, there / "catalogue")
    with Library(shutil.copytree(store.path, there / "store")) as copy:
        assert {entry.path.parent for entry in copy.entries()} == {there.resolve() / "catalogue"}
        copy.index(garments=there / "catalogue")
        assert (len(copy), len(copy.product("tee").variants)) == (4, 3)


def test_one_product_is_added_changed_and_deleted(shop, drawn):
    sizes = [{"size": "S", "price": 5}, {"size": "L", "price": 7}]
    shop.put("night", [drawn.garment("black"), drawn.garment("navy")], {"fibre": "silk"}, variants=sizes)
    shop.put("night", [drawn.garment("purple")], {"fibre": None})
    [match] = shop.search(drawn.garment("purple"), raw=True, where="price>6")
    assert (match.name, match.details, match.score) == (
        "night",
        {"size": "L", "price": "7"},
        pytest.approx(1),
    )
    with pytest.raises(MuslinError):
        shop.put("night", [drawn.garment("red"), b"no picture"])
    assert len(shop.delete("night")) == 1 and len(shop) == 4


def test_exported_vectors_give_the_librarys_own_scores(store, drawn, tmp_path):
    query = store.describe(drawn.garment("navy"), raw=True)
    assert store.export(tmp_path / "all.npz") == store.export(tmp_path / "all.csv") == 5
    with np.load(tmp_path / "all.npz") as saved:
        vectors, rows = saved["vectors"], json.loads(saved["rows"].item())
    [match] = store.search(query, 1)
    assert (vectors @ query.vector).max() == pytest.approx(match.score)
    assert rows[(vectors @ query.vector).argmax()]["Variant SKU"] == match.details["Variant SKU"]
    assert [row.cells["price"] for row in read_table(tmp_path / "all.csv").rows] == [
        row["price"] for row in rows
    ]
    parquet = pytest.importorskip("pyarrow.parquet")
    store.export(tmp_path / "all.parquet")
    columns = parquet.read_table(tmp_path / "all.parquet").to_pydict()
    assert (columns["entry vector"], columns["price"]) == (vectors.tolist(), [row["price"] for row in rows])


def test_words_need_siglip(shop):
    with pytest.raises(UsageError, match="descriptor=siglip"):
        shop.search(text="red")
