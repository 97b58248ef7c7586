"""The layers that networks are lists of."""
