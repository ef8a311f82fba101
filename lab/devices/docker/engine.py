"""Reaching the Docker engine, and its errors in the lab's terms."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from lab.errors import DeviceError, Refused, install_command

if TYPE_CHECKING:
    from docker import APIClient

ANSWER_SECONDS = 120  # A busy engine takes long over many containers at once.
GREETING_SECONDS = 10


class NoEngine(Refused):
    code = "no_engine"

    def __init__(self, problem: str, remedy: str) -> None:
        super().__init__(f"{problem} {remedy}")
        self.problem, self.remedy = problem, remedy


@contextmanager
def engine() -> Iterator["APIClient"]:
    """The one that the `docker` command would use: DOCKER_HOST, or else the current context."""
    try:
        import docker
    except ImportError:
        raise NoEngine("The Docker SDK is not installed.", f"Run: {install_command('docker')}") from None
    try:
        api = docker.from_env(timeout=GREETING_SECONDS).api
    except (docker.errors.DockerException, OSError, ValueError) as error:
        place = os.environ.get("DOCKER_HOST") or "the default socket"
        if "PermissionError" in str(error):
            remedy = "Join the `docker` group, or set DOCKER_HOST to a rootless engine."
            raise NoEngine(f"This user may not use the Docker engine at {place}.", remedy) from None
        remedy = "Start Docker, or set DOCKER_HOST to a running engine."
        raise NoEngine(f"No Docker engine answers at {place}.", remedy) from None
    api.timeout = ANSWER_SECONDS
    with closing(api):
        yield api


@contextmanager
def asking_to(purpose: str) -> Iterator[None]:
    """Around calls to the engine."""
    from docker.errors import APIError, DockerException

    try:
        yield
    except APIError as error:
        raise DeviceError(f"Docker could not {purpose}: {error.explanation}", code="engine") from None
    except (DockerException, OSError):
        raise DeviceError(
            f"Docker stopped answering when asked to {purpose}. Check that it is running.", code="engine"
        ) from None
