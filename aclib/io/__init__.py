"""Audio, archives, streams, tables and model files."""
