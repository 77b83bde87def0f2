"""Label the training pictures once, with a model far larger than the ones that ship."""
