"""Pairs with exact truth: patterns drafted from measurements and worn in real poses, and creased cloth."""
