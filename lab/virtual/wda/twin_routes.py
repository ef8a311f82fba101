"""The routes that put a twin on a phone, and those that mean something else while one is on it."""

import base64
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO
from weakref import WeakKeyDictionary

from lab.virtual.errors import InvalidArgument
from lab.virtual.twin.archive import LARGEST_FILE, Archive, BadTwin
from lab.virtual.twin.graph import Gesture, as_text, twin_key
from lab.virtual.twin.phone import TwinPhone
from lab.virtual.twin.walker import Step
from lab.virtual.wda.routing import Call, Handler, Routes
from lab.virtual.wda.runner import Runner

MOST_SPELLINGS = 10_000

Override = Callable[[Call, TwinPhone, Handler], object]

_own = Routes()
_uploads: WeakKeyDictionary[Runner, IO[bytes]] = WeakKeyDictionary()


def with_twins(routes: Routes) -> Routes:
    joined = Routes(routes, _own)
    for request, override in _OVERRIDES.items():
        route = joined.table[request]
        joined.table[request] = replace(route, handle=partial(_either, override, route.handle))
    return joined


def serve_twin(runner: Runner, path: str, redaction_key: Callable[[], bytes] | None, *, paced: bool) -> None:
    """Raises InvalidArgument if the file cannot be used."""
    try:
        archive = Archive.open(Path(path))
    except BadTwin as error:
        raise InvalidArgument(f"{path!r} {error}") from None
    _put_on(runner, archive, twin_key(redaction_key(), archive.graph.salt) if redaction_key else "", paced)


def _put_on(runner: Runner, archive: Archive, key: str = "", paced: bool = False) -> None:
    if isinstance(runner.phone, TwinPhone) or runner.identity.as_device:
        archive.close()
        raise InvalidArgument("A twin cannot go on a rehearsal device, or on a phone that holds one already.")
    runner.phone = TwinPhone(runner.phone.device.setup, archive, key=key, paced=paced)


def _either(override: Override, usual: Handler, call: Call) -> object:
    return override(call, call.phone, usual) if isinstance(call.phone, TwinPhone) else usual(call)


@_own.add("POST /simlab/twin/upload", scope="bare", queued=False)
def upload(call: Call) -> None:
    """In pieces, since a phone in a container sees no file of the host's."""
    call.body.allow_only("offset", "data", "last")
    runner, offset = call.runner, call.body.get("offset", int)
    if offset == 0:
        _uploads[runner] = tempfile.TemporaryFile()  # noqa: SIM115
    file = _uploads.get(runner)
    if file is None or file.tell() != offset or offset > LARGEST_FILE:
        raise InvalidArgument(f"Send the pieces in order, from offset 0 to at most {LARGEST_FILE:,}.")
    try:
        file.write(base64.b64decode(call.body.text("data"), validate=True))
        if call.body.get("last", bool, False):
            _put_on(runner, Archive(_uploads.pop(runner)))
    except ValueError:
        raise InvalidArgument("'data' has to be base64.") from None
    except BadTwin as error:
        raise InvalidArgument(f"The upload {error}") from None
    except OSError as error:
        raise InvalidArgument(f"The phone has no room for the twin: {error.strerror}.") from None


@_own.add("GET /simlab/twin", "POST /simlab/twin", scope="bare", queued=False)
def standing(call: Call) -> object:
    """Where the run stands. What a POST sets lasts until the next reset."""
    phone, body = call.phone, call.body
    if not isinstance(phone, TwinPhone):
        raise InvalidArgument("This phone holds no twin. Start it with --twin FILE.")
    body.allow_only("source", "recordedLatency", "key", "spellings", "stepBegins", "secret", "search")
    walker, spellings = phone.walker, phone.walker.spellings | body.mapping("spellings")
    if len(spellings) > MOST_SPELLINGS:
        raise InvalidArgument(f"A twin takes at most {MOST_SPELLINGS:,} spellings.")
    walker.key, walker.spellings = body.text("key", walker.key), spellings
    walker.paced = body.get("recordedLatency", bool, walker.paced)
    search = as_text(body.values["search"]) if "search" in body else ""
    if body.get("stepBegins", bool, False):
        walker.step = Step(body.text("secret", ""), search)
    if "source" in body:
        phone.replay(body.text("source"))
    phone.screen()
    stands_in = walker.screen is not None and not walker.screen.recorded
    return {
        "salt": phone.graph.salt,
        "hasKey": walker.has_key,
        "hidesValues": phone.graph.hides_values,
        "state": walker.state,
        "unrecorded": walker.unrecorded or stands_in,
        "firstMiss": walker.first_miss,
        "leaps": walker.leaps,
        "values": phone.twin.values,
    }


def _status(call: Call, phone: TwinPhone, usual: Handler) -> object:
    status = usual(call)
    assert isinstance(status, dict)
    status["simlab"]["twin"] = phone.graph.app
    return status


def _device_info(call: Call, phone: TwinPhone, usual: Handler) -> object:
    info = usual(call)
    assert isinstance(info, dict)
    return info | {"name": f"Twin of {phone.graph.app}"}


def _source(call: Call, phone: TwinPhone, usual: Handler) -> object:
    phone.read_tree()
    return usual(call)


def _dismiss_keyboard(call: Call, phone: TwinPhone, usual: Handler) -> object:
    if not phone.walker.edges_like(Gesture("command", "dismiss_keyboard")):
        return usual(call)
    phone.command("dismiss_keyboard")
    return None


def _read_clipboard(call: Call, phone: TwinPhone, usual: Handler) -> object:
    return base64.b64encode(phone.command("read_clipboard").reads.encode(errors="replace")).decode()


def _command(name: str, keys: tuple[str, ...], call: Call, phone: TwinPhone, usual: Handler) -> None:
    given = {key: call.body.values[key] for key in keys if key in call.body}
    phone.command(name, as_text(given) if given else "", private=name in ("clipboard", "push"))


_OVERRIDES: dict[str, Override] = {
    "GET /status": _status,
    "GET /wda/device/info": _device_info,
    "GET /source": _source,
    "POST /wda/keyboard/dismiss": _dismiss_keyboard,
    "POST /wda/getPasteboard": _read_clipboard,
    "POST /wda/setPasteboard": partial(_command, "clipboard", ("content",)),
    "POST /orientation": partial(_command, "device", ("orientation",)),
    "POST /wda/lock": partial(_command, "lock", ()),
    "POST /wda/deactivateApp": partial(_command, "deactivate", ()),
    "POST /simlab/device": partial(
        _command, "device", ("appearance", "latitude", "longitude", "cleanStatusBar")
    ),
    "POST /simlab/permission": partial(_command, "permission", ("bundleId", "service", "grant")),
    "POST /simlab/install": partial(_command, "install", ()),
    "POST /simlab/push": partial(_command, "push", ("bundleId", "payload")),
    "POST /simlab/faceId": partial(_command, "face_id", ("event",)),
    "POST /simlab/notify": partial(_command, "notify", ()),
}
