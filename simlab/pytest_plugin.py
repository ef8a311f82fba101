"""The `phone` fixture. Every pytest run loads this module, so the lab is imported only when a test asks."""

from collections.abc import Generator
from contextlib import chdir
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from lab.agents.python.phone import Phone
    from simlab.api.device_fixture import DeviceFixture
    from simlab.api.testing import RecordedTest

__tracebackhide__ = True
FIXTURE: "pytest.StashKey[DeviceFixture]" = pytest.StashKey()
RECORDED: "pytest.StashKey[RecordedTest]" = pytest.StashKey()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("simlab")
    group.addoption("--simlab-on", metavar="PLACE", help="Where `phone` runs, as for `simlab run --on`.")
    group.addoption("--simlab-db", metavar="FILE", help="The store; by default simlab.db in the rootdir.")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "simlab(app, **options): the app and the session's options for the `phone` fixture"
    )


@pytest.fixture
def phone(request: pytest.FixtureRequest) -> "Phone":
    """A clean, recorded phone with the app from `@pytest.mark.simlab` in front."""
    from lab.errors import LabError
    from recorder.errors import StoreError
    from simlab.api.testing import RecordedTest

    app, options = _marked(request.node)
    try:
        test = request.node.stash[RECORDED] = RecordedTest(_device_fixture(request.config), app, options)
        request.node.user_properties += [("simlab_recording", test.id), ("simlab_show", test.command)]
        return test.start()
    except (LabError, StoreError) as error:
        raise error.with_traceback(None) from None


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    yield
    if RECORDED in item.stash and (objection := item.stash[RECORDED].objection()):
        pytest.fail(objection, pytrace=False)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if test := item.stash.get(RECORDED, None):
        test.note(report, call.excinfo.value if call.excinfo else None)
        if report.failed:
            _add_section(report, test.description())
        if report.when == "teardown":  # Only now, as other fixtures may use the phone to tidy up.
            del item.stash[RECORDED]
            test.finish(report)
    return report


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    reports = [*terminalreporter.stats.get("failed", ()), *terminalreporter.stats.get("error", ())]
    shown = {each.nodeid: dict(getattr(each, "user_properties", ())).get("simlab_show") for each in reports}
    if any(shown.values()):
        terminalreporter.section("simlab recordings")
    for test, command in shown.items():
        if command:
            terminalreporter.line(f"{test}\n  {command}")


def _marked(item: pytest.Item) -> tuple[str, dict[str, Any]]:
    """A test's marker adds to those of its class and module, and wins over them."""
    options: dict[str, Any] = {"name": item.nodeid[-200:]}
    for marker in reversed(list(item.iter_markers("simlab"))):
        if len(marker.args) > 1:
            pytest.fail("@pytest.mark.simlab takes the app, and then options by name.", pytrace=False)
        options |= dict(zip(["app"], marker.args, strict=False)) | dict(marker.kwargs)
    if "app" not in options:
        pytest.fail('The phone needs an app. Add @pytest.mark.simlab("com.example.app").', pytrace=False)
    return options.pop("app"), options


def _device_fixture(config: pytest.Config) -> "DeviceFixture":
    """One for each process, and so for each xdist worker."""
    from lab.tasks.config import CONFIG_NAME
    from recorder import DEFAULT_DB
    from simlab.api.device_fixture import DeviceFixture

    if FIXTURE not in config.stash:
        here: Path = config.invocation_params.dir
        given = config.getoption("simlab_db")
        with chdir(here if (here / CONFIG_NAME).exists() else config.rootpath):
            fixture = DeviceFixture(
                config.getoption("simlab_on"), here / given if given else config.rootpath / DEFAULT_DB
            )
        config.stash[FIXTURE] = fixture
        config.add_cleanup(fixture.close)
    return config.stash[FIXTURE]


def _add_section(report: pytest.TestReport, text: str) -> None:
    if add := getattr(report.longrepr, "addsection", None):
        add("simlab", text)  # Unlike a report's own sections, this reaches JUnit files too.
    else:
        report.sections.append(("simlab", text))
