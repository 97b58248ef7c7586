"""Training networks and RBMs: one trainer, its batch sources, and the presets that fill in its settings."""
