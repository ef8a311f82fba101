import json

import pytest
from click.testing import CliRunner

from simlab.cli import main
from tests.recorder.samples import record, tamper


@pytest.fixture
def simlab(store, monkeypatch):
    monkeypatch.chdir(store.path.parent)
    record(store, id="abc123", name="bold\x1b[2J")

    def run(line):
        result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
        return result.exit_code, result.output

    return run


def test_verify_exits_1_and_names_the_step(simlab, store):
    assert simlab("verify") == (0, "simlab.db is intact: 1 session, 3 steps, 3 screenshots.\n")
    tamper(store.path, "DELETE FROM steps WHERE number = 2")
    code, output = simlab("verify --json")
    assert (code, json.loads(output)["problems"]) == (1, ["Session abc123: step 2 is missing"])


def test_a_file_cut_short_is_damage(simlab, store):
    simlab("export last --to cut.db")
    cut = store.path.with_name("cut.db")
    cut.write_bytes(cut.read_bytes()[:50_000])
    for line, expected in (("verify --db cut.db", 1), ("import cut.db", 2)):
        code, output = simlab(line)
        assert (code, "cut short" in output) == (expected, True)


def test_a_session_moves_to_a_new_store(simlab):
    assert simlab("export abc --to out/ticket.db")[1].startswith("Exported 1 session to out/ticket.db")
    assert simlab("import out/ticket.db --db mine.db") == (0, "Imported 1 session into mine.db.\n")
    assert "it had 1 already" in simlab("import out/ticket.db --db mine.db")[1]
    assert simlab("verify --db mine.db")[0] == 0


def test_a_whole_id_wins_over_the_start_of_another(simlab, store):
    record(store, [], id=store.begin_batch("night", {})[:3])
    assert simlab(f"export {store.session('last').start.id} --to one.db")[0] == 0


def test_a_refused_import_makes_no_store(simlab, store, tmp_path):
    (tmp_path / "junk.db").write_text("junk")
    assert simlab("import junk.db --db new/store.db")[0] == 2
    assert not any((tmp_path / "new").iterdir())


def test_prune_lists_and_then_removes(simlab, store):
    output = simlab("prune --verdict passed --dry-run")[1]
    assert ("abc123" in output, "\x1b" in output, len(store.sessions())) == (True, False, 1)
    assert simlab("prune --older-than 30d")[1].startswith("Removed 0 sessions")
    assert simlab("prune --older-than 0d")[1].startswith("Removed 1 session")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("prune", "--older-than"),
        ("prune --older-than 0m", "not an age"),
        ("prune --older-than 0", "not an age"),
        ("prune --older-than=-1d", "not an age"),
        ("prune --verdict flaky", "passed"),
        ("verify --db none.db", "no store at none.db"),
        ("export zzz --to out.db", "no session or batch 'zzz'"),
        ("export last --to simlab.db", "exists already"),
        ("export last --to simlab.db/out.db", "Cannot write in simlab.db"),
        ("import none.db", "does not exist"),
    ],
)
def test_a_mistake_is_explained_and_loses_nothing(simlab, store, line, message):
    code, output = simlab(line)
    assert (code, message in output, len(store.sessions())) == (2, True, 1)
