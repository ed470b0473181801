"""A study's figures for print. Their text stays text, so that it can be restyled."""

import io
import math
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from evalxrl.reports.study.formats import number, signed
from evalxrl.reports.study.steps import corners, last_step
from evalxrl.reports.text import printable
from evalxrl.study.statistics.analysis import Analysis
from evalxrl.study.statistics.cost import Curve
from evalxrl.study.statistics.grid import mean_present

INK, GREY, HELPS, HURTS = "#1c2128", "#9aa1ab", "#1f62b8", "#b8401a"
MAX_ROWS = 200
"""A heat map of more malfunctions fits no page. The table of cells has them all."""
STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "evalxrl",  # So that the same study gives the same file.
    "text.parse_math": False,  # Names come from files.
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "figure.constrained_layout.use": True,
}


def figures(analysis: Analysis) -> list[tuple[str, str]]:
    """The name and the SVG of each figure that this study has data for."""
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # The reader's fonts draw the text, not ours.
        return [(name, _svg(figure)) for name, figure in _drawn(analysis)]


def _drawn(analysis: Analysis) -> Iterator[tuple[str, Figure]]:
    grid, order = analysis.grid, analysis.clustering
    if any(lift.mean is not None for lift in analysis.lift.values()):
        yield "lift", _forest(analysis)
    if len(grid.malfunctions) <= MAX_ROWS:
        rows = [grid.malfunctions.index(name) for name in order.malfunctions]
        means = mean_present(grid.clipped)[rows][:, [grid.arms.index(arm) for arm in order.arms]]
        yield "heat-map", _heat_map(means, order.malfunctions, order.arms, "Mean score")
    for name, table in ("families", analysis.families), ("kinds", analysis.kinds):
        if 0 < len(table) <= MAX_ROWS:
            scores = [[cell.score.mean for cell in row.values()] for row in table.values()]
            label = "Mean credit" if name == "kinds" else "Mean score"
            yield f"heat-map-{name}", _heat_map(np.array(scores, float), table, grid.arms, label)
    for unit, costs in analysis.cost_to_repair.items():
        curves = {arm: cost.observed for arm, cost in costs.items()}
        end = max(cost.horizon for cost in costs.values())
        figure = _panels(curves, grid.baseline, end, unit.capitalize(), "Share repaired")
        for axes in figure.axes:
            cost = costs[str(axes.get_label())]
            counted = f"{cost.repaired} of {cost.repaired + cost.censored}"
            axes.set_title(f"{axes.get_title()}\n{counted}")
        yield f"repaired-by-{unit}", figure
    if curves := analysis.score_by_budget:
        end = last_step(curves)
        yield "score-by-budget", _panels(curves, grid.baseline, end, "Calls used", "Score")


def _forest(analysis: Analysis) -> Figure:
    arms = sorted(analysis.lift, key=lambda arm: -(analysis.lift[arm].mean or 0))
    figure = Figure((5.5, 0.8 + 0.3 * len(arms)))
    axes = figure.subplots()
    axes.axvline(0, color=GREY, linewidth=0.8)
    for row, arm in enumerate(arms):
        lift, dots = analysis.lift[arm], analysis.grid.differences(arm)
        color = (HELPS if (lift.mean or 0) > 0 else HURTS) if lift.significant else INK
        spread = np.arange(len(dots)) * 0.618 % 1 * 0.5 - 0.25
        axes.plot(dots, row + spread, ".", color=GREY, alpha=0.6, markeredgewidth=0)
        axes.plot(np.array([lift.low, lift.high], float), [row, row], color=color, linewidth=2)
        axes.plot(np.array([lift.mean], float), row, "o", color=color)
    axes.set_yticks(range(len(arms)), [_label(arm) for arm in arms])
    means = [signed(analysis.lift[arm].mean) for arm in arms]
    axes.secondary_yaxis("right").set_yticks(range(len(arms)), means)
    label = f"Lift over {_label(analysis.baseline)}, with its 95% interval"
    axes.set(ylim=(len(arms) - 0.5, -0.5), xlabel=label)
    return figure


def _heat_map(
    values: np.ndarray, rows: Iterable[str], columns: Sequence[str], label: str
) -> Figure:
    figure = Figure((3.4 + 0.5 * len(columns), 1.7 + 0.24 * len(values)))
    axes = figure.subplots()
    mesh = axes.pcolormesh(values, cmap="Blues", vmin=0, vmax=1, edgecolors="white", linewidth=1)
    for (row, column), value in np.ndenumerate(values):
        color, text = "white" if value > 0.6 else INK, number(None if np.isnan(value) else value)
        axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", size=7.5, color=color)
    tilted: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    axes.set_xticks(np.arange(len(columns)) + 0.5, map(_label, columns), **tilted)
    axes.set_yticks(np.arange(len(values)) + 0.5, map(_label, rows))
    axes.invert_yaxis()
    axes.spines[:].set_visible(False)
    figure.colorbar(mesh, label=label)
    return figure


def _panels(curves: Mapping[str, Curve], baseline: str, end: float, across: str, up: str) -> Figure:
    """One panel for each arm, with the baseline behind it, since a dozen lines would tangle."""
    arms = [arm for arm in curves if arm != baseline] or list(curves)
    columns = min(len(arms), 4)
    rows = math.ceil(len(arms) / columns)
    figure = Figure((0.8 + 1.8 * columns, 0.5 + 1.6 * rows))
    for place, arm in enumerate(arms, 1):
        axes = figure.add_subplot(rows, columns, place, ylim=(-0.02, 1.02), title=_label(arm))
        axes.set_label(arm)
        for name, color in {baseline: GREY, arm: HELPS}.items():
            if name in curves:
                axes.plot(*zip(*corners(curves[name], end), strict=True), color=color)
    key = f" (grey: {_label(baseline)})" if baseline in curves.keys() - arms else ""
    figure.supxlabel(across + key, size=9)
    figure.supylabel(up, size=9)
    return figure


def _label(name: str) -> str:
    """XML cannot hold a control character."""
    return printable(name[:60])


def _svg(figure: Figure) -> str:
    text = io.StringIO()
    figure.savefig(text, format="svg", metadata={"Date": None})
    return text.getvalue()
