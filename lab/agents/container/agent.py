"""`--agent docker:IMAGE`: an outside agent that reaches its own session and the declared origins only."""

import io
import threading
from collections import deque
from concurrent.futures import Future
from contextlib import ExitStack, closing, suppress
from typing import TYPE_CHECKING, Any

from lab.agents.agent import LINES_KEPT, AgentError, Claim
from lab.agents.container.gate import gate_to
from lab.agents.container.request import read_request
from lab.agents.outside import command
from lab.agents.readiness import require_goal
from lab.devices.docker.containers import Container, Output, Spec, sweep
from lab.devices.docker.engine import asking_to, engine
from lab.devices.docker.image import find_image, phone_image, tar_of
from lab.errors import BadInput, DeviceError, Refused
from lab.policy.scope.wda_route import may_reach_wda
from lab.session.session import Session
from lab.tasks.origins import origin_of
from lab.tasks.task import Task

if TYPE_CHECKING:
    from docker import APIClient

    from lab.agents.outside.endpoint import Endpoint

EVENT = "containment"
MEGABYTES = 2048
NOBODY = "65534:65534"
FOLDER, CONFIG = "/simlab", "mcp.json"
KILLED = 137


class ContainerAgent:
    steered = True

    def __init__(self, line: str) -> None:
        self._request = read_request(line)

    def check_ready(self, task: Task) -> None:
        require_goal(task)
        self._variables(task)
        image = self._request.image
        with engine() as api:
            if not find_image(api, image):
                raise Refused(
                    f"The Docker engine has no image {image}. Build it, or run `docker pull {image}`.",
                    code="no_image",
                )
            phone_image(api)
            with suppress(DeviceError):  # Leftovers are no reason not to run.
                sweep(api)

    def run(self, session: Session, seed: int) -> Claim | None:
        from lab.agents.outside.endpoint import serving_session

        self._refuse_route_to_wda(session.device_url)
        output: deque[bytes] = deque(maxlen=LINES_KEPT)
        with serving_session(session) as endpoint:
            try:
                status = self._run_container(endpoint, seed, output)
            except DeviceError as error:  # The phone is not at fault, and need not be replaced.
                raise AgentError(str(error)) from None
            return command.conclude(endpoint, status, output)

    def _run_container(self, endpoint: "Endpoint", seed: int, output: deque[bytes]) -> int | None:
        session, own_origin = endpoint.console.session, origin_of(endpoint.url)
        assert own_origin is not None
        with engine() as api, ExitStack() as stack:
            gate = stack.enter_context(gate_to(api, [own_origin, *self._request.origins]))
            agent = stack.enter_context(closing(Container(api, self._spec(api, endpoint, seed, gate))))
            with asking_to("prepare the agent's container"):
                api.put_archive(agent.id, FOLDER, tar_of({CONFIG: endpoint.config().encode()}))
                session.journal.event(EVENT, self._evidence(api, agent), authored=True)
                agent.start()
                # With past events: the engine answers before it subscribes, and the agent may be quicker.
                events = api.events(since=1, filters={"container": agent.id}, decode=True)
            given = command.standard_input(self._request.arguments, endpoint)
            ended: Future[int] = Future()
            follower = threading.Thread(
                target=_follow, args=(agent, given, events, output, ended), daemon=True
            )
            follower.start()
            status = endpoint.await_agent(lambda: ended.result() if ended.done() else None)
        follower.join(2)
        return status

    def _spec(self, api: "APIClient", endpoint: "Endpoint", seed: int, gate: Container) -> Spec:
        request = self._request
        image = find_image(api, request.image) or {}
        user = (image.get("Config") or {}).get("User") or "root"
        own = endpoint.environment(seed) | {"SIMLAB_MCP_CONFIG": f"{FOLDER}/{CONFIG}"}
        return Spec(
            role="agent",
            image=request.image,
            megabytes=MEGABYTES,
            command=command.filled(request.arguments, own),
            user=NOBODY if user.partition(":")[0] in ("root", "0") else user,
            environment={"HOME": "/tmp"} | self._variables(endpoint.console.session.task) | own,
            volumes=[FOLDER],
            inside=gate.id,
        )

    def _variables(self, task: Task) -> dict[str, str]:
        shareable = command.environment_for(task)
        for name, value in self._request.variables.items():
            if value is None and name not in shareable:
                raise BadInput(
                    f"--env {name} is not set here, or holds one of the lab's secrets, which no agent is "
                    "given. Set it to a value of the agent's own."
                )
        return {
            name: shareable[name] if value is None else value
            for name, value in self._request.variables.items()
        }

    def _refuse_route_to_wda(self, url: str) -> None:
        for origin in self._request.origins:
            if may_reach_wda(origin, url):
                raise Refused(
                    f"--allow {origin} may be the device's own WDA, through which the agent could act "
                    "unrecorded. The agent was not started. Remove it.",
                    code="wda_origin",
                )

    def _evidence(self, api: "APIClient", agent: Container) -> dict[str, Any]:
        """Returns the container's limits as the engine reports them, not as they were asked for."""
        made = api.inspect_container(agent.id)
        limits = made["HostConfig"]
        network = api.inspect_container(limits["NetworkMode"].removeprefix("container:"))["HostConfig"]
        return {
            "image": self._request.image,
            "image_id": made["Image"],
            "network": network["NetworkMode"],
            "reaches": ["its session", *map(str, self._request.origins)],
            "variables": list(self._request.variables),
            "host_mounts": [mount["Source"] for mount in made["Mounts"] if mount["Type"] == "bind"],
            "user": made["Config"]["User"],
            "read_only": limits["ReadonlyRootfs"],
            "capabilities_dropped": limits["CapDrop"],
            "memory": limits["Memory"],
            "processes": limits["PidsLimit"],
        }


def _follow(agent: Container, given: str, events: Any, output: deque[bytes], ended: Future[int]) -> None:
    """Feeds the agent, keeps the end of what it says, and then finds its exit status."""
    status = KILLED
    try:
        with suppress(OSError):  # It need not read its input.
            agent.stream.sendall(given.encode())
            agent.end_input()
        with suppress(OSError, ValueError, DeviceError), asking_to("follow the agent"), closing(events):
            command.read_lines(io.BufferedReader(Output(agent.stream, mixed=True)), output)
            for event in events:
                if event["Action"] == "oom":
                    output.append(f"\nIt ran out of its {MEGABYTES} MB of memory.\n".encode())
                elif event["Action"] == "die":
                    status = int(event["Actor"]["Attributes"]["exitCode"])
                    break
    finally:
        ended.set_result(status)
