"""Twins and scripts that cannot be used, and the commands."""

import io
import json
import sqlite3
import zipfile
from contextlib import closing, nullcontext, suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.devices.twin import opened_twin
from lab.errors import BadInput, Refused
from lab.virtual.draw.paint import BadPicture, paint
from lab.virtual.twin import archive
from lab.virtual.twin.archive import Archive, BadTwin
from lab.virtual.twin.coverage import Coverage
from lab.virtual.twin.views import Views
from replayer.twins.building import build_twin
from tests.support.phones import GALLERY, simlab
from tests.twins.support import build, graph_of, outcome, record, serving_twin


def rewritten(path, change, packing=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path) as source:
        members = {name: source.read(name) for name in source.namelist()}
    change(members)
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", packing, compresslevel=1) as copy:
        for name, data in members.items():
            copy.writestr(name, data, zipfile.ZIP_STORED if name.endswith(".png") else None)
    return file.getvalue()


def with_map(**values):
    return lambda members: members.update(
        {"twin.json": json.dumps(json.loads(members["twin.json"]) | values)}
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (with_map(version=2), "has format 2.*Upgrade"),
        (with_map(format="other"), "is not a twin"),
        (with_map(width="wide"), "wrong or missing value"),
        (with_map(scale=float("nan")), "a number that is too large"),
        (with_map(width=10**6), "no usable size"),
        (with_map(states=[{"screen": 99}]), "points at something"),
        (lambda members: members.pop("twin.json"), "lacks twin.json"),
        (lambda members: members.update({"twin.json": "[" * 100_000}), "not JSON"),
        (lambda members: members.update({"twin.json": bytes(archive.LARGEST_MAP + 1)}), "too large"),
    ],
)
def test_a_bad_twin_is_refused_by_name(settings, tmp_path, change, message):
    (tmp_path / "bad.twin").write_bytes(rewritten(settings.path, change))

    with pytest.raises(BadInput, match=f"bad.twin .*{message}"):
        graph_of(tmp_path / "bad.twin")


@pytest.mark.parametrize("size", [0, 10, 5000, -1])
def test_a_file_that_is_cut_short_is_refused(settings, tmp_path, size):
    (tmp_path / "cut.twin").write_bytes(settings.path.read_bytes()[:size])

    with pytest.raises(BadInput, match="cut short"):
        graph_of(tmp_path / "cut.twin")


def test_a_damaged_screen_is_an_error_and_no_verdict_on_the_app(settings, store, tmp_path):
    def damage(members):
        members["trees/1.json"] = members["trees/1.json"].replace(b'"Window"', b'"Window><x"')

    (tmp_path / "bad.twin").write_bytes(rewritten(settings.path, damage))

    with serving_twin(tmp_path / "bad.twin") as url:
        outcome(store, url, "steps: [tap: Accessibility]")
    judgement = store.session("last").judgement
    assert judgement.verdict == "error"
    assert "damaged" in judgement.reason


@pytest.mark.parametrize("picture", [True, False])
def test_a_screen_that_cannot_be_painted_as_it_is_described_ends_in_no_traceback(settings, picture):
    def damage(members):
        described = json.loads(members["twin.json"])
        described["screens"][0]["picture"] = picture
        for zone in described["screens"][0]["zones"]:
            zone["box"][0] = 2**62
        members.update({"twin.json": json.dumps(described), "pictures/0.png": members["pictures/0.png"][:99]})

    with closing(Archive(io.BytesIO(rewritten(settings.path, damage)))) as twin:
        view = Views(twin).of(0, "", {}, {})

    with pytest.raises(BadPicture, match="build the twin again") if picture else nullcontext():
        assert paint(view.marks, view.root.box, 1).getcolors() == [(402 * 874, (255, 255, 255))]


def test_members_are_never_written_out(settings, store, tmp_path, monkeypatch):
    (folder := tmp_path / "inner").mkdir()
    monkeypatch.chdir(folder)
    (folder / "odd.twin").write_bytes(
        rewritten(settings.path, lambda members: members.update({"../out": "x"}))
    )

    with serving_twin(folder / "odd.twin") as url:
        assert outcome(store, url, "{steps: [tap: General], check: [visible: About]}") == "passed"

    assert not list(tmp_path.rglob("out"))


