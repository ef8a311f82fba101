"""A lab for iOS agents."""
