"""The network that an agent's container joins: a loopback on which only the listed servers answer."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from lab.devices.docker.containers import Container, Spec, relay_container
from lab.devices.docker.image import phone_image
from lab.devices.docker.relay import Order
from lab.loopback import LOOPBACK, is_loopback
from lab.tasks.origins import Origin

if TYPE_CHECKING:
    from docker import APIClient

MEGABYTES = 256


@contextmanager
def gate_to(api: "APIClient", origins: Sequence[Origin]) -> Iterator[Container]:
    """Yields a container in which each origin keeps its name and port, so TLS and URLs work unchanged."""
    names = sorted({origin.host for origin in origins if not is_loopback(origin.host)})
    hosts = {name: f"127.0.1.{number}" for number, name in enumerate(names, start=1)}
    servers = {(hosts.get(each.host, LOOPBACK), each.port): (each.host, each.port) for each in origins}
    order = Order(listen={str(number): inside for number, inside in enumerate(servers)})
    spec = Spec(role="gate", image=phone_image(api), megabytes=MEGABYTES, hosts=hosts)
    with relay_container(api, spec, order) as (container, link):
        link.tunnel.routes = dict(zip(order.listen, servers.values(), strict=True))
        yield container
