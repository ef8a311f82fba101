"""Whether an origin that someone declared could be the device's own WDA."""

from lab.loopback import is_loopback
from lab.tasks.origins import Origin, origin_of


def may_reach_wda(origin: Origin, wda_url: str) -> bool:
    """Whether the origin could be WDA. Any name may lead to loopback, so there the port alone decides."""
    wda = origin_of(wda_url)
    if wda is None or origin.port != wda.port:
        return False
    return origin.host == wda.host or any(is_loopback(each.host.strip("[]")) for each in (origin, wda))
