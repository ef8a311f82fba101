"""The dashboard's pages for twins."""

import httpx

from dashboards.app import serving_dashboard
from tests.support.phones import serving_reference
from tests.twins.support import build, record
from tests.twins.test_merging import pages

MARKUP = "<img src=x onerror=alert(1)>"


def test_the_map_shows_screens_and_gaps_as_text(store):
    with serving_reference(
        screens=pages(home=("Home", {"On": "next", MARKUP: None}), next=(MARKUP, {}))
    ) as phone:
        build(store, record(store, phone.url, "steps: [tap: 'On']"))
    store.path.with_name("broken.twin").write_text("Not a twin.")

    with serving_dashboard(store.path) as url, httpx.Client(base_url=url, trust_env=False) as client:
        listing, drawn = client.get("/twins").text, client.get("/twins/app.twin").text
        picture = client.get("/twins/app.twin/screens/1")
        absent = [
            client.get(f"/twins/{path}") for path in ("simlab.db", "app.twin?screen=9", "app.twin/screens/9")
        ]

    assert "1 of 2" in listing
    assert "broken.twin is not a twin" in listing
    assert "1 of 2 controls" in drawn
    assert "&lt;img src=x" in drawn
    assert MARKUP not in drawn
    assert "immutable" in picture.headers["cache-control"]
    assert picture.content.startswith(b"RIFF")
    assert [each.status_code for each in absent] == [404] * 3
