"""The phone that Python code holds, and such code as an agent. Import its names from `simlab`."""
