"""The behaviour and value games: what the policy puts out, shared among the features."""

from dataclasses import dataclass

import numpy as np

from evalxrl.analysis.aim import policy_budget
from evalxrl.analysis.importance import action_span, own_value
from evalxrl.analysis.reliance import ranked
from evalxrl.analysis.sampling import representative
from evalxrl.core.explanation import Bars, Figure, HeatMap, Table
from evalxrl.core.formatting import counted
from evalxrl.core.spaces import ContinuousActions
from evalxrl.methods.shared.figures import series
from evalxrl.methods.shared.wording import arrows, leaders

from .settings import FEWEST_STATES, Result, Setup
from .values import EXACT_PLAYERS, Function, evaluations, shapley_values

NUMBERS = 30_000_000
NEGLIGIBLE = 1e-6


@dataclass(frozen=True)
class Credit:
    """One output's Shapley values, `(state, player)`, with the output itself and its baseline."""

    name: str
    values: np.ndarray
    output: np.ndarray
    baseline: float


class Game:
    """The Shapley values of a function's outputs at the aimed states."""

    def __init__(self, setup: Setup, function: Function, names: list[str], share: float) -> None:
        """`share` is this game's part of the policy's budget."""
        self.setup, self.chosen = setup, setup.chosen
        settings, background = setup.settings, setup.background
        cost = evaluations(len(setup.parts.names), len(background.states), settings.orders)
        budget = int(share * policy_budget(setup.recording.subject))
        affordable = min(budget, NUMBERS // len(setup.parts.of_column)) // cost
        count = settings.states or min(max(affordable, FEWEST_STATES), 128)
        self.states, self.weights = representative(
            setup.recording.aimed_states, count, setup.rng(0)
        )
        values = shapley_values(
            function, self.states, background, setup.parts, setup.rng(1), settings.orders
        )
        values[np.abs(values) < NEGLIGIBLE * np.abs(values).max()] = 0
        outputs, usual = function(self.states), background.weights @ function(background.states)
        self.credits = [
            Credit(name, values[..., i], outputs[:, i], usual[i]) for i, name in enumerate(names)
        ]
        # Otherwise the two are samples of the same states, and the means differ only by chance.
        self.is_contrast = setup.recording.is_narrow or settings.source != settings.background

    def size(self, credit: Credit) -> np.ndarray:
        return self.weights @ np.abs(credit.values)

    def heading(self, title: str) -> str:
        how = "exact" if len(self.setup.parts.names) <= EXACT_PLAYERS else "from sampled orders"
        return f"{title}, at {counted(len(self.states), 'different state')} ({how})."

    def lines(self, most: int) -> list[str]:
        """A line per output: signed credit for states unlike the background's, else its size."""
        if self.is_contrast or len(self.states) == 1:
            legend = "Mean in the background → mean here, and the signed credit for that change:"
            return [legend, *(self.means_line(credit, most) for credit in self.credits)]
        legend = "Mean size of credit (↑ the output rises with the feature, ↓ it falls):"
        return [legend, *(self.sizes_line(credit, most) for credit in self.credits)]

    def sizes_line(self, credit: Credit, most: int) -> str:
        """Mean sizes, each with the way that the output goes as the feature rises."""
        sizes, names = self.size(credit), self.setup.parts.names
        are_tiles = len(names) != self.states.shape[1]
        marks = [""] * len(names) if are_tiles else arrows(self.states, credit.values)
        items = [f"{names[i]}{marks[i]} {sizes[i]:.2g}" for i in leaders(sizes, self.chosen, most)]
        return f"  {credit.name}: {', '.join(items) or 'no feature moves it'}"

    def means_line(self, credit: Credit, most: int) -> str:
        """From the background's mean output to the aimed states', feature by feature."""
        means, names = self.weights @ credit.values, self.setup.parts.names
        shown = leaders(np.abs(means), self.chosen, most)
        items = [f"{names[i]} {means[i]:+.2g}" for i in shown]
        if abs(rest := means.sum() - means[shown].sum()) > NEGLIGIBLE:
            items.append(f"others {rest:+.2g}")
        change = f"{credit.baseline:.3g} → {self.weights @ credit.output:.3g}"
        return f"  {credit.name} {change}: {', '.join(items) or 'no feature moves it'}"

    def table(self, title: str, credits: list[Credit]) -> Table:
        rows: list[list] = [
            [credit.name, name, float(size), float(mean)]
            for credit in credits
            for name, size, mean in zip(
                self.setup.parts.names, self.size(credit), self.weights @ credit.values, strict=True
            )
        ]
        return Table(title=title, columns=["output", "feature", "mean size", "mean"], rows=rows)

    def bars(self, title: str, axis: str, **columns: np.ndarray) -> Bars:
        shown = self.chosen or ranked(np.abs(next(iter(columns.values()))))[:15]
        return Bars(
            title=title,
            axis=axis,
            labels=[self.setup.parts.names[i] for i in shown],
            series=series({name: values[shown] for name, values in columns.items()}),
        )


def behaviour(setup: Setup) -> Result:
    space = setup.recording.subject.environment.actions
    wanted = setup.wording.wanted
    function, names, owners = _actions(setup, wanted)
    game = Game(setup, function, names, 0.75 if setup.settings.game == "all" else 1)
    if isinstance(space, ContinuousActions):
        unit, scales = "each command, in its own units", action_span(space)[owners]
    else:
        # What one choice gains the others lose, so their sizes add up to double the change.
        unit, scales = "the chance of each choice", np.full(len(owners), 2.0)
    sizes = np.array([game.size(credit) for credit in game.credits]) / scales[:, None]
    by_dimension = np.array([sizes[owners == d].sum(0) for d in wanted])
    overall = by_dimension.mean(0)
    shares = overall / max(overall.sum(), 1e-12)
    heading = game.heading(f"BEHAVIOUR: what moves {unit}")
    figures: list[Figure] = [game.bars("What moves the action", "Share of credit", share=shares)]
    if len(wanted) > 1:
        figures.append(_map(setup, by_dimension, [space.names[d] for d in wanted]))
    table = game.table("Behaviour", game.credits)
    return Result(lambda most: "\n".join([heading, *game.lines(most)]), table, figures)


def _actions(setup: Setup, wanted: list[int]) -> tuple[Function, list[str], np.ndarray]:
    """The policy as numbers, their names, and the action dimension that each belongs to."""
    subject = setup.recording.subject
    space, act = subject.environment.actions, subject.policy.act
    if isinstance(space, ContinuousActions):
        return lambda seen: act(seen)[:, wanted], [space.names[d] for d in wanted], np.array(wanted)
    pairs = [(d, choice) for d in wanted for choice in range(space.sizes[d])]
    owners, choices = np.array(pairs).T
    names = [f"{space.names[d]}={space.labels[d][choice]}" for d, choice in pairs]
    return lambda seen: 1.0 * (act(seen)[:, owners] == choices), names, owners


def _map(setup: Setup, sizes: np.ndarray, names: list[str]) -> HeatMap:
    shown = sorted(ranked(sizes.sum(0))[:48])
    return HeatMap(
        title="Credit for each action dimension",
        scale="Mean size, as a share of the dimension's range",
        values=sizes.T[shown].tolist(),
        columns=names,
        rows=[setup.parts.names[i] for i in shown],
    )


def value(setup: Setup) -> Result:
    policy = setup.recording.subject.policy
    share = 0.25 if setup.settings.game == "all" else 1
    game = Game(setup, lambda seen: np.asarray(own_value(policy, seen))[:, None], ["value"], share)
    (credit,) = game.credits
    heading = game.heading("VALUE: what moves the agent's own estimate (not what it earns)")
    columns = {"mean size": game.size(credit)}
    if game.is_contrast or len(game.states) == 1:
        columns["signed mean"] = game.weights @ credit.values
    figure = game.bars("What moves the agent's own estimate of value", "Shapley value", **columns)
    table = game.table("Value", [credit])
    return Result(lambda most: "\n".join([heading, *game.lines(most)]), table, [figure])
