"""The JavaScript engine's limits."""

import pytest

from lab.tasks.scripts.engine import Engine, ScriptFailed
from lab.tasks.scripts.fakes import fake


def evaluate(engine, source):
    return engine.run(source, {}, platform="ios", services={"fake": fake, "log": lambda text: None})


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("for (;;) {}", "more than 0.5 seconds"),
        ("try { /(a+)+$/.test('a'.repeat(50) + 'b') } catch { }", "more than 0.5 seconds"),
        ("'x'.repeat(2 ** 28).toUpperCase()", "memory|128 MB"),
        ("(function deeper() { deeper() })()", "call stack"),
        ("for (;;) console.log(1)", "10,000 calls|0.5 seconds"),
        ("1;\n\nthrow new Error('No code came')", "line 3: Error: No code came"),
        ("faker.starTrek().character()", "not available"),
    ],
)
def test_a_script_that_runs_away_fails_and_the_next_one_works(source, said):
    engine = Engine(seconds=0.5)

    with pytest.raises(ScriptFailed, match=said):
        evaluate(engine, source)

    assert evaluate(engine, "6 * 7") == "42"


def test_a_script_has_no_way_to_a_file_or_a_process():
    names = ["require", "std", "os", "process", "load", "Java", "fetch", "callOut", "globalThis.callOut"]

    assert evaluate(Engine(), f"[{', '.join(names)}].some(Boolean)") == "false"


@pytest.mark.parametrize(
    ("source", "known"),
    [
        ("A + (B || 'b') + maestro.platform", "abios"),
        ("output.a", None),
        ("LATE", None),
        ("Date.now()", None),
        ("Math.random()", None),
        ("(() => { try { return maestro.copiedText } catch { return 'guess' } })()", None),
    ],
)
def test_only_what_cannot_change_is_known_ahead(source, known):
    assert Engine().ahead(source, {"A": "a", "LATE": None}, "ios") == known
