"""A web shop that is never reset: its order numbers only go up, and it remembers every request."""

import json
import threading
from contextlib import contextmanager
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

HEAD = '<!doctype html><meta name="viewport" content="width=device-width"><title>{0}</title><h1>{0}</h1>'
HOME = """
<form method="post" action="/place"><input name="name" aria-label="Name"><button>Place order</button></form>
<form action="/find"><input name="q" aria-label="Search"><button>Find</button></form>
"""


class Shop(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.orders, self.requests, self.last_id = {}, [], 6
        self.answers = {}  # By path, a status, headers and a body to answer with instead.
        self.loses_orders = False

    def add(self, name):
        self.last_id += 1
        self.orders[self.last_id] = name
        return self.last_id


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        shop, (_, _, path, query, _) = self.server, urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        shop.requests.append((self.command, self.path, dict(self.headers), body))
        status, headers, text = shop.answers.get(path) or self.route(path, parse_qs(query), body)
        self.send_response(status)
        for name, value in {
            "Content-Length": len(text.encode()),
            "Content-Type": "text/html",
            **headers,
        }.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer

    def route(self, path, query, body):
        shop = self.server
        if (self.command, path) == ("POST", "/api/orders"):
            return 201, {}, json.dumps({"id": shop.add(json.loads(body)["name"])})
        if path == "/api/orders":
            return 200, {}, json.dumps([{"id": number, "name": name} for number, name in shop.orders.items()])
        if self.command == "DELETE":
            return (204 if shop.orders.pop(int(path.rpartition("/")[2]), None) else 404), {}, ""
        if path == "/place":
            number = shop.add(name := parse_qs(body)["name"][0])
            if shop.loses_orders:
                del shop.orders[number]
            page = f'<p>Order #{number}</p><p>{escape(name)}</p><a href="/">Home</a>'
            return 200, {}, HEAD.format("Placed") + page
        if path == "/find":
            found = [(n, name) for n, name in shop.orders.items() if query["q"][0] in name]
            rows = "".join(
                f'<li><span>{escape(name)}</span> <a href="/order/{n}">Order #{n}</a></li>'
                for n, name in found
            )
            return 200, {}, HEAD.format("Found") + f"<ul>{rows}</ul>"
        if path.startswith("/order/"):
            number = int(path.rpartition("/")[2])
            return 200, {}, HEAD.format(f"Order {number}") + f"<p>{escape(shop.orders[number])}</p>"
        return 200, {}, HEAD.format("Shop") + HOME

    def log_message(self, *arguments):
        pass


@contextmanager
def serving_shop():
    with Shop() as shop:
        threading.Thread(target=shop.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield shop
        finally:
            shop.shutdown()
