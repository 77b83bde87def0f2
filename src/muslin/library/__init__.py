"""Index catalogue pictures or fabric captures, and search them by picture."""

from muslin.library.library import Library
from muslin.library.results import Attached, Entry, Indexed, Match, Query, Summary

__all__ = ["Attached", "Entry", "Indexed", "Library", "Match", "Query", "Summary"]
