"""Whoever chooses the steps: a script, a model, an outside command or the explorer."""
