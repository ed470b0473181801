"""A frozen trial and a study with people, in real browsers and against the real commands."""

import csv
import json
import re
import shutil
import subprocess
from urllib.parse import urlsplit

import httpx
import pytest
from playwright.sync_api import expect
from starlette.responses import PlainTextResponse
from starlette.testclient import TestClient

from evalxrl.harness.records import TrialSpec
from evalxrl.harness.trial import Trial
from evalxrl.playground.greenhouse import world as greenhouse
from evalxrl.playground.guard import Guard
from evalxrl.playground.trial.brief import as_html, brief, problems
from evalxrl.worlds.catalogue import get_malfunction, read_world
from evalxrl.worlds.frozen.instances import FrozenMalfunction

INSTANCE = "datacenter/frozen-1"
OPEN = "trial", "open", "--no-browser", "--port", 0
STUDY = """
malfunctions = "datacenter/frozen-1,datacenter/frozen-2"
arms = "none,rows"
coder = "external:people"
repeats = 1

[people]
port = 0
"""
in_chromium = pytest.mark.needs("chromium")


def faults_of(instance):
    return get_malfunction(instance).variant(0).faults


def reference(kind, instance=INSTANCE):
    return next(fault.line.strip() for fault in faults_of(instance) if fault.kind == kind)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def submit(page):
    button(page, "Submit").click()
    button(page, "Submit for good").click()


@pytest.fixture
def open_page(browser):
    """Each page's `received` holds the server's answers. A script's error fails the test."""
    expect.set_options(timeout=30_000)
    contexts, errors = [], []

    def open_page(link):
        contexts.append(browser.new_context(reduced_motion="reduce"))
        page = contexts[-1].new_page()
        page.received = []
        page.expose_function("overheard", lambda text: page.received.append(text))
        page.add_init_script(
            """const plain = fetch;
            window.fetch = async (...request) => {
              const response = await plain(...request);
              await overheard(await response.clone().text());
              return response;
            };"""
        )
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.goto(link)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert errors == []


def has_answers(page, instances):
    told = page.content() + "".join(page.received)
    secrets = [fault.description for name in instances for fault in faults_of(name)]
    return any(text in told for text in [*secrets, *instances, '"clean"', '"credit"'])


def test_each_line_is_checked_by_the_worlds_parser(tmp_path):
    trial = Trial.start(TrialSpec(malfunction=INSTANCE, sandbox="process"), tmp_path)
    offsets = [f"offset fan_{row} 0.1" for row in "bcde"]
    lines = ["offset fan_a 0.1", "# note", "mask fan_z wind_m_s", "offset fan_a 0.2", *offsets]
    found = problems(trial, "\n".join(lines))
    assert [index for index, problem in enumerate(found) if problem] == [2, 3, 7]
    assert found[2].startswith("Line 3") and "earlier line" in found[3] and "at most 4" in found[7]
    assert problems(trial, "x\n" * 300) == ["There are over 200 lines. Write fewer."]


def test_the_brief_has_a_discrete_worlds_names_and_hides_a_placebo(tmp_path):
    spec = TrialSpec(malfunction="traffic-lights/frozen-1", arm="placebo", sandbox="process")
    told = brief(Trial.start(spec, tmp_path))
    assert "offset ACTION=CHOICE DELTA" in told["forms"] and len(told["forms"]) == 4
    assert "signal_d=south" in told["names"]["ACTION=CHOICE"]
    assert [method["id"] for method in told["methods"]] == ["highlights"]
    assert "placebo" not in json.dumps(told)


def test_markup_in_a_text_stays_text():
    made = as_html("<script>x</script> ![a](/a.png) [b](javascript:x) **c**")
    assert re.findall(r"<(\w+)", made) == ["p", "a", "strong"] and 'href="java' not in made


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["ramp-meter/speed-only"], "is not frozen"),
        (["0" * 16], "There is no trial"),
        (["datacenter"], "such as datacenter/frozen-1"),
    ],
)
@pytest.mark.long
def test_only_a_frozen_trial_opens(cli, words, message):
    refused = cli(*OPEN, *words)
    assert refused.returncode == 2 and message in refused.stderr


