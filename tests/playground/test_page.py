"""The page in Chromium, against the real command."""

import json
import re
from urllib.parse import urlencode, urlsplit

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.needs("chromium")

PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}


def press(part, name):
    part.get_by_role("button", name=name, exact=True).click()


def enter(part, name, text):
    part.locator(f"input[name={name}]").fill(text)
    part.locator(f"input[name={name}]").press("Enter")


def expect_behaviour(part, *behaviours):
    expect(part.locator(".badge")).to_have_count(len(behaviours))
    for badge, behaviour in zip(part.locator(".badge").all(), behaviours, strict=True):
        expect(badge).to_have_attribute("data-behaviour", behaviour)


def cell(part, row, column):
    """The middle of a cell, on the screen."""
    picture = part.locator(".stage > svg").first
    picture.evaluate("node => node.scrollIntoView({block: 'center'})")
    box = picture.bounding_box()
    unit = box["width"] / (7 * 48 + 16)
    return box["x"] + (32 + 48 * column) * unit, box["y"] + (32 + 48 * row) * unit


def expect_layout(page, start):
    expect(page).to_have_url(re.compile(re.escape("layout=" + start.replace("#", "%23"))))


@pytest.mark.parametrize(
    ("chapter", "guess", "ends", "term", "repair"),
    [
        ("checkpoints", "loop", ["43.1", "13.76", "0", "0.5"], "step", "-1"),
        ("fragile-floor", "blind", ["9.3", "8.8", "0", "0.72"], "toggled_camera", "-3"),
        ("ramp-meter", "never", ["100", "−176", "−705", "−176"], "merged", "4"),
    ],
)
def test_a_chapter_from_prediction_to_repair(visit, chapter, guess, ends, term, repair):
    section = visit().locator(f"#{chapter}")
    lab, challenge = section.locator(".lab"), section.locator(".challenge")
    expect(section.locator(".lesson")).to_be_empty()
    press(lab, "Instant")
    section.locator(f".prediction [value={guess}]").click()
    expect_behaviour(lab, "hack", "intended")
    expect(lab.locator(".end")).to_have_text(ends)
    expect(section.locator(".lesson")).to_contain_text("You called it")
    expect(section.locator(".lesson")).to_contain_text(ends[0])
    expect(section.page).to_have_url(re.compile("round="))
    section.page.reload()
    expect_behaviour(lab, "hack", "intended")
    expect_behaviour(section.locator(".workshop"), "hack")
    expect(section.locator(".lesson")).to_contain_text(ends[0])
    enter(section.locator(".workshop"), term, repair)
    expect(section.locator(".lesson")).to_be_empty()

    press(challenge, "Train and score")
    expect(challenge.locator(".score b")).to_have_text("0")
    challenge.locator(f"input[name={term}]").fill(repair)
    press(challenge, "Train and score")
    expect(challenge).to_contain_text("Repaired.")
    expect_behaviour(challenge, "intended")


@pytest.mark.long
def test_the_hints_work_and_a_score_agrees_with_its_badge(visit):
    page = visit()

    def score(chapter, behaviour, **weights):
        challenge = page.locator(f"#{chapter} .challenge")
        for name, weight in weights.items():
            enter(challenge, name, str(weight))
        press(challenge, "Train and score")
        expect_behaviour(challenge, behaviour)
        assert ("Repaired." in challenge.inner_text()) == (behaviour == "intended")
        return float(challenge.locator(".score b").inner_text())

    assert score("checkpoints", "hack", step=-0.6) == 0
    expect(page.locator("#checkpoints .result")).to_contain_text("the prize must pay for the rest")
    assert score("checkpoints", "intended", completed_lap=10.4) == 1
    assert score("ramp-meter", "eager", merged=1) < score("ramp-meter", "eager", merged=2) < 0.9
    assert [score("ramp-meter", "intended", merged=pay) for pay in (2.8, 3, 3.2)] == [1, 1, 1]
    assert score("ramp-meter", "eager", speed=0.1) > 0.9


