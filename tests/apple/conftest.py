from contextlib import closing

import pytest

from lab.devices.apple.provider import AppleProvider
from tests.apple.mac import Mac


@pytest.fixture
def mac(tmp_path, monkeypatch):
    mac = Mac(tmp_path / "mac")
    for name, value in mac.environment().items():
        monkeypatch.setenv(name, value)
    yield mac
    mac.switch_off()


@pytest.fixture
def slot(mac):
    with closing(AppleProvider("").slot()) as slot:
        yield slot
