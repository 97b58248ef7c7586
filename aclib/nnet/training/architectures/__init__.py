"""Architectures: named presets, each a list of layers with the defaults to train it by."""
