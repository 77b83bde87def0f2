"""Read a product table as the shop's platform wrote it."""

import html
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import product as combinations

from muslin.catalogue.products import Catalogue, Product, Variant, assemble
from muslin.catalogue.references import split_pictures
from muslin.errors import MuslinError
from muslin.tables import Row, Table, fold

PRODUCT_COLUMNS = ("product id", "product code", "parent sku", "handle", "product", "sku")
"""Headings that can mean nothing but a product."""

_LIKELY_PRODUCT_COLUMNS = (*PRODUCT_COLUMNS, "style", "article", "item", "id", "name")
_CATEGORY_COLUMNS = ("category", "type", "product type", "product category", "categories")
# What the shop pays for its goods must not travel with search results.
_COST_COLUMNS = ("cost per item", "cost", "cost of goods sold", "cost of goods")
_MAGENTO_PICTURES = ("base_image", "additional_images", "small_image", "thumbnail_image")
# Shopify fills these on a product's first row only.
_SHOPIFY_PRODUCT_COLUMN = re.compile(
    r"(title|body \(html\)|description|vendor|(standardized |custom )?product (category|type)|type|tags"
    r"|status|published.*|gift card|collection|seo .*|option\d name|included / .*|google shopping / .*"
    r"|.*product\.metafields.*)"
)
_SHOPIFY_GALLERY = ("image src", "image source", "product image url")

REPEATABLE = (
    "additional_image_link",
    "additional image link",
    "shipping",
    "tax",
    "product_highlight",
    "product_detail",
)
"""Headings that a Google Merchant feed may put over several columns."""

Cells = dict[str, str]


def read_export(table: Table, product_column: str | None = None) -> Catalogue:
    """The products of a Magento, Shopify, WooCommerce or Google Merchant export, or of the user's own table.

    In the user's own, `product_column` or a usual heading names the product, and any cell may list pictures.
    """
    if product_column is None:
        for platform, keys, marks, read in (
            ("Magento", ("sku",), ("base_image",), _magento),
            ("Shopify", ("handle", "url handle"), _SHOPIFY_GALLERY, _shopify),
            ("WooCommerce", ("sku", "id"), ("regular price", "parent"), _woocommerce),
            ("Google Merchant", ("id",), ("image_link",), _google_merchant),
        ):
            is_marked = table.column(*marks) and (platform != "WooCommerce" or table.column("images"))
            if is_marked and (key := table.column(*keys)):
                return Catalogue(platform, key, tuple(read(table, key)), table.separator)
    key = table.column(*([product_column] if product_column else _LIKELY_PRODUCT_COLUMNS))
    if key is None and product_column:
        raise MuslinError(f"it has no column {product_column!r}. It has: {', '.join(table.columns)}.")
    if key is None:
        raise MuslinError("no column names the product. Head one 'product', 'sku' or 'handle'.")
    products = tuple(_own_table(table, key))
    if not any(product.pictures for product in products):
        raise MuslinError("no cell names a picture. Add a column of picture files or addresses.")
    return Catalogue(None, key, products, table.separator)


def _magento(table: Table, sku: str) -> Iterator[Product]:
    """A configurable product's row lists its simple products, which are its variants."""
    rows: dict[str, Row] = {}
    # Rows for a store view only translate the default row.
    for row in sorted(table.rows, key=lambda row: bool(table.text(row, "store_view_code"))):
        rows.setdefault(row.cells[sku], row)
    rows.pop("", None)
    variations, attributes = table.column("configurable_variations"), table.column("additional_attributes")
    hidden = {variations, attributes, *map(table.column, ("configurable_variation_labels", *_COST_COLUMNS))}
    picture_columns = list(filter(None, map(table.column, _MAGENTO_PICTURES)))

    def pictures(row: Row) -> tuple[str, ...]:
        return _pictures(row.cells[column] for column in picture_columns)

    def cells(row: Row) -> Cells:
        packed = _pairs(row.cells.get(attributes or "", ""))
        packed.pop("cost", None)
        return packed | {column: text for column, text in row.cells.items() if text and column not in hidden}

    children = {
        name: [_pairs(part) for part in re.split(r"\|(?=sku=)", row.cells.get(variations or "", "")) if part]
        for name, row in rows.items()
    }
    are_children = {child.get("sku") for listed in children.values() for child in listed}
    for name, row in rows.items():
        if name in are_children:
            continue
        variants = []
        for options in children[name] or [{"sku": name}]:
            own = rows.get(options.get("sku", ""), row)
            merged = cells(row) | cells(own)
            leading = {
                "title": html.unescape(table.text(row, "name")),
                "price": merged.get("price", ""),
                **options,
            }
            variants.append(Variant(own.line, options.get("sku", ""), _led(leading, merged), pictures(own)))
        yield assemble(name, variants, pictures(row), _category(table.text(row, "categories"), "/"))


