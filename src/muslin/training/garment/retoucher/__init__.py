"""The network that finds scraps in a draft and colours its hidden cloth, and what it learns from."""
