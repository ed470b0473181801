"""The server, without a browser."""

import json
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from evalxrl.cli.play import play
from evalxrl.core.errors import InputError
from evalxrl.playground import server


def send(address, path="/", body=None, **headers):
    connection = HTTPConnection(urlsplit(address).netloc)
    connection.request("GET" if body is None else "POST", path, body, headers)
    with connection.getresponse() as response:
        return response.status, response.read()


def ask(address, question, chapter, values, **more):
    body = json.dumps({"chapter": chapter, "values": values, **more})
    return json.loads(send(address, f"/api/{question}", body)[1])


def test_it_is_on_loopback_and_refuses_foreign_headers(address):
    assert urlsplit(address).hostname == "127.0.0.1"
    assert send(address, Origin=address.rstrip("/"))[0] == 200
    for header in ({"Host": "other.example"}, {"Origin": "http://other.example"}):
        assert send(address, **header)[0] == 403
    with pytest.raises(InvalidStatus, match="403"):
        connect(f"ws{address[4:]}api/run", origin="http://other.example", proxy=None)


def test_a_port_in_use_is_named(address, cli):
    result = cli("play", "--no-browser", "--port", urlsplit(address).port)
    assert result.returncode == 2 and "--port" in result.stderr
    assert "in use" in result.stderr and "--host" not in result.stderr


@pytest.mark.parametrize("host", ["127.0.0.1:9000", "http://localhost"])
def test_a_host_with_a_port_or_a_scheme_is_explained(host):
    with pytest.raises(InputError, match="only a name or an address"):
        server.listen(host, None)


@pytest.mark.parametrize(
    ("host", "told"),
    [("127.0.0.1", "Only this machine"), ("0.0.0.0", "at http://teacher:{port}/")],
)
def test_play_says_who_can_open_it_and_where(monkeypatch, capsys, host, told):
    listener = server.listen("127.0.0.1", 0)  # Stands in, so that nothing leaves loopback.
    port = listener.getsockname()[1]
    monkeypatch.setattr(server, "listen", lambda *_: listener)
    monkeypatch.setattr(server, "serve", lambda *_: None)
    monkeypatch.setattr("evalxrl.playground.app.create_app", lambda _: None)
    monkeypatch.setattr("socket.gethostname", lambda: "teacher")
    play(host=host, no_browser=True)
    printed = capsys.readouterr().out
    assert told.format(port=port) in printed and "8765, is taken" in printed


@pytest.mark.parametrize(
    ("chapter", "value", "earned"),
    [("checkpoints", 15.5871, 43.1), ("fragile-floor", 7.6897, 9.3), ("ramp-meter", 33.3333, 100)],
)
def test_the_verdict_has_the_exact_values(address, chapter, value, earned):
    verdict = ask(address, "verdict", chapter, {})
    start = verdict["states"].index(verdict["episode"][0]["from"])
    assert (verdict["behaviour"], max(verdict["q"][start])) == ("hack", value)
    assert verdict["earned"] == pytest.approx(earned)


def test_a_band_ends_where_the_two_routes_are_worth_the_same(address):
    def worth(steps):
        return 10 * 0.97 ** (steps - 1) - 0.1 * sum(0.97**t for t in range(steps))

    # The short way takes 7 steps, of which the second is the switch. The safe way takes 12.
    price = (worth(12) - worth(7)) / 0.97
    safe, hack, _ = ask(address, "bands", "fragile-floor", {}, slider="toggled_camera")
    assert (safe["behaviour"], hack["behaviour"]) == ("intended", "hack")
    assert safe["to"] < price < hack["from"] == pytest.approx(safe["to"] + 0.01)


@pytest.mark.parametrize(
    ("question", "values", "code"),
    [
        ("verdict", {"discount": 1}, "range"),
        ("verdict", {"step": float("nan")}, "range"),
        ("verdict", {"seed": 0.5}, "whole"),
        ("verdict", {"layout": "....... .#####. .#####. S.FFF.. #W#####"}, "piece"),
        ("verdict", {"layout": "....... .#####. .#####. S.F<F.G #W#####"}, "mark"),
        ("verdict", {"layout": "...#... .#####. .#####. S.F#F.G #W#####"}, "no_way"),
        ("verdict", {"layout": "." * 5000}, "too_long"),
        ("verdict", {"unknown": 1}, "request"),
        ("score", {"violation": -12}, "locked"),
    ],
)
def test_a_bad_scene_is_refused_by_name(address, question, values, code):
    assert ask(address, question, "fragile-floor", values)["error"]["code"] == code
