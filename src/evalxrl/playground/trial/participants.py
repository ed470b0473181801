"""A study's participants, as visits."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from evalxrl.harness.trial import Trial
from evalxrl.playground.trial import work
from evalxrl.playground.trial.brief import as_html, brief
from evalxrl.playground.trial.visit import Document, Visit, outcome
from evalxrl.study.folder import StudyFolder
from evalxrl.study.outside import collect_one
from evalxrl.study.people import Participant, records_of, save
from evalxrl.study.records import TrialRecord
from evalxrl.study.settings import People


class ParticipantVisit(Visit):
    """The consent text, the practice trial, and then the participant's share of the study."""

    def __init__(self, participant: Participant, people: People, folder: StudyFolder) -> None:
        self._participant, self._people, self._folder = participant, people, folder
        self._records = {record.handle: record for record in records_of(participant, folder)}
        self._order = [Trial.open(handle) for handle in (participant.practice, *self._records)]
        for trial in self._order:
            brief(trial)  # Loads worlds and methods now, and not at somebody's click.
        super().__init__(self._order[: len(participant.openings)], len(self._order))

    def interlude(self) -> Document:
        return {"consent": "" if self.trials else as_html(self._people.consent)}

    def begin(self, choice: str) -> None:
        """To begin the practice trial is to consent."""
        trial = self._order[len(self.trials)]
        participant = self._participant.having_opened(trial, self._people.consent)
        save(participant, self._folder)
        self._participant = participant
        self.trials.append(trial)

    def results(self) -> list[Document | None]:
        if self._people.feedback and len(self.trials) == 1 and self.current is None:
            return [outcome(self.trials[0])]
        return super().results()

    def judging(self, trial: Trial) -> Callable[[], None]:
        if record := self._records.get(trial.handle):
            return partial(_judge_and_record, trial.folder, record, self._folder)
        return super().judging(trial)


def _judge_and_record(trial: Path, record: TrialRecord, folder: StudyFolder) -> None:
    collect_one(record, folder)
    work.judge(trial)
