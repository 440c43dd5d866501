"""A well-behaved MCP server built on the official SDK. It uses stdio, or streamable HTTP if given a port."""

import sys
from pathlib import Path

from mcp.server.mcpserver import MCPServer

server = MCPServer("finder", instructions="Finds definitions.")


@server.tool()
def find_symbol(name: str, limit: int = 5) -> dict[str, list[dict[str, str | int]]]:
    """Where a name is defined."""
    if name == "bad":
        return {"matches": [{"path": "x" * 500_000}]}
    matches = [
        {"path": str(path), "line": number, "symbol": name}
        for path in sorted(Path().rglob("*.py"))
        for number, line in enumerate(path.read_text().split("\n"))
        if line.lstrip().startswith((f"def {name}(", f"class {name}(", f"class {name}:"))
    ]
    return {"matches": matches[:limit]}


if len(sys.argv) > 1:
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
else:
    server.run()
