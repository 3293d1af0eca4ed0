"""Pretrained networks and their weights, for training and evaluation alike."""
