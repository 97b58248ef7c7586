"""The rule for classes that exclude each other: one label for a clip, and one event at a time."""
