"""Models in other runtimes."""
