"""Numbers as the terminal and the page both print them."""

import math
from collections.abc import Callable
from functools import partial

from evalxrl.core.formatting import listed
from evalxrl.study.statistics.agreement import Correlation, Kappa
from evalxrl.study.statistics.intervals import Estimate

ABSENT = "–"
some = partial(listed, most=4)
named = partial(listed, most=20)
"""For a headline's arms. They are not ranked, so a short list could leave out the best."""


def number(value: float | None) -> str:
    return ABSENT if value is None else f"{value:z.2f}"


def signed(value: float | None) -> str:
    if value is None:
        return ABSENT
    return f"{value:+.2f}" if round(value, 2) else "0.00"


def amount(value: float | None) -> str:
    if value is None:
        return ABSENT
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def percent(value: float | None) -> str:
    return ABSENT if value is None else f"{value:.0%}"


def p_value(p: float | None) -> str:
    if p is None:
        return ABSENT
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def interval(
    estimate: Estimate | Correlation | Kappa, text: Callable[[float], str] = signed
) -> str:
    """Rounded outwards, so that printing never narrows an interval, least of all to nothing."""
    if estimate.low is None or estimate.high is None:
        return "no interval"
    low, high = math.floor(estimate.low * 100) / 100, math.ceil(estimate.high * 100) / 100
    return f"{text(low)} to {text(high)}"


def with_interval(value: float | None, estimate: Estimate | Correlation | Kappa) -> str:
    """For a sentence. A value can be defined where its interval is not."""
    return "undefined" if value is None else f"{signed(value)} ({interval(estimate)})"


def count(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"
