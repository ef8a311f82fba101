"""Where the lab keeps what belongs to a user rather than to a store: keys, builds and locks."""

import os
from pathlib import Path

import platformdirs


def lab_home() -> Path:
    home = Path(os.environ.get("SIMLAB_HOME") or platformdirs.user_data_dir("simlab"))
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    return home


def lab_folder(name: str) -> Path:
    folder = lab_home() / name
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder
