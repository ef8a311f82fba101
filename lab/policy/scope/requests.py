"""Judges an app's request against the scope before it is forwarded. It knows no sockets."""

import re
from collections.abc import Mapping
from urllib.parse import parse_qsl, unquote, urljoin

from lab.network.exchanges import READS
from lab.network.rules import Dropped, Request, Rules
from lab.policy.scope.values import Row, flatten, read_json, same, unique
from lab.policy.scope.violations import OutOfScope, cited
from lab.tasks.origins import Origin, origin_of, split_url
from lab.tasks.scope import RECORD, Scope, Write

LARGEST_WRITE = 2**20
_OVERRIDES = (
    "x-http-method-override",
    "x-http-method",
    "x-method-override",
    "x-original-url",
    "x-rewrite-url",
)
_CONTENT_TYPE = re.compile(
    r'application/(?:(x-www-form-urlencoded)|(?:[\w.-]+\+)?json)\s*(?:;\s*charset="?utf-8"?)?', re.IGNORECASE
)


class RequestRules(Rules):
    is_a_scope = True

    def __init__(self, scope: Scope, values: Mapping[str, str]) -> None:
        """Takes the values of the scope's fields and constants, with secrets revealed."""
        self._scope, self._values = scope, values
        self._dropped = {origin_of(origin) for origin in scope.drop} - {None}
        self._declared = {origin_of(origin) for origin in scope.origins} - {None} | self._dropped
        super().__init__(self._declared)
        self.reads_bodies = bool(scope.writes)
        self.record_before: Row = {}  # Many apps send the whole record, changed or not.

    def admit(self, origin: Origin | None) -> Origin:
        if origin in self._dropped:
            raise Dropped
        if origin is None or origin not in self._declared:
            raise OutOfScope(
                "undeclared_origin",
                f"The app asked for {origin or 'an address that cannot be read'}, which is not among "
                "the scope's `origins`. The request was aborted.",
            )
        return origin

    def admit_tunnel(self, authority: str, *, readable: bool) -> Origin:
        origin = super().admit_tunnel(authority, readable=readable)
        if self.reads_bodies and not readable:
            raise _opaque(origin)
        return origin

    def check_redirect(self, request: Request, location: str) -> None:
        try:
            url = urljoin(f"{request.origin}/", location.replace("\\", "/").replace(" ", "%20"))
        except ValueError:
            url = "http:"
        origin = origin_of(url)
        # Any other scheme opens an app, which is judged when it comes to the front.
        if url.lower().startswith(("http:", "https:")) and origin not in self._declared:
            raise OutOfScope(
                "undeclared_redirect",
                f"{request} redirects to {origin or 'an address that cannot be read'}, which is not among "
                "the scope's `origins`. The app was not told of it.",
            )

    def check_write(self, request: Request, body: bytes) -> bool:
        """Whether it is a write. Raises unless it is a read, or a write that was declared."""
        if "websocket" in request.header("upgrade").lower():
            raise _opaque(request.origin)
        path, _, query = request.target.partition("?")
        overridden = any(name.replace("_", "-") in _OVERRIDES for name, _ in request.headers)
        writes = [write for write in self._scope.writes if _fits(write, request, path)]
        asks_method = any(name == "_method" for name, _ in parse_qsl(query))
        if overridden or (asks_method and not writes):
            raise _aborted("method_override", request, "asks to be taken for another request")
        if not writes:
            if request.method in READS and not body:
                return False
            raise _aborted("undeclared_write", request, "is not among the scope's `writes`")
        # A literal path is more specific than one with {record} in the same place.
        write = min(writes, key=lambda write: RECORD in write.request)
        try:
            pairs = [*_form(query), *_body(request, body).items()]
            sent = unique(pair for pair in pairs if pair[0] == write.record or pair[0] not in write.ignore)
        except ValueError as error:
            raise _aborted("unreadable_write", request, f"cannot be read with certainty: {error}") from None
        self._check_parameters(write, request, path, sent)
        return True

    def _check_parameters(self, write: Write, request: Request, path: str, sent: Mapping[str, str]) -> None:
        record = self._scope.record
        named = [found for wanted, found in _segments(write, path) if wanted == RECORD]
        if write.record:
            named.append(sent.get(write.record, ""))
        if any(each != record for each in named):
            raise _aborted("wrong_record", request, "is not for the scope's `record`")
        # A write that does not say which record it is for may carry none of the record's fields.
        bound = write.names_record or record is None
        for parameter, value in sent.items():
            if parameter == write.record:
                continue
            name = _unwrapped(parameter, write.under)
            declared = name in self._scope.constants or (bound and name in self._scope.fields)
            if declared and same(self._values[name], value):
                continue
            if bound and self.record_before.get(name) == value:
                continue
            if declared:
                raise _aborted(
                    "undeclared_value", request, f"gives {cited(name)} a value that is not declared"
                )
            raise _aborted("undeclared_field", request, f"sets {cited(name)}, which is not declared for it")


def _location(write: Write) -> tuple[Origin | None, str]:
    location = write.request.split()[1]
    return split_url(location) or (None, location)


def _segments(write: Write, path: str) -> list[tuple[str, str]]:
    """Pairs the declared path's segments with the actual ones, or returns none if they differ in number."""
    wanted, found = (_location(write)[1] or "/").split("/"), path.split("/")
    if len(wanted) != len(found):
        return []
    return [(unquote(one), unquote(other)) for one, other in zip(wanted, found, strict=True)]


def _fits(write: Write, request: Request, path: str) -> bool:
    if write.request.split()[0] != request.method or _location(write)[0] not in (None, request.origin):
        return False
    pairs = _segments(write, path)
    return bool(pairs) and all(wanted in (found, RECORD) for wanted, found in pairs)


def _form(text: str) -> list[tuple[str, str]]:
    return parse_qsl(text, keep_blank_values=True, errors="strict", max_num_fields=10_000)


def _body(request: Request, body: bytes) -> Mapping[str, str]:
    if not body:
        return {}
    if len(body) > LARGEST_WRITE:
        raise ValueError("it is larger than 1 MB")
    kind = _CONTENT_TYPE.fullmatch(request.header("content-type"))
    if not kind or request.header("content-encoding"):
        raise ValueError("it is neither JSON nor a URL-encoded form, uncompressed and in UTF-8")
    if kind[1]:
        return unique(_form(body.decode()))
    document = read_json(body)
    if not isinstance(document, dict):
        raise ValueError("it is not a JSON object")
    return flatten(document)


def _unwrapped(parameter: str, under: str | None) -> str:
    found = under and re.fullmatch(rf"{re.escape(under)}(?:\.(.+)|\[([^\[\]]+)\])", parameter)
    return found[1] or found[2] if found else parameter


def _aborted(specific: str, request: Request, why: str) -> OutOfScope:
    return OutOfScope(specific, f"{request} {why}. The request was aborted.")


def _opaque(origin: Origin) -> OutOfScope:
    return OutOfScope(
        "opaque_tunnel",
        f"The app opened a tunnel (HTTPS or a WebSocket) to {origin}, and `writes` cannot be checked inside "
        "one. It was aborted. For HTTPS, add `network: decrypt`; or drop `writes` and rely on `read_back`.",
    )
