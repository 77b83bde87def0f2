import csv
import io

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from muslin.errors import MuslinError
from muslin.tables import encode_table, number_readings, read_table, write_table

CLEAN = 'file,price,fibre\na.jpg,19.9,Wool\nb.jpg,1250.5,"Cotton, crêpe"\n'
SEMICOLONS = "file;price;fibre\na.jpg;19,90 €;Wool\nb.jpg;1.250,5;Cotton, crêpe\n"


CELLS = [["file", "price", "fibre"], ["a.jpg", 19.9, "Wool"], ["b.jpg", 1250.5, "Cotton, crêpe"]]


def workbook(*sheets, far_cell=None):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    if far_cell:
        sheet[far_cell] = 1
    book.save(file)
    return file.getvalue()


def content(table):
    return [
        (table.text(row, "file"), table.number(row, "price"), table.text(row, "fibre")) for row in table.rows
    ]


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace("\n", "\r\n\r\n,,\r\n").encode(),
        CLEAN.replace("ê", "e\u0302").encode(),
        CLEAN.replace("file,price,fibre", "FILE , Price (EUR), Fibre").encode(),
        CLEAN.replace("\n", ",\n").encode(),
        CLEAN.replace('e"', 'e" ').encode(),
        ("Spring range,,\nExported,1 May,\n\n" + CLEAN).encode(),
        ("Spring range; all shops\n" + CLEAN).encode(),
        (CLEAN + "Total,1270.4,\n").encode(),
        (CLEAN + ",Summe:,1270.4\n").encode(),
        CLEAN.replace("\n", ",\n").replace("Wool,", "Wool,sold out").encode(),
        CLEAN.replace("\n", ",new\n").replace("fibre,new", "fibre,").encode() + b",,,ask Kim\n",
        workbook(CELLS),
        workbook([["Spring range"], [], *CELLS, ["Total", 1270.4]]),
        workbook([["Read me"], ["Prices are in euros."]], CELLS),
        SEMICOLONS.encode("cp1252"),
        ("sep=;\n" + SEMICOLONS).encode(),
        SEMICOLONS.replace(";", "\t").encode("utf-16"),
        ',file,price,fibre\n0,a.jpg,19.9,Wool\n1,b.jpg,"$1,250.50","Cotton, crêpe"\n'.encode(),
    ],
    ids=lambda saved: "workbook" if saved.startswith(b"PK") else None,
)
@pytest.mark.parametrize("required", [(), ("file", "price")])
def test_a_table_reads_the_same_however_it_was_saved(saved, required):
    assert content(read_table(saved, required)) == [
        ("a.jpg", 19.9, "Wool"),
        ("b.jpg", 1250.5, "Cotton, crêpe"),
    ]


@pytest.mark.parametrize(
    "word", ["Бипе", "富便咙坊", "é", "25 ℃, 74 µm, № 36", "👩\u200d🔧 ✅", "Größe™ ½ ±±±"]
)
def test_utf8_is_never_taken_for_another_encoding(word):
    assert read_table(f'a,b\n1,"{word}"\n'.encode()).rows[0].cells["b"] == word


@pytest.mark.parametrize(
    ("saved", "value"),
    [
        ("a,b\nx,1.234\n", 1.234),
        ("a;b\nx;1.234\ny;2,5\n", 1234),
        ("a;b\nx;1,234\ny;2,5\n", 1.234),
        ("a;b\n0.5;1,234\n", 1234),
        ("a;b\nx;0,123\n", 0.123),
        ("a;b\nx;1\u00a0234,5\n", 1234.5),
        ("a,b\nx,\u22121.5E+03\n", -1500),
    ],
)
def test_a_number_is_read_as_the_rest_of_the_table_spells_numbers(saved, value):
    table = read_table(saved.encode())
    assert table.number(table.rows[0], "b") == value


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (b"", "empty"),
        (b"PK\x03\x04....", "workbook"),
        (b"a,c\n1,2\n", "no column 'b'"),
        (b"a,b,B\n1,2,3\n", "two columns"),
        (b"a,b\n1,2\n1,2\n1,2,5\n", "line 4 has more cells"),
        (b'a,b\n1,"2\n3,4\n', "line 2 has a quote"),
        (b"a,b\n1,n/a\n", "line 2: b is 'n/a'"),
        (b"a,b\n1,inf\n", "not a number"),
        (b"a;b\nx;1,234\n", "may mean 1.234 or 1234"),
    ],
)
def test_a_faulty_or_ambiguous_table_gets_a_message_with_the_cause(saved, message):
    with pytest.raises(MuslinError, match=message):
        table = read_table(saved, ["b"])
        table.number(table.rows[0], "b")


