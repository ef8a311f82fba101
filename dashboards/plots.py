"""Where the marks of a plot go, in percent of its box. The templates draw them as SVG."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from dashboards import wording
from dashboards.content.totals import BatchTotals


@dataclass(frozen=True, slots=True, kw_only=True)
class Dot:
    line: BatchTotals
    text: str
    x: float
    y: float  # From the top.
    span: tuple[float, float] | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Trend:
    title: str
    top: str
    dots: list[Dot]

    def text_of(self, line: BatchTotals) -> str:
        return next((dot.text for dot in self.dots if dot.line is line), wording.NOTHING)


def stacked(parts: Iterable[tuple[str, float]]) -> Iterator[tuple[str, float, float]]:
    """Each part's name, start and width along a bar."""
    listed = list(parts)
    total, start = sum(size for _, size in listed) or 1, 0.0
    for name, size in listed:
        yield name, round(start, 2), round(100 * size / total, 2)
        start += 100 * size / total


def trends(newest_first: Sequence[BatchTotals]) -> list[Trend]:
    """Returns the plots that have at least two points, not all of them zero."""
    lines = newest_first[::-1]
    plots = [
        _pass_rate(lines),
        _mean(lines, "steps", "Steps per session", wording.amount),
        _mean(lines, "seconds", "Time per session", wording.duration),
        _mean(lines, "tokens", "Tokens per session", wording.amount),
        _mean(lines, "cost", "Cost per session", wording.dollars),
    ]
    return [plot for plot in plots if len(plot.dots) > 1]


def _across(index: int, count: int) -> float:
    return round(100 * (index + 0.5) / count, 2)


def _down(share: float) -> float:
    return round(100 * (1 - share), 2)


def _pass_rate(lines: Sequence[BatchTotals]) -> Trend:
    dots = [
        Dot(
            line=line,
            text=wording.percent(rate.share),
            x=_across(index, len(lines)),
            y=_down(rate.share),
            span=(_down(rate.low), _down(rate.high)),
        )
        for index, line in enumerate(lines)
        if (rate := line.tally.rate)
    ]
    return Trend(title="Pass rate", top="100%", dots=dots)


def _mean(lines: Sequence[BatchTotals], name: str, title: str, spell: Callable[[float], str]) -> Trend:
    means = [line.usage.mean(name) for line in lines]
    most = max((mean or 0 for mean in means), default=0)
    if not 1e-9 < most < 1e18:
        return Trend(title=title, top="", dots=[])
    unit = 10.0 ** math.floor(math.log10(most))
    top = math.ceil(most / unit) * unit
    dots = [
        Dot(line=line, text=spell(mean), x=_across(index, len(lines)), y=_down(mean / top))
        for index, (line, mean) in enumerate(zip(lines, means, strict=True))
        if mean is not None
    ]
    return Trend(title=title, top=spell(top), dots=dots)
