"""The step, its registry, and chains of steps over whole or streamed input."""
