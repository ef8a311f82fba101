"""Finds out whether this machine can run web apps. Nothing here starts or imports the browser."""

import importlib.util
import os
import shutil

from lab.virtual.errors import WdaError

SETTING = "SIMLAB_CHROMIUM"
# The headless shell comes first: it is the same engine without the browser around it, so smaller and quicker.
PROGRAMS = (
    "chromium-headless-shell",
    "chrome-headless-shell",
    "chromium",
    "chromium-browser",
    "google-chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)


class NoBrowser(WdaError):
    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(f"{cause} {remedy}")
        self.cause, self.remedy = cause, remedy


def find_chromium() -> str:
    """Returns Chromium's path. Raises NoBrowser if it or Playwright is missing."""
    if importlib.util.find_spec("playwright") is None:
        raise NoBrowser(
            "Web apps need Playwright, which is not installed.",
            "In simlab's folder, run: pip install '.[web]'",
        )
    if named := os.environ.get(SETTING):
        if path := shutil.which(named):
            return path
        raise NoBrowser(f"{SETTING} is {named!r}, which is not a program.", "Set it to Chromium's path.")
    if path := next(filter(None, map(shutil.which, PROGRAMS)), None):
        return path
    raise NoBrowser(
        "Web apps need Chromium, and there is none on PATH.",
        f"Install it (Debian: apt install chromium-headless-shell), or set {SETTING} to its path.",
    )
