"""Keeps other web sites from using the server through a visitor's browser."""

import ipaddress
import socket
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

LOOPBACK = frozenset({"localhost", "127.0.0.1", "::1"})
POLICY = "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'"


class Guard:
    """A foreign Host is DNS rebinding. A foreign Origin is another site's script."""

    def __init__(self, app: ASGIApp, host: str, public_url: str = "") -> None:
        """`public_url` is where a reverse proxy shows this server."""
        self._app, self._is_shared = app, host not in LOOPBACK
        public = urlsplit(public_url.lower())
        self._names = LOOPBACK | {host.lower(), public.hostname or host.lower()}
        self._origins = {None, f"{public.scheme}://{public.netloc}" if public_url else None}
        if self._is_shared:
            machine = socket.gethostname().lower()
            self._names |= {machine, f"{machine}.local"}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] != "lifespan" and not self._admits(Headers(scope=scope)):
            text = "Refused: a foreign Host or Origin. Open the address that evalxrl printed."
            app = PlainTextResponse(text, 403) if scope["type"] == "http" else WebSocketClose()
        await app(scope, receive, send)

    def _admits(self, headers: Headers) -> bool:
        host = headers.get("host", "")
        return self._is_ours(host) and headers.get("origin") in {*self._origins, f"http://{host}"}

    def _is_ours(self, host: str) -> bool:
        try:
            name = urlsplit(f"//{host}").hostname or ""
            # A class types the teacher's address, and an address cannot be rebound.
            return name in self._names or (self._is_shared and bool(ipaddress.ip_address(name)))
        except ValueError:
            return False


async def read_body(request: Request, most_bytes: int) -> bytes | None:
    """None if it is longer, which is known before all of it has been read."""
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > most_bytes:
            return None
    return body
