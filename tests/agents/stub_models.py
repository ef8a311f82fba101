"""A local server that answers in each provider's wire format, from a script."""

import json
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

INPUT_TOKENS, OUTPUT_TOKENS = 1000, 50


@dataclass
class Says:
    text: str = ""
    calls: list = field(default_factory=list)  # Names and arguments; a string is sent as it is.
    cut_off: bool = False
    refused: bool = False
    input_tokens: int | None = INPUT_TOKENS  # Only the chat format heeds it; None sends no usage.


@dataclass
class Fails:
    status: int
    message: str = "It went wrong."
    kind: str = "api_error"
    headers: dict = field(default_factory=dict)


def calls(tool, /, **arguments):
    return Says(calls=[(f"ios_{tool}", arguments)])


DONE = calls("finish", outcome="done", note="All done.")
BOLD_TEXT = [
    calls("tap", target="Accessibility", why="Bold Text is a vision setting"),
    calls("tap", target="Display & Text Size"),
    calls("set_value", target="Bold Text", value="on"),
    DONE,
]


def _text(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def _reason(says, refused, cut_off, otherwise):
    return refused if says.refused else cut_off if says.cut_off else otherwise


def _chat(says, number):
    tool_calls = [
        {"id": f"c{number}_{n}", "type": "function", "function": {"name": name, "arguments": _text(given)}}
        for n, (name, given) in enumerate(says.calls)
    ]
    message = {"role": "assistant", "content": says.text or None, "tool_calls": tool_calls or None}
    reason = _reason(says, "content_filter", "length", "tool_calls" if tool_calls else "stop")
    usage = {"prompt_tokens": says.input_tokens, "completion_tokens": OUTPUT_TOKENS, "total_tokens": 1050}
    return {
        "id": f"r{number}",
        "object": "chat.completion",
        "created": 1,
        "model": "stub",
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": usage if says.input_tokens else None,
    }


def _responses(says, number):
    output = [
        {
            "type": "function_call",
            "id": f"fc_{number}",
            "call_id": f"c{number}_{n}",
            "name": name,
            "arguments": _text(given),
        }
        for n, (name, given) in enumerate(says.calls)
    ]
    if says.text:
        content = [{"type": "output_text", "text": says.text, "annotations": []}]
        output.insert(0, {"type": "message", "id": f"msg_{number}", "role": "assistant", "content": content})
    return {
        "id": f"resp_{number}",
        "object": "response",
        "created_at": 1,
        "model": "stub",
        "status": _reason(says, "incomplete", "incomplete", "completed"),
        "incomplete_details": _reason(
            says, {"reason": "content_filter"}, {"reason": "max_output_tokens"}, None
        ),
        "output": output,
        "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS, "total_tokens": 1050},
    }


def _anthropic(says, number):
    content = [{"type": "text", "text": says.text}] if says.text else []
    for n, (name, given) in enumerate(says.calls):
        content.append({"type": "tool_use", "id": f"toolu_{number}_{n}", "name": name, "input": given})
    return {
        "id": f"msg_{number}",
        "type": "message",
        "role": "assistant",
        "model": "stub",
        "content": content,
        "stop_reason": _reason(says, "refusal", "max_tokens", "tool_use" if says.calls else "end_turn"),
        "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS},
    }


def _gemini(says, number):
    parts = [{"text": says.text}] if says.text else []
    parts += [{"functionCall": {"name": name, "args": given}} for name, given in says.calls]
    reason = _reason(says, "SAFETY", "MAX_TOKENS", "STOP")
    return {
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": reason}],
        "usageMetadata": {"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS},
        "responseId": f"r{number}",
    }


FORMATS = {
    "/chat/completions": _chat,
    "/responses": _responses,
    "/messages": _anthropic,
    ":generateContent": _gemini,
}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.requests.append(request)
        server.headers.append(str(self.headers))
        reply = next(server.script, Fails(400, "The script has ended."))
        reply = reply(request) if callable(reply) else reply
        status, headers = 200, {}
        if isinstance(reply, Fails):
            status, headers = reply.status, reply.headers
            body = {
                "type": "error",
                "error": {"type": reply.kind, "code": reply.kind, "message": reply.message},
            }
        elif isinstance(reply, Says):
            write = next(write for route, write in FORMATS.items() if route in self.path)
            body = write(reply, len(server.requests))
        else:
            body = reply
        encoded = _text(body).encode()
        with suppress(OSError):
            self.send_response(status)
            for name, value in {
                "Content-Type": "application/json",
                "Content-Length": len(encoded),
                **headers,
            }.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(encoded)

    def log_message(self, *_):
        pass


@contextmanager
def stub_model(script):
    """Each item of `script` is a reply, or a function from the request to one."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.script, server.requests, server.headers = iter(script), [], []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
