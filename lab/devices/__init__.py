"""Where sessions run: providers hand out clean devices that speak WDA."""
