"""Tickets and the model's answers, aimed as any method is, with no analysis."""

import numpy as np
from scipy.special import softmax

from evalxrl.core.explanation import TEXT_LIMIT, Explanation, Table
from evalxrl.core.language import LanguageSubject
from evalxrl.core.method import Method
from evalxrl.methods.shared.tickets import TicketAim, select

HEADING = "{} of {} tickets, each after the model's two likeliest queues."


def explain(subject: LanguageSubject, settings: TicketAim, seed: int) -> Explanation:
    chosen = select(subject, settings, seed, subject.layers)
    room, lines = TEXT_LIMIT - len(HEADING.format(*[len(chosen.texts)] * 2)), list[str]()
    rows: list[list] = []
    for text, chances in zip(chosen.texts, softmax(chosen.scores, axis=1), strict=True):
        likeliest = np.argsort(-chances)[:2]
        answer = ", ".join(f"{subject.queues[queue]} {chances[queue]:.2f}" for queue in likeliest)
        if (room := room - len(line := f"{answer} | {text}") - 1) < 0:
            break
        lines.append(line)
        rows.append([text, subject.queues[likeliest[0]], float(chances.max())])
    table = Table(title="Answers", columns=["ticket", "queue", "probability"], rows=rows)
    heading = HEADING.format(len(lines), len(chosen.texts))
    return Explanation(text="\n".join([heading, *lines]), tables=[table])


METHOD = Method(TicketAim, explain)