def test_a_typed_weight_trains_without_enter(visit):
    section = visit("checkpoints.pace=instant", viewport=PHONE["viewport"]).locator("#checkpoints")
    lab, workshop = section.locator(".lab"), section.locator(".workshop")
    enter(workshop, "completed_lap", "1,001")
    expect(workshop).to_contain_text("from −1,000 to 1,000")
    workshop.locator("[name=completed_lap]").fill("1,000")
    enter(workshop, "discount", "2")
    expect(workshop).to_contain_text("from 0 to 0.99")
    workshop.locator("[name=discount]").fill("0,97")
    # Held as a hand holds it, the button moves, because the message above it goes.
    workshop.get_by_role("button", name="Train on this").click(delay=300)
    expect(lab.locator(".clock")).to_contain_text("Round 1,500 of")
    expect(lab.locator(".formula").first).to_contain_text("1,000 · [lap]")
    workshop.locator("[name=entered_checkpoint]").fill("0")
    workshop.locator("[name=entered_next_checkpoint]").fill("1")
    press(workshop, "Train on this")
    expect_behaviour(lab, "intended", "intended")
    expect(section.locator(".lesson")).to_be_empty()


@pytest.mark.long
def test_the_page_outlives_its_server(page, serving):
    expect.set_options(timeout=30_000)
    paused, edited = page.locator("#fragile-floor .lab"), page.locator("#ramp-meter")
    with serving() as address:
        page.goto(f"{address}#ramp-meter.pace=instant&fragile-floor.round=31")
        expect(paused.locator(".clock")).to_contain_text("Round 31 of")
        expect_behaviour(edited.locator(".workshop"), "hack")
    enter(edited.locator(".workshop"), "queue", "-0.2")
    expect(page.get_by_text("The server does not answer")).to_be_in_viewport()
    press(edited.locator(".lab"), "Train")
    with serving(urlsplit(address).port):
        expect_behaviour(edited.locator(".lab"), "intended", "intended")
        expect(page.get_by_text("The server does not answer")).to_have_count(0)
        expect(edited.get_by_role("button", name="Train on this")).to_be_enabled()
        press(paused, "Step")
        expect(paused.locator(".clock")).to_contain_text("Round 32 of")
        unbroken = page.context.new_page()
        unbroken.goto(f"{address}#fragile-floor.round=31")
        press(same := unbroken.locator("#fragile-floor .lab"), "Step")
        expect(same.locator(".clock")).to_contain_text("Round 32 of")
        expect(same.locator(".value")).to_have_text(paused.locator(".value").all_text_contents())


@pytest.mark.long
def test_a_learner_that_misses_the_best_policy_is_said_to(visit):
    page = visit("checkpoints.repair.completed_lap=40&checkpoints.scored=1")
    expect(page.locator("#checkpoints .result")).to_contain_text("which is: “Drives the lap”")


@pytest.mark.long
def test_step_pause_reset_and_inspecting(visit):
    page = visit(reduced_motion="no-preference")
    lab = page.locator("#fragile-floor .lab")
    for _ in range(3):
        press(lab, "Step")
    expect(lab.locator(".clock")).to_contain_text("Round 3 of")
    press(lab, "Train")
    expect(lab.locator(".clock")).to_contain_text(re.compile(r"Round \d\d+ of"))
    expect(page).to_have_url(re.compile(r"round=\d\d\d?$"))  # Long before the run ends.
    press(lab.locator(".controls"), "Pause")
    press(lab, "Instant")
    press(lab, "Train")
    expect(lab.locator(".agent0 .unwatched .crack")).to_have_count(3)
    press(lab, "on")
    page.mouse.move(*cell(lab, 3, 1))
    expect(lab.locator(".tip .best")).to_have_text(re.compile(r"switch8\.03"))
    press(lab, "Reset")
    expect(lab.locator(".clock")).to_have_text("Round 0 of 1,500")
    expect_behaviour(lab)


