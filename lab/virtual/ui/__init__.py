"""The widget kit that the built-in apps are written in."""
