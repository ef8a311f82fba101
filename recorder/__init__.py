"""The recorded values and their SQLite store."""

DEFAULT_DB = "simlab.db"
