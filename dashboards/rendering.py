"""The templates, and the few ways in which a served page differs from one in a report."""

from collections.abc import Callable, Container, Hashable
from functools import lru_cache
from importlib.resources import files
from urllib.parse import quote, urlencode

from jinja2 import BytecodeCache, Environment, FileSystemBytecodeCache, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from dashboards import plots, wording
from dashboards.content.screens import as_yaml
from dashboards.content.session import RISKY, laps_of, seconds_of
from lab.devices.provider import NOT_IOS
from lab.screens.privacy.terminal import plain
from lab.wording import counted

STATIC = files("dashboards") / "static"
FONTS = files("lab.virtual.draw") / "fonts"
FONT_FILES = ("Inter-Regular.otf", "Inter-SemiBold.otf")
STYLES = ("base.css", "parts.css", "batch.css", "viewer.css", "flows.css")
SCRIPTS = ("shell.js", "viewer.js", "inspector.js", "film.js", "player.js")
POLICY = "default-src 'none'; base-uri 'none'"  # What the server's policy and a report's both start from.

_FILTERS = (
    wording.agent_name,
    wording.amount,
    wording.as_json,
    wording.dollars,
    wording.duration,
    wording.gist,
    wording.marked,
    wording.moment,
    wording.path_of,
    wording.percent,
    wording.quoted_code,
    wording.shell,
    wording.shortened,
    wording.spaced,
    plots.stacked,
    counted,
    as_yaml,
    laps_of,
    seconds_of,
)


def url(*parts: object, **query: object) -> str:
    """Returns a path on the dashboard, without its token. Parameters that are None are left out."""
    path = "/" + "/".join(quote(str(part), safe="") for part in parts)
    given = {name: value for name, value in query.items() if value is not None}
    return f"{path}?{urlencode(given)}" if given else path


class Links:
    """How a served page points at other pages and at pictures."""

    offline = False

    def __init__(self, root: str = "") -> None:
        self.root = root

    def url(self, *parts: object, **query: object) -> str:
        return self.root + url(*parts, **query)

    def to(self, *parts: object, **query: object) -> Markup:
        return Markup(f'href="{escape(self.url(*parts, **query))}"')

    def picture(self, frame: str, *, small: bool = False) -> Markup:
        return Markup('src="{}"').format(self.url("thumbnails" if small else "previews", frame))


class ReportLinks(Links):
    """A link to a page that the report lacks gets no address, which leaves plain text."""

    offline = True

    def __init__(self, paths: Container[str]) -> None:
        super().__init__()
        self._paths = paths
        self.frames: set[str] = set()  # Those that the pages rendered so far show.

    def to(self, *parts: object, **query: object) -> Markup:
        return Markup('href="#{}"').format(url(*parts, **query)) if url(*parts) in self._paths else Markup()

    def picture(self, frame: str, *, small: bool = False) -> Markup:
        self.frames.add(frame)
        return Markup('data-frame="{}"').format(frame)


class Renderer:
    def __init__(self, links: Links, **shared: object) -> None:
        self._templates = Environment(
            loader=PackageLoader("dashboards"),
            autoescape=True,
            finalize=_inert,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
            bytecode_cache=_compiled_templates(),
        )
        self._templates.filters.update({function.__name__: function for function in _FILTERS})
        self._templates.globals.update(
            shared, url=links.url, root=links.root, once=lru_cache(2000)(_call), NOT_IOS=NOT_IOS, RISKY=RISKY
        )
        self._templates.globals.update(to=links.to, picture=links.picture, offline=links.offline)

    def render(self, template: str, /, **context: object) -> str:
        return self._templates.get_template(template).render(context)

    def compile_all(self) -> None:
        for name in self._templates.list_templates():
            self._templates.get_template(name)


def _compiled_templates() -> BytecodeCache | None:
    """Returns a cache in the user's temporary folder, since compiling takes a quarter of a report's time."""
    try:
        return FileSystemBytecodeCache(pattern="simlab-%s.cache")
    except (OSError, RuntimeError):
        return None


def _call(macro: Callable[..., Markup], *arguments: Hashable) -> Markup:
    """Templates get this, cached, as `once`, for macros that they call often with the same arguments."""
    return macro(*arguments)


def _inert(value: object) -> object:
    """Escaping stops markup; this also spells out the characters that reorder or hide what is read."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return plain(value, lines=True)
    return value
