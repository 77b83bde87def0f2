"""Index a shop's products or a lab's fabrics, and search them by picture or by words."""

from muslin.library.library import Library
from muslin.library.results import Attached, Entry, Found, Indexed, Match, NotFound, Product, Query, Summary

__all__ = [
    "Attached",
    "Entry",
    "Found",
    "Indexed",
    "Library",
    "Match",
    "NotFound",
    "Product",
    "Query",
    "Summary",
]
