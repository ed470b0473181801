"""A study that has yet to run, for `--dry-run`."""

from typing import Any

from evalxrl.reports.study.formats import count, number
from evalxrl.study.folder import Study, StudyFolder
from evalxrl.study.forecast import Forecast
from evalxrl.study.people import orders
from evalxrl.study.plan import PEOPLE


def plan_facts(study: Study, folder: StudyFolder) -> dict[str, Any]:
    plan = study.plan
    theirs = [job for job in plan.jobs() if job.coder == PEOPLE] if plan.has_people else []
    participants = len(list(orders(theirs, study.people.trials, plan.seed)))
    return {
        "malfunctions": [entry.id for entry in plan.malfunctions],
        **plan.model_dump(include={"arms", "access", "repeats", "seed"}),
        "coders": [f"{name} ({sandbox})" for name, sandbox in plan.coders.items()],
        "out": str(folder.path),
        "trials": plan.size,
    } | ({"participants": participants} if participants else {})


def plan_lines(expected: Forecast, jobs: int) -> dict[str, str]:
    lines = {
        "to run": f"{expected.to_run:,}",
        "time": f"about {_duration(expected.seconds)}, at {jobs} at once",
        "cost": _cost(expected),
        "basis": f"{count(expected.measured_on, 'finished trial')} of this study"
        if expected.measured_on
        else "a rough guess at a typical trial; run a few, and this uses what they took",
    }
    return lines | {"detectable": _reach(expected.detectable_lift, expected.frozen)}


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def _cost(expected: Forecast) -> str:
    if not (expected.tokens or expected.most_tokens):
        return "nothing for the coder: no trial to run is a model's"
    money = "no known price" if expected.dollars is None else f"${expected.dollars:,.2f}"
    most = expected.most_dollars
    cap = "no cap on dollars" if most is None else f"${most:,.2f}"
    return (
        f"about {expected.tokens:,} tokens ({money}); "
        f"the caps allow {expected.most_tokens:,} ({cap})"
    )


def _reach(lift: float | None, frozen: bool) -> str:
    if lift is None:
        return "no lift: that needs the arm rows or none, another arm and two malfunctions"
    size = "not even a lift of 1" if lift > 1 else f"a lift of about {number(lift)}"
    noise = "scores vary as in the published ranking" if frozen else "repairs are all or nothing"
    return f"{size}, four times in five, if {noise}"