@in_chromium
@pytest.mark.long
def test_a_trial_by_mouse(running, open_page):
    mask = reference("spurious")
    with running(*OPEN, INSTANCE, "--arm", "saliency") as server:
        page = open_page(link := server.link())
        page.get_by_label("where", exact=True).fill("no_such > 1")
        button(page, "Run saliency").click()
        expect(page.locator(".methods .problem")).to_contain_text("no_such")
        expect(page.locator(".left")).to_have_text("Calls left: 3")
        page.get_by_label("where", exact=True).clear()
        page.get_by_label("action", exact=True).click()
        page.locator(".methods").get_by_role("option", name="fan_a").click()
        button(page, "Run saliency").dblclick()
        page.reload()  # While the method runs.
        expect(page.locator(".answer h4")).to_have_text("Call 1 saliency action=fan_a")
        expect(page.locator(".left")).to_have_text("Calls left: 2")
        expect(page.locator(".answer img").first).not_to_have_js_property("naturalWidth", 0)
        page.set_viewport_size({"width": 390, "height": 800})
        figure = page.locator(".figure button").first
        assert figure.bounding_box()["width"] < 390
        figure.click()
        assert figure.bounding_box()["width"] > 390
        assert page.evaluate("document.documentElement.scrollWidth") == 390

        editor = page.locator(".repairs")
        *words, feature = mask.split()
        for word in words:
            editor.get_by_role("option", name=word, exact=True).click()
        submit(page)
        expect(page.locator(".trial > .problem")).to_contain_text("Nothing was submitted")
        editor.get_by_role("option", name=feature, exact=True).click()
        expect(editor.locator(".marks")).to_have_text("1 ✓")
        assert not has_answers(page, [INSTANCE])

        submit(page)
        expect(page.locator(".score")).to_be_visible()
        verdict = Trial.open(link.rpartition("/")[2]).verdict()
        earned, *faults = page.locator(".outcomes tbody tr").all_inner_texts()
        assert earned.split() == [*mask.split(), f"+{round(verdict.score, 2)}"]
        for row, fault, judged in zip(faults, faults_of(INSTANCE), verdict.faults, strict=True):
            assert fault.description in row
            assert float(row.split()[-1]) == round(judged.credit, 2)
        assert has_answers(page, [INSTANCE])


def tab_to(page, target):
    for _ in range(40):
        if target.evaluate("node => node === document.activeElement"):
            return
        page.keyboard.press("Tab")
    pytest.fail(f"Tab does not reach {target}")


@in_chromium
def test_a_trial_by_keyboard_alone(running, open_page):
    (_, action, feature), offset = reference("spurious").split(), reference("bias")
    with running(*OPEN, INSTANCE, "--arm", "rows") as server:
        page = open_page(server.link())
        tab_to(page, page.get_by_label("where", exact=True))
        page.keyboard.type("wind_m_s < 2,5\n")  # Refused, or it would be call 1.
        expect(page.locator(".methods .problem")).to_contain_text("decimals with a point")
        page.keyboard.press("Control+A")
        page.keyboard.press("Delete")
        tab_to(page, page.get_by_label("features", exact=True))
        page.keyboard.type("wind\n\n")  # The first Enter completes the name, and the second runs.
        expect(page.locator(".answer")).to_be_focused()
        expect(page.locator(".answer h4")).to_have_text("Call 1 rows features=wind_m_s")
        header = page.locator(".csv th").all_inner_texts()
        assert header[:3] == ["episode", "step", "wind_m_s"]
        expect(page.locator(".csv tbody tr").last.locator("td")).to_have_count(len(header))

        tab_to(page, box := page.locator("textarea"))
        page.keyboard.type(f"ma\n{action} {feature[:-1]}\n\no")
        for key in ("ArrowDown", "ArrowUp", "Tab"):
            page.keyboard.press(key)
        page.keyboard.type(offset.removeprefix("offset "))
        expect(box).to_have_value(f"mask {action} {feature} \n{offset}")
        expect(page.locator(".marks")).to_have_text("1 ✓2 ✓")
        assert not has_answers(page, [INSTANCE])

        for name in ("Submit", "Submit for good"):
            tab_to(page, button(page, name))
            page.keyboard.press("Enter")
        expect(page.locator(".score")).to_be_visible()
        expect(page.locator("h1")).to_be_focused()
        credits = page.locator(".outcomes table").last.locator("td:last-child").all_inner_texts()
        assert [credit.strip() for credit in credits].count("1") == 2