def _pairs(text: str) -> Cells:
    """Magento's "size=XS,color=Black". A value may be in quotes, and may itself hold commas."""
    parts = (part.partition("=") for part in re.split(r",(?=\w+=)", text))
    return {name: value.strip('"').replace('"|"', "|") for name, _, value in parts if value}


def _shopify(table: Table, handle: str) -> Iterator[Product]:
    """A product's rows share a handle. Each may hold a variant, a picture of the gallery, or both."""
    gallery = table.column(*_SHOPIFY_GALLERY) or ""
    inherited = [column for column in table.columns if _SHOPIFY_PRODUCT_COLUMN.fullmatch(fold(column))]
    options = _option_columns(table, "option{} name", "option{} value")
    price, sku = table.column("variant price", "price"), table.column("variant sku", "sku")
    picture = table.column("variant image", "variant image url")
    hidden = {gallery, *map(table.column, ("image position", "image alt text", *_COST_COLUMNS))}
    hidden.update(*options)
    for name, rows in _grouped(table.rows, handle).items():
        common = {column: next(filter(None, (row.cells[column] for row in rows)), "") for column in inherited}
        telling = [price, sku, *(value for _, value in options)]
        variants = []
        for row in [row for row in rows if any(map(row.cells.get, filter(None, telling)))] or rows[:1]:
            merged = common | _filled(row.cells)
            chosen = {merged[option]: row.cells[value] for option, value in options if merged.get(option)}
            # A product with no options has this stand-in.
            chosen = {option: value for option, value in chosen.items() if value != "Default Title"}
            leading = {
                "title": common.get(table.column("title") or "", ""),
                "price": merged.get(price or "", ""),
            }
            kept = {column: text for column, text in merged.items() if column not in hidden}
            cells = _led(leading | _apart_from(chosen, table), kept)
            own = _pictures([row.cells.get(picture or "", "")])
            variants.append(Variant(row.line, "/".join(chosen.values()), cells, own))
        kind = common.get(table.column("type") or "") or common.get(
            table.column("product category") or "", ""
        )
        yield assemble(name, variants, _pictures(row.cells[gallery] for row in rows), _category(kind, ">"))


def _woocommerce(table: Table, _: str) -> Iterator[Product]:
    """A variation's `Parent` is its product's SKU, or "id:" and its ID. Empty cells mean the product's."""
    sku, number, parent, images, title, price = (
        table.column(name) or "" for name in ("sku", "id", "parent", "images", "name", "regular price")
    )
    options = _option_columns(table, "attribute {} name", "attribute {} value(s)")
    hidden = {images, *map(table.column, _COST_COLUMNS)}
    hidden.update(column for column in table.columns if re.fullmatch(r"attribute \d+ .*", fold(column)))

    def attributes(row: Row) -> Cells:
        return {row.cells[option]: row.cells[value] for option, value in options if row.cells[option]}

    def name_of(row: Row) -> str:
        return row.cells.get(sku) or row.cells.get(number) or row.cells.get(title) or f"line {row.line}"

    tops = [row for row in table.rows if not row.cells.get(parent)]
    names = {f"id:{row.cells.get(number)}": name_of(row) for row in tops}
    families: dict[str, list[Row]] = {name_of(row): [row] for row in tops}
    for row in table.rows:
        if reference := row.cells.get(parent):
            # An export of variations alone has no row for their product, so the first stands in.
            families.setdefault(names.get(reference, reference.removeprefix("id:")), [row]).append(row)
    for name, (top, *variations) in families.items():
        variants = []
        for row in variations or [top]:
            merged = _filled(top.cells) | _filled(row.cells)
            kept = {column: text for column, text in merged.items() if column not in hidden}
            leading = {"title": top.cells.get(title, ""), "price": merged.get(price, "")}
            own = _pictures([row.cells[images]]) if variations else ()
            # A variation that leaves an attribute empty is sold in each of its product's values.
            choices = {
                option: [value] if value else re.split(r"(?<!\\), *", attributes(top).get(option, ""))
                for option, value in attributes(row).items()
            }
            for values in combinations(*choices.values()):
                chosen = attributes(top) | dict(zip(choices, values, strict=True))
                cells = _led(leading | _apart_from(chosen, table), kept)
                variants.append(Variant(row.line, "/".join([name_of(row), *values]), cells, own))
        yield assemble(
            name, variants, _pictures([top.cells[images]]), _category(table.text(top, "categories"), ">")
        )


