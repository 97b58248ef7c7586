"""Data directories, splits and corpus readers."""
