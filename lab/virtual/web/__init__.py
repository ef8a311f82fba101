"""Web apps: a URL in Chromium, behind the app protocol. It is not Safari."""
