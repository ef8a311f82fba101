"""The WebDriverAgent client."""
