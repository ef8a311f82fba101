"""What is done with recordings: replay, diff, flows and their way to a phone."""
