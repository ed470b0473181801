"""Listening, and serving until interrupted."""

import errno
import re
import socket

import uvicorn
from starlette.types import ASGIApp

from evalxrl.core.errors import InputError
from evalxrl.playground.app import MAX_REQUEST_BYTES

USUAL_PORT = 8765
EVERY_ADDRESS = ("0.0.0.0", "::")
PORT_PROBLEMS = {
    errno.EADDRINUSE: "is in use, perhaps by another evalxrl. Stop that, or choose another --port.",
    errno.EACCES: "is reserved by the system. Choose another --port, above 1023.",
}


def listen(host: str, port: int | None) -> socket.socket:
    """Without a port: the usual one, so that links keep working, or else any that is free."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    if not host.strip():  # To a socket, no name means every address.
        raise InputError("--host is empty. Give a name or an address, or leave the option out.")
    if "/" in host or re.fullmatch(r"[^:]*:\d+", host):
        raise InputError(
            f"--host takes only a name or an address, not {host!r}. Give a port with --port."
        )
    try:
        return socket.create_server((host, USUAL_PORT if port is None else port), family=family)
    except OSError as error:
        if error.errno not in PORT_PROBLEMS:
            raise InputError(
                f"Cannot listen on {host!r}: {str(error.strerror).partition(' (while')[0]}. "
                "Give a --host that names this machine."
            ) from error
        if port is None:
            return listen(host, 0)
        raise InputError(f"Port {port} {PORT_PROBLEMS[error.errno]}") from error


def address_of(listener: socket.socket, host: str, shared: bool = False) -> str:
    """With `shared`, as other machines would write it."""
    machine = socket.gethostname() if shared else "localhost"
    name = machine if host in EVERY_ADDRESS else f"[{host}]" if ":" in host else host
    return f"http://{name}:{listener.getsockname()[1]}/"


def serve(listener: socket.socket, app: ASGIApp) -> None:
    # asyncio leaves Nagle's algorithm on for a socket made like this one: 40 ms on each answer.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    config = uvicorn.Config(
        app,
        log_level="warning",
        ws_max_size=MAX_REQUEST_BYTES,
        ws_per_message_deflate=False,  # Compressing a frame costs more than learning it.
        timeout_graceful_shutdown=1,
    )
    uvicorn.Server(config).run([listener])
