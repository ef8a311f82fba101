"""From a WebDriverAgent page source to a screen, its digest, and the one element a target means."""
