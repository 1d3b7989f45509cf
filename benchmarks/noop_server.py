"""The yardstick: a stock SDK server whose one tool does nothing."""

import sys

import uvicorn
from mcp.server import MCPServer

server = MCPServer("no-op", log_level="WARNING")


@server.tool()
async def nothing(key: str, value: str) -> str:
    return "ok"


app = server.streamable_http_app(stateless_http=True, json_response=True)
uvicorn.run(app, port=int(sys.argv[1]), log_level="warning", timeout_keep_alive=600)
