"""The WebDriverAgent protocol, spoken on behalf of a phone."""
