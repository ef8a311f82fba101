"""One session on one device: the single step through which everything acts."""
