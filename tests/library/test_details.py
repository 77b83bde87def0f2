import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from muslin import MuslinError, UsageError
from muslin.library import Library

TABLE = """Spring range;;;

Code;Image;Price (EUR);Fibre
007;https://shop.example/img/RED.PNG?w=200;19,90;Wool
008;C:\\photos\\green.png;1.250,00;Wool and silk
009;blue;45;Crêpe
010;mauve.png;5;Linen
""".encode("cp1252")


def names(found):
    return sorted(item.name for item in found)


def test_a_spreadsheets_rows_find_their_pictures_and_keep_their_text(shop):
    attached = shop.attach(TABLE)
    assert (attached.key, attached.entries, attached.unmatched_lines) == ("Image", 3, (7,))
    [blue] = shop.entries("name=blue")
    assert blue.details == {"Code": "009", "Image": "blue", "Price (EUR)": "45", "Fibre": "Crêpe"}


def test_conditions_choose_entries_and_matches(shop, drawn):
    shop.attach(TABLE)
    for where, expected in [
        ("price<50", ["blue", "red"]),
        ("price >= 1250", ["green"]),
        ("price=19.9", ["red"]),
        ("FIBRE=wool", ["red"]),
        ("fibre~wool", ["green", "red"]),
        ("fibre=wool|CRÊPE", ["blue", "red"]),
        ("fibre!=wool", ["blue", "green", "yellow"]),
        (["fibre~wool", "price<50"], ["red"]),
        ("fibre=' OR 1=1 --", []),
    ]:
        assert names(shop.entries(where)) == expected
        assert names(shop.search(drawn.garment("red"), raw=True, where=where)) == expected


def test_numbers_with_a_unit_are_compared_in_the_filters_unit(shop):
    shop.attach("name;weight;width;fibre\nred;120 g/m²;1,5 m;wool\nblue;95,5g/m2;140 cm;silk\n".encode())
    assert names(shop.entries("weight<100")) == ["blue"]
    assert names(shop.entries("weight>=100")) == ["red"]
    assert names(shop.entries("width<1.45 m")) == names(shop.entries("width<145cm")) == ["blue"]
    with pytest.raises(UsageError, match="Say which unit"):
        list(shop.entries("width<2"))
    with pytest.raises(UsageError, match="fibre holds none"):
        list(shop.entries("fibre<2"))


def test_an_exponent_is_no_unit(shop):
    shop.attach(b"name,price\nred,1.99e+01\nblue,1.2455E+03\n")
    assert names(shop.entries("price<20")) == ["red"]


def test_a_second_table_changes_only_its_own_columns(shop):
    shop.attach(b"name,price,fibre\nred,5,wool\nblue,6,silk\n")
    shop.attach(b"name,Price,stock\nred,,3\n")
    assert [entry.details for entry in shop.entries("name=red|blue")] == [
        {"name": "blue", "price": "6", "fibre": "silk"},
        {"name": "red", "fibre": "wool", "stock": "3"},
    ]


def test_codes_that_lost_their_zeros_and_paths_with_one_stem_find_the_right_picture(tmp_path, drawn):
    for path in ("a/front.png", "b/front.png", "b/00123.png"):
        (tmp_path / "in" / path).parent.mkdir(parents=True, exist_ok=True)
        drawn.garment("red").save(tmp_path / "in" / path)
    with Library(tmp_path / "shop") as shop:
        shop.index(garments=tmp_path / "in")
        shop.attach(b"file,price\nb/front.png,2\na/front.png,1\n123,3\n")
        prices = {"/".join(e.path.parts[-2:]): e.details["price"] for e in shop.entries()}
    assert prices == {"a/front.png": "1", "b/front.png": "2", "b/00123.png": "3"}


def test_a_fabrics_columns_filter_it_and_pass_to_its_new_captures(mill, captures, drawn):
    mill.attach(b"fabric,weight\ndenim,400\npoplin,120\n")
    drawn.drape("denim", 0.5).save(captures / "denim" / "new.png")
    mill.index(fabrics=captures)
    [match] = mill.search(drawn.drape("denim", 0.5), where="weight>200")
    assert (match.path.name, match.details["weight"]) == ("new.png", "400")
    assert mill.search(drawn.drape("denim"), where="weight>900") == []


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (b"name,price\nmauve,1\n", "no row names an entry"),
        (b"name,price\nred,1\nred,2\n", "lines 2 and 3 differ about 'red'"),
        (b"this,that\nred,blue\nblue,red\n", "Choose one with `key`"),
    ],
)
def test_an_ambiguous_table_is_refused_with_its_cause(shop, table, message):
    with pytest.raises(MuslinError, match=message):
        shop.attach(table)
    assert shop.summary().columns == ()


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("colour=red", "It has: name"),
        ("wool", "compares nothing"),
        ("size<big", "plain"),
        ("price<5", "may mean"),
    ],
)
def test_a_condition_that_cannot_be_decided_is_refused(shop, where, message):
    shop.attach(b"name;price;size\nred;1,234;2\n")
    with pytest.raises(UsageError, match=message):
        list(shop.entries(where))


@settings(max_examples=200, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(["name", "price", *"<>=!~|,.'\" 1e\0\udc80"]), max_size=6).map("".join))
def test_any_condition_gives_entries_or_a_message(shop, where):
    if not shop.summary().columns:
        shop.attach(TABLE)
    try:
        assert len(list(shop.entries(where))) <= 4
    except UsageError as error:
        assert "filter" in str(error)


@pytest.mark.parametrize("cell", ["45,-", "45.--", "CHF 45.-", "US$45", "From 45", "ab 45,00 €", "45 zł"])
def test_a_price_is_read_however_it_is_written(shop, cell):
    shop.attach(f"name;price\nred;{cell}\nblue;60\n".encode())
    assert names(shop.entries(["price>44.9", "price<45.1"])) == ["red"]


def test_weights_from_two_tables_are_compared_in_one_unit(shop):
    shop.attach(b"file,weight\nred.jpg,120 g\n")
    shop.attach(b"file,weight\nblue.jpg,1.2 kg\n")
    assert names(shop.entries("weight<150 g")) == names(shop.entries("weight<=0.12kg")) == ["red"]
    with pytest.raises(UsageError, match="Say which unit"):
        list(shop.entries("weight<150"))


def test_currencies_are_never_compared_with_each_other(shop):
    shop.attach("file,price\nred.jpg,$40\nblue.jpg,¥4000\ngreen.jpg,£45\n".encode())
    with pytest.raises(UsageError, match="Say which unit"):
        list(shop.entries("price<50"))
    assert names(shop.entries("price<£50")) == ["green"]


def test_a_cell_that_is_not_one_number_is_named_rather_than_dropped(shop):
    shop.attach(b"name,price\nred,10 to 20\nblue,5\n")
    with pytest.raises(UsageError, match="'10 to 20' for red"):
        list(shop.entries("price<50"))
    assert names(shop.entries(["name!=red", "price<50"])) == ["blue"]
