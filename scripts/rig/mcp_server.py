"""A stdio MCP server with one tool for each way that a call can end."""

import json
import sys
from typing import Any

TOOLS = ["echo", "fail", "crash"]
SCHEMA = {"type": "object", "properties": {"text": {"type": "string"}}}


def result(method: str, params: dict[str, Any]) -> dict[str, Any]:
    if method == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "rig", "version": "1"}}
        return {"protocolVersion": params["protocolVersion"], **about}
    if method == "tools/list":
        return {"tools": [{"name": name, "description": name, "inputSchema": SCHEMA} for name in TOOLS]}
    if method != "tools/call":
        return {}
    if params["name"] == "crash":
        sys.exit(1)
    text = params.get("arguments", {}).get("text", "")
    return {"content": [{"type": "text", "text": text}], "isError": params["name"] == "fail"}


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            outcome = result(request["method"], request.get("params", {}))
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": outcome}), flush=True)
