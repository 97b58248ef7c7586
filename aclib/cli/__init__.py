"""One module per stage: options, open, call, write."""
