"""The `fill` recipe: a small network from a drape's outline to its surface."""
