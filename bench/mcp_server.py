"""An MCP server on stdio, with one tool."""

import json
import sys

SCHEMA = {"type": "object", "properties": {"number": {"type": "number"}}}

for line in sys.stdin:
    request = json.loads(line)
    params, result = request.get("params", {}), dict[str, object]()
    if request.get("method") == "initialize":
        result = {"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}}}
        result["serverInfo"] = {"name": "doubler", "version": "1"}
    elif request.get("method") == "tools/list":
        result = {"tools": [{"name": "double", "description": "Doubles a number.", "inputSchema": SCHEMA}]}
    elif request.get("method") == "tools/call":
        result = {"content": [{"type": "text", "text": str(2 * params["arguments"]["number"])}]}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
