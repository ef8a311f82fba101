"""Cuts a failing session down to the steps that make it fail."""