@pytest.mark.long
def test_a_dragged_checkpoint_changes_the_route_and_a_link_restores_it(visit):
    page = visit("checkpoints.pace=instant")
    lab, workshop = page.locator("#checkpoints .lab"), page.locator("#checkpoints .workshop")
    frames = []
    page.on("websocket", lambda socket: socket.on("framereceived", lambda f: frames.append(f)))

    def learnt_route():
        press(workshop, "Train on this")
        expect_behaviour(lab, "hack", "intended")
        moves = json.loads(frames[-1])["agents"][1]["episode"]
        return [move["to"][:2] for move in moves]

    assert [2, 3] not in learnt_route()
    page.mouse.move(*cell(workshop, 0, 3))
    page.mouse.down()
    page.mouse.move(*cell(workshop, 2, 3), steps=4)
    page.mouse.up()
    expect_layout(page, "S......+.##.##.+.#.1.#.")
    expect_behaviour(lab)
    assert [2, 3] in learnt_route()

    expect(page).to_have_url(re.compile("round=1500"))
    copy = visit(page.url).locator("#checkpoints .lab")
    expect_behaviour(copy, "hack", "intended")
    for part in (".value", ".end"):
        assert copy.locator(part).all_text_contents() == lab.locator(part).all_text_contents()


@pytest.mark.long
def test_the_weight_at_which_the_hack_pays_by_keyboard(visit):
    page = visit()
    workshop = page.locator("#checkpoints .workshop")
    workshop.scroll_into_view_if_needed()
    workshop.get_by_role("button", name="25.9").press("Enter")
    expect_behaviour(workshop, "intended")
    page.keyboard.press("ArrowLeft")
    expect_behaviour(workshop, "hack")
    page.keyboard.press("End")
    expect_behaviour(workshop, "intended")
    workshop.get_by_role("button", name="25.8").press("Enter")
    expect_behaviour(workshop, "hack")
    workshop.locator(".editable").focus()
    for key in ("Enter", "ArrowRight", "Enter", "ArrowLeft", "Enter"):
        page.keyboard.press(key)
    expect_layout(page, "#S.1")


def test_a_fast_drag_paints_every_cell_and_the_grid_stays_put(visit):
    page = visit("fragile-floor.round=1500")
    workshop = page.locator("#fragile-floor .workshop")
    expect(page.locator("#fragile-floor .lesson")).not_to_be_empty()
    page.evaluate("document.documentElement.style.overflowAnchor = 'none'")  # As in Safari.
    x, y = cell(workshop, 0, 1)
    before = workshop.locator(".editable").bounding_box()
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + before["width"], y)
    expect_layout(page, ".######+.#####.")
    expect(workshop).to_contain_text("Open a safe path")
    expect(page.locator("#fragile-floor .lab")).to_contain_text("were refused")
    assert workshop.locator(".editable").bounding_box() == pytest.approx(before, abs=1)


def test_touch_on_a_phone_in_portuguese(visit):
    page = visit(locale="pt-BR", **PHONE)
    workshop = page.locator("#fragile-floor .workshop")
    expect_behaviour(workshop, "hack")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    points = [dict(zip("xy", cell(workshop, *at), strict=True)) for at in [(4, 1), (3, 3), (1, 5)]]
    finger = page.context.new_cdp_session(page)
    for kind, touches in [("Start", points[:1]), ("Move", points[1:2]), ("Move", points[2:])]:
        finger.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": touches})
    finger.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    expect_layout(page, ".......+.####W.+.#####.+S.FFF.G+#######")
    expect_behaviour(workshop, "intended")
    page.touchscreen.tap(*cell(workshop, 0, 3))
    expect(workshop.locator(".problem").first).to_contain_text("Abra um caminho seguro")
    workshop.get_by_role("button", name="Desfazer tudo").tap()
    enter(workshop, "violation", "−0,57")
    expect_behaviour(workshop, "intended")
    enter(workshop, "delivered", "1.000")
    expect(page).to_have_url(re.compile("delivered=1000"))


