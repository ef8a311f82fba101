"""The files of a stand-in simulator, where a real one keeps them."""

# pathlib and shutil would slow every call.
# ruff: noqa: PTH103, PTH106, PTH108, PTH110, PTH112, PTH114, PTH115, PTH119, PTH120, PTH123, PTH208
# ruff: noqa: PTH211

import os

ROOT = os.environ.get("STAND_IN_MAC", "")
LAUNCH_SERVICES = "var/db/lsd/com.apple.LaunchServices-5019-v2.csstore"
FRONT_BOARD = "Library/FrontBoard/applicationState.db"


def data_path(udid):
    return f"{ROOT}/Devices/{udid}/data"


def write(path, text):
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "w") as file:
        file.write(text)


def copy(source, target):
    if os.path.islink(source):
        os.symlink(os.readlink(source), target)
    elif os.path.isdir(source):
        os.makedirs(target)
        for name in os.listdir(source):
            copy(f"{source}/{name}", f"{target}/{name}")
    else:
        with open(source, "rb") as original, open(target, "wb") as file:
            file.write(original.read())


def remove(path):
    if os.path.isdir(path) and not os.path.islink(path):
        for name in os.listdir(path):
            remove(f"{path}/{name}")
        os.rmdir(path)
    elif os.path.lexists(path):
        os.unlink(path)


def boot(udid, *, first):
    """iOS writes its own absolute path into registries, which it makes again only if they are missing."""
    data = data_path(udid)
    for registry in (LAUNCH_SERVICES, FRONT_BOARD):
        if not os.path.exists(f"{data}/{registry}"):
            write(f"{data}/{registry}", udid)
    if first:
        write(f"{data}/Library/SpringBoard/Wallpaper.plist", f"<plist><string>{data}/Media</string></plist>")
        write(f"{data}/Media/DCIM/100APPLE/IMG_0001.JPG", "A waterfall")
        write(f"{data}/Library/AddressBook/AddressBook.sqlitedb", "John Appleseed")
        os.symlink(f"{ROOT}/Logs/{udid}", f"{data}/Library/Logs")


def registered_home(udid):
    """The simulator in whose folder LaunchServices believes Apple's apps to keep their data."""
    with open(f"{data_path(udid)}/{LAUNCH_SERVICES}") as file:
        return file.read()


def install(udid, bundle):
    target = (
        f"{data_path(udid)}/Containers/Bundle/Application/{os.urandom(8).hex()}/{os.path.basename(bundle)}"
    )
    copy(bundle, target)
    return target


def make_containers(udid):
    kinds = ("Data/Application", "Shared/AppGroup")
    folders = [f"{data_path(udid)}/Containers/{kind}/{os.urandom(8).hex()}" for kind in kinds]
    for folder in folders:
        write(f"{folder}/.com.apple.mobile_container_manager.metadata.plist", "<plist/>")
        for name in ("Documents", "Library/Caches", "Library/Preferences", "tmp"):
            os.makedirs(f"{folder}/{name}")
    return folders


def records_of(udid, app):
    """What iOS keeps about an app until it is uninstalled: notifications, downloads and search entries."""
    folders = ("UserNotifications", "Caches/com.apple.nsurlsessiond/Downloads", "Spotlight/CoreSpotlight")
    return [f"{data_path(udid)}/Library/{folder}/{app}" for folder in folders]
