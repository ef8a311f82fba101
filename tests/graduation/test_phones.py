import json
import struct

import pytest
from click.testing import CliRunner

from lab.devices.phones import usbmux
from lab.devices.phones.inventory import find_phone, take_inventory
from lab.devices.phones.slot import PhoneSlot
from lab.errors import BadInput, NotSent, Refused
from replayer.graduation.clearance import cleared
from simlab.cli import main
from tests.graduation.bench import (
    MESSAGES,
    Person,
    attend,
    flow_of,
    promoted,
    sent,
    untouched,
    vetted,
    watched_phone,
)
from tests.graduation.host import install_devicectl, install_go_ios, serving_usbmuxd

UDID, OTHER = "00008110-0000000000000001", "00008110-0000000000000002"


@pytest.fixture
def usbmuxd():
    with serving_usbmuxd() as server:
        yield server


@pytest.fixture
def iphone():
    with watched_phone(stock=True, as_device=True) as served:
        yield served


@pytest.fixture
def listing(shared):
    return json.loads((shared / "data/tooling/devicectl-sweetpad-iphone13.json").read_text())


def refused(flow, udid=UDID):
    with pytest.raises(Refused) as caught, cleared(flow, udid, {}):
        pass
    return caught.value


@pytest.mark.fault("wrong-target")
def test_a_flow_vetted_on_a_simulator_runs_over_usbmux_on_the_named_phone_alone(store, usbmuxd, iphone):
    flow = flow_of()
    vetted(flow, store, stock=True)
    promoted(flow, store, UDID, harmless=(1, 2))
    usbmuxd.attach(3, UDID.replace("-", ""), iphone)
    assert refused(flow).code == "version_unknown"
    install_go_ios(UDID, {MESSAGES: "1.1"})
    assert refused(flow).code == "not_as_vetted"
    assert untouched(iphone)

    install_go_ios(UDID, {MESSAGES: "1.0"})
    with watched_phone(stock=True, as_device=True) as other:
        usbmuxd.attached = {1: (OTHER, "USB", {8100: other.server_address}), **usbmuxd.attached}
        session = attend(flow, store, UDID, Person())
        assert other.requests == []
    assert session.judgement.verdict == "passed"
    assert (session.environment.device["kind"], session.environment.device["udid"]) == ("phone", UDID)
    assert len(sent(iphone)) == 1

    for impostor in (
        {"as_device": True},
        {"stock": True},
    ):  # It claims to be a rehearsal device, or a simulator.
        with watched_phone(**impostor) as served:
            usbmuxd.attach(3, UDID, served)
            assert refused(flow).code == "wrong_device"
            assert untouched(served)


@pytest.mark.parametrize("stock", [True, False])
def test_virtual_evidence_reaches_no_physical_phone_whatever_it_claims(send, store, usbmuxd, stock):
    with watched_phone(stock=stock, as_device=True) as served:
        promoted(send, store, served.udid)
        usbmuxd.attach(1, served.udid, served)

        assert refused(send, served.udid).code == "virtual_evidence"
        assert served.requests == []


def test_the_port_of_a_dead_rehearsal_device_is_not_taken_for_it(send, store, home):
    with watched_phone(as_device=True) as served:
        promoted(send, store, served.udid)
        (home / "rehearsal").mkdir()
        (home / "rehearsal" / served.udid).write_text(served.url)

        assert refused(send, served.udid).code == "no_such_phone"
        assert served.requests == []


def test_each_connection_follows_the_udid_and_prefers_the_cable(usbmuxd, iphone):
    usbmuxd.attach(1, UDID, iphone, link="Network")
    usbmuxd.attach(2, UDID, iphone)
    slot = PhoneSlot(find_phone(UDID))
    assert slot.identify().kind == "phone"

    usbmuxd.attached = {}
    usbmuxd.attach(2, OTHER, iphone)
    with pytest.raises(NotSent, match="no longer connected"):
        slot.identify()
    usbmuxd.attach(7, UDID, iphone, port=8200)
    with pytest.raises(NotSent, match="nothing listens on the phone's port 8100"):
        slot.identify()
    assert usbmuxd.connected == [2]
    slot.close()


def test_the_list_joins_every_source_and_no_phone_is_assumed(usbmuxd, listing, phone):
    install_devicectl(listing, UDID, [])
    with pytest.raises(Refused, match="No connected phone"):
        find_phone(UDID)
    usbmuxd.attach(1, UDID.replace("-", ""))
    install_go_ios(UDID, {})

    shown = CliRunner().invoke(main, ["device", "list"]).output.splitlines()
    assert shown == [
        f"{UDID}  phone  iPhone 13  17.5.1  (from usbmux, devicectl, go-ios)",
        f"{phone.udid}  rehearsal  Virtual phone  (from simlab phone)",
    ]
    with pytest.raises(Refused, match="No connected phone"):
        find_phone(UDID[:-1])
    assert "Missing option '--device'" in CliRunner().invoke(main, ["device", "run", "flow.yaml"]).output


def test_a_phone_is_reached_through_xcodes_tunnel(listing, iphone):
    link = listing["result"]["devices"][0]["connectionProperties"]
    link |= {"tunnelState": "connected", "tunnelIPAddress": "127.0.0.1"}
    install_devicectl(
        listing, UDID, [{"bundleIdentifier": MESSAGES, "version": "2.1", "bundleVersion": "88"}]
    )
    slot = PhoneSlot(find_phone(UDID), iphone.server_address[1])

    assert slot.identify().kind == "phone"
    assert slot.app_versions([MESSAGES, "com.example.gone"]) == {
        MESSAGES: "2.1 (88)",
        "com.example.gone": None,
    }
    slot.close()


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (b"", "time"),
        (struct.pack("<4I", 2**31, 1, 8, 1), "not usbmuxd's"),
        (struct.pack("<4I", 21, 1, 8, 1) + b"<?xml", "not usbmuxd's"),
    ],
    ids=["silent", "huge", "cut short"],
)
def test_a_silent_or_foreign_usbmuxd_is_named_and_holds_nothing_up(usbmuxd, monkeypatch, reply, cause):
    if not reply:
        monkeypatch.setattr(usbmux, "LIST_SECONDS", 0.1)
    usbmuxd.reply = reply
    found = take_inventory()

    assert found.phones == []
    assert cause in found.problems[0]


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ("UNIX:/tmp/mux", "/tmp/mux"),
        ("unix:///tmp/mux", "/tmp/mux"),
        ("/tmp/mux", "/tmp/mux"),
        ("127.0.0.1:27015", ("127.0.0.1", 27015)),
        ("tcp://[::1]:27015", ("::1", 27015)),
    ],
)
def test_the_address_of_usbmuxd_is_read_as_other_tools_write_it(monkeypatch, given, meant):
    monkeypatch.setenv("USBMUXD_SOCKET_ADDRESS", given)
    assert usbmux.address() == meant
    monkeypatch.setenv("USBMUXD_SOCKET_ADDRESS", "nonsense")
    with pytest.raises(BadInput, match="UNIX:PATH or HOST:PORT"):
        usbmux.address()
