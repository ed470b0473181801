"""What the commands that report findings share."""

import os
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from evalxrl.cli.output import print_json
from evalxrl.core.errors import InputError
from evalxrl.reports.text import inert

if TYPE_CHECKING:
    from evalxrl.api.findings import FindingsReport


def tell(news: Any) -> None:
    from evalxrl.reports.findings import line

    print(
        inert(news if isinstance(news, str) else f"Found {line(news)}"), file=sys.stderr, flush=True
    )


def report_findings(work: Callable[[], "FindingsReport"], out: Path, as_json: bool) -> None:
    """Do the work, save its page and witnesses in `out`, print it, and exit with its status."""
    nearest = next(each for each in (out, *out.absolute().parents) if each.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(
            f"Cannot write to {out}: {nearest} is not a writable folder. Change --out."
        )
    from evalxrl.api.findings import require_free

    require_free(out)
    with redirect_stdout(sys.stderr):  # An environment that prints must not spoil the JSON.
        report = work()
        witnesses = report.save(out)
    if as_json:
        print_json(report.model_dump(mode="json") | {"witnesses": list(map(str, witnesses))})
    else:
        print(report.text(witnesses))
    tell(f"Wrote {out / 'report.html'}")
    has_error = any(each.severity == "error" for each in report.findings)
    raise typer.Exit(1 if has_error else 3 if report.stopped else 0)
