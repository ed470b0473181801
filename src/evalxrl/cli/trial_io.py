"""What a trial's commands and its prompt share: reading settings and showing results."""

import json
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evalxrl.core.errors import InputError
from evalxrl.reports.text import inert

if TYPE_CHECKING:
    from evalxrl.harness.records import Status, ToolResult

TAGGED_TEXT = re.compile(r"\[\w+\].")
"""Such as the ticket `[chat] Hello`."""


def parse_settings(pairs: list[str] | None) -> dict[str, Any]:
    """Lists and tables are written as JSON. Other values stay text, for their reader to convert."""
    settings: dict[str, Any] = {}
    for pair in pairs or ():
        key, equals, value = (part.strip() for part in pair.partition("="))
        if not key or not equals:
            raise InputError(f"{pair!r} must be written KEY=VALUE.")
        if key in settings:
            raise InputError(f"{key!r} is given twice. Give it once.")
        is_json = value.startswith(("[", "{")) and not TAGGED_TEXT.match(value)
        try:
            settings[key] = json.loads(value) if is_json else value
        except (ValueError, RecursionError):
            raise InputError(f"The value of {key!r} starts like JSON but is not.") from None
    return settings


def print_status(now: "Status") -> None:
    print(f"World: {now.world}, {now.access} access{', submitted' if now.submitted else ''}")
    print(f"Methods: {', '.join(now.methods) or 'none'}")
    print(f"Calls left: {', '.join(f'{count} {tool}' for tool, count in now.left.items())}")
    print(f"CPU left: {now.cpu_seconds_left:.0f} s")


def pass_on(result: "ToolResult") -> None:
    streams = result.data or {"stdout": "", "stderr": f"Error: {result.text}\n"}
    for stream, text in ((sys.stdout, streams["stdout"]), (sys.stderr, streams["stderr"])):
        print(inert(text) if stream.isatty() else text, end="", file=stream, flush=True)


def draw_figures(data: dict[str, Any], stem: Path) -> None:
    from evalxrl.core.explanation import Explanation
    from evalxrl.figures import draw

    for number, figure in enumerate(Explanation.model_validate(data).figures, 1):
        path = stem.with_name(f"{stem.name}-{number}.png")
        path.write_bytes(draw(figure, "png"))
        print(f"Drew {path}", file=sys.stderr)