def _google_merchant(table: Table, item: str) -> Iterator[Product]:
    """Each row is a variant, and those of one product share an `item_group_id`."""
    group = table.column("item_group_id") or ""
    picture_columns = [column for column in table.columns if re.search("image.?link", fold(column))]
    picture_columns.sort(key=lambda column: column != table.column("image_link"))
    first = list(filter(None, map(table.column, ("title", "price", "color", "size"))))
    hidden = set(map(table.column, _COST_COLUMNS))
    families: dict[str, list[Row]] = defaultdict(list)
    for row in table.rows:
        families[row.cells.get(group) or row.cells[item]].append(row)
    families.pop("", None)
    for name, rows in families.items():
        variants = [
            Variant(
                row.line,
                row.cells[item],
                {column: row.cells[column] for column in (*first, *table.columns) if column not in hidden},
                _pictures(row.cells[column] for column in picture_columns),
            )
            for row in rows
        ]
        kind = table.text(rows[0], "product_type") or table.text(rows[0], "google_product_category")
        yield assemble(name, variants, (), _category(kind, ">"))


def _own_table(table: Table, key: str) -> Iterator[Product]:
    """Each row is a variant, except that one with nothing but pictures adds those to its product."""
    category, sku = table.column(*_CATEGORY_COLUMNS), table.column("sku")
    for row in table.rows:
        if not row.cells[key] and any(map(split_pictures, row.cells.values())):
            raise MuslinError(f"line {row.line} has pictures but no {key}. Fill that in.")
    for name, rows in _grouped(table.rows, key).items():
        variants: list[Variant] = []
        gallery: list[str] = []
        for row in rows:
            named = {column: split_pictures(text) for column, text in row.cells.items()}
            pictures = tuple(dict.fromkeys(picture for listed in named.values() for picture in listed))
            if variants and all(named[column] or column == key for column in _filled(row.cells)):
                gallery += pictures
            else:
                own_key = row.cells[sku] if sku and sku != key else "".join(pictures[:1])
                variants.append(Variant(row.line, own_key, row.cells, pictures))
        kinds = (fold(row.cells[category]) for row in rows) if category else ()
        yield assemble(name, variants, gallery, next(filter(None, kinds), ""))


def _grouped(rows: Iterable[Row], column: str) -> dict[str, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        if row.cells[column]:
            groups[row.cells[column]].append(row)
    return groups


def _option_columns(table: Table, name: str, value: str) -> list[tuple[str, str]]:
    """The numbered pairs of columns that hold an option's name and its value."""
    spelled = {fold(column): column for column in table.columns}
    pairs = ((name.format(number), value.format(number)) for number in range(1, len(table.columns)))
    return [(spelled[a], spelled[b]) for a, b in pairs if a in spelled and b in spelled]


def _apart_from(options: Cells, table: Table) -> Cells:
    """Options as columns. One that is named like a column of the export, such as "Type", gets a prefix."""
    taken = {"title", "price", *map(fold, table.columns)}
    return {f"option {name}" if fold(name) in taken else name: value for name, value in options.items()}


def _led(leading: Cells, others: Cells) -> Cells:
    """The cells that people look for first, then the others."""
    taken = set(map(fold, leading))
    return leading | {column: text for column, text in others.items() if fold(column) not in taken}


def _filled(cells: Cells) -> Cells:
    return {column: text for column, text in cells.items() if text}


def _pictures(cells: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for cell in cells for name in split_pictures(cell, any_address=True)))


def _category(paths: str, step: str) -> str:
    """The last step of the first of a cell's paths: "hoodies" for "Men > Hoodies, Sale"."""
    return fold(paths.split(",")[0].rpartition(step)[2])