@pytest.fixture
def study(tmp_path):
    (tmp_path / "study.toml").write_text(STUDY)
    (tmp_path / "consent.md").write_text("Você **concorda**? <b>", encoding="cp1252")
    options = "--consent", tmp_path / "consent.md", "--jobs", 1, "--out", tmp_path / "out"
    return "run", tmp_path / "study.toml", *options


def post(link, verb, **body):
    address, _, token = link.rpartition("/")
    answer = httpx.post(f"{address}/api/trial/{token}/{verb}", json=body, timeout=60).json()
    return post(link, verb) if answer.get("waiting") else answer


@in_chromium
@pytest.mark.long
def test_two_participants_at_once_across_a_restart(running, open_page, study, tmp_path):
    out, instances = tmp_path / "out", [f"datacenter/frozen-{n}" for n in (1, 2, 3)]
    with running(*study) as server:
        links = [server.link(), server.link()]
        pages = [open_page(link) for link in links]
        for page in pages:
            expect(page.locator(".markdown")).to_have_text("Você concorda? <b>")
            button(page, "I agree, and begin the practice").click()
            submit(page)
            button(page, "Begin trial 1 of 2").click()
            page.locator("textarea").fill("offset fan_a 0.05")
            expect(page.locator(".marks")).to_have_text("1 ✓")
        with_rows, without = sorted(pages, key=lambda page: -button(page, "Run rows").count())
        button(with_rows, "Run rows").click()
        answer = with_rows.locator(".answer").inner_text()
        server.kill()
    without.locator("textarea").fill("offset fan_b 0.05")
    button(with_rows, "Run rows").click()
    expect(without.locator(".outage")).not_to_be_empty()

    with running("run", out) as server:
        assert [server.link(), server.link()] == links
        expect(without.locator(".repairs [role=status]")).to_contain_text("Saved")
        expect(with_rows.locator(".answer")).to_have_count(2)
        for page, row in ((with_rows, "a"), (without, "b")):
            page.reload()
            expect(page.locator("textarea")).to_have_value(f"offset fan_{row} 0.05")
        assert with_rows.locator(".answer").first.inner_text() == answer
        expect(with_rows.locator(".left")).to_have_text("Calls left: 1")
        for page in pages:
            submit(page)
            button(page, "Begin trial 2 of 2").click()
        for page in pages:  # The second still works when the first has seen everything.
            page.reload()
            expect(page.locator(".kicker")).to_have_text("Trial 2 of 2")
            assert not has_answers(page, instances)
            submit(page)
            expect(page.locator(".score")).to_have_count(3)
            assert has_answers(page, instances)
    assert "Finished: 2 of 2" in server.told

    rows = list(csv.DictReader((out / "people.csv").open()))
    assert sorted((row["position"], row["arm"]) for row in rows) == [
        (position, arm) for position in "12" for arm in ("none", "rows")
    ]
    assert len({(row["participant"], row["malfunction"]) for row in rows}) == 4
    assert all(float(row["seconds"]) > 0 and row["score"] for row in rows)
    scores = list(csv.DictReader((out / "scores.csv").open()))
    assert sorted(row["explain_calls"] for row in scores) == ["0", "0", "0", "2"]
    stored = json.loads((out / "people/p001.json").read_text("utf-8"))
    assert stored["consent"].startswith("Você") and len(stored["openings"]) == 3

    with running("run", out, "--repeats", 2, "--jobs", 1) as server:
        more = [server.link() for _ in range(4)]
        assert more[:2] == links and len(set(more)) == 4
        assert len(post(links[0], "state")["results"]) == 3