@given(data=st.data())
def test_any_value_in_the_map_is_used_or_refused(settings, data):
    def change(members):
        holder = root = json.loads(members["twin.json"])
        while True:
            key = data.draw(st.sampled_from(list(holder) if isinstance(holder, dict) else range(len(holder))))
            if not (holder[key] and isinstance(holder[key], dict | list) and data.draw(st.integers(0, 5))):
                break
            holder = holder[key]
        holder[key] = data.draw(st.sampled_from([None, -5, 10**30, float("nan"), "x", [], [1], {}, True]))
        members["twin.json"] = json.dumps(root)

    with suppress(BadTwin), closing(Archive(io.BytesIO(rewritten(settings.path, change)))) as twin:
        assert Coverage(twin.graph).covered >= 0
        assert Views(twin).of(0, "", {}, {}).root.kind == "Application"


def test_build_and_show(settings, tmp_path):
    db = "--db", settings.store.path
    built = simlab("twin", "build", *(each[:6] for each in settings.ids), "-o", "s.twin", *db, cwd=tmp_path)
    shown = json.loads(simlab("twin", "show", "s.twin", "--json", cwd=tmp_path).stdout)

    assert "from 3 recordings" in built.stdout
    general = next(screen for screen in shown["screens"] if screen["title"] == "General")
    assert general["actions"] == ['tap button "Settings"']
    assert general["not_recorded"] == ['button "About"', 'button "Keyboard"', 'button "Fonts"']
    assert (tmp_path / "s.twin").stat().st_mode & 0o777 == 0o600


def test_build_replaces_nothing_but_a_twin(settings):
    with pytest.raises(BadInput, match="is not a twin, so it is left alone"):
        build_twin(settings.store.path, settings.store, settings.ids)

    assert settings.store.sessions()


def test_one_twin_is_of_one_app(virtual, store):
    ids = record(store, virtual.url, "{}") + record(store, virtual.url, "{}", app=GALLERY)
    output = store.path.with_name("one.twin")

    with pytest.raises(BadInput, match=f"one app.*{GALLERY}.*--app"):
        build(store, ids)
    with pytest.raises(BadInput, match=f"--app one of: .*{GALLERY}"):
        build_twin(output, store, ids, app="Gallery")
    assert [each.id for each in build_twin(output, store, ids, app=GALLERY).graph.sources] == ids[1:]


def test_an_altered_recording_is_refused(virtual, store):
    ids = record(store, virtual.url, "steps: [tap: General]")
    with closing(sqlite3.connect(store.path)) as database, database:
        database.execute("""UPDATE steps SET action = '{"tap": "Other"}' WHERE number = 1""")

    with pytest.raises(Refused, match="was altered"):
        build(store, ids)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("tap: Login", "Add `leads_to"),
        ("{tap: Logn, leads_to: a.xml}", "Nothing on this screen matches"),
        ("{tap: Login, leads_to: missing.xml}", "missing.xml is not a page source"),
        ("{tap: Login, leads_to: twin.yaml}", "twin.yaml: "),
        ("{tapp: Login}", "did you mean 'tap'"),
        ("{tap: {lable: Login}, leads_to: a.xml}", "lable"),
        ("{visible: Login, leads_to: a.xml}", "does nothing to the phone"),
    ],
)
def test_a_fault_in_a_script_is_given_with_its_line(shared, tmp_path, step, message):
    (tmp_path / "a.xml").symlink_to(shared / "data" / "trees" / "wdio-login-01-home.xml")
    (tmp_path / "twin.yaml").write_text(f"app: org.wdiodemoapp\nstart: a.xml\nsteps:\n  - {step}\n")

    with pytest.raises(BadInput, match=f"twin.yaml:4: .*{message}"):
        build_twin(tmp_path / "a.twin", None, [], [tmp_path])

    assert not (tmp_path / "a.twin").exists()


def test_the_map_is_the_same_when_it_is_read_back(settings, tmp_path):
    built = build_twin(tmp_path / "s.twin", settings.store, settings.ids)

    with opened_twin(tmp_path / "s.twin") as twin:
        assert twin.graph == built.graph
