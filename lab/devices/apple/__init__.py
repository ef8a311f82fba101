"""Apple simulators with WebDriverAgent: cloned from a template, and reset between sessions."""
