"""A shop's products, variants and pictures, read from its export or its folders for `index` and `curate`."""

from muslin.catalogue.exports import PRODUCT_COLUMNS, REPEATABLE, read_export
from muslin.catalogue.folders import folder_name, name_prefix
from muslin.catalogue.products import Catalogue, Product, Variant
from muslin.catalogue.references import FileFinder, find_pictures

__all__ = [
    "PRODUCT_COLUMNS",
    "REPEATABLE",
    "Catalogue",
    "FileFinder",
    "Product",
    "Variant",
    "find_pictures",
    "folder_name",
    "name_prefix",
    "read_export",
]
