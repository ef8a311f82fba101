"""The commands that start and stop apps, and change the device."""

from lab.errors import BadInput
from lab.tasks.maestro.command import Command, command
from lab.tasks.maestro.files import section_in, texts_in
from lab.tasks.maestro.findings import Placed
from lab.tasks.placeholders import Unquoted, escape
from lab.tasks.web import is_web_app

_SERVICES = {
    **{
        name: name
        for name in ("all", "calendar", "contacts", "microphone", "motion", "photos", "reminders", "siri")
    },
    "medialibrary": "media-library",
    "location": "location-always",
}
_BEYOND_SIMCTL = ("camera", "faceid", "health", "homekit", "speech", "usertracking")
_ANSWERS = {
    "allow": True,
    "always": True,
    "inuse": True,
    "limited": True,
    "yes": True,
    "deny": False,
    "no": False,
    "never": False,
    "unset": None,
}
_ORIENTATIONS = {"portrait": "portrait", "landscapeleft": "landscape", "landscaperight": "landscape"}
_MEDIA = (".png", ".jpg", ".jpeg", ".gif", ".mp4")


@command("launchApp", "url clearState clearKeychain stopApp permissions arguments", main="appId", bare=True)
def _launch(c: Command) -> None:
    app, clears = c.app(), c.flag("clearState")
    page = app if is_web_app(app) and app != c.flow.app else None
    app = escape(c.flow.app if page else app)
    arguments = _arguments(c)
    if clears:
        c.add("terminate", app)
    if c.flag("clearKeychain"):
        c.add("reset", "keychain")
    if clears:
        c.add("reset", {"what": "data", "app": app})
    if c.fields.get("permissions") is not None:
        _permissions(c, app)
    elif not c.on_web:
        # Maestro's default. It is optional, since a device that the lab does not manage cannot do it.
        c.add("permission", {"service": "all", "app": app}, optional=True)
        c.flow.notifications.setdefault("default", c.location)
    c.add("open", {"app": app, "fresh": c.flag("stopApp", True), "arguments": arguments})
    if page:
        c.flow.values.note_origins(page)
        c.add("open_url", escape(page))


def _arguments(c: Command) -> list[str]:
    """As Maestro does, it puts a dash before each name, unless the value is a boolean."""
    section, words = section_in(c.fields, "arguments"), []
    for name, value in section.items():
        is_boolean = isinstance(value, Unquoted) and value.lower() in ("true", "false")
        key = c.flow.values.evaluate(name, c.context.env, section.locations[name], c.steps).plain
        words.append(key if is_boolean or key.startswith("-") else f"-{key}")
        words.append(value.lower() if is_boolean else c.value(name, section).template)
    return words


@command("setPermissions", "appId url permissions")
def _set_permissions(c: Command) -> None:
    if not c.fields.get("permissions"):
        raise BadInput("`setPermissions` needs `permissions`")
    _permissions(c, escape(c.app()))


def _permissions(c: Command, app: str) -> None:
    section = section_in(c.fields, "permissions")
    whose = {} if is_web_app(app) else {"app": app}
    for name in sorted(section, key=lambda name: name != "all"):
        answer = c.choice(name, _ANSWERS, "unset", section)
        key, grant, location = name.lower(), _ANSWERS[answer], section.locations[name]
        if key == "notifications" or (key == "all" and "notifications" not in section):
            c.flow.notifications.setdefault({True: "allow", False: "deny", None: "unset"}[grant], location)
        if key in _BEYOND_SIMCTL:
            c.note(f"simctl cannot set `{name}`, so the flow has to answer its alert", name, section)
        elif key in _SERVICES:
            service = {"inuse": "location", "limited": "photos-add"}.get(answer, _SERVICES[key])
            if grant is None:
                c.add("reset", {"what": service} | whose)
            else:
                c.add("permission", {"service": service, "grant": grant} | whose)
        elif key != "notifications":
            c.note(f"`{name}` is not a permission of iOS, and has no effect, as in Maestro", name, section)


@command("stopApp killApp", main="appId", bare=True)
def _stop(c: Command) -> None:
    c.add("terminate", escape(c.app()))


@command("clearState", main="appId", bare=True)
def _clear_state(c: Command) -> None:
    app = escape(c.app())
    c.add("terminate", app)
    c.add("reset", {"what": "data", "app": app})


@command("clearKeychain", bare=True)
def _clear_keychain(c: Command) -> None:
    c.add("reset", "keychain")


@command("openLink openBrowser", "browser autoVerify", main="link")
def _open_link(c: Command) -> None:
    """`browser` and `autoVerify` are for Android."""
    link = c.value("link")
    c.flow.values.note_origins(link.known or link.template)
    if link.unset and (link.known or "").startswith("undefined"):
        c.add("open_url", c.known("link", "unset:"))
    else:
        c.add("open_url", link.template if link.known and ":" in link.known else link.plain)


@command("setLocation", "latitude longitude")
def _set_location(c: Command) -> None:
    for key in ("latitude", "longitude"):
        c.raw(key)
    c.add("device", {key: c.number(key, 0) for key in ("latitude", "longitude")})


@command("travel", "points speed")
def _travel(c: Command) -> None:
    points = [point.split(",") for point in texts_in(c.fields, "points")]
    if not points or any(len(point) != 2 for point in points):
        raise BadInput("`travel` needs `points`, each written as LATITUDE, LONGITUDE")
    c.note("`travel` moves from point to point at once, whatever its `speed`")
    for latitude, longitude in points:
        c.add("device", {"latitude": latitude.strip(), "longitude": longitude.strip()})


@command("setOrientation", main="orientation")
def _set_orientation(c: Command) -> None:
    c.raw("orientation")
    way = c.choice(
        "orientation", _ORIENTATIONS, "portrait", hint="PORTRAIT, LANDSCAPE_LEFT or LANDSCAPE_RIGHT"
    )
    if way == "landscaperight":
        c.note("the device turns to the left: there is one landscape")
    c.add("device", {"orientation": _ORIENTATIONS[way]})


@command("setDarkMode", main="value")
def _set_dark_mode(c: Command) -> None:
    c.raw("value")
    dark = c.choice("value", ("enabled", "disabled"), "enabled") == "enabled"
    c.add("device", {"appearance": "dark" if dark else "light"})


@command("toggleDarkMode", bare=True)
def _toggle_dark_mode(c: Command) -> None:
    for style in ("light", "dark"):
        c.add("device", {"appearance": style})
    c.steps = [{"if": {"appearance": "dark"}, "then": c.steps[:1], "else": c.steps[1:], "timeout": 0}]


@command("assertDarkMode assertLightMode", bare=True)
def _assert_appearance(c: Command) -> None:
    c.add("appearance", "dark" if c.name == "assertDarkMode" else "light", timeout=0)


@command("setAirplaneMode toggleAirplaneMode", main="value", bare=True)
def _airplane_mode(c: Command) -> None:
    c.note(f"`{c.name}` does nothing on iOS, as in Maestro")


@command("addMedia", main="files")
def _add_media(c: Command) -> None:
    if not (names := texts_in(c.fields, "files")):
        raise BadInput("`addMedia` needs a list of files")
    for path in map(c.file, names):
        if path.suffix.lower() not in _MEDIA:
            raise Placed(c.location, f"{path.name} is not one of {', '.join(_MEDIA)}")
        c.add("media", escape(str(path.absolute())))
