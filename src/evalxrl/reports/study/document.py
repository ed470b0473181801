"""A study's results as plain data, for `--json`."""

import json
from dataclasses import asdict
from typing import Any

from evalxrl.reports.study import findings
from evalxrl.study.results import Results
from evalxrl.study.statistics.analysis import Analysis


def document(results: Results) -> dict[str, Any]:
    """One entry of `groups` for each coder and access level.

    A single group's keys are repeated at the top. With several, those keys are null there,
    because groups are never pooled.
    """
    groups = [_group(analysis) for analysis in results.analyses]
    top = groups[0] if len(groups) == 1 else dict.fromkeys(groups[0])
    pairs = [asdict(each) for each in results.agreements]
    whole = {"title": results.title, "bill": results.bill, "repeated": results.repeated}
    document = {**whole, "agreement": pairs, **top, "groups": groups}
    return json.loads(json.dumps(document))  # Tuples become lists.


def _group(analysis: Analysis) -> dict[str, Any]:
    statistics = asdict(analysis)
    del statistics["grid"], statistics["credit_grids"]
    cautions = list(findings.cautions(analysis))
    return {**statistics, "headline": findings.headline(analysis), "cautions": cautions}
