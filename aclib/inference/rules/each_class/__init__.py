"""The rule for independent classes: every tag of a clip, and events that may overlap."""
