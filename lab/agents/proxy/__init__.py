"""`simlab record`: a WDA in front of a WDA, which turns any client's commands into recorded steps."""
