"""Builds twins from recordings and from saved page sources."""
