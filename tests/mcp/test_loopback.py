from urllib.parse import urlsplit

import httpx
import pytest
from starlette.responses import PlainTextResponse

from lab.errors import BadInput
from lab.loopback import LoopbackOnly, serving


@pytest.fixture(scope="module")
def site():
    reached = []

    async def app(scope, receive, send):
        if scope["type"] == "http":
            reached.append(scope["path"])
            await PlainTextResponse("hello")(scope, receive, send)

    with serving(LoopbackOnly(app, allow=["Lab.test"])) as url, httpx.Client(trust_env=False) as client:
        yield client, url, reached


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "LOCALHOST:9"}, 200),
        ({"Host": "[::1]:9"}, 200),
        ({"Host": "lab.test:9", "Origin": "http://lab.test:9"}, 200),
        ({"Host": "other.test"}, 421),
        ({"Host": "127.0.0.1.other.test"}, 421),
        ({"Host": "other.test@localhost"}, 421),
        ({"Host": "localhost:9.other.test"}, 421),
        ({"Host": "localhost/other.test"}, 421),
        ({"Origin": "http://other.test"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "localhost:9", "Origin": "http://localhost:3000"}, 403),
    ],
)
def test_only_its_own_host_and_origin_reach_the_app(site, headers, status):
    client, url, reached = site
    before = len(reached)

    assert client.get(url, headers=headers).status_code == status
    assert len(reached) - before == (status == 200)


def test_a_taken_port_is_named_with_its_remedy(site):
    port = urlsplit(site[1]).port

    with pytest.raises(BadInput, match=f"port {port}: .*--port"), serving(PlainTextResponse(""), port=port):
        pass
