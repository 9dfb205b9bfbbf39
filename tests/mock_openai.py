"""A scripted loopback stand-in for the Responses API, for running the real Codex CLI.

A script maps a prompt to its replies, in order. A reply is one output item, or `REFUSAL`.
"""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

REFUSAL = {"error": {"type": "invalid_request_error", "message": "The mock refuses this."}}
CONFIG = """\
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false
features.apps = false

[model_providers.mock]
name = "mock"
base_url = "http://127.0.0.1:{port}/v1"
env_key = "MOCK_API_KEY"
wire_api = "responses"
"""


def text(words):
    content = [{"type": "output_text", "text": words}]
    return {"type": "message", "role": "assistant", "content": content}


def function(name, namespace=None, /, **arguments):
    call = {"type": "function_call", "name": name, "arguments": json.dumps(arguments)}
    return call | ({"namespace": namespace} if namespace else {})


def code(source):
    """Most models reach their tools through JavaScript, in one call named `exec`."""
    return {"type": "custom_tool_call", "name": "exec", "input": source}


def commands(*lines):
    return code("".join(f"await tools.exec_command({json.dumps({'cmd': c})});" for c in lines))


@contextmanager
def responses_api(script, codex_home):
    """Points the client's folder at a server, and yields that.

    The client needs its `environment`. `served` has the id, model and usage of each response.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.script, server.served, server.lock = script, [], threading.Lock()
        server.environment = {"CODEX_HOME": str(codex_home), "MOCK_API_KEY": "dummy"}
        codex_home.mkdir(parents=True, exist_ok=True)
        (codex_home / "config.toml").write_text(CONFIG.format(port=server.server_port))
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def _reply(script, items):
    """The next reply to the latest scripted prompt. A subagent's comes inside a longer message."""
    answered = 0
    for item in reversed(items):
        if item.get("role") == "assistant" or item.get("type", "").endswith("_call"):
            answered += 1
        elif item.get("role") == "user" or item.get("type") == "agent_message":
            said = json.dumps(item["content"])
            for prompt, replies in script.items():
                if prompt in said and answered < len(replies):
                    return replies[answered]
    return text("Done.")


def _usage(number):
    """Different for each response, so that no sum is right by chance."""
    sent, output = 10_000 + 100 * number, 50 + number
    return {
        "input_tokens": sent,
        "input_tokens_details": {"cached_tokens": 8000},
        "output_tokens": output,
        "output_tokens_details": {"reasoning_tokens": 20},
        "total_tokens": sent + output,
    }


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if self.path != "/v1/responses":
            self.send_error(404)
        elif (item := _reply(self.server.script, request["input"])) is REFUSAL:
            self._send(400, "application/json", json.dumps(REFUSAL))
        else:
            self._answer(request["model"], item)

    def _answer(self, model, item):
        response = {"id": f"resp_{uuid4().hex}", "model": model}
        with self.server.lock:
            completed = response | {"usage": _usage(len(self.server.served))}
            self.server.served.append(completed)
        if item["type"] != "message":
            item = item | {"call_id": f"call_{uuid4().hex[:24]}"}
        events = [
            {"type": "response.created", "response": response},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": completed},
        ]
        body = "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events)
        self._send(200, "text/event-stream", body)

    def _send(self, status, content_type, body):
        self.send_response(status)
        self.send_header("content-type", content_type)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass
