"""Push notifications and Face ID as steps, and what a real device needs of the driver."""

import pytest
from pydantic import ValidationError

from lab.drivers import commands
from lab.drivers.wda.client import Wda
from lab.drivers.wda.driver import WdaDriver
from tests.support.phones import reference_module, run_task, serving_reference, task_of

LOCKER = "dev.simlab.locker"


@pytest.fixture
def locker(virtual, store):
    def run(text):
        task = task_of(text, app=LOCKER, install=LOCKER, apps=[LOCKER], timeout=0.3)
        return run_task(task, virtual.url, store).judgement

    return run


def test_a_face_that_misses_and_then_matches_unlocks_an_app_that_may_not_be_left(locker):
    judgement = locker("""
        setup: [{face_id: enrolled}]
        steps: [{tap: Unlock}, {face_id: mismatch}, {visible: Face Not Recognized}, {face_id: match}]
        check: [{visible: Unlocked}]
    """)
    assert judgement.verdict == "passed", judgement.reason


def test_no_face_is_shown_while_nothing_asks_for_one(locker):
    judgement = locker("steps: [{tap: Unlock}, {visible: Face ID is not set up}, {face_id: match}]")
    assert (judgement.verdict, judgement.code) == ("failed", "no_alert")
    assert "face_id: enrolled" in judgement.reason


def test_a_push_shows_only_once_the_app_was_allowed_and_its_banner_can_be_tapped(locker, virtual):
    push = "{push: {title: Parcel, body: It is here, json: {aps: {badge: 2}, order: 7}}}"
    assert "alert: Allow" in locker(f"steps: [{push}]").reason

    judgement = locker(f"""
        steps: [{{tap: Turn On Notifications}}, {{alert: Allow}}, {push}, {{tap: {{contains: It is here}}}}]
        check: [{{absent: It is here}}]
    """)
    assert judgement.verdict == "passed", judgement.reason
    assert "Parcel, It is here" in str(virtual.phone.state()["log"][-1])


def test_a_push_that_is_too_long_or_for_another_app_is_not_sent(locker):
    assert "4096 bytes" in locker(f"steps: [{{push: {'é' * 2100}}}]").reason
    assert locker("steps: [{push: {body: Hi, app: com.apple.MobileSMS}}]").code == "app_not_allowed"


@pytest.mark.parametrize("payload", [[], "{", {"aps": 1}, {"order": 7}])
def test_a_payload_that_is_no_notification_is_refused_when_the_task_is_read(payload):
    with pytest.raises(ValidationError, match="json"):
        task_of(steps=[{"push": {"json": payload}}])


def test_on_a_phone_the_app_that_is_leaving_is_never_read():
    class Lingering(reference_module().Phone):
        """The old app stays in front for three more calls, and WDA would stall on it."""

        lingers, preferred, stalled = 0, "auto", False

        def answer(self, route, path, body):
            self.lingers = 3 if route == "launch" else max(0, self.lingers - 1)
            self.preferred = body.get("settings", {}).get("defaultActiveApplication", self.preferred)
            self.stalled |= route == "source" and self.lingers > 0 and self.preferred == "auto"
            if route == "state" and body["bundleId"] == "com.example.Old" and self.lingers:
                return 4
            return super().answer(route, path, body)

    with serving_reference(Lingering(physical=True)) as phone:
        driver = WdaDriver(Wda(phone.url), None)
        driver.identify()
        driver.open()
        phone.front = "com.example.Old"
        driver.send(commands.Launch("com.apple.Preferences"))
        driver.read_tree()
        driver.close(tidily=False)

    assert (phone.stalled, phone.preferred) == (False, "auto")


def test_a_session_reads_trees_as_deep_as_xctest_allows(store):
    module = reference_module()

    class Deep(module.Phone):
        depth = 50

        def answer(self, route, path, body):
            self.depth = body.get("settings", {}).get("snapshotMaxDepth", self.depth)
            return super().answer(route, path, body)

        def root(self):
            node = module.Node("StaticText", (16, 300, 200, 40), "Deep") if self.depth > 57 else None
            for _ in range(min(55, self.depth - 2)):
                node = module.Node("Other", (0, 200, 402, 400), children=[node] if node else [])
            return module.page("Form", [node])

    with serving_reference(Deep()) as phone:
        assert run_task("check: [{visible: Deep}]", phone.url, store).judgement.verdict == "passed"
