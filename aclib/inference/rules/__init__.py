"""Decision rules: how the scores of a kind of head become labels and events, and how that is calibrated."""
