"""The `explore` agent: walks an app with no model and reports what it finds."""
