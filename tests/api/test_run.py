"""`simlab.run` chooses tasks and flows as `simlab run` does."""

import pytest

import simlab

FLOW = "appId: com.apple.Preferences\ntags: [{tag}]\n---\n- launchApp\n- assertVisible: {text}\n"


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "flows").mkdir()
    (folder / "given.yaml").write_text(FLOW.format(tag="smoke", text="${ROW}"))
    (folder / "other.yaml").write_text(FLOW.format(tag="nightly", text="General"))
    return folder


def test_inputs_are_a_maestro_flows_variables(workspace):
    batch = simlab.run(workspace, inputs={"ROW": "General", "UNUSED": "x"}, jobs=1)
    assert [job.verdict for job in batch.jobs] == ["passed", "passed"]


def test_a_flow_that_tags_leave_out_needs_no_variable(workspace):
    batch = simlab.run(workspace, skip_tags="smoke", jobs=1)
    assert [(job.task, job.verdict) for job in batch.jobs] == [("other", "passed")]
