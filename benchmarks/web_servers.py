"""Two web apps that others wrote, served from their packages with made-up data, and a task for each."""

import socket
import sqlite3
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

PASSWORD = "correct-horse-battery"

DJANGO_SITE = """
import sys
from pathlib import Path

import django
from django.conf import settings

CONTRIB = ["admin", "auth", "contenttypes", "sessions", "messages", "staticfiles"]
PROCESSORS = ["django.template.context_processors.request", "django.contrib.auth.context_processors.auth",
              "django.contrib.messages.context_processors.messages"]
settings.configure(
    DEBUG=True, SECRET_KEY="made-up", ROOT_URLCONF=__name__, STATIC_URL="/static/", TIME_ZONE="UTC",
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": Path("django.db").resolve()}},
    INSTALLED_APPS=[f"django.contrib.{name}" for name in CONTRIB],
    MIDDLEWARE=["django.contrib.sessions.middleware.SessionMiddleware",
                "django.middleware.csrf.CsrfViewMiddleware",
                "django.contrib.auth.middleware.AuthenticationMiddleware",
                "django.contrib.messages.middleware.MessageMiddleware"],
    TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True,
                "OPTIONS": {"context_processors": PROCESSORS}}],
    PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],
)
django.setup()

from django.contrib import admin
from django.contrib.auth.models import Group, User
from django.core.management import call_command
from django.urls import path

urlpatterns = [path("admin/", admin.site.urls)]
call_command("migrate", verbosity=0)
User.objects.create_superuser("admin", password=sys.argv[2])
for name in ("Editors", "Nurses", "Porters"):
    Group.objects.create(name=name)
Path("django.start").write_bytes(Path("django.db").read_bytes())
call_command("runserver", f"127.0.0.1:{sys.argv[1]}", "--noreload", "--skip-checks")
"""

DJANGO_TASK = """
name: rename-group
app: URL/admin/
secrets: [admin-password]
steps:
  - type: {into: "Username:", text: admin}
  - type: {into: "Password:", secret: admin-password}
  - tap: Log in
  - tap: Groups
  - tap: Nurses
  - type: {into: "Name:", text: Night nurses, clear: true}
  - tap: Save
check:
  - visible: {label: Night nurses, row: "” was changed successfully."}
"""

# Nurses is group 2.
DJANGO_SCOPE = """
scope:
  origins: URL
  record: "2"
  fields:
    name: {value: Night nurses, label: "Name:"}
  constants:
    username: {value: admin, label: "Username:"}
    password: {secret: admin-password, label: "Password:"}
  writes:
    - {request: POST /admin/login/, ignore: [csrfmiddlewaretoken, next]}
    - {request: "POST /admin/auth/group/{record}/change/", ignore: [csrfmiddlewaretoken, _save]}
  read_back: {database: django.db, sql: select * from auth_group, key: id}
"""

DATASETTE_TASK = """
name: filter-plants
app: URL/
steps:
  - tap: plants
  - set: {target: _filter_column, to: colour}
  - type: {into: _filter_value, text: blue}
  - tap: Apply
check:
  - visible: 2 rows where colour = "blue" sorted by id
  - visible: {label: blue, row: Cornflower}
  - absent: Poppy
"""


@contextmanager
def django_admin(folder: Path) -> Iterator[str]:
    """Its database is django.db in the folder."""
    (folder / "django_site.py").write_text(DJANGO_SITE)
    port = _free_port()
    with _serving(["django_site.py", str(port), PASSWORD], port, folder) as url:
        yield url


def restore_django(folder: Path) -> None:
    """A reset clears the phone, not the app's server."""
    start, live = (closing(sqlite3.connect(folder / name)) for name in ("django.start", "django.db"))
    with start as saved, live as current:
        saved.backup(current)


def django_groups(folder: Path) -> list[str]:
    with closing(sqlite3.connect(folder / "django.db")) as database:
        return [name for (name,) in database.execute("select name from auth_group order by id")]


@contextmanager
def datasette(folder: Path) -> Iterator[str]:
    plants = [("Poppy", "red"), ("Cornflower", "blue"), ("Daisy", "white"), ("Bluebell", "blue")]
    with closing(sqlite3.connect(folder / "garden.db")) as database, database:
        database.execute("create table plants (id integer primary key, name text, colour text)")
        database.executemany("insert into plants (name, colour) values (?, ?)", plants)
    port = _free_port()
    with _serving(["-m", "datasette", "garden.db", "--port", str(port)], port, folder) as url:
        yield url


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def _serving(arguments: list[str], port: int, folder: Path) -> Iterator[str]:
    log = folder / f"server-{port}.log"
    with log.open("w") as output:
        server = subprocess.Popen([sys.executable, *arguments], cwd=folder, stdout=output, stderr=output)
    try:
        while not _answers(port):
            if server.poll() is not None:
                raise RuntimeError(f"The server did not start:\n{log.read_text()}")
            time.sleep(0.05)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.kill()
        server.wait()


def _answers(port: int) -> bool:
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), timeout=1):
        return True
    return False
