"""`certify`."""

from typing import Annotated

import typer

from evalxrl.cli.output import AsJson, print_json, print_table, progress_bar

app = typer.Typer()

COLUMNS = {"id", "passed", "clean", "broken", "noise", "alternative", "longer", "floor"}


@app.command()
def certify(
    ids: Annotated[
        list[str] | None, typer.Argument(help="Malfunctions or whole worlds. Default: all.")
    ] = None,
    again: Annotated[
        bool, typer.Option("--again", help="Measure even those whose certificate is current.")
    ] = False,
    jobs: Annotated[int | None, typer.Option(min=1, help="Default: one per core.")] = None,
    as_json: AsJson = False,
) -> None:
    """Check that each malfunction lowers performance, can be repaired, and is not given away."""
    from evalxrl.study.certifying import certify_all
    from evalxrl.study.workers import count_jobs
    from evalxrl.worlds.catalogue import select_malfunctions

    chosen = select_malfunctions(ids or [])
    with progress_bar("Certifying") as advance:
        certificates = certify_all(chosen, count_jobs(jobs), again, advance)
    if as_json:
        print_json([certificate.model_dump() for certificate in certificates])
    else:
        print_table([certificate.model_dump(include=COLUMNS) for certificate in certificates])
        for certificate in certificates:
            for failure in certificate.failures:
                print(f"{certificate.id}: {failure}")
    if not all(certificate.passed for certificate in certificates):
        raise typer.Exit(1)
