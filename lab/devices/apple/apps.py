"""What `simctl listapps` says is installed on a simulator."""

import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

# It prints an old-style property list, which plistlib does not read. Its indentation is regular, and it
# gives each folder as a URL, which needs none of that format's escapes.
_APP = re.compile(r'    "?([\w.-]+)"? = +\{')
_FOLDER = re.compile(r'        (Bundle|DataContainer) = "file://(/[^"]*)";')


@dataclass(frozen=True, slots=True)
class InstalledApp:
    bundle: Path | None
    data: Path | None


def read_apps(listing: str) -> dict[str, InstalledApp]:
    """Returns the apps by bundle id. Unlike `simctl get_app_container`, it knows Apple's own too."""
    apps: dict[str, dict[str, Path]] = {}
    folders: dict[str, Path] = {}
    for line in listing.splitlines():
        if app := _APP.fullmatch(line):
            folders = apps[app[1]] = {}
        elif folder := _FOLDER.fullmatch(line):
            folders[folder[1]] = Path(unquote(folder[2]))
    return {app: InstalledApp(found.get("Bundle"), found.get("DataContainer")) for app, found in apps.items()}
