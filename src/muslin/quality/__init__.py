"""Scores, trivial baselines and the report."""