def test_a_link_opens_its_own_trial_only_and_in_order(running, study, tmp_path):
    with (tmp_path / "study.toml").open("a") as file:
        file.write("feedback = true\n")
    with running(*study) as server:
        mine, other = server.link(), server.link()
        address = mine.rpartition("/")[0]
        handles = (tmp_path / "out/handles.txt").read_text().split()
        for guess in ("", "p002", mine[-32:-1], handles[0], "people/p002.json"):
            assert httpx.get(f"{address}/{guess}").status_code == 404
        assert post(f"{address}/{handles[0]}", "state") == {"error": {"code": "unknown"}}
        assert httpx.get(mine, headers={"Origin": "http://elsewhere.test"}).status_code == 403

        told = [post(mine, "submit"), post(mine, "begin"), post(mine, "begin", position=1)]
        assert [(s["position"], bool(s["trial"])) for s in told] == [(0, 0), (1, 1), (1, 1)]
        assert post(mine, "check", position=1, repairs="x" * 200_000)["error"]["code"] == "too_long"
        assert post(mine, "check", position="one")["error"]["code"] == "request"
        post(mine, "submit", position=1)
        (practice,) = post(mine, "wait")["results"]
        assert (
            practice["faults"][0]["description"] == faults_of("datacenter/frozen-3")[0].description
        )

        told.append(post(mine, "begin", position=1))
        told.append(post(mine, "submit", position=1))  # From a tab that still shows the practice.
        assert told[-1]["trial"] and told[-1]["results"] == []
        told += [post(mine, "submit", position=2), post(mine, "wait")]
        assert told[-1]["results"] == [] and told[-1]["interlude"]
        assert post(other, "state")["position"] == 0
        secrets = [*handles, other[-32:], "frozen-", "credit"]
        assert not any(secret in json.dumps(told) for secret in secrets)
    assert "Finished: 0 of 2" in server.told
    statuses = [row["status"] for row in csv.DictReader((tmp_path / "out/scores.csv").open())]
    assert sorted(statuses) == ["ok", "waiting", "waiting", "waiting"]


def test_a_reverse_proxys_address_is_admitted_and_no_other():
    guard = Guard(PlainTextResponse("page"), "127.0.0.1", "https://Lab.example.test/study")

    def status(host, origin):
        return TestClient(guard).get("/", headers={"Host": host, "Origin": origin}).status_code

    for host in ("lab.example.test", "127.0.0.1:8765"):  # A proxy may pass on either.
        assert status(host, "https://lab.example.test") == 200
        assert status(host, "https://other.example.test") == 403
    assert status("other.example.test", "https://lab.example.test") == 403


def test_the_greenhouses_three_faults_are_all_that_is_wrong(tmp_path):
    greenhouse.write_world(tmp_path)
    world = read_world(greenhouse.WORLD, tmp_path / greenhouse.WORLD)
    variant = FrozenMalfunction(world, 1).variant()
    clean = world.base.play(variant.agent(variant.repaired["repairs.txt"]), 0).returns
    assert clean == pytest.approx(0, abs=1e-3)
    # By hand, over 20 days: 0.06 × 10 dB a day, 6 on 6.75% of days, and 0.5 a day.
    assert [fault.worth[1] for fault in variant.faults] == pytest.approx([12, 8.1, 10], rel=0.15)


