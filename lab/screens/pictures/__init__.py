"""Screenshots as pixels: whether two show the same thing, and where they differ."""
