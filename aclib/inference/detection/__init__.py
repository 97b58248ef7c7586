"""Timed events in recordings and live streams."""
