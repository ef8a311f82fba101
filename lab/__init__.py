"""Devices, screens, policy, sessions, agents and batches."""
