"""What a session sees, and when a screen can be trusted."""
