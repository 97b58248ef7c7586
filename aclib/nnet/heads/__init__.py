"""Heads: the last layer of a network, with all that depends on it."""
