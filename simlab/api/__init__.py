"""The Python API. Import its names from `simlab` itself."""
