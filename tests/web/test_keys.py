import json

import pytest

from tests.support.phones import simlab


def test_backspace_and_tab_reach_the_page(run):
    page = "<input aria-label=Town><input aria-label=Street>"
    steps = "type: {into: Town, text: Yorks}, press: {button: backspace, times: 2}, press: tab, type: High"

    session = run(
        page, f"{{steps: [{steps}], check: [value: {{of: Town, is: Yor}}, value: {{of: Street, is: High}}]}}"
    )

    assert session.judgement.verdict == "passed", session.judgement.reason


@pytest.mark.slow
def test_the_new_targets_replay_and_compile_and_a_flow_that_guesses_is_not_vetted(phone, site, tmp_path):
    row = "<li style='height:300px'>Tea no. {0} <button onclick='o.textContent=`Took {0}`'>Take</button>"
    site.pages["/"] = "<p id=o style='position:fixed;right:0'></p><ul>" + "".join(map(row.format, "1234"))
    steps = [
        {"swipe": {"from": "50%,70%", "to": "50%,50%"}},
        {"tap": {"label": "Take", "right_of": {"contains": "no. 2"}}},
    ]
    task = {
        "name": "tea",
        "app": site.url + "/",
        "steps": steps,
        "check": [{"visible": {"matches": "^Took [2]"}}],
    }
    (tmp_path / "task.yaml").write_text(json.dumps(task))

    for words in ("run task.yaml", "replay last", "flow compile last -o flow.yaml", "run flow.yaml"):
        done = simlab(*words.split(), "--on", phone.url, cwd=tmp_path)
        assert done.returncode == 0, done.stdout + done.stderr
    assert "by position" in simlab("flow", "vet", "flow.yaml", cwd=tmp_path).stderr
