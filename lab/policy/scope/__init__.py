"""Limits a session to values declared before any screen is read, and reads the record back afterwards."""
