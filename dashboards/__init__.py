"""What people look at: the viewer and reports."""
