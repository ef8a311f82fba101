"""The iOS process that owns the home screen, system alerts and banners."""

SPRINGBOARD = "com.apple.springboard"
