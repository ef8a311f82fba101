"""Physical phones, and virtual ones that stand in for them. No provider hands these out."""