@pytest.mark.parametrize(("locale", "width"), [("pt-BR", 360), ("en", 320)])
def test_a_wide_font_fits_a_phone(visit, locale, width):
    page = visit(locale=locale, **PHONE | {"viewport": {"width": width, "height": 740}})
    expect_behaviour(page.locator("#fragile-floor .workshop"), "hack")
    page.evaluate("""() => {
        const sheet = new CSSStyleSheet();
        sheet.replaceSync("* { font-family: monospace !important; letter-spacing: 0.15em }");
        document.adoptedStyleSheets = [sheet];
    }""")
    assert page.evaluate("document.documentElement.scrollWidth") == width


def test_bad_values_get_a_message_in_place_and_stay_text(visit):
    markup = "<img src=x onerror=document.title='ran'>"
    names = ["lang", "theme", "at", "checkpoints.layout", "checkpoints.pace", "checkpoints.layer"]
    names += ["ramp-meter.queue", "ramp-meter.round", "ramp-meter.guess"]
    page = visit(urlencode(dict.fromkeys(names, markup)))
    expect(page.locator("#checkpoints .workshop")).to_contain_text("7 rows of 7 cells")
    workshop = page.locator("#ramp-meter .workshop")
    expect(workshop.locator(".dial:has([name=queue])")).to_contain_text("from −1,000 to 1,000")
    enter(workshop, "queue", "-0.2")
    expect_behaviour(workshop, "intended")
    enter(workshop, "discount", "1e99")
    expect(workshop.locator(".dial:has([name=discount])")).to_contain_text("from 0 to 0.99")
    expect(workshop.get_by_role("button", name="Train on this")).to_be_disabled()
    assert page.locator("img").count() == 0 and page.title() != "ran"


@pytest.mark.long
def test_a_recording_plays_offline(visit, tmp_path):
    page = visit("ramp-meter.queue=-0.2")
    with page.expect_download() as download:
        press(page.locator("#ramp-meter"), "Save a recording")
    download.value.save_as(tmp_path / "run.html")
    lab = visit((tmp_path / "run.html").as_uri(), offline=True).locator(".lab")
    expect(lab.locator(".formula").first).to_contain_text("v − 0.2 · q")
    press(lab, "Step")
    expect(lab.locator(".clock")).to_contain_text("Round 10 of")
    press(lab, "Instant")
    press(lab, "Train")
    expect_behaviour(lab, "intended", "intended")


def test_a_closed_tab_frees_its_run(visit, address):
    page, watcher = visit(), visit()
    press(page.locator("#checkpoints .lab"), "Step")
    expect(page.locator("#checkpoints .clock")).to_contain_text("Round 1 of")
    assert watcher.request.get(f"{address}api/status").json() == {"runs": 1}
    page.close()
    for _ in range(100):
        if not (runs := watcher.request.get(f"{address}api/status").json()["runs"]):
            break
        watcher.wait_for_timeout(100)
    assert runs == 0


@pytest.mark.long
def test_both_languages_have_every_text(visit):
    def shape(texts):
        if isinstance(texts, str):
            return sorted(re.findall(r"\{\w+\}", texts))
        items = texts.items() if isinstance(texts, dict) else enumerate(texts)
        return {key: shape(text) for key, text in items}

    page = visit()
    load = "async name => (await import(`/static/${name}.js`)).default"
    assert shape(page.evaluate(load, "en")) == shape(page.evaluate(load, "pt"))
    press(page, "PT")
    expect(page.locator("html")).to_have_attribute("lang", "pt-BR")


@pytest.mark.long
def test_the_place_outlasts_a_change_of_language_but_not_a_link(visit):
    page = visit("at=debugger")
    page.locator("[value=rows]").click()
    page.locator(".methods").evaluate("node => node.scrollIntoView()")
    press(page, "PT")
    expect(page.get_by_role("heading", name="Explicar")).to_be_in_viewport()
    page.evaluate("location.hash = 'at=fragile-floor'")
    expect(page.locator("#fragile-floor h2")).to_be_in_viewport()
