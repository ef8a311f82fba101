"""Reads Maestro flows and workspaces as ordinary tasks."""
