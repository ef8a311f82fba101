from types import SimpleNamespace

import pytest

from recorder.store import Store
from tests.support.phones import serving_reference
from tests.twins.support import BOLD, GENERAL, build, record, serving_twin

FIND = "{steps: [type: {into: Find, text: bold}], check: [value: {of: Find, is: bold}]}"


@pytest.fixture(scope="session")
def settings(tmp_path_factory, shared):
    """A twin of the reference phone, which has been stopped: `.path`, `.url`, `.store` and `.ids`."""
    with Store.open(tmp_path_factory.mktemp("settings") / "simlab.db", create=True) as store:
        with serving_reference() as phone:
            ids = record(store, phone.url, BOLD, GENERAL, FIND)
        path = build(store, ids, "settings.twin")
        with serving_twin(path) as url:
            yield SimpleNamespace(store=store, ids=ids, path=path, url=url)
