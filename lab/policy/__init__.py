"""What a session may do. Guards only ever narrow it."""
