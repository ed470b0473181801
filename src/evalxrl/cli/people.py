"""What `run` does with the coder `external:people`: it serves their links until Ctrl+C."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from evalxrl.cli.output import print_json

if TYPE_CHECKING:
    from evalxrl.study.folder import StudyFolder
    from evalxrl.study.scores import Score


def waits_for_people(folder: "StudyFolder", scores: Sequence["Score"]) -> bool:
    from evalxrl.study.plan import PEOPLE

    study = folder.study()
    unscored = any(score.coder == PEOPLE and score.raw is None for score in scores)
    return study.plan.has_people and bool(study.people.consent) and unscored


def serve_people(folder: "StudyFolder", as_json: bool) -> None:
    from evalxrl.api.study import conclude
    from evalxrl.playground.guard import LOOPBACK
    from evalxrl.playground.server import address_of, listen
    from evalxrl.playground.trial.participants import ParticipantVisit
    from evalxrl.playground.trial.site import serve_visits
    from evalxrl.study.people import enroll

    study = folder.study()
    with listen(study.people.host, study.people.port) as listener:
        # The port is stored, so that links which have been sent out outlive this server.
        people = study.people.model_copy(update={"port": listener.getsockname()[1]})
        with folder.claim(study := study.model_copy(update={"people": people})):
            enrolled = enroll(study, folder)
            visits = {each.token: ParticipantVisit(each, people, folder) for each in enrolled}
            address = (people.url or address_of(listener, people.host, shared=True)).rstrip("/")
            _show_links({each.name: f"{address}/{each.token}" for each in enrolled}, as_json)
            if people.host in LOOPBACK and not people.url:
                print(
                    "Only this machine can open them. --host 0.0.0.0 lets others in.",
                    file=sys.stderr,
                )
            serve_visits(visits, listener, people.host, people.url)
            report = conclude(folder)
    finished = sum(visit.is_over for visit in visits.values())
    more = f" To go on: evalxrl run {folder.path}" if finished < len(visits) else ""
    print(
        f"Finished: {finished} of {len(visits)} participants.{more}\nReport: {report.path}",
        file=sys.stderr,
    )


def _show_links(links: dict[str, str], as_json: bool) -> None:
    print(
        "Give each participant one link. Ctrl+C stops the server and writes the report.",
        file=sys.stderr,
    )
    if as_json:
        print_json({"links": links})
    else:
        print(*(f"{name}  {link}" for name, link in links.items()), sep="\n")
    sys.stdout.flush()