def test_written_text_never_becomes_a_formula_and_reads_back_as_it_was(tmp_path):
    rows = [{"name": "=1+1", "@x": -2.5}, {"name": "-cmd|x", "extra": "é\n,"}]
    write_table(tmp_path / "t.csv", rows)
    assert list(csv.reader(io.StringIO((tmp_path / "t.csv").read_text("utf-8-sig")))) == [
        ["name", "'@x", "extra"],
        ["'=1+1", "-2.5", ""],
        ["'-cmd|x", "", "é\n,"],
    ]
    assert [row.cells["name"] for row in read_table(tmp_path / "t.csv").rows] == ["=1+1", "-cmd|x"]


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1))
def test_written_numbers_read_back_exactly(values):
    table = read_table(encode_table({"row": "r", "value": value} for value in values))
    assert [table.number(row, "value") for row in table.rows] == values


@settings(max_examples=300)
@given(st.binary() | st.text("ab1,;\t\"' .\n\r=-e€\0").map(str.encode))
def test_any_bytes_give_a_table_or_a_message(saved):
    try:
        table = read_table(saved)
    except MuslinError:
        return
    assert all(tuple(row.cells) == table.columns for row in table.rows)


@settings(max_examples=300)
@given(st.text("0123.,' -+eE$", max_size=8))
def test_any_text_has_at_most_two_readings_as_a_number(text):
    assert set(number_readings(text)) <= {".", ","}


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_a_table_is_refused_from_one_cell_past_the_limit(monkeypatch, ending):
    monkeypatch.setattr("muslin.tables.MAX_CELLS", 6)
    assert len(read_table(f"a,b{ending}1,2{ending}3,4{ending}".encode()).rows) == 2
    with pytest.raises(MuslinError, match="over the limit"):
        read_table(f"a,b{ending}1,2{ending}3,4,{ending}".encode())


@pytest.mark.parametrize(
    "saved",
    [
        "file,price,\nred.jpg,19.90,sold out\nblue.jpg,20,\ngreen.jpg,30,new\nblack.jpg,40,\n",
        "file,price,\nred.jpg,19.90,\nblue.jpg,20,old\ngreen.jpg,30,new\nblack.jpg,40,new\n",
        "Supplier,Acme,\nfile,price,\nred.jpg,1,a\nblue.jpg,2,b\ngreen.jpg,3,c\nblack.jpg,4,d\n",
    ],
)
def test_notes_in_the_margin_do_not_move_the_header(saved):
    table = read_table(saved.encode())
    assert table.columns == ("file", "price") and len(table.rows) == 4


def test_a_product_called_total_is_kept():
    assert len(read_table(b"name,colour,price\nTotal,red,10\nTotal 90,,20\n").rows) == 2


def test_a_workbooks_numbers_are_never_ambiguous():
    table = read_table(workbook([["sku", "kg"], [4006381333931, 1.234], [7, "2,5"]]))
    assert [(row.cells["sku"], table.number(row, "kg")) for row in table.rows] == [
        ("4006381333931", 1.234),
        ("7", 2.5),
    ]


def test_a_stray_cell_in_a_workbooks_far_corner_is_refused():
    with pytest.raises(MuslinError, match="over the limit"):
        read_table(workbook(CELLS, far_cell="XFD1048576"))


def test_a_heading_may_repeat_only_where_the_caller_allows_it():
    saved = b"id,image link,Image Link,image link\n7,a.jpg,b.jpg,c.jpg\n"
    [row] = read_table(saved, repeatable=["image_link"]).rows
    assert row.cells == {"id": "7", "image link": "a.jpg", "Image Link 2": "b.jpg", "image link 3": "c.jpg"}
    with pytest.raises(MuslinError, match="two columns are called 'image link'"):
        read_table(saved, repeatable=["id"])
