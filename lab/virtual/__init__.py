"""A phone that runs anywhere: a stateful WebDriverAgent server with apps of its own. It is not iOS."""
