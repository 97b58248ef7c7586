"""Learn to recognise sounds in recordings and videos."""

__version__ = "0.1.0"
