"""docs/steps.md has an example of every step, target and check, and each passes."""

import json
import re

import pytest
from PIL import Image

from lab.screens.targets import Target
from lab.tasks.spelling import VERBS
from lab.virtual.clinic.backend import Backend, serving
from tests.cli.manual import blocks
from tests.support.needs import ROOT
from tests.support.phones import simlab

TASKS = [text for language, text in blocks(ROOT / "docs" / "steps.md") if language == "yaml"]
# A function is given in Python. The lab writes the other two, for an agent's ref and a Maestro flow.
NEVER_WRITTEN = {"python", "ref", "maestro"}


def test_every_verb_and_every_field_of_a_target_is_shown():
    keys = set(re.findall(r"(\w+):", re.sub(r"#.*", "", "".join(TASKS))))

    assert {*VERBS, *Target.model_fields} - keys == NEVER_WRITTEN


@pytest.mark.slow
def test_each_example_passes(tmp_path):
    (tmp_path / "tasks.yaml").write_text("---\n".join(text for text in TASKS if "- answer:" not in text))
    (tmp_path / "answer.yaml").write_text(next(text for text in TASKS if "- answer:" in text))
    (tmp_path / "checks.yaml").write_text(next(text for text in TASKS if "- looks_like:" in text))
    (tmp_path / "mine.py").write_text("def act(phone): phone.tap('General'); return 'Virtual phone'")
    Image.new("RGB", (8, 8)).save(tmp_path / "photo.png")
    assert simlab("run", "checks.yaml", cwd=tmp_path).returncode == 1
    simlab("baseline", "last", "--accept", cwd=tmp_path)

    with serving(Backend()) as url:
        scripts = simlab("run", "tasks.yaml", "--input", f"server={url}", "--json", cwd=tmp_path)
    agent = simlab("run", "answer.yaml", "--agent", "python:mine:act", "--json", cwd=tmp_path)

    assert scripts.stdout, scripts.stderr
    jobs = [job for done in (scripts, agent) for job in json.loads(done.stdout)["sessions"]]
    assert [(job["task"], job["reason"]) for job in jobs if job["verdict"] != "passed"] == []
    assert len(jobs) == len(TASKS)
