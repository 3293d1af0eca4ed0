"""Judging translations, a model's or another tool's. Nothing here imports the training code."""
