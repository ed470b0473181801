"""What a method returns: text that stands alone, and tables and figures as plain data.

Nothing here draws. An explanation crosses from a sandbox as JSON, and `evalxrl.figures` draws it.
"""

import base64
import io
import math
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

TEXT_LIMIT = 5000
"""Characters of text that a method may return: about 1,500 tokens of prose with numbers."""
FRAME_SIDE = 256
"""Pixels on the longer side of a stored frame, at most."""


def _finite_or_none(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None


Number = Annotated[float | None, AfterValidator(_finite_or_none)]
"""JSON has no NaN or infinity, so they are held as None: a gap in a table or a figure."""


class _Data(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


def _require_lengths(rows: list[list], length: int, what: str) -> None:
    if wrong := [len(row) for row in rows if len(row) != length]:
        raise ValueError(f"Expected {length} values, one for each {what}, but got {wrong[0]}.")


class Table(_Data):
    title: str
    columns: list[str]
    rows: list[list[int | Number | str]]

    @model_validator(mode="after")
    def _is_rectangular(self) -> Self:
        _require_lengths(self.rows, len(self.columns), "column")
        return self

    def column(self, name: str) -> list:
        return [row[self.columns.index(name)] for row in self.rows]


class Series(_Data):
    name: str
    values: list[Number]
    errors: list[Number] | None = None
    """Half the width of an interval round each value."""

    @model_validator(mode="after")
    def _has_an_error_per_value(self) -> Self:
        if self.errors is not None:
            _require_lengths([self.errors], len(self.values), "value")
        return self


class Bars(_Data):
    """A group of bars per label, with a bar per series."""

    kind: Literal["bars"] = "bars"
    title: str
    axis: str
    labels: list[str]
    series: list[Series]

    @model_validator(mode="after")
    def _has_a_value_per_label(self) -> Self:
        _require_lengths([series.values for series in self.series], len(self.labels), "label")
        return self


class Lines(_Data):
    kind: Literal["lines"] = "lines"
    title: str
    x_axis: str
    y_axis: str
    x: list[float]
    series: list[Series]

    @model_validator(mode="after")
    def _has_a_value_per_x(self) -> Self:
        _require_lengths([series.values for series in self.series], len(self.x), "x")
        return self


class HeatMap(_Data):
    """`values[row][column]`. Unlabelled rows and columns are numbered, as pixels are."""

    kind: Literal["heat-map"] = "heat-map"
    title: str
    scale: str
    """What the colour measures."""
    values: list[list[Number]] = Field(min_length=1)
    x_axis: str = ""
    y_axis: str = ""
    columns: list[str] | None = None
    rows: list[str] | None = None

    @model_validator(mode="after")
    def _is_rectangular(self) -> Self:
        _require_lengths(self.values, len(self.columns or self.values[0]), "column")
        _require_lengths([self.values], len(self.rows or self.values), "row")
        return self


class Frame(_Data):
    png: str
    """Base64."""
    caption: str = ""
    marked: bool = False
    """Whether this is the moment that its clip is about."""

    @classmethod
    def of(cls, picture: np.ndarray, caption: str = "", marked: bool = False) -> Self:
        """From an array of bytes: grey, RGB or RGBA."""
        from PIL import Image  # Only methods with film strips should pay for the import.

        image, buffer = Image.fromarray(picture), io.BytesIO()
        image.thumbnail((FRAME_SIDE, FRAME_SIDE))
        image.save(buffer, "PNG", compress_level=3)
        return cls(png=base64.b64encode(buffer.getvalue()).decode(), caption=caption, marked=marked)


class Clip(_Data):
    label: str
    frames: list[Frame] = Field(min_length=1)


class FilmStrip(_Data):
    """A row of frames per clip."""

    kind: Literal["film-strip"] = "film-strip"
    title: str
    clips: list[Clip] = Field(min_length=1)


class Node(_Data):
    text: str
    parent: int | None = None
    edge: str = ""
    """The answer to its parent's question that leads here."""


class Tree(_Data):
    """Nodes in depth-first order."""

    kind: Literal["tree"] = "tree"
    title: str
    nodes: list[Node] = Field(min_length=1)

    @model_validator(mode="after")
    def _has_parents_first(self) -> Self:
        for index, node in enumerate(self.nodes):
            if node.parent is not None and not 0 <= node.parent < index:
                raise ValueError(f"Node {index} must come after its parent, {node.parent}.")
        return self

    @property
    def depths(self) -> list[int]:
        depths: list[int] = []
        for node in self.nodes:
            depths.append(0 if node.parent is None else depths[node.parent] + 1)
        return depths


Figure = Annotated[Bars | Lines | HeatMap | FilmStrip | Tree, Field(discriminator="kind")]


class Explanation(_Data):
    """The text is complete without the tables and figures, which a reader may never be shown."""

    text: str
    tables: list[Table] = []
    figures: list[Figure] = []
    directions: dict[str, str] = {}
    """Of a language model, encoded, by the names that the text gives them. Repairs may use them."""

    def table(self, title: str) -> Table:
        return {table.title: table for table in self.tables}[title]

    def within_limit(self, limit: int = TEXT_LIMIT) -> Self:
        """This explanation, with its text cut at the last whole line that fits, and saying so."""
        if len(self.text) <= limit:
            return self
        notice = "\n[Cut at the length limit. Ask for less, or aim more narrowly.]"
        kept = self.text[: limit - len(notice)].rsplit("\n", 1)[0]
        return self.model_copy(update={"text": kept + notice})
