"""What people write: actions, checks and tasks, and the files that hold them."""
