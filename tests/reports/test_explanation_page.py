"""An explanation's page, opened from a file: its figures must stay readable."""

import pytest
from matplotlib.font_manager import fontManager

from evalxrl.core.explanation import Explanation, Node, Tree
from evalxrl.figures.charts import FALLBACK_FONTS, draw
from evalxrl.methods.registry import get_dossier
from evalxrl.reports import explanation

NAME = "pole_angular_velocity_radians"


def chain(name, depth):
    nodes = [Node(text=f"{name} <= {n}", parent=n - 1 if n else None) for n in range(depth)]
    return Tree(title="A tree", nodes=nodes)


def open_figures(page, path, *figures):
    shown = Explanation(text="", figures=figures)
    path.write_text(explanation.page(get_dossier("decision-tree"), "agent", {}, shown), "utf-8")
    page.goto(path.as_uri())
    return page.locator("img").all()


def test_wide_figures_keep_their_size_and_their_words(page, tmp_path):
    trees = chain(NAME, 3), chain(NAME, 8)
    images = open_figures(page, tmp_path / "page.html", *trees)
    assert draw(trees[0], "svg").decode().count(NAME) == 3
    for width, scale in (1280, 1), (390, 0.75):
        page.set_viewport_size({"width": width, "height": 800})
        scales = [i.bounding_box()["width"] / i.evaluate("i => i.naturalWidth") for i in images]
        assert scales == pytest.approx([scale, scale], abs=0.01)
        assert page.evaluate("document.documentElement.scrollWidth") == width
    page.emulate_media(media="print")  # Paper does not scroll.
    assert images[1].bounding_box()["width"] < 390


@pytest.mark.filterwarnings("error:Glyph")
def test_chinese_names_are_not_boxes(page, tmp_path):
    if not set(FALLBACK_FONTS) & set(fontManager.get_font_names()):
        pytest.skip("It needs a Chinese font, such as fonts-wqy-microhei.")
    one, other = open_figures(page, tmp_path / "page.html", chain("位置", 1), chain("速度", 1))
    assert one.get_attribute("src") != other.get_attribute("src")
