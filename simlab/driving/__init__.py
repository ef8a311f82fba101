"""A session that is driven by hand: from a prompt, or one command at a time."""
