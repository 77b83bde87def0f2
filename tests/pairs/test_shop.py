import pytest

from muslin import UsageError
from muslin.pairs.shop import read_products


def read_export(path):
    return read_products(path, path.parent / "downloads")


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def listed(path, home):
    return {p.name: [file.relative_to(home).as_posix() for file in p.pictures] for p in read_export(path)}


def test_each_folder_of_pictures_is_a_product_and_loose_files_go_by_their_code(tmp_path):
    touch(tmp_path, "tops/1/a.jpg", "tops/1/b.JPG", "tops/1/notes.txt", "AB-7_1.png", "AB-7_front.png")
    assert listed(tmp_path, tmp_path) == {
        "AB-7": ["AB-7_1.png", "AB-7_front.png"],
        "tops/1": ["tops/1/a.jpg", "tops/1/b.JPG"],
    }


@pytest.mark.parametrize(
    "table",
    [
        'SKU,Category,Images\nA1,Tops,"img/a, front.jpg, img/b.png"',
        "Product;Type;Picture 1;Picture 2\nA1;Tops;img\\a, front.jpg;b.png",
        "Handle,Type,Image Src\nA1,Tops,https://shop.example/x/a%2C%20front.jpg?v=1\nA1,,https://shop.example/B.png",
    ],
    ids=["a list in a cell", "a column each", "a row each, with addresses"],
)
def test_product_tables_give_the_same_product(tmp_path, table):
    touch(tmp_path, "img/a, front.jpg", "img/b.png")
    (tmp_path / "products.csv").write_text(table)
    assert listed(tmp_path / "products.csv", tmp_path) == {"A1": ["img/a, front.jpg", "img/b.png"]}
    assert read_export(tmp_path / "products.csv")[0].category == "tops"


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("colour,picture\nred,a.jpg", "names the product"),
        ("sku,price\n1,2", "names a picture"),
        ("sku,picture\n1,https://shop.example/a.jpg", "Give `download`"),
        ("sku,picture\n1,a.jpg\n,b.jpg", "line 3"),
    ],
)
def test_a_table_that_is_no_export_gets_a_message(tmp_path, table, message):
    (tmp_path / "products.csv").write_text(table)
    with pytest.raises(UsageError, match=message):
        read_export(tmp_path / "products.csv")
