"""Apple simulators: cloned from a template for each session, with WebDriverAgent started on them."""
