"""Drawing an explanation's figures. Their data may come from a sandbox, so sizes are bounded."""

import base64
import io
import logging
import textwrap
from collections.abc import Sequence
from functools import singledispatch
from typing import Any, Literal

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas
from matplotlib.font_manager import fontManager
from matplotlib.patches import Rectangle
from matplotlib.rcsetup import cycler
from matplotlib.ticker import MaxNLocator
from PIL import Image

from evalxrl.core.errors import InputError
from evalxrl.core.explanation import (
    FRAME_SIDE,
    Bars,
    Clip,
    Figure,
    FilmStrip,
    Frame,
    HeatMap,
    Lines,
    Series,
    Tree,
)
from evalxrl.figures.tree import layout, paint_tree

MAX_MARKS = 2000
"""Bars, lines or frames in one figure."""
COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#8c8c8c", "#332288"]
"""Distinct under the common kinds of colour blindness."""
FALLBACK_FONTS = (
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "Source Han Sans SC", "WenQuanYi Micro Hei"),
    *("WenQuanYi Zen Hei", "Droid Sans Fallback", "PingFang SC", "Hiragino Sans GB"),
    *("Arial Unicode MS", "Microsoft YaHei", "Yu Gothic", "Malgun Gothic"),
)
"""Matplotlib's own font has no Chinese, Japanese or Korean. These come with the usual systems."""
FRAMES_ACROSS = 6
"""A longer clip goes on in the next row, so that the figure fits a page at its own size."""
STYLE: dict[Any, Any] = {
    "axes.prop_cycle": cycler(linestyle=["-", "--", ":"]) * cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.axisbelow": True,
    "figure.titlesize": 11,
    "font.size": 9,
    "grid.color": "#e4e4e4",
    "legend.frameon": False,
    "svg.hashsalt": "evalxrl",  # The same figure gives the same bytes.
    "text.parse_math": False,  # A name with a dollar sign is text.
}
# The fallback fonts have one weight, and Matplotlib would say so for each title.
logging.getLogger("matplotlib.font_manager").addFilter(
    lambda record: "Failed to find font weight" not in record.getMessage()
)


def draw(figure: Figure, image_format: Literal["png", "svg"] = "png") -> bytes:
    buffer = io.BytesIO()
    installed = fontManager.get_font_names()
    fonts = ["DejaVu Sans", *(name for name in FALLBACK_FONTS if name in installed)]
    with rc_context({**STYLE, "font.family": fonts}):
        canvas = _paint(figure)
        canvas.suptitle(_wrapped(figure.title, int(11 * canvas.get_figwidth()), 3))
        canvas.savefig(buffer, format=image_format, dpi=110, metadata={"Date": None})
    return buffer.getvalue()


@singledispatch
def _paint(figure: Figure) -> Canvas:
    raise TypeError(f"{type(figure).__name__} is not a figure.")


