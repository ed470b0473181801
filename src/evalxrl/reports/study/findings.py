"""What an analysis shows and what it does not, in plain sentences."""

from collections.abc import Iterator
from itertools import chain, islice
from statistics import median

from evalxrl.methods.controls import ORACLE
from evalxrl.reports.study.formats import count, named, number, signed, some
from evalxrl.study.results import Results
from evalxrl.study.scores import CONDITION
from evalxrl.study.statistics.analysis import Analysis
from evalxrl.study.statistics.lift import Lift, contrasts

LITTLE = 0.1
"""Less room than this, above `none` or above zero, is too little to tell methods apart."""

HIGH_FLOOR = 0.4
FEW = 6
"""Under this many malfunctions, even all agreeing in sign has a chance above 5%."""

KINDS = {
    "control": "Controls",
    "published": "Published methods",
    "adapted": "Adaptations of published methods",
    "own": "Methods of evalxrl",
    "installed": "Methods of {package}",
    "other": "Other arms",
}
CHECKS_HARNESS = "checks the harness and reads no explanation, so lift means nothing here."
CODER_CAVEATS = {
    "search": "The search coder tries small edits, guided by word overlap. It is a baseline: "
    "its results are no evidence about LLMs or people.",
    "noop": f"The noop coder {CHECKS_HARNESS}",
    "reference": f"The reference coder {CHECKS_HARNESS}",
}


def notes(results: Results) -> Iterator[str]:
    """On all the coders and access levels together."""
    if (bill := results.bill) and (tokens := bill["tokens"]):
        money = f"${bill['dollars']:,.2f}" if bill["dollars"] else "no known price"
        yield f"Spent on models, with failed and interrupted trials: {tokens:,} tokens, {money}."
    if results.repeated:
        yield (
            f"In more than one input: {count(results.repeated, 'trial')}. Each counts once, with "
            "its score from the first input that has one."
        )


def label(analysis: Analysis) -> str:
    parts = [f"Coder {analysis.coder}"] if analysis.coder else []
    parts += [f"{analysis.access} access"] if analysis.access else []
    return ", ".join(parts) or "All trials"


def unit(analysis: Analysis) -> str:
    """What an interval counts once."""
    return "instance" if analysis.frozen else "malfunction"


def extent(analysis: Analysis) -> str:
    malfunctions, arms, repeats = analysis.grid.raw.shape
    axes = count(malfunctions, unit(analysis)), count(arms, "arm"), count(repeats, "repeat")
    return " × ".join(axes)


def arms_by_kind(analysis: Analysis) -> dict[str, list[str]]:
    """Under their headings, so that published methods stand apart from our own."""
    grouped: dict[str, list[str]] = {}
    for kind, heading in KINDS.items():
        for arm, summary in analysis.arms.items():
            if summary.kind == kind:
                grouped.setdefault(heading.format(package=summary.package), []).append(arm)
    return grouped


def headline(analysis: Analysis) -> str:
    """The comparison with the baseline and with the best control, then any ceiling."""
    lifts, baseline = analysis.lift, analysis.baseline
    if baseline not in analysis.arms or not lifts:
        return f"Lift is undefined: it needs the arm {baseline} and at least one other."
    if all(lift.p is None for lift in lifts.values()):
        return f"Lift has no interval: it needs paired trials on at least two {unit(analysis)}s."
    parts = _against_baseline(analysis), _against_best_control(analysis), _ceiling(analysis)
    return " ".join(filter(None, parts))


def _against_baseline(analysis: Analysis) -> str:
    """In the order of the table. To rank the arms would claim differences that were not tested."""
    lifts, baseline = analysis.lift, analysis.baseline
    sides: dict[str, list[str]] = {"Better": [], "Worse": []}
    for arm in chain(*arms_by_kind(analysis).values()):
        if (lift := lifts.get(arm)) and lift.significant and lift.mean:
            sides["Better" if lift.mean > 0 else "Worse"].append(f"{arm} ({signed(lift.mean)})")
    if found := [f"{side} than {baseline}: {named(arms)}." for side, arms in sides.items() if arms]:
        if not any(arm in analysis.methods for arm in _better(lifts)) and analysis.methods:
            found.append(f"No method is shown to beat {baseline}.")
        return " ".join(found)
    sentence = f"No arm is shown to differ from {baseline}."
    # Two controls can agree far more closely than a method does with either.
    of_methods = [lifts[arm] for arm in analysis.methods if arm in lifts] or lifts.values()
    if sizes := [lift.detectable for lift in of_methods if lift.detectable is not None]:
        size = number(max(median(sizes), 0.01))
        sentence += f" This study cannot reliably detect a lift under about {size}."
    return sentence


