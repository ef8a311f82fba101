"""What the pages say, read from the store. Nothing here knows of HTTP or HTML."""
