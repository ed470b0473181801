"""Saliency maps: blur one spot of the picture at a time (Greydanus et al. 2018).

The paper's frames are 80 pixels a side, with a spot of σ = 5 every 5 pixels and a blur of σ = 3.
Those lengths scale with the picture here.
"""

import numpy as np

from evalxrl.analysis.film import as_picture
from evalxrl.analysis.reliance import image_axes
from evalxrl.analysis.sampling import representative
from evalxrl.core.explanation import Clip, Explanation, FilmStrip, Frame, HeatMap, Table
from evalxrl.core.formatting import counted
from evalxrl.methods.shared.wording import fitted, key_moments

from .probe import Probe

SPOTS = 16
"""Along each side."""
SPOT, BLUR = 5 / 80, 3 / 80
NUMBERS = 30_000_000
"""Perturbed pixel values in all, unless `states` is given."""
SHOWN_SIDE = 192
TINT = np.array([255, 60, 0])


def _bells(size: int, centres: np.ndarray, sigma: float) -> np.ndarray:
    """`(centre, pixel)`: Gaussians with a peak of 1."""
    return np.exp(-0.5 * np.square((np.arange(size) - centres[:, None]) / sigma))


class Picture:
    def __init__(self, probe: Probe, shape: tuple[int, ...]) -> None:
        self.probe, self.shape, self.axes = probe, shape, image_axes(shape)
        self.sides = [shape[axis] for axis in self.axes]
        self.centres = [(np.arange(SPOTS) + 0.5) * side / SPOTS - 0.5 for side in self.sides]
        self.spots = [_bells(n, c, SPOT * n) for n, c in zip(self.sides, self.centres, strict=True)]
        blurs = [_bells(side, np.arange(side), max(BLUR * side, 1)) for side in self.sides]
        self.blurs = [blur / blur.sum(1, keepdims=True) for blur in blurs]

    def map(self, state: np.ndarray) -> np.ndarray:
        """`(SPOTS, SPOTS)`. All colours and stacked frames are blurred together."""
        image = np.moveaxis(state.reshape(self.shape), self.axes, (-2, -1)).astype(np.float32)
        change = (self.blurs[0] @ image @ self.blurs[1].T - image).astype(np.float32)
        rows = []
        for down in self.spots[0]:
            masks = (down[:, None] * self.spots[1][:, None]).astype(np.float32)
            blended = image + change * masks.reshape(SPOTS, *[1] * (image.ndim - 2), *self.sides)
            flat = np.moveaxis(blended, (-2, -1), np.add(self.axes, 1)).reshape(SPOTS, -1)
            flat = flat if state.dtype.kind == "f" else np.rint(flat)
            rows.append(self.probe.saliency(state, flat.astype(state.dtype)).mean(1))
        return np.array(rows)

    def peaks(self, saliency: np.ndarray) -> str:
        """The highest spots that are not beside a higher one."""
        left, found = saliency.copy(), list[str]()
        while len(found) < 3 and left.max() > 0.1 * saliency.max():
            row, column = divmod(int(left.argmax()), SPOTS)
            place = f"row {self.centres[0][row]:.0f}, column {self.centres[1][column]:.0f}"
            found.append(f"{left.max():.2g} at {place}")
            left[max(row - 2, 0) : row + 3, max(column - 2, 0) : column + 3] = 0
        return "; ".join(found) or "no spot matters"

    def frames(self, state: np.ndarray, saliency: np.ndarray) -> list[Frame]:
        from PIL import Image  # Slow to import, and needed only for images.

        height, width = (max(side * SHOWN_SIDE // max(self.sides), 1) for side in self.sides)
        seen = Image.fromarray(as_picture(state.reshape(self.shape))).convert("RGB")
        plain = np.asarray(seen.resize((width, height), Image.Resampling.NEAREST))
        heat = Image.fromarray((saliency / max(saliency.max(), 1e-30)).astype(np.float32))
        cover = 0.8 * np.asarray(heat.resize((width, height), Image.Resampling.BILINEAR))[..., None]
        tinted = (plain * (1 - cover) + TINT * cover).astype(np.uint8)
        return [Frame.of(plain, "seen"), Frame.of(tinted, f"saliency up to {saliency.max():.2g}")]


def explain_pixels(probe: Probe, shape: tuple[int, ...]) -> Explanation:
    picture, recording = Picture(probe, shape), probe.recording
    affordable = NUMBERS // (SPOTS**2 * recording.states.shape[1])
    count = probe.settings.states or min(max(affordable, 4), 32)
    rng = np.random.default_rng([recording.seed, 4])
    states, weights = representative(recording.aimed_states, count, rng)
    mean = np.tensordot(weights, [picture.map(state) for state in states], 1)
    sections, clips = [], []
    for moment, reason in key_moments(recording, probe.settings.decisions).items():
        state = recording.trace.observations[moment]
        saliency = picture.map(state)
        action = probe.wording.choice(state)
        sections.append(f"At {moment} ({reason}) it chooses {action}: {picture.peaks(saliency)}.")
        clips.append(
            Clip(label=f"{moment}, choosing {action}", frames=picture.frames(state, saliency))
        )
    head = [
        probe.wording.scope(),
        f"One spot at a time is blurred, in a picture of {picture.sides[0]} rows and "
        f"{picture.sides[1]} columns. Saliency is {probe.score.meaning}.",
        f"Mean over {counted(len(states), 'different state')}: {picture.peaks(mean)}.\n"
        f"The whole map, top row first, from 0 to 9 at its peak:\n{_digits(mean)}",
    ]
    down, across = ([f"{centre:.0f}" for centre in centres] for centres in picture.centres)
    rows: list[list] = [
        [int(down[r]), int(across[c]), float(v)] for (r, c), v in np.ndenumerate(mean)
    ]
    overall = HeatMap(
        title="Mean saliency",
        scale="Saliency",
        values=mean.tolist(),
        x_axis="Pixel column",
        y_axis="Pixel row",
        columns=across,
        rows=down,
    )
    films = [FilmStrip(title="Where a blur matters most", clips=clips)] if clips else []
    return Explanation(
        text=fitted(head, sections, "decision"),
        tables=[Table(title="Saliency", columns=["row", "column", "saliency"], rows=rows)],
        figures=[*films, overall],
    )


def _digits(saliency: np.ndarray) -> str:
    levels = np.rint(9 * saliency / max(saliency.max(), 1e-30)).astype(int)
    return "\n".join("  " + "".join(map(str, row)) for row in levels)