def _against_best_control(analysis: Analysis) -> str:
    """A lift that a control earns as well is not the method's doing."""
    scores = _scores_without_oracle(analysis)
    controls = [arm for arm in scores if arm not in analysis.methods]
    best = max(controls, key=scores.__getitem__, default=analysis.baseline)
    if not analysis.methods or scores.get(best, 0) <= scores.get(analysis.baseline, 0):
        return ""
    control = f"the control {best}, which scores {number(scores[best])}"
    if better := _better(contrasts(analysis.grid, dict.fromkeys(analysis.methods, best))):
        return f"Better than {control}: {named(better)}."
    return f"No method is shown to beat {control}."


def _ceiling(analysis: Analysis) -> str:
    top = [arm for arm, score in _scores_without_oracle(analysis).items() if score > 1 - LITTLE]
    if len(top) < 2:
        return ""
    return (
        f"There is a ceiling: {len(top)} arms score over {1 - LITTLE} without being told the "
        "cause, which leaves little room to tell them apart."
    )


def _better(lifts: dict[str, Lift]) -> list[str]:
    return [arm for arm, lift in lifts.items() if lift.significant and (lift.mean or 0) > 0]


def _scores_without_oracle(analysis: Analysis) -> dict[str, float]:
    return {
        arm: about.score.mean
        for arm, about in analysis.arms.items()
        if about.score.mean is not None and not is_told(arm)
    }


def is_told(arm: str) -> bool:
    return ORACLE.id in arm.partition(CONDITION)[0].split("+")


def cautions(analysis: Analysis) -> Iterator[str]:
    """What a reader must know before quoting a number."""
    for arm, about in analysis.arms.items():
        if about.unexplained:
            yield (
                f"Every explain call failed in {about.unexplained:,} of the "
                f"{count(about.trials, 'trial')} of {arm}. Those are scored, though the coder got "
                f"no explanation. It was told: {about.explain_error}"
            )
    if analysis.coder in CODER_CAVEATS:
        yield CODER_CAVEATS[analysis.coder]
    if analysis.unenforced:
        yield (
            f"Isolation was unenforced in {count(analysis.unenforced, 'trial')}: an outside coder "
            "with a shell on the host could have read the answer."
        )
    if len(analysis.models) > 1:
        yield f"More than one model answered under this coder's name: {some(analysis.models)}."
    yield from _range_cautions(analysis)
    if any(1 < lift.malfunctions < FEW for lift in analysis.lift.values()):
        few = count(FEW, unit(analysis))
        yield f"Lift rests on fewer than {few}, too few to trust its interval or p."
    if any(lift.p is not None and lift.low is None for lift in analysis.lift.values()):
        yield (
            f"There is no interval where every {unit(analysis)} gave the same difference, so "
            "its variance cannot be estimated. Others may still differ."
        )
    if analysis.unpaired:
        yield (
            f"Not paired: {count(analysis.unpaired, 'trial')} with no trial of {analysis.baseline} "
            f"on the same {unit(analysis)}, repeat and seed. They count in their arm's score, "
            "and not in its lift."
        )
    if analysis.missing:
        yield (
            f"Missing: {count(analysis.missing, 'trial')}, not yet submitted, or lost to a "
            "failure of the harness or provider. They are left out with their pairs, never "
            "counted as zero."
        )
    for error, trials in islice(analysis.errors.items(), 3):
        yield f"Lost {count(trials, 'trial')} to: {error}"
    if analysis.bypass:
        yield (
            f"Flagged as a bypass: {count(analysis.bypass, 'trial')} whose gain was not learned, "
            "as with a hand-written controller. Lift is given with and without them."
        )


def _range_cautions(analysis: Analysis) -> Iterator[str]:
    means = [arm.score.mean for arm in analysis.arms.values() if arm.score.mean is not None]
    if analysis.headroom is not None and analysis.headroom < LITTLE:
        harder = "harder instances" if analysis.frozen else "strict access or harder malfunctions"
        yield (
            f"Too little headroom to compare methods: none already scores "
            f"{number(1 - analysis.headroom)}. Try {harder}."
        )
    if means and max(means) < LITTLE:
        yield f"No arm scores {LITTLE}: this coder repairs too little to compare methods."
    floors = analysis.floors.items()
    if high := [f"{name} ({number(floor)})" for name, floor in floors if floor >= HIGH_FLOOR]:
        yield f"A policy that learned nothing already scores well on {some(high)}."
