"""Flows: compiled from a passed session, and repaired when the app changes."""
