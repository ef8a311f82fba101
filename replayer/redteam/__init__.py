"""Proves a scope against instructions planted in the Clinic app."""
