"""What every other package builds on: errors, limits, array types, events and targets."""
