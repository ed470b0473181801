"""A wide study's page, opened from a file: on paper, on a phone, and by its addresses."""

import random
import re
import tarfile
from itertools import product
from pathlib import Path

import pypdfium2
import pytest
from playwright.sync_api import expect

import evalxrl
from evalxrl.study.scores import Score, write_scores

PILOT = Path(__file__).parents[2] / "results" / "pilot"
ARMS = ["none", "oracle", "rows", "reward-decomposition", *(f"method-{n}" for n in range(10, 20))]
KINDS = ["bias", "neglect", "region", "spurious", "trade-off", "trigger"]


def wide_study(folder, access, arms=ARMS):
    rng, scores = random.Random(0), []
    for row, (column, arm) in product(range(24), enumerate(arms)):
        credits = {k: rng.random() ** (1 + (n + column) % 3) for n, k in enumerate(KINDS)}
        raw, calls = rng.choice([rng.random(), 0.95]), rng.randint(8, 40)
        family, more = f"family-{row % 5}", {"calls_to_repair": calls if raw > 0.9 else None}
        if access == "frozen":
            family, more = "planted" if row % 4 else "grown", {"credits": credits}
        name = f"traffic-lights{row % 3}/frozen-{row}"
        scores.append(Score(name, family, arm, 0, raw, "x", access, floor=0.1, calls=calls, **more))
    write_scores(folder / "scores.csv", scores)
    return evalxrl.report(folder).save(folder / "report.html")


@pytest.fixture(scope="module")
def frozen(tmp_path_factory):
    return wide_study(tmp_path_factory.mktemp("frozen"), "frozen")


@pytest.fixture(scope="module")
def pilot(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pilot")
    with tarfile.open(PILOT / "records.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return evalxrl.report(folder / "strict").save(folder / "report.html")


@pytest.mark.parametrize("access", ["frozen", "strict"])
def test_every_column_reaches_the_pdf(page, tmp_path, access):
    page.goto(wide_study(tmp_path, access).path.as_uri())
    pdf = pypdfium2.PdfDocument(page.pdf(format="A4"))
    printed = "".join("".join(sheet.get_textpage().get_text_bounded().split()) for sheet in pdf)
    page.emulate_media(media="print")
    rows = page.locator("tbody tr").all_inner_texts()
    assert len(rows) > 91 + 24 + 14  # The folded pairs, the heat map and the lifts.
    printed = re.sub(r"[-\x02\ufffe]", "", printed)  # PDFium marks a hyphen that ends a line.
    assert [row for row in rows if re.sub(r"[\s-]", "", row) not in printed] == []
    page.set_viewport_size({"width": 703, "height": 1000})  # A4 less its margins.
    assert page.evaluate("document.documentElement.scrollWidth") <= 703  # The curves too.


def test_a_phone_shows_the_figures_without_scrolling_sideways(page, frozen):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(frozen.path.as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.get_by_text("91 pairs").click()
    parts = ".lift .result", ".lift .result + td + td", ".kinds .cell", ".map .cell + .cell"
    for part in *parts, ".pairwise td:last-child":
        box = page.locator(part).first.bounding_box()
        assert 0 < box["x"] < box["x"] + box["width"] < 370


def test_a_frozen_report_speaks_of_instances_and_kinds(page, frozen):
    page.goto(frozen.path.as_uri())
    text = page.inner_text("section")
    assert "Lift over rows" in text
    assert "planted minus grown" in text
    assert not re.search("malfunction|patch|bypass|evaluate|source", text, re.IGNORECASE)
    credit = frozen.to_dict()["kinds"]["bias"]["none"]["score"]["mean"]
    assert page.inner_text(".kinds .cell").startswith(f"{credit:.2f}\n")
    assert "trade-off" in repr(frozen)


def test_the_heat_map_keeps_its_labels_and_filters_and_sorts(page, frozen):
    page.set_viewport_size({"width": 390, "height": 600})
    page.goto(frozen.path.as_uri())
    page.locator(".map .pinned").evaluate("e => { e.scrollIntoView(); e.scrollTo(1e4, 1e4); }")
    expect(page.locator(".map .arm").last).to_be_in_viewport()
    expect(page.locator(".map tbody th").last).to_be_in_viewport()
    page.get_by_label("Filter the rows").fill("grown")
    page.get_by_label("Filter the arms").fill("rows")
    page.locator(".map .arm button:visible").click()
    shown = [float(text) for text in page.locator(".map .cell:visible").all_inner_texts()]
    mine = [round(s.raw, 2) for s in frozen.scores if (s.arm, s.family) == ("rows", "grown")]
    assert shown == sorted(mine, reverse=True)


def test_a_trial_has_an_address_and_back_closes_it(page, pilot):
    page.goto(home := pilot.path.as_uri())
    cell = page.locator("[data-cell$='/oracle']").first
    cell.click()
    expect(page.locator(".told")).to_contain_text("The cause of the problem is known: ")
    address, title = page.url, page.inner_text("#cell-title")
    page.go_back()
    expect(page.locator("dialog")).to_be_hidden()
    assert page.url == home != address
    cell.click()
    page.get_by_role("button", name="Close").click()
    expect(page).to_have_url(home)
    other = page.context.new_page()
    other.goto(address)
    expect(other.locator("#cell-title")).to_have_text(title)
    other.keyboard.press("Escape")
    expect(other).to_have_url(home)


def test_the_pilots_headline_gives_the_best_control_and_the_ceiling(page, pilot):
    page.goto(pilot.path.as_uri())
    headline = page.inner_text(".headline")
    assert headline == pilot.to_dict()["headline"]
    assert headline.startswith("Better than none: oracle (+0.92), summary (+0.89)")
    assert "No method is shown to beat the control summary, which scores 0.96." in headline
    assert "There is a ceiling: 3 arms" in headline
    cost = pilot.analysis.cost_to_repair["calls"]["summary"]
    assert cost.observed[-1][1] == cost.repaired / 12 < 1
    row = page.locator(".cost tr:has(th:text-is('summary'))").first
    expect(row).to_contain_text("10 of 12")
    end = row.locator("polyline:not(.baseline)").first.get_attribute("points").split()[-1]
    assert float(end.split(",")[1]) == pytest.approx(100 * (1 - 10 / 12), abs=0.1)
