"""`play`."""

from contextlib import suppress
from typing import Annotated

import typer

app = typer.Typer()

Port = Annotated[
    int | None, typer.Option(min=0, max=65535, help="Default: 8765, or any free port.")
]
NoBrowser = Annotated[bool, typer.Option("--no-browser", help="Only print the address.")]


@app.command()
def play(
    port: Port = None,
    host: Annotated[
        str, typer.Option(help="The address to listen on. 0.0.0.0 lets a class in.")
    ] = "127.0.0.1",
    no_browser: NoBrowser = False,
) -> None:
    """Watch reward hacking happen in a browser, and then fix it."""
    from evalxrl.playground.app import create_app
    from evalxrl.playground.guard import LOOPBACK
    from evalxrl.playground.server import EVERY_ADDRESS, USUAL_PORT, address_of, listen, serve

    with listen(host, port) as listener, suppress(KeyboardInterrupt):
        address, bound = address_of(listener, host), listener.getsockname()[1]
        lines = [f"The playground is at {address} (Ctrl+C stops it)"]
        if port is None and bound != USUAL_PORT:
            lines.append(f"The usual port, {USUAL_PORT}, is taken, perhaps by another evalxrl.")
        if host in LOOPBACK:
            lines.append("Only this machine can open it. --host 0.0.0.0 lets a class in.")
        else:
            shared = address_of(listener, host, shared=True)
            lines.append(f"Anyone who can reach this machine can open it, at {shared}")
        if host in EVERY_ADDRESS:
            lines.append(f"If that name is not found, use the machine's IP address, port {bound}.")
        print("\n".join(lines), flush=True)
        if not no_browser:
            open_browser(address)
        serve(listener, create_app(host))


def open_browser(address: str) -> None:
    import threading
    import webbrowser

    # A terminal browser would block until it is closed.
    threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
