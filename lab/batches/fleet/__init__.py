"""Batches on many machines, joined by Dask distributed."""
