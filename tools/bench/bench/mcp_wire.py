"""Bare MCP clients, so that what is timed is the server. Both sides of a race get the same bytes."""

import http.client
import subprocess
from typing import Any

from pydantic_core import from_json, to_json

MODERN, HANDSHAKE = "2026-07-28", "2025-11-25"
_INFO = {"name": "bench", "version": "1"}
_ENVELOPE = {
    "io.modelcontextprotocol/protocolVersion": MODERN,
    "io.modelcontextprotocol/clientInfo": _INFO,
    "io.modelcontextprotocol/clientCapabilities": {},
}


class Wire:
    def __init__(self, revision: str) -> None:
        self.revision = revision

    def exchange(self, message: bytes, method: str, name: str, answered: bool) -> bytes:
        raise NotImplementedError

    def open(self) -> "Wire":
        if self.revision == HANDSHAKE:
            self.prepare("initialize", protocolVersion=HANDSHAKE, capabilities={}, clientInfo=_INFO)()
            self.exchange(b'{"jsonrpc":"2.0","method":"notifications/initialized"}\n', "", "", False)
        return self

    def prepare(self, method: str, **params: Any) -> Any:
        """A function that sends this request and gives the reply's bytes."""
        meta = {"_meta": _ENVELOPE} if self.revision == MODERN else {}
        rest = to_json({"jsonrpc": "2.0", "method": method, "params": params | meta})[1:] + b"\n"

        def send() -> bytes:
            self.sent += 1
            return self.exchange(b'{"id":%d,%b' % (self.sent, rest), method, params.get("name", ""), True)

        return send

    sent = 0


def result_of(reply: bytes) -> Any:
    return from_json(reply if reply.startswith(b"{") else reply.partition(b"data: ")[2].partition(b"\r\n")[0])["result"]


class Stdio(Wire):
    def __init__(self, revision: str, process: subprocess.Popen[bytes]) -> None:
        super().__init__(revision)
        assert process.stdin
        assert process.stdout
        self._in, self._out = process.stdin, process.stdout

    def exchange(self, message: bytes, method: str, name: str, answered: bool) -> bytes:
        self._in.write(message)
        self._in.flush()
        return self._out.readline() if answered else b""


class Http(Wire):
    def __init__(self, revision: str, port: int, token: str) -> None:
        super().__init__(revision)
        self._connection = http.client.HTTPConnection("127.0.0.1", port)
        self._headers = {
            "Accept": "application/json, text/event-stream",
            "Authorization": f"Bearer {token}",
            "Content-Type": "application/json",
            "MCP-Protocol-Version": revision,
        }

    def exchange(self, message: bytes, method: str, name: str, answered: bool) -> bytes:
        routing = {"Mcp-Method": method, **({"Mcp-Name": name} if name else {})} if self.revision == MODERN else {}
        try:
            self._connection.request("POST", "/mcp", message, self._headers | routing)
            response = self._connection.getresponse()
        except (BrokenPipeError, ConnectionResetError):
            # The server has closed a connection that stood idle during the other's turn.
            self._connection.close()
            self._connection.request("POST", "/mcp", message, self._headers | routing)
            response = self._connection.getresponse()
        if session := response.getheader("mcp-session-id"):
            self._headers["Mcp-Session-Id"] = session
        return response.read()
