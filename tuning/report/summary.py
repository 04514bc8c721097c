"""A report's first screen: which values, how good, how much better, and what mattered."""

from typing import NamedTuple

from tuning._base.text import show
from tuning.api.result import Result
from tuning.core import display
from tuning.core.display import aim_of
from tuning.landscape import Landscape, Region, Share
from tuning.landscape.region import worded
from tuning.report.page import Tile

_MATTERS = 0.1  # the total share from which a parameter is named


class Row(NamedTuple):
    name: str
    best: str
    default: str
    good: str
    share: Share | None


def tiles(result: Result, landscape: Landscape | None) -> list[Tile]:
    return [_utility(result), _gain(result), _mattered(landscape)]


def rows(result: Result, landscape: Landscape | None, region: Region | None) -> list[Row]:
    """A row for each parameter, the most important first."""
    shares = dict(landscape.importance()) if landscape is not None and landscape.found else {}
    ranges = region.ranges if region is not None and region.best == result.best else {}
    vectors = result.best, result.setup.defaults or {}
    table = []
    for name in shares or result.space:
        best, default = (show(params[name]) if name in params else "-" for params in vectors)
        table.append(
            Row(show(name), best, default, worded(ranges.get(name)) if ranges else "", shares.get(name))
        )
    return table


def _utility(result: Result) -> Tile:
    quantile, estimate = result.setup.quantile, result.estimate
    aim = aim_of(quantile)
    if estimate is not None:
        ends = {None: (estimate.low, estimate.high), 0.5: (estimate.median_low, estimate.median_high)}
        interval = ""
        if quantile in ends and estimate.scope != "exact":
            interval = "95% interval for {}: {} to {}. ".format(estimate.scope, *map(show, ends[quantile]))
        note = f"{interval}From {estimate.n} validation tests; the worst gave {show(estimate.worst)}."
        return Tile(
            f"The winner's {aim}", show(estimate.utility), f"{display.failed_checks(result)} {note}".strip()
        )
    if result.checks[0]:
        return Tile(f"The winner's {aim}", "Unknown", "Every validation test failed.")
    if result.believed is None:
        return Tile(f"The best {aim}", "None yet", "No test has given a value.")
    return Tile(
        f"The best {aim} in the search", show(result.believed), "Not validated, so it flatters the best."
    )


def _gain(result: Result) -> Tile:
    title, gain = "Against the defaults", result.gain
    winner, defaults = result.checks
    if result.setup.defaults is None:
        return Tile(title, "Not compared", "The study was given no defaults.")
    if not defaults:
        return Tile(title, "Not compared", "That takes validation tests.")
    if winner == defaults:
        return Tile(title, "No gain", "Nothing beat the defaults.")
    if result.setup.price is None and (more := display.more_failures(result)):
        return Tile(title, "Fails more often" if more > 0 else "Fails less often", display.verdict(result))
    if gain is None or result.baseline is None:
        return Tile(title, "Not compared", "On no validation seed did both give a value.")
    figure = f"{show(abs(gain.mean))} {'better' if gain.mean >= 0 else 'worse'}"
    note = f"The mean gain's 95% interval is {show(gain.low)} to {show(gain.high)}. "
    note += f"The defaults' {aim_of(result.setup.quantile)} is {show(result.baseline.utility)}."
    return Tile(title, "No clear gain" if gain.low <= 0 <= gain.high else figure, note)


def _mattered(landscape: Landscape | None) -> Tile:
    title = "What mattered"
    if landscape is None:
        return Tile(title, "Unknown", "No test has given a value.")
    if not landscape.found:
        return Tile(title, "Nothing was found", "No parameter shows an effect beyond noise in these tests.")
    shares = landscape.importance()
    names = [show(name) for name, share in shares.items() if share.total >= _MATTERS]
    more = f" and {len(names) - 3} more" if len(names) > 3 else ""
    note = f"The model has data in {landscape.quality.coverage:.0%} of the space."
    return Tile(title, ", ".join(names[:3]) + more or "Many parameters, each a little", note)
