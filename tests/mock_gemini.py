"""A scripted loopback stand-in for the Gemini API, for running the real Gemini CLI.

A script maps a prompt to its replies, in order. A reply is a list of parts, or `REFUSAL`.
"""

import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from uuid import uuid4

REFUSAL = {"error": {"code": 400, "status": "INVALID_ARGUMENT", "message": "The mock refuses."}}
SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "privacy": {"usageStatisticsEnabled": False},
    "general": {"enableAutoUpdate": False},
}
# An answer that each of the client's routers accepts.
_ROUTE = {
    "complexity_reasoning": "",
    "complexity_score": 1,
    "reasoning": "",
    "model_choice": "flash",
}


class Served(NamedTuple):
    model: str
    # The client asks a small model which model should answer, and keeps no record of that.
    is_routing: bool
    uncached_input: int
    cache_read: int
    output: int
    thoughts: int


def text(words):
    return {"text": words}


def tool(name, /, **arguments):
    return {"functionCall": {"name": name, "args": arguments}}


def shell(command):
    return tool("run_shell_command", command=command)


def delegate(prompt):
    return tool("invoke_agent", agent_name="generalist", prompt=prompt)


def complete(response):
    return tool("complete_task", result={"response": response})


@contextmanager
def gemini_api(script, home):
    """Writes the client's settings in a home folder, and yields a server.

    The client needs its `environment`. `served` has the usage of each response.
    """
    (home / ".gemini").mkdir(parents=True, exist_ok=True)
    (home / ".gemini/settings.json").write_text(json.dumps(SETTINGS))
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.script, server.served, server.lock = script, [], threading.Lock()
        server.environment = {
            "GOOGLE_GEMINI_BASE_URL": f"http://127.0.0.1:{server.server_port}",
            "GEMINI_API_KEY": "dummy",
            "GEMINI_CLI_HOME": str(home),
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
        }
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def _reply(script, contents):
    """The next reply to the latest scripted prompt."""
    answered = 0
    for message in reversed(contents):
        answered += message["role"] == "model"
        for part in reversed(message["parts"]):
            replies = script.get(part.get("text", "").strip(), [])
            if message["role"] == "user" and answered < len(replies):
                return replies[answered]
    return [text("Done.")]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        asked = re.search(r"/models/(.+):(generateContent|streamGenerateContent)", self.path)
        if not asked:
            self.send_error(404)
        elif asked[2] == "generateContent":
            response = self._response(asked[1], [text(json.dumps(_ROUTE))], is_routing=True)
            self._send(200, "application/json", response)
        elif (parts := _reply(self.server.script, request["contents"])) is REFUSAL:
            self._send(400, "application/json", json.dumps(REFUSAL))
        else:
            response = self._response(asked[1], parts, is_routing=False)
            self._send(200, "text/event-stream", f"data: {response}\n\n")

    def _response(self, model, parts, is_routing):
        """Each has its own counts, so that a total shows which were counted."""
        with self.server.lock:
            n = len(self.server.served) + 1
            used = Served(model, is_routing, 1000 + 101 * n, 5000 + 13 * n, 40 + 7 * n, 20 + n)
            self.server.served.append(used)
        prompt = used.uncached_input + used.cache_read
        usage = {
            "promptTokenCount": prompt,
            "cachedContentTokenCount": used.cache_read,
            "candidatesTokenCount": used.output,
            "thoughtsTokenCount": used.thoughts,
            "totalTokenCount": prompt + used.output + used.thoughts,
        }
        candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
        about = {"modelVersion": model, "responseId": uuid4().hex}
        return json.dumps({"candidates": [candidate], "usageMetadata": usage} | about)

    def _send(self, status, kind, body):
        self.send_response(status)
        self.send_header("content-type", kind)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass
