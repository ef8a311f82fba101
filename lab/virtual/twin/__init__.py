"""Twins: an app rebuilt from its recordings, and the phone that serves it."""
