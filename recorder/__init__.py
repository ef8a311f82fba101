"""The recorded values and their SQLite store."""
