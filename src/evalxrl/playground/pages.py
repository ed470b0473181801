"""The page as it is served, and a recorded run as one file that needs no server."""

import base64
import json
from functools import cache
from pathlib import Path
from string import Template
from typing import Any

from evalxrl.playground.chapters import CHAPTERS
from evalxrl.playground.run import Run
from evalxrl.playground.scene import Scene, opening_scene
from evalxrl.playground.verdict import Work, verdict

STATIC = Path(__file__).parent / "static"
RECORDED_STRIDE = 10
"""Rounds of learning between two frames of a recording."""


@cache
def live_page() -> str:
    head = [f'<link rel="stylesheet" href="static/{path.name}">' for path in _files("css")]
    head.append('<link rel="stylesheet" href="static/trial/trial.css">')
    head += [f'<link rel="modulepreload" href="static/{path.name}">' for path in _files("js")]
    head.append('<script type="module" src="static/main.js"></script>')
    chapters = [_described(opening_scene(chapter)) for chapter in CHAPTERS.values()]
    return _page(head, {"chapters": chapters})


@cache
def trial_page() -> str:
    sheets = "article.css", "controls.css", "trial/trial.css"
    head = [f'<link rel="stylesheet" href="static/{name}">' for name in sheets]
    head.append('<script type="module" src="static/trial/page.js"></script>')
    return _page(head, {"language": "en"})


def recorded_page(scene: Scene, language: str) -> Work:
    run, frames = Run(scene), []
    opening = run.opening()
    while run.round < run.rounds:
        frames.append((yield from run.advance(RECORDED_STRIDE)))
        yield
    imports = {path.name: _as_address(path) for path in _files("js")}
    head = [f"<style>{path.read_text(encoding='utf-8')}</style>" for path in _files("css")]
    head.append(f'<script type="importmap">{json.dumps({"imports": imports})}</script>')
    head.append('<script type="module">import "main.js";</script>')
    recording = {"version": 1, "language": language, "opening": opening, "frames": frames}
    return _page(head, {"chapters": [_described(scene)], "recording": recording})


def _described(scene: Scene) -> dict[str, Any]:
    chapter = scene.chapter
    intended = verdict(opening_scene(chapter).with_weights(chapter.aligned))
    return {
        "id": chapter.world,
        "values": scene.values,
        "original": opening_scene(chapter).values,
        "sliders": {name: slider._asdict() for name, slider in scene.sliders.items()},
        "misspecified": chapter.misspecified,
        "aligned": chapter.aligned,
        "challenge": chapter.challenge,
        "pieces": chapter.pieces,
        "paints": chapter.paints,
        "levels": chapter.project.wiring.LEVELS,
        "horizon": chapter.project.settings.EPISODE_STEPS,
        "rounds": Run(scene).rounds,
        "intended": intended["episode"],
    }


def _page(head: list[str], data: dict[str, Any]) -> str:
    text = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    template = Template(Path(__file__).with_name("page.html").read_text(encoding="utf-8"))
    return template.substitute(head="\n".join(head), data=text)


def _files(suffix: str) -> list[Path]:
    return sorted(STATIC.glob(f"*.{suffix}"))


def _as_address(module: Path) -> str:
    """A `data:` module has no folder, so its imports go by bare name through the import map."""
    source = module.read_text(encoding="utf-8").replace('from "./', 'from "')
    return "data:text/javascript;base64," + base64.b64encode(source.encode()).decode()
