"""Turns a list of marks into a PNG."""
