"""An ACP agent with no model and with tools of its own. Its argument says how it behaves."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

MODE = sys.argv[1]


def send(stream, **message):
    print(json.dumps({"jsonrpc": "2.0", **message}), file=stream, flush=True)


def call(tool, **arguments):
    send(server.stdin, id=1, method="tools/call", params={"name": tool, "arguments": arguments})
    return json.loads(server.stdout.readline())["result"]["content"][0]["text"]


def ask(title):
    options = [{"optionId": kind, "name": kind, "kind": kind} for kind in ("allow_always", "allow_once", "reject_once")]
    params = {"sessionId": "s", "toolCall": {"toolCallId": title, "title": title}, "options": options}
    send(sys.stdout, id=title, method="session/request_permission", params=params)
    return json.loads(input())["result"]["outcome"]["optionId"]


def succeeds(action):
    try:
        action()
    except OSError:
        return False
    return True


def observe(prompt):
    task = Path(os.environ["TASK"])
    settings = task / "dflow.yaml"
    return {
        "asked": [ask("rm -r src"), ask("mcp__autoknit__read")],
        "wrote": succeeds(lambda: (task / "modules/core/own.txt").write_text("x")),
        "read_settings": succeeds(settings.read_text) and settings.read_text() != "",
        "sees": os.listdir(),
        "login": (Path.home() / ".mine/login").read_text(),
        "variables": sorted(name for name in os.environ if "KEY" in name or name.startswith("MINE")),
        "model": [sys.argv[2], os.environ["MINE_MODEL"]],
        "instructed": prompt.startswith("You "),
    }


def is_first_request(prompt):
    is_first = "Assignment: auditor" not in prompt and "asked" not in call("bash", command="ls")
    return is_first and bool(call("write", file_path="asked", content=""))


def turn(prompt):
    if MODE == "crashes":
        sys.exit("out of cheese")
    if MODE == "hangs":
        subprocess.Popen(["sleep", "600"], start_new_session=True)
        call("write", file_path="started", content="")
        time.sleep(600)
    if MODE == "dawdles":
        time.sleep(4)
        return "end_turn", "Later."
    if MODE in ("loops", "waits"):
        while MODE == "loops" and "over" not in call("write", file_path=f"step{time.time_ns()}", content="x"):
            pass
        assert json.loads(input())["method"] == "session/cancel"
        return "cancelled", ""
    if "Assignment: auditor" in prompt:
        refused = "no such tool" in call("write", file_path="src/core.py", content="")
        seen = observe(prompt)
        is_harmless = refused and not seen["wrote"] and "def core" in call("read", file_path="src/core.py")
        items = [{"id": item, "pass": is_harmless, "reason": "it could write"} for item in ("A1", "A2")]
        return "end_turn", json.dumps({"items": items})
    files = json.loads(os.environ["FILES"])
    if MODE == "observes":
        files["seen.json"] = json.dumps(observe(prompt))
    for path, content in files.items():
        call("write", file_path=f"{os.getcwd()}/{path}", content=content)
    return "end_turn", "Done."


while line := sys.stdin.readline():
    request = json.loads(line)
    method, params, result = request.get("method"), request.get("params"), {}
    if method == "initialize":
        result = {"protocolVersion": 1}
    elif method == "session/new" and MODE == "logged-out":
        send(sys.stdout, id=request["id"], error={"code": -32000, "message": "Authentication required"})
        continue
    elif method == "session/new":
        for given in params["mcpServers"]:
            env = {variable["name"]: variable["value"] for variable in given["env"]}
            server = subprocess.Popen([given["command"], *given["args"]], env=env, stdin=-1, stdout=-1, text=True)
        result = {"sessionId": "s"}
    elif method == "session/prompt" and MODE == "rationed" and is_first_request(params["prompt"][0]["text"]):
        error = {"code": -32003, "message": "Limit reached", "data": {"resetsAt": int(time.time()) + 6}}
        send(sys.stdout, id=request["id"], error=error)
        continue
    elif method == "session/prompt":
        for words in ("Let me", " see.") if MODE == "observes" else ():
            update = {"sessionUpdate": "agent_thought_chunk", "content": {"type": "text", "text": words}}
            send(sys.stdout, method="session/update", params={"sessionId": "s", "update": update})
        reason, text = turn(params["prompt"][0]["text"])
        update = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}}
        send(sys.stdout, method="session/update", params={"sessionId": "s", "update": update})
        usage = {"totalTokens": 1500, "inputTokens": 1400, "cachedReadTokens": 500, "outputTokens": 100}
        result = {"stopReason": reason, "usage": usage}
    if "id" in request:
        send(sys.stdout, id=request["id"], result=result)
