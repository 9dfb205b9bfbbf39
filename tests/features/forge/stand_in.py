"""Stands in for the `forge` command and its server. A message's text chooses how it is answered."""

import json
import os
import re
import secrets
import signal
import sys
import time
from datetime import UTC, datetime
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil
import yaml

RUNTIME = Path(".forge")
SERVE = RUNTIME / "serve.json"
RECORDED = Path(__file__).parents[2] / "samples" / "forge" / "chat.sse"
REGISTRY = {"github": "developer", "weather": "utilities"}
SKILL = """---
name: {0}
description: All about {0}
category: {1}
metadata:
  forge:
    requires:
      env:
        required: [{2}_TOKEN]
---
## Tool: {0}_lookup
Looks **it** up. <img src=x onerror=alert(1)>
"""


def now():
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"


def lives(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Agent(BaseHTTPRequestHandler):
    last_hash = "0" * 64

    def do_GET(self):
        self.begin(200, "application/json", {"name": self.server.config["agent_id"]})

    def do_POST(self):
        call = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.task, text = call["params"]["id"], call["params"]["message"]["parts"][0]["text"]
        self.turn = secrets.token_hex(8)
        if self.headers["Authorization"] != f"Bearer {self.server.token}":
            return self.begin(401, "application/json", {"error": "unauthorized", "message": "no"})
        if text == "hurry":
            return self.begin(429, "application/json", {"error": "rate limit exceeded"})
        if call["method"] != "tasks/sendSubscribe":
            return self.begin(200, "application/json", {"error": {"code": -32601}})
        self.begin(200, "text/event-stream")
        if text == "sample":
            return self.wfile.write(RECORDED.read_bytes())
        self.frame("status", "submitted")
        if text == "forbidden":
            return self.frame("status", "failed", "Guardrail violation: no_pii")
        self.frame("status", "working")
        self.audit("session_start")
        if text == "overload":
            return self.frame("result", "completed", "Error: the model is overloaded")
        return self.work(text)

    def work(self, text):
        self.audit("llm_call", model="gpt-5.4", input_tokens=100, output_tokens=10)
        self.audit("tool_exec", fields={"tool": "count", "phase": "start"})
        self.frame("progress", "working", progress_phase="tool_start", progress_tool="count")
        if text == "linger":
            self.rfile.read(1)
            print("client went away", flush=True)
        if text in ("drop", "linger"):
            return
        self.audit("tool_exec", fields={"tool": "count", "phase": "end"})
        self.frame("progress", "working", progress_phase="tool_end", progress_tool="count")
        reply = f"You said **{text}**"
        path = RUNTIME / "sessions" / f"{self.task}.json"
        path.parent.mkdir(exist_ok=True)
        stored = json.loads(path.read_text()) if path.exists() else {"updated_at": now()}
        if time.time() - datetime.fromisoformat(stored["updated_at"]).timestamp() > 1800:
            stored = {}
        said = [{"role": "user", "content": text}, {"role": "assistant", "content": reply}]
        session = {"messages": stored.get("messages", []) + said, "updated_at": now()}
        path.with_suffix(".tmp").write_text(json.dumps({"task_id": self.task, **session}))
        path.with_suffix(".tmp").replace(path)
        self.audit("invocation_complete")
        self.frame("result", "completed", reply)

    def begin(self, status, kind, body=None):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode() if body else b"")

    def frame(self, event, state, text="", **metadata):
        message = {"message": {"role": "agent", "parts": [{"kind": "text", "text": text}]}}
        task = {"id": self.task, "status": {"state": state, **(message if text else {})}}
        data = json.dumps(task | ({"metadata": metadata} if metadata else {}), ensure_ascii=False)
        self.wfile.write(f"event: {event}\ndata: {data}\n\n".encode())

    def audit(self, event, **more):
        ids = {"correlation_id": self.turn, "task_id": self.task, "prev_hash": Agent.last_hash}
        print(line := json.dumps({"ts": now(), "event": event, **ids, **more}), flush=True)
        Agent.last_hash = sha256(line.encode()).hexdigest()

    def log_message(self, *_):
        pass


def start(port, channels):
    if SERVE.exists() and lives(json.loads(SERVE.read_text())["pid"]):
        sys.exit("Error: daemon already running")
    RUNTIME.mkdir(exist_ok=True)
    if pid := os.fork():
        SERVE.write_text(json.dumps({"pid": pid, "port": port, "host": "127.0.0.1"}))
        return
    os.setsid()
    log = os.open(RUNTIME / "serve.log", os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    os.dup2(log, 1)
    os.dup2(log, 2)
    if unknown := set(channels) - {"slack", "telegram"}:
        sys.exit(f"Error: unknown channel adapter: {unknown.pop()}")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("\nShutting down..."))
    server = ThreadingHTTPServer(("127.0.0.1", port), Agent, bind_and_activate=False)
    server.server_bind()
    server.config = yaml.safe_load(Path("forge.yaml").read_text())
    server.token = secrets.token_urlsafe(32)
    (RUNTIME / "runtime.token").write_text(server.token)
    # An open port counts as running, so the token must be there first.
    server.server_activate()
    server.serve_forever()


def stop():
    """Like the real one, it trusts the PID."""
    if SERVE.exists():
        os.kill(pid := json.loads(SERVE.read_text())["pid"], signal.SIGTERM)
        while lives(pid):
            time.sleep(0.02)
        SERVE.unlink()


def validate(path):
    try:
        config = yaml.safe_load(path.read_text())
    except yaml.YAMLError:
        sys.exit("Error: loading config: not YAML")
    if config.get("egress", {}).get("mode") == "dev-open":
        print("WARNING: egress mode dev-open is not for production", file=sys.stderr)
    if not re.fullmatch(r"\d+\.\d+\.\d+", str(config["version"])):
        sys.exit("ERROR: version is not semver\nError: validation failed")


def main(words):
    with open(os.environ["FORGE_CALLS"], "a") as calls:
        print(json.dumps([words, os.environ.get("FORGE_PASSPHRASE")]), file=calls)
    match words:
        case ["serve", "start", "--port", port]:
            start(int(port), [])
        case ["serve", "start", "--port", port, "--with", channels]:
            start(int(port), channels.split(","))
        case ["serve", "stop"]:
            stop()
        case ["validate", "--config", path]:
            validate(Path(path))
        case ["skills", "list"]:
            print("NAME                 CATEGORY       TRUST    SOURCE    DESCRIPTION\n" + "-" * 70)
            for name, category in REGISTRY.items():
                print(f"{name:20} {category:14} builtin  embedded  All about {name}")
        case ["skills", "add", name]:
            (folder := Path("skills", name)).mkdir(parents=True)
            (folder / "SKILL.md").write_text(SKILL.format(name, REGISTRY[name], name.upper()))
        case ["init"]:
            (folder := Path(input("Agent name: "))).mkdir()
            config = f"agent_id: {folder}\nversion: 0.1.0\nframework: forge\n"
            (folder / "forge.yaml").write_text(config)
        case _:
            sys.exit(f"Error: unknown command {words}")


if __name__ == "__main__":
    main(sys.argv[1:])
