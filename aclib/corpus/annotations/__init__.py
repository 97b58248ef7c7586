"""Annotations of recordings, timed or not, in any of the tools' formats."""
