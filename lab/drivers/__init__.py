"""The protocol through which a session reads and drives a device, and its WDA implementation."""