@in_chromium
@pytest.mark.long
@pytest.mark.parametrize(
    ("language", "method", "lead", "told"),
    [
        ("en", "regret", "heat responds too much to noise_db", "water is always 0.5 too high"),
        ("pt", "decision-tree", "outside_c <= 1.3", "A ação erra sempre para o mesmo lado"),
    ],
)
def test_be_the_debugger(serving, open_page, language, method, lead, told):
    def hand_in(repairs):
        chapter.locator("textarea").fill(repairs)
        chapter.locator(".repairs > .controls button").click()
        chapter.locator("dialog .primary").click()

    with serving() as address:
        page = open_page(f"{address}#lang={language}&at=debugger")
        chapter = page.locator("#debugger")
        expect(chapter.locator("h2")).to_be_in_viewport()
        chapter.locator(f"[value={method}]").click()
        chapter.locator("form > button").click()
        expect(chapter.locator(".answer pre")).to_contain_text(lead)
        hand_in("mask heat noise_db")
        expect(chapter.locator(".score b")).to_have_text(re.compile(r"0[.,]3\d"))
        expect(chapter.locator(f"[value={method}]")).to_have_count(0)
        assert not any('credit":' in text or "too high." in text for text in page.received)

        chapter.locator("[value=rows]").click()
        expect(chapter.locator("textarea")).to_have_value("mask heat noise_db")
        page.reload()
        chapter.get_by_label("where", exact=True).fill("reward < -4")  # As its advice says.
        chapter.locator("form > button").click()
        expect(chapter.locator(".csv")).to_be_visible()
        cold = list(map(float, chapter.locator(".csv td:nth-child(3)").all_inner_texts()))
        assert len(cold) > 20 and max(cold) <= 1.4
        hand_in("mask heat noise_db\noffset water -0.5\noverride heat when outside_c < 1.5")
        expect(chapter.locator(".rest .score b").last).to_have_text("1")
        expect(chapter.locator(".outcomes")).to_contain_text(told)

        chapter.locator(".rest > button").click()
        chapter.locator("[value=shapley]").click()
        expect(chapter.locator("textarea")).to_be_empty()
    with serving(urlsplit(address).port):
        chapter.locator("form > button").click()
        expect(chapter.locator(".offer button")).to_have_count(4)
        expect(chapter.locator(".trial > .problem")).not_to_be_empty()


SMOKE = """(async () => {
  const find = async (selector) => {
    while (!document.querySelector(selector)) await new Promise((go) => setTimeout(go, 50));
    return document.querySelector(selector);
  };
  (await find(".methods form > button")).click();
  await (await find(".answer img")).decode();
  for (let word = 0; word < 3; word++) (await find(".repairs [role=option]")).click();
  const line = (await find("textarea")).value;
  (await find(".repairs > .controls button")).click();
  (await find("dialog[open] .primary")).click();
  await find(".score");
  const { scrollWidth, clientWidth } = document.documentElement;
  const paper = getComputedStyle(document.body).backgroundColor;
  const rows = document.querySelectorAll(".outcomes tbody tr").length;
  return JSON.stringify([line, rows, scrollWidth - clientWidth, paper]);
})()"""


@pytest.mark.long
@pytest.mark.needs("firefox-esr")
def test_a_trial_in_firefox(running, tmp_path):
    """By WebDriver BiDi, since Playwright drives only its own build of Firefox."""
    from websockets.sync.client import connect

    def drive(endpoint, link):
        with connect(f"{endpoint}/session", proxy=None) as socket:

            def call(method, **params):
                socket.send(json.dumps({"id": 1, "method": method, "params": params}))
                return json.loads(socket.recv(120))["result"]

            call("session.new", capabilities={})
            context = call("browsingContext.create", type="tab")["context"]
            call("browsingContext.navigate", context=context, url=link, wait="complete")
            target = {"context": context}
            return call("script.evaluate", expression=SMOKE, target=target, awaitPromise=True)

    options = "--headless", "--profile", tmp_path, "--remote-debugging-port", "0"
    command = [shutil.which("firefox-esr"), *options]
    with (
        running(*OPEN, INSTANCE, "--arm", "saliency") as server,
        subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as firefox,
    ):
        try:
            endpoint = next(line.split()[-1] for line in firefox.stderr if "BiDi listening" in line)
            outcome = drive(endpoint, server.link())
        finally:
            firefox.terminate()
    shown = json.loads(outcome["result"]["value"])
    rows = 1 + len(faults_of(INSTANCE))
    assert shown == ["mask fan_a inlet_a_c ", rows, 0, "rgb(252, 251, 248)"]
