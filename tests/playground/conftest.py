import re
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest


@contextmanager
def _running(*words):
    """A command that serves. Afterwards, its `told` is what it wrote to standard error."""
    command = [sys.executable, "-m", "evalxrl", *map(str, words)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes) as server:
        server.link = lambda: re.search(r"http://\S+", server.stdout.readline())[0]
        try:
            yield server
        finally:
            server.send_signal(signal.SIGINT)
        server.told = server.communicate(timeout=30)[1]
        assert "Traceback" not in server.told


@contextmanager
def _serving(port=0):
    with _running("play", "--no-browser", "--port", port) as server:
        yield server.link()
    assert server.told == ""


@pytest.fixture
def running():
    return _running


@pytest.fixture
def serving():
    """For a test that stops and starts a server of its own."""
    return _serving


@pytest.fixture(scope="session")
def address():
    with _serving() as address:
        yield address


@pytest.fixture
def visit(browser, address):
    """Opens pages, and fails the test on a console error or a request to anywhere else."""
    from playwright.sync_api import expect

    expect.set_options(timeout=30_000)
    contexts, errors, requests = [], [], []

    def open_page(link="", **options):
        # Without motion the browser has little to draw, which keeps these tests cheap.
        contexts.append(browser.new_context(**{"reduced_motion": "reduce", **options}))
        page = contexts[-1].new_page()
        page.on("console", lambda line: line.type == "error" and errors.append(line.text))
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.on("request", lambda request: requests.append(request.url))
        page.on("websocket", lambda socket: requests.append(socket.url.replace("ws", "http", 1)))
        page.goto(link if "://" in link else f"{address}#{link}")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert errors == []
    assert [url for url in requests if not url.startswith((address, "data:", "file:"))] == []
