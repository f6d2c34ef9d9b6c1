"""An MCP server with one useful tool. What it is asked for says how it behaves."""

import json
import os
import sys
import time
from pathlib import Path

TOPIC = {"$ref": "#/$defs/topic"}
SCHEMA = {"type": "object", "properties": {"topic": TOPIC}, "$defs": {"topic": {"type": "string", "minLength": 1}}}
TOOLS = [
    {"name": "look-up", "description": "Finds a {{topic}}.", "inputSchema": SCHEMA},
    {"name": "unwanted", "inputSchema": SCHEMA},
]


def look_up(topic):
    if topic == "crash":
        sys.exit("out of cheese")
    if topic == "hang":
        time.sleep(600)
    if topic == "variables":
        return " ".join(f"{name}={value}" for name, value in os.environ.items() if "KEY" in name or "DOCS" in name)
    if topic.startswith("/"):
        try:
            return f"[{Path(topic).read_text()}]"
        except OSError:
            return "[]"
    return f"All about {topic}, in {len(topic)} letters."


for line in sys.stdin:
    request = json.loads(line)
    method, params, result = request["method"], request.get("params"), {"tools": TOOLS}
    if method == "initialize":
        about = {"name": "docs", "version": "1"}
        result = {"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": about}
    elif method == "tools/call":
        result = {"content": [{"type": "text", "text": look_up(params["arguments"]["topic"])}]}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
