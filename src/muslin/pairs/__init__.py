"""Paired pictures to train and score on: found in the usual layouts, or made from a shop export."""

from muslin.pairs.find import Pair, PairSet, find_pairs

__all__ = ["Pair", "PairSet", "find_pairs"]
