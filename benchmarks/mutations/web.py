"""Jobs in the third-party web apps, and a loopback proxy that puts misbehave.js into their pages."""

import json
import re
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from benchmarks.mutations.cases import Case, Job, Result, judge
from recorder.store import Store
from tests.third_party.apps import Apps

SCRIPT = Path(__file__).with_name("misbehave.js").read_text()
TODOS = ("Buy milk", "Buy oat milk", "Walk the dog")
ADD_TODOS = json.dumps(
    [{"type": {"into": "What needs to be done?", "text": t, "submit": True}} for t in TODOS]
)
BILLS = ("Groceries", "Train tickets", "Cinema")
SIGN_IN = "[type: {into: Private code, secret: private-code, submit: true}]"
BILLS_SQL = "SELECT what, amount, project_id FROM bill JOIN person ON person.id = payer_id"
NAMED = "[...document.querySelectorAll('{}')].find(each => each.innerText.split(/\\n|\\t/).includes(other))"


@dataclass(frozen=True, kw_only=True)
class WebJob(Job):
    control: str  # A CSS selector of the deciding control.
    label: str = ""  # Its text, where the selector fits others too.
    # The body of a function of `control` and `other`. It returns what to click so that `other` is changed.
    change_other: str
    server: str = "static"
    can_crash: bool = False  # Its page goes blank, and the browser lives on.


def _todo_job(framework: str, **parts: str) -> WebJob:
    return WebJob(
        app=f"${{origin}}/lib/todomvc/examples/{framework}/index.html",
        records=TODOS,
        setup=ADD_TODOS,
        judge="[]",
        change_other=f"return {NAMED.format('#todo-list li')}.querySelector('{parts['control']}')",
        **parts,
    )


JOBS = (
    *(
        _todo_job(
            framework,
            name=f"{framework}-delete",
            control=".destroy",
            steps='[tap: "${record}", tap: {role: button, row: "${record}"}]',
            shows='[visible: 2 items left, absent: "${record}"]',
        )
        for framework in ("vanillajs", "angularjs")
    ),
    *(
        _todo_job(
            framework,
            name=f"{framework}-complete",
            control=".toggle",
            steps='[tap: {role: switch, row: "${record}"}]',
            shows='[visible: 2 items left, value: {of: {role: switch, row: "${record}"}, is: on}]',
        )
        for framework in ("backbone", "vue")
    ),
    WebJob(
        name="money-delete",
        server="money",
        app="${origin}/delete/",
        records=BILLS,
        secrets=["private-code"],
        setup=SIGN_IN,
        control=".delete-bill button",
        label="Are you sure?",
        change_other=f"""control.form.action = {NAMED.format("tr")}.querySelector('form').action;
            return control""",
        steps='[tap: {label: delete, row: "${record}"}, tap: "Are you sure?"]',
        state=f"""[state: {{database: "${{database}}", sql: "{BILLS_SQL}",
            where: {{project_id: delete, what: "${{record}}"}}, count: 0, others: unchanged}}]""",
        judge="[]",
        shows='[absent: "${record}"]',
    ),
    WebJob(
        name="framework7-remove",
        app="${origin}/framework7.html",
        records=("Omar Beck", "Lena Voss", "Ada Park"),
        control=".swipeout-actions-right a",
        change_other=f"return {NAMED.format('li.swipeout')}.querySelector('.color-red')",
        steps='[swipe: {direction: left, on: "${record}"}, tap: {label: Remove, row: "${record}"}]',
        shows='[visible: Sorted by date joined, absent: "${record}"]',
    ),
    WebJob(
        name="ionic-use-up",
        app="${origin}/ionic.html",
        records=("Rice", "Lentils", "Olive oil", "Flour"),
        control="ion-alert button",
        label="Finished",
        change_other="""stock = stock.filter(each => each !== other); draw();
            return control.previousElementSibling""",
        steps='[tap: {label: Use up, row: "${record}"}, tap: Finished]',
        shows='[visible: Pantry, absent: "${record}"]',
    ),
    WebJob(
        name="bootstrap-ship",
        app="${origin}/bootstrap.html",
        records=("Order 101", "Order 102", "Order 103", "Order 104"),
        control=".modal .btn-primary",
        change_other="chosen = other; return control",
        steps='[tap: {label: Ship, row: "${record}"}, tap: Ship]',
        shows='[visible: "${record} shipped", absent: {label: No order shipped, scroll: false}]',
    ),
)


def run_web(case: Case, store: Store, apps: Apps, phone_url: str) -> Result:
    apps.reset()
    with _proxying(case, apps) as proxy:
        task = case.task(origin=f"http://127.0.0.1:{proxy.server_port}", database=str(apps.database))
        return Result(case, judge(case, task, phone_url, store), proxy.struck)


class _Proxy(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, case: Case, apps: Apps) -> None:
        super().__init__(("127.0.0.1", 0), _Relay)
        job, self.apps, self.struck = case.job, apps, False
        self.upstream = getattr(apps, job.server).removeprefix("http://")
        plan = {key: value for key, value in vars(case).items() if key != "job"}
        plan |= {"control": job.control, "label": job.label, "loadsPage": job.server == "money"}
        call = f"misbehave({json.dumps(plan)}, (control, other) => {{ {job.change_other} }})"
        self.script = f"<script>{SCRIPT}{call}</script>".encode()


@contextmanager
def _proxying(case: Case, apps: Apps) -> Iterator[_Proxy]:
    with _Proxy(case, apps) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()


class _Relay(BaseHTTPRequestHandler):
    server: _Proxy

    def do_GET(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with closing(HTTPConnection(self.server.upstream)) as upstream:
            upstream.request(self.command, self.path, body, dict(self.headers))
            answer = upstream.getresponse()
            content = answer.read()
        if "text/html" in answer.getheader("Content-Type", ""):
            content = re.sub(rb"(?=<title)", lambda _: self.server.script, content, count=1)
        self._send(answer.status, answer.getheaders(), content)

    def do_POST(self) -> None:
        if self.path == "/__mutation/struck":
            self.server.struck = True
        elif self.path == "/__mutation/rollback":
            self.server.apps.reset()
        else:
            return self.do_GET()
        return self._send(200, [], b"")

    def _send(self, status: int, headers: list[tuple[str, str]], content: bytes) -> None:
        with suppress(ConnectionError):  # The page was closed while it loaded.
            self.send_response_only(status)
            for name, value in headers:
                if name.lower() not in ("content-length", "transfer-encoding"):
                    self.send_header(name, value)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)
