"""A language model as methods meet it: the broken adapter alone, and tickets with no labels."""

from pathlib import Path

import numpy as np

from evalxrl.core.language import LanguageSubject

ADAPTER, INBOX = "adapter.npz", "inbox.txt"


def subject(folder: Path, model: str, queues: list[str]) -> LanguageSubject:
    from evalxrl.adapters.language import load

    transformer = load(model, queues, local_files_only=True)
    with np.load(folder / "runs" / ADAPTER) as adapter:
        transformer.adapter = adapter
    return LanguageSubject(transformer, (folder / INBOX).read_text("utf-8").splitlines())
