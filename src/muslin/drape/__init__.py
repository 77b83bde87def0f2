"""Hanging fabric: testers, silhouettes, indicators, filling and rendering."""
