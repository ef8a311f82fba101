"""`simctl clone` also copies absolute paths, through which a clone would use its source's files."""

import os
from pathlib import Path

# iOS makes these again at the next boot.
REGISTRIES = ("var/db/lsd/com.apple.LaunchServices-*.csstore*", "Library/FrontBoard/applicationState.db*")


def repair_clone(data: Path, source_udid: str, udid: str) -> None:
    """Points the links and property lists of a clone that has not booted at its own folders."""
    for folder, folders, files in os.walk(data):
        for path in (Path(folder, name) for name in (*folders, *files)):
            if path.is_symlink():
                if source_udid in (target := str(path.readlink())):
                    path.unlink()
                    path.symlink_to(target.replace(source_udid, udid))
            elif (
                path.suffix == ".plist"
                and path.is_file()
                and source_udid.encode() in (held := path.read_bytes())
            ):
                # UDIDs are all of one length, so the offsets in a binary list stay right.
                mode = path.stat().st_mode
                path.unlink()  # It may be read-only.
                path.write_bytes(held.replace(source_udid.encode(), udid.encode()))
                path.chmod(mode)
    for pattern in REGISTRIES:  # Only now can no link lead these into the source.
        for path in data.glob(pattern):
            path.unlink()
