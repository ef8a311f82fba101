"""Clinic: an app with a real back end and synthetic patients, on which instructions can be planted."""
