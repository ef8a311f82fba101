"""Plants private values in a web app's traffic, log and film, and looks for them in every way out."""

import json

import httpx
import numpy as np
import pytest
from click.testing import CliRunner

from dashboards.app import serving_dashboard
from dashboards.content.session import SessionView
from dashboards.pictures import pixels_of
from lab.network.archive import Archive
from simlab.cli import main
from tests.privacy.test_canaries import Canaries, _files
from tests.web.conftest import chromium, phone, run, site  # noqa: F401

pytestmark = pytest.mark.slow

PAGE = """<input type=password aria-label=Password><input type=password aria-label=Code>
<input type=hidden name=csrf_token value="%(form token)s"><button onclick="go()">Go</button><script>
async function go() {
  const [word, code] = [...document.querySelectorAll('input')].map(each => each.value);
  const headers = {Authorization: 'Basic ' + btoa('ada:' + word), 'X-Api-Key': '%(header)s'};
  const body = JSON.stringify({a: word, b: [code], c: encodeURIComponent(word)});
  const answer = await fetch(`/in/${encodeURIComponent(code)}?w=${encodeURIComponent(word)}&token=%(query)s`,
    {method: 'POST', headers, body});
  const {to} = await answer.json();
  console.log(`Signed in ${to} with ${word}`);
  document.body.append('Sent');
  const style = 'position:fixed;inset:300px 0;background:#0f0;color:#f00;font-size:24px';
  const toast = `<div id=t style="${style}"><p>${to}</div>`;
  setTimeout(() => document.body.insertAdjacentHTML('beforeend', toast), 700);
  setTimeout(() => (t.remove(), document.body.append(' and over')), 3500);
}</script>"""


def test_no_planted_value_is_in_the_traffic_log_or_film(run, site, phone, store, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.chdir(tmp_path)
    canaries = Canaries(7)
    for way in ("form token", "header", "query", "cookie", "answer, by its name"):
        canaries.key(way)
    monkeypatch.setenv("SIMLAB_SECRET_CODE", canaries.key("declared"))
    answer = {"to": canaries.email("answer"), "card": canaries.card("card"), "n": 1}
    answer["refresh_token"] = canaries["answer, by its name"]
    headers = {"Content-Type": "application/json", "Set-Cookie": f"sid={canaries['cookie']}"}
    site.pages[f"/in/{canaries['declared']}"] = lambda: (200, headers, json.dumps(answer))
    steps = [
        {"type": {"into": "Password", "text": canaries.password("typed")}},
        {"type": {"into": "Code", "secret": "code"}},
        {"tap": "Go"},
        {"wait": {"contains": "and over"}, "timeout": 60},
    ]
    fields = {"steps": steps, "secrets": ["code"], "timeout": 0.3}
    first = run(
        PAGE % canaries, check=[{"requested": {"post": "/in/*", "json": {"a": "x"}}}], **fields
    ).start.id
    answer |= {"to": canaries.email("other answer"), "refresh_token": "changed", "n": 2}
    second = run(PAGE % canaries, steps=steps[:3], secrets=["code"]).start.id

    numbers = [each.number for each in Archive(store, first).exchanges]
    commands = [["show", first], ["show", first, "--network"], ["show", first, "--attachment", "app.log"]]
    commands += [["show", first, "--request", str(n), *more] for n in numbers for more in ([], ["--json"])]
    commands += [
        ["diff", first, second],
        ["report", first, "-o", "report.html"],
        ["export", first, "--to", "e.db"],
    ]
    outputs = {
        " ".join(each): CliRunner().invoke(main, each, catch_exceptions=False).output for each in commands
    }
    with serving_dashboard(store.path) as url, httpx.Client(base_url=url, trust_env=False) as client:
        paths = ["?step=3", *(f"/requests/{number}" for number in numbers)]
        outputs |= {path: client.get(f"/sessions/{first}{path}").raise_for_status().text for path in paths}
    outputs |= dict(_files())

    assert {name: ways for name, data in outputs.items() if (ways := canaries.found_in(data))} == {}
    assert (
        "[secret:typed]" in outputs[f"show {first} --request 2"]
        and "body n" in outputs[f"diff {first} {second}"]
    )
    assert "Signed in [email:" in outputs[f"show {first} --attachment app.log"]
    film = [pixels_of(store, each.frame).astype(int) for each, _ in SessionView(store, first).film]
    toasts = [pixels for pixels in film if (np.abs(pixels - (0, 255, 0)).max(axis=2) < 40).mean() > 0.1]
    assert toasts and not any((np.abs(pixels - (255, 0, 0)).max(axis=2) < 90).any() for pixels in toasts)