@_paint.register
def _bars(figure: Bars) -> Canvas:
    groups, count = len(figure.labels), max(len(figure.series), 1)
    _require_few(groups * count, "bars")
    canvas, axes = _canvas(7.5, min(max(1.2 + groups * (0.12 + 0.13 * count), 2.2), 16))
    thickness, bars = 0.8 / count, []
    for index, series in enumerate(figure.series):
        places = np.arange(groups) - 0.4 + thickness * (index + 0.5)
        errors = _numbers(series.errors) if series.errors and any(series.errors) else None
        style = {"color": COLOURS[index % len(COLOURS)], "hatch": "//" * (index // len(COLOURS))}
        spread = {"xerr": None if errors is None else np.abs(errors), "error_kw": {"lw": 0.8}}
        options: dict[str, Any] = {**style, **spread}
        bars.append(axes.barh(places, _numbers(series.values), thickness, **options))
    axes.set_yticks(range(groups), [_wrapped(label, 44, 2) for label in figure.labels])
    axes.set(xlabel=_wrapped(figure.axis, 70, 2), ylim=(max(groups, 1) - 0.5, -0.5))
    axes.axvline(0, color="#444444", linewidth=0.8)
    axes.grid(axis="x")
    _legend(axes, bars, figure.series, fewest=2)
    return canvas


@_paint.register
def _lines(figure: Lines) -> Canvas:
    _require_few(len(figure.series), "lines")
    canvas, axes = _canvas(7.5, 3.6)
    lines = []
    for series in figure.series:
        values = _numbers(series.values)
        lines += axes.plot(figure.x, values, marker="." if len(values) < 25 else "")
        if series.errors is not None:
            errors, colour = _numbers(series.errors), lines[-1].get_color()
            axes.fill_between(figure.x, values - errors, values + errors, color=colour, alpha=0.2)
    axes.set(xlabel=_wrapped(figure.x_axis, 70, 2), ylabel=_wrapped(figure.y_axis, 40, 2))
    if all(x.is_integer() for x in figure.x):
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.grid()
    _legend(axes, lines, figure.series, fewest=1)
    return canvas


@_paint.register
def _heat_map(figure: HeatMap) -> Canvas:
    values = np.ma.masked_invalid(_numbers(figure.values))
    canvas, axes = _canvas(7.5, min(max(1.6 + 0.16 * len(values), 2.6), 8))
    colours: dict[str, Any] = {"cmap": colormaps["viridis"].with_extremes(bad="#f2f2f2")}
    if values.count() and values.min() < 0 < values.max():
        reach = np.abs(values).max()
        colours = {"cmap": "RdBu_r", "vmin": -reach, "vmax": reach}
    image = axes.imshow(values, aspect="auto", interpolation="nearest", **colours)
    canvas.colorbar(image, label=_wrapped(figure.scale, 35, 2))
    axes.set(xlabel=_wrapped(figure.x_axis, 70, 2), ylabel=_wrapped(figure.y_axis, 35, 2))
    for axis, labels, turn in ((axes.xaxis, figure.columns, 90), (axes.yaxis, figure.rows, 0)):
        if labels is None:
            axis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        else:
            ticks = range(0, len(labels), len(labels) // 50 + 1)
            axis.set_ticks(ticks, [_wrapped(labels[i], 24, 1) for i in ticks], rotation=turn)
    return canvas


@_paint.register
def _film_strip(figure: FilmStrip) -> Canvas:
    """One pair of axes holds every frame: a pair per frame takes ten times as long to lay out."""
    clips = [
        Clip(label="" if start else clip.label, frames=clip.frames[start : start + FRAMES_ACROSS])
        for clip in figure.clips
        for start in range(0, len(clip.frames), FRAMES_ACROSS)
    ]
    rows, columns = len(clips), max(len(clip.frames) for clip in clips)
    _require_few(rows * columns, "frames")
    first = _picture(figure.clips[0].frames[0])
    tall = min(max(first.shape[0] / first.shape[1], 0.25), 2)
    captions = [[_wrapped(f.caption, 22, 4) for f in clip.frames] for clip in clips]
    pitch = tall + 0.36 + 0.1 * max(text.count("\n") for row in captions for text in row)
    width = max(1.08 * columns, 3.3)
    inches = min(1.4, 40 / max(width, rows * pitch))
    canvas, axes = _canvas(inches * width, inches * rows * pitch + 0.45)
    for row, clip in enumerate(clips):
        top = row * pitch + 0.17
        axes.text(0, top - 0.04, _wrapped(clip.label, int(16 * width), 1), weight="bold")
        for column, frame in enumerate(clip.frames):
            left = 1.08 * column
            axes.imshow(_picture(frame), extent=(left, left + 1, top + tall, top))
            edge, weight = ("#d55e00", 2.5) if frame.marked else ("#bbbbbb", 0.6)
            axes.add_patch(Rectangle((left, top), 1, tall, fill=False, ec=edge, lw=weight))
            caption = captions[row][column]
            axes.text(left + 0.5, top + tall + 0.04, caption, ha="center", va="top", size=8)
    axes.set(xlim=(-0.03, width), ylim=(rows * pitch, 0))
    axes.set_axis_off()
    return canvas


@_paint.register
def _tree(figure: Tree) -> Canvas:
    _require_few(len(figure.nodes), "nodes")
    depth, row = np.max(layout(figure), axis=0)
    # A box is as wide as the longest word, since a name split over two lines cannot be read.
    words = [len(word) for node in figure.nodes for word in node.text[:500].split()]
    width = min(max([14, *words]), 48)
    pitch = 0.45 + 0.068 * width
    canvas, axes = _canvas(min(max(pitch * (depth + 1), 4), 30), min(0.45 * row + 1.2, 30))
    paint_tree(axes, figure, lambda text, lines: _wrapped(text, width, lines))
    return canvas


def _picture(frame: Frame) -> np.ndarray:
    try:
        image = Image.open(io.BytesIO(base64.b64decode(frame.png)), formats=["PNG"])
        if max(image.size) <= FRAME_SIDE:
            return np.asarray(image.convert("RGB"))
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"The frame {frame.caption!r:.60} is not a PNG: {error}") from None
    raise InputError(f"A frame may be {FRAME_SIDE} pixels a side, not {image.size}. Use Frame.of.")


def _canvas(width: float, height: float) -> tuple[Canvas, Axes]:
    canvas = Canvas(figsize=(width, height), layout="constrained")
    return canvas, canvas.add_subplot()


def _legend(axes: Axes, marks: Sequence[Any], series: Sequence[Series], fewest: int) -> None:
    if len(series) >= fewest:
        names = [_wrapped(one.name, 24, 1) for one in series[:16]]
        axes.legend(marks[:16], names, loc="upper left", bbox_to_anchor=(1, 1))


def _numbers(values: Sequence[Any]) -> np.ndarray:
    """None becomes NaN, which Matplotlib leaves blank."""
    return np.array(values, dtype=float)


def _wrapped(text: str, width: int, lines: int) -> str:
    printable = "".join(c if c.isprintable() else " " for c in text[: 2 * width * lines])
    return textwrap.fill(printable, width, max_lines=lines, placeholder="…", break_on_hyphens=False)


def _require_few(count: int, what: str) -> None:
    if count > MAX_MARKS:
        raise InputError(f"A figure may hold {MAX_MARKS} {what}, not {count}. Show fewer.")
