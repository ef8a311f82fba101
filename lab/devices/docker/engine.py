"""Reaching the Docker engine, and its errors in the lab's terms."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from lab.errors import DeviceError, Refused, install_command

if TYPE_CHECKING:
    from docker import APIClient

ANSWER_SECONDS = 120  # A busy engine takes long over many containers at once.
GREETING_SECONDS = 30  # Docker Desktop first wakes its virtual machine.


class NoEngine(Refused):
    code = "no_engine"

    def __init__(self, problem: str, remedy: str) -> None:
        super().__init__(f"{problem} {remedy}")
        self.problem, self.remedy = problem, remedy


@contextmanager
def engine() -> Iterator["APIClient"]:
    """Yields a client of the engine that `docker` would use: DOCKER_HOST, or the current context."""
    try:
        from docker.constants import MINIMUM_DOCKER_API_VERSION
    except ImportError:
        raise NoEngine("The Docker SDK is not installed.", f"Run: {install_command('docker')}") from None
    host = "the current Docker context"
    try:
        host = os.environ.get("DOCKER_HOST") or _host_of_context()
        with closing(_client(MINIMUM_DOCKER_API_VERSION, GREETING_SECONDS)) as greeter:
            version = greeter.version(api_version=False)["ApiVersion"]
        api = _client(version, ANSWER_SECONDS)
    except NoEngine:
        raise
    except Exception as error:  # For a damaged context, the SDK raises no type of its own.
        raise _no_engine(host, str(error)) from None
    with closing(api):
        yield api


def _client(version: str, timeout: int) -> "APIClient":
    import docker

    api = docker.from_env(version=version, timeout=timeout).api
    # Or a proxy would carry what is typed, and REQUESTS_CA_BUNDLE would displace the engine's own authority.
    api.trust_env = False
    return api


def _host_of_context() -> str:
    from docker.context import ContextAPI

    # The SDK would fall back to the default socket, which may be another engine.
    if not (context := ContextAPI.get_context(os.environ.get("DOCKER_CONTEXT") or None)):
        raise NoEngine("The current Docker context does not exist.", "Choose one with `docker context use`.")
    return str(context.Host)


def _no_engine(host: str, cause: str) -> NoEngine:
    if "PermissionError" in cause:
        remedy = "Join the `docker` group, or set DOCKER_HOST to a rootless engine."
        return NoEngine(f"This user may not use the Docker engine at {host}.", remedy)
    if "SSLError" in cause or "TLS" in cause:
        return NoEngine(f"TLS with the Docker engine at {host} failed.", "Check DOCKER_CERT_PATH.")
    if "paramiko" in cause:
        remedy = "Forward its socket with `ssh -L`, and set DOCKER_HOST to this end."
        return NoEngine(f"The Docker engine at {host} is reached over SSH, which simlab lacks.", remedy)
    return NoEngine(
        f"No Docker engine answers at {host}.", "Start Docker, or set DOCKER_HOST to a running engine."
    )


@contextmanager
def asking_to(purpose: str) -> Iterator[None]:
    """Turns the errors of calls to the engine into a DeviceError that names their purpose."""
    from docker.errors import APIError, DockerException
    from urllib3.exceptions import HTTPError  # The SDK lets these out of a streamed reply.

    try:
        yield
    except APIError as error:
        raise DeviceError(f"Docker could not {purpose}: {error.explanation}", code="engine") from None
    except (DockerException, HTTPError, OSError):
        raise DeviceError(
            f"Docker stopped answering when asked to {purpose}. Check that it is running.", code="engine"
        ) from None
