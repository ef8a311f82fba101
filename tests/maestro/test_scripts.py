"""A flow's JavaScript in a session: what lasts, what it can reach, and what is stored of it."""

import json

import pytest

from lab.errors import Denied
from lab.tasks.maestro_steps import Script
from tests.maestro.conftest import passes, stored_bytes
from tests.support.phones import GALLERY, live_session

SIGN_IN = "appId: dev.simlab.signin"
PASSWORD = "correct-horse-battery"


def test_script_files_share_output_and_nothing_else(run, write, store):
    write(
        "js/a.js",
        "var mine = 1;\noutput.greet = name => `${WORD} ${name}`;\nconsole.log('sum', N * 2);",
        None,
    )

    session = run("""
        - runScript: {file: js/a.js, env: {N: 21}}
        - runScript: {file: js/a.js, when: {true: "${output.never}"}}
        - assertTrue: ${typeof mine + typeof N + typeof require == 'undefined'.repeat(3)}
        - runFlow: {env: {WORD: Text}, commands: [{tapOn: "${output.greet('Input')}"}]}
        - assertTrue: ${`${json('[1]')[0]}` == '1' && relativePoint(0.5, 0.25) == '50%,25%'}
        - assertVisible: Nickname
        """)

    assert passes(session)
    assert [step.message for step in store.steps(session.start.id) if "sum" in step.message] == ["sum 42"]


def test_a_script_may_replace_output_and_nothing_is_copied_at_first(run, write):
    write("seed.js", "output = {row: 'Controls', copied: typeof maestro.copiedText};", None)

    assert passes(
        run("- runScript: seed.js\n- assertTrue: ${output.copied == 'undefined'}\n- tapOn: ${output.row}")
    )


def test_what_eval_script_declares_lasts_to_the_end_of_its_file(run, write):
    write(
        "each.yaml",
        """
        - evalScript: ${NAMES = JSON.parse(NAMES)}
        - evalScript: ${var at = 0}
        - repeat:
            while: {true: "${at++ < NAMES.length}"}
            commands: [{evalScript: "${output.all += NAMES[at - 1]}"}, {evalScript: "${total++}"}]
        """,
    )

    assert passes(
        run("""
        - evalScript: ${var at = 0; var total = 0; output.all = ''}
        - repeat:
            times: 2
            commands:
              - evalScript: ${output.all += at}
              - runFlow: {file: each.yaml, env: {NAMES: '["a", "b"]'}}
              - evalScript: ${at++}
        - evalScript: ${var row = 'Contr' + 'ols'}
        - assertVisible: ${row}
        - assertTrue: ${output.all + total == '0ab1ab4'}
        """)
    )


def test_http_sends_what_the_script_says_and_records_only_the_origin(run, write, site, store):
    site.pages["/users"] = (201, {"X-Row": "Controls"}, '{"id": 7}')
    write(
        "seed.js",
        """
        const made = http.post(API + '/users?key=query-key', {
            headers: {Token: 'header-key'}, body: '{"a": 1}'});
        output.seen = [made.ok, made.status, json(made.body).id, http.get(API + '/gone').ok].join();
        output.row = made.headers['x-row'] === made.headers['X-Row'] && made.headers['x-row'];
        http.request(API + '/users', {method: 'POST', multipartForm: {name: 'Ada'}});
        """,
        None,
    )

    session = run(
        "- tapOn: Gestures\n- runScript: seed.js\n- assertTrue: ${output.seen == 'true,201,7,false'}\n"
        "- launchApp\n- assertVisible: ${output.row}",
        API=site.url,
    )

    assert passes(session)
    assert site.seen[0] == ("POST", "/users?key=query-key", '{"a": 1}') and "Ada" in site.seen[2][2]
    sent = [each.arguments for number in range(4) for each in store.commands(session.start.id, number)]
    assert {"method": "POST", "origin": site.url} in sent
    assert b"query-key" not in stored_bytes(store) and b"header-key" not in stored_bytes(store)


def test_http_reaches_no_origin_that_only_a_server_names(run, site, outside):
    site.pages["/next"] = (200, {}, outside.url)
    site.pages["/moved"] = (302, {"Location": outside.url}, "")
    follow = f"- evalScript: ${{http.get(http.get('{site.url}/next').body)}}\n- assertVisible: Controls"

    refused = run(f"- assertTrue: ${{http.get('{site.url}/moved').status == 302}}\n{follow}").judgement

    assert (refused.code, outside.connections) == ("script_error", 0)
    assert "flow.yaml:4" in refused.reason and "reach" in refused.reason
    assert passes(run(follow, f"appId: {GALLERY}\nsimlab: {{reach: '{outside.url}'}}"))
    assert outside.connections == 1


def test_an_agent_can_run_no_script(virtual, store):
    with live_session("", virtual.url, store) as session, pytest.raises(Denied):
        session.act(Script(run="1"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "typed", "after"),
    [
        ("header", "${PASSWORD}", ""),
        ("option", "${PASSWORD}", ""),
        ("option", "${PASSWORD.trim()}", ""),
        ("option", "${output.word}", ""),
        ("script", "${output.word}", ""),
        ("script", "${output.word}", "- assertTrue: ${!output.word}"),  # It is never typed.
        ("server", "${output.word}", ""),
    ],
)
def test_a_password_never_reaches_the_store(run, write, store, site, source, typed, after):
    site.pages["/"] = (200, {}, PASSWORD)
    value = {"script": json.dumps(PASSWORD), "server": f"http.get('{site.url}').body"}.get(source, "PASSWORD")
    write("word.js", f"// It's a secret.\noutput.word = {value};", None)

    session = run(
        f"""
        - runScript: word.js
        {after}
        - tapOn: {{id: email}}
        - inputText: ada@example.com
        - tapOn: {{id: password}}
        - inputText: {typed}
        - tapOn: Sign In
        - assertVisible: Sign Out
        - launchApp: {{arguments: {{apiKey: launch-key-123456}}}}
        """,
        SIGN_IN + (f"\nenv: {{PASSWORD: {PASSWORD}}}" if source == "header" else ""),
        **({"PASSWORD": PASSWORD} if source == "option" else {}),
        UNUSED="never-stored-at-all",
    )

    assert session.judgement.verdict == ("failed" if after else "passed"), session.judgement.reason
    assert not [
        text for text in (PASSWORD, "never-stored", "launch-key") if text.encode() in stored_bytes(store)
    ]
