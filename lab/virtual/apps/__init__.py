"""The built-in apps."""
