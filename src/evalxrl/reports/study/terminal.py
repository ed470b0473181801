"""A study's results for the terminal."""

from collections.abc import Iterator

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from evalxrl.reports.study import findings
from evalxrl.reports.study.formats import count, interval, number, p_value, signed, with_interval
from evalxrl.reports.study.hypotheses import hypotheses
from evalxrl.reports.text import printable
from evalxrl.study.results import Results
from evalxrl.study.statistics.agreement import Agreement
from evalxrl.study.statistics.analysis import Analysis
from evalxrl.study.statistics.lift import Lift
from evalxrl.study.statistics.profiles import Mean


def summary(results: Results) -> RenderableType:
    parts = [part for analysis in results.analyses for part in _section(analysis)]
    closing = [*map(_agreement, results.agreements), *findings.notes(results)]
    return Group(_text(results.title, "bold"), *parts, *map(_text, closing))


def _agreement(pair: Agreement) -> str:
    return (
        f"{' and '.join(pair.coders)}, over {count(pair.cells, 'cell')}: the correlation of "
        f"scores is {with_interval(pair.scores.r, pair.scores)}, and of lifts "
        f"{with_interval(pair.lifts.r, pair.lifts)}. Cohen's κ is "
        f"{with_interval(pair.repaired.kappa, pair.repaired)} on what was repaired, and "
        f"{with_interval(pair.helped.kappa, pair.helped)} on where an arm helped."
    )


def _text(text: str, style: str = "") -> Text:
    """Names come from files, and must be neither markup nor terminal escapes."""
    return Text(printable(text), style)


def _section(analysis: Analysis) -> Iterator[RenderableType]:
    yield _text(f"{findings.label(analysis)}: {findings.extent(analysis)}")
    yield _table(analysis, analysis.lift, scores=True)
    if analysis.bypass:
        yield _text("Without the trials flagged as a bypass")
        yield _table(analysis, analysis.lift_without_bypass, scores=False)
    yield _text(findings.headline(analysis), "bold")
    if analysis.kinds:
        yield _means("Credit", analysis.kinds)
    if analysis.frozen and len(analysis.families) > 1:
        yield _means("Score by origin", analysis.families)
    for arm, change in analysis.ablations.items():
        yield _text(f"Ablation {arm}: {with_interval(change.mean, change)}.")
    yield _text(f"Headroom {number(analysis.headroom)}, floor {number(analysis.floor)}.")
    for each in hypotheses(analysis):
        yield _text(f"{each.claim}. {each.verdict}.")
    yield Text()
    for caution in findings.cautions(analysis):
        yield _text(f"Note: {caution}", "yellow")
    yield Text()


def _table(analysis: Analysis, lifts: dict[str, Lift], scores: bool) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    table.add_column("Arm", overflow="fold")
    for name in ["Trials", "Score"] * scores + ["Lift", "95% interval", "p (Holm)"]:
        table.add_column(name, justify="right", no_wrap=True)
    for heading, arms in findings.arms_by_kind(analysis).items():
        table.add_row(_text(heading, "dim"))
        for arm in arms:
            about, lift = analysis.arms[arm], lifts.get(arm)
            cells = [str(about.trials), number(about.score.mean)] * scores
            if lift:
                cells += [signed(lift.mean), interval(lift), p_value(lift.p_holm)]
            table.add_row(
                _text(f"  {arm}"), *cells, style="bold" if lift and lift.significant else ""
            )
    return table


def _means(title: str, columns: dict[str, dict[str, Mean]]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    table.add_column(title, overflow="fold")
    for name in columns:
        table.add_column(_text(name), justify="right", overflow="fold")
    for arm in next(iter(columns.values())):
        table.add_row(_text(arm), *(number(each[arm].score.mean) for each in columns.values()))
    return table
