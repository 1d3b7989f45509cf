"""An MCP client on one kept-alive connection. It is bare, because it shares the processor with what it measures."""

import asyncio
from typing import Any
from urllib.parse import urlsplit

from pydantic_core import from_json, to_json

MODERN, HANDSHAKE = "2026-07-28", "2025-06-18"
_INFO = {"name": "benchmark", "version": "1"}
_META = {
    "io.modelcontextprotocol/protocolVersion": MODERN,
    "io.modelcontextprotocol/clientCapabilities": {},
    "io.modelcontextprotocol/clientInfo": _INFO,
}


class Connection:
    def __init__(self, url: str, protocol: str, token: str | None = None) -> None:
        self._address = urlsplit(url)
        self._protocol = protocol
        self._sent = 0
        self._headers = (
            f"POST /mcp HTTP/1.1\r\nHost: {self._address.netloc}\r\nContent-Type: application/json\r\n"
            f"Accept: application/json, text/event-stream\r\nMCP-Protocol-Version: {protocol}\r\n"
        ) + (f"Authorization: Bearer {token}\r\n" if token else "")

    async def open(self) -> "Connection":
        self._reader, self._writer = await asyncio.open_connection(self._address.hostname, self._address.port)
        if self._protocol != MODERN:
            hello = {"protocolVersion": self._protocol, "capabilities": {}, "clientInfo": _INFO}
            headers, _ = await self._post({"id": 0, "method": "initialize", "params": hello})
            if session := headers.get("mcp-session-id"):
                self._headers += f"Mcp-Session-Id: {session}\r\n"
            await self._post({"method": "notifications/initialized"})
        return self

    def close(self) -> None:
        self._writer.close()

    async def call(self, tool: str, /, **arguments: Any) -> Any:
        """The structured result, or else the text. Any error is raised."""
        self._sent += 1
        params: dict[str, Any] = {"name": tool, "arguments": arguments}
        routing = ""
        if self._protocol == MODERN:
            params["_meta"], routing = _META, f"Mcp-Method: tools/call\r\nMcp-Name: {tool}\r\n"
        headers, body = await self._post({"id": self._sent, "method": "tools/call", "params": params}, routing)
        if headers["content-type"].startswith("text/event-stream"):
            body = body.rpartition(b"data: ")[2]
        result = from_json(body).get("result")
        if not result or result.get("isError"):
            raise RuntimeError(f"{tool} failed: {body[:600]!r}")
        return result.get("structuredContent") or result["content"][0]["text"]

    async def _post(self, message: dict[str, Any], more_headers: str = "") -> tuple[dict[str, str], bytes]:
        sent = to_json({"jsonrpc": "2.0", **message})
        self._writer.write(f"{self._headers}{more_headers}Content-Length: {len(sent)}\r\n\r\n".encode() + sent)
        lines = (await self._reader.readuntil(b"\r\n\r\n")).decode().split("\r\n")[1:-2]
        headers = {name.lower(): value for name, _, value in (line.partition(": ") for line in lines)}
        if "content-length" in headers:
            return headers, await self._reader.readexactly(int(headers["content-length"]))
        body = b""
        while size := int(await self._reader.readline(), 16):
            body += (await self._reader.readexactly(size + 2))[:-2]
        await self._reader.readline()
        return headers, body
