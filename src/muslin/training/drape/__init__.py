"""The small models that read drape photos, trained on simulated drapes: python -m muslin.training.drape."""
