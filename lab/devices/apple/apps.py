"""What `simctl listapps` says is installed on a simulator."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

# It prints an old-style property list, which plistlib does not read. Its indentation is regular, and it
# gives each folder as a URL, which needs none of that format's escapes.
_APP = re.compile(r'    "?([\w.-]+)"? = +\{')
_FOLDER = re.compile(r'        (Bundle|DataContainer) = "file://(/[^"]*)";')
_GROUP = re.compile(r'            "?([\w.-]+)"? = "file://(/[^"]*)";')


@dataclass(slots=True)
class InstalledApp:
    bundle: Path | None = None
    data: Path | None = None
    groups: dict[str, Path] = field(default_factory=dict)


def read_apps(listing: str) -> dict[str, InstalledApp]:
    """Returns the apps by bundle id. Unlike `simctl get_app_container`, it knows Apple's own too."""
    apps: dict[str, InstalledApp] = {}
    app = InstalledApp()
    for line in listing.splitlines():
        if named := _APP.fullmatch(line):
            app = apps[named[1]] = InstalledApp()
        elif group := _GROUP.fullmatch(line):
            app.groups[group[1]] = Path(unquote(group[2]))
        elif (folder := _FOLDER.fullmatch(line)) and folder[1] == "Bundle":
            app.bundle = Path(unquote(folder[2]))
        elif folder:
            app.data = Path(unquote(folder[2]))
    return apps
