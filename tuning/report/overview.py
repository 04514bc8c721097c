"""A report's first screen: which values won, how good they are, how much better, and what mattered."""

import math
from typing import NamedTuple

from tuning._base.text import interval, listed, show
from tuning.landscape import Landscape, Region, Share
from tuning.landscape.region import worded
from tuning.models.estimate import Estimate
from tuning.report.page import Tile
from tuning.results import metric_summary, summary
from tuning.results.front import verdicts
from tuning.results.result import ResultData
from tuning.results.summary import quantity

_MATTERS = 0.1  # the total share from which a parameter is named
_MOST_NAMED = 3
_TRUSTED_FIT = 0.5  # the cross-validated R² below which the report calls a fit poor


class Row(NamedTuple):
    """A parameter in the table on the first screen."""

    name: str
    best: str
    default: str
    good: str
    shares: list[Share]  # one for each landscape that has found something


def rows(result: ResultData, found: list[Landscape], region: Region | None) -> list[Row]:
    """A row for each parameter, the most important first."""
    importances = [landscape.importance() for landscape in found]
    ranges = region.ranges if region is not None and region.best == result.best else {}
    vectors, table = (result.best, result.settings.defaults or {}), []
    for name in importances[0] if importances else result.space:
        best, default = (show(params[name]) if name in params else "-" for params in vectors)
        good = worded(None if name in importances[0].left_out else ranges.get(name)) if ranges else ""
        table.append(Row(show(name), best, default, good, [shares[name] for shares in importances]))
    return sorted(table, key=lambda row: -max((share.total for share in row.shares), default=0))


def best_title(result: ResultData) -> str:
    if not result.finished:
        return "Best so far"
    return "Compromise" if result.settings.further_objectives else "Winner"


def tiles(result: ResultData, landscape: Landscape | None) -> list[Tile]:
    required = [_requirements(result)] if result.settings.requirements else []
    if result.settings.further_objectives:
        return [
            *(_objective(result, one.name) for one in result.settings.objectives),
            *required,
            _front(result),
        ]
    return [_utility(result), *required, _gain(result), _mattered(landscape)]


def _interval(estimate: Estimate) -> str:
    ends = estimate.utility_low, estimate.utility_high
    if estimate.scope == "exact":
        return ""
    if estimate.ignores_seed:
        return f"{summary.IGNORED_SEED} "
    if not all(map(math.isfinite, ends)):
        return "The tests are too few for an interval. "
    return "95% interval for {}: {} to {}. ".format(estimate.scope, *map(show, ends))


def _utility(result: ResultData) -> Tile:
    estimate, aim = result.estimate, quantity(result.settings)
    if estimate is not None:
        note = _interval(estimate)
        note += f"From {estimate.n} validation tests; the worst gave {show(estimate.worst)}."
        return Tile(
            f"The winner's {aim}", show(estimate.utility), f"{summary.failed_checks(result)} {note}".strip()
        )
    if result.checks[0]:
        return Tile(f"The winner's {aim}", "Unknown", "Every validation test failed.")
    if result.believed is None:
        return Tile(f"The best {aim}", "None yet", "No test has given a value.")
    note = "Not validated on new seeds. It is probably too good, since the vector was chosen for this result."
    return Tile(f"The best {aim} in the search", show(result.believed), note)


def _objective(result: ResultData, name: str) -> Tile:
    aim, estimate = quantity(result.settings.on(name)), result.estimates.get(name)
    if estimate is None:
        why = "Every validation test failed." if result.checks[0] else "It has not been validated."
        return Tile(f"The compromise's {aim}", "Unknown", why)
    note = _interval(estimate)
    if name in result.baselines:
        note += f"The defaults have {show(result.baselines[name].utility)}."
    if estimate.failures:
        note += f" {estimate.failures} of its {len(result.checks[0])} validation tests failed."
    return Tile(f"The compromise's {aim}", show(estimate.utility), note.strip())


def _front(result: ResultData) -> Tile:
    if not result.front:
        return Tile("Trade-offs", "None yet", "They are chosen and validated when the study ends.")
    if len(result.front) == 1:
        return Tile("Trade-offs", "None", metric_summary.compromise(result))
    note = "The search found that each is better than the others in some way. The compromise is one of them."
    if count := sum(bool(one.dominated_by) for one in result.front):
        note += f" In validation, {count} of them did worse than another vector."
    return Tile("Trade-offs", f"{len(result.front)} vectors", note)


def _requirements(result: ResultData) -> Tile:
    requirements, notes = result.settings.requirements, []
    for requirement in requirements:
        estimate = result.estimates.get(requirement.name)
        measured = (
            "" if estimate is None else f" Measured: {interval(estimate.mean, estimate.low, estimate.high)}."
        )
        notes.append(f"Required: {requirement}.{measured}")
    verdict = (
        {True: "Met", False: "Not met", None: "Unsure"}[result.feasible]
        if result.checks[0]
        else "Not checked"
    )
    return Tile("Requirement" + "s" * (len(requirements) > 1), verdict, " ".join(notes))


def _gain(result: ResultData) -> Tile:
    title, gain = "Against the defaults", result.gain
    winner, defaults = result.checks
    if result.settings.defaults is None:
        return Tile(title, "Not compared", "The study was given no defaults.")
    if not defaults:
        return Tile(title, "Not compared", "The comparison needs validation tests, and there are none.")
    if winner == defaults:
        return Tile(title, "No gain", "Nothing beat the defaults.")
    if result.settings.price is None and (more := summary.more_failures(result)):
        return Tile(title, "Fails more often" if more > 0 else "Fails less often", summary.verdict(result))
    if gain is None or result.baseline is None:
        return Tile(title, "Not compared", "In every validation test, the winner or the defaults failed.")
    figure = f"{show(abs(gain.utility))} {'better' if gain.utility >= 0 else 'worse'}"
    low, high = gain.utility_low, gain.utility_high
    note = f"95% interval of the {summary.gain_name(result.settings)}: {show(low)} to {show(high)}. "
    is_clear = not low <= 0 <= high
    if (speedup := result.speedup) is not None:
        figure, is_clear = f"{speedup.ratio:.3g} times as fast", not speedup.low <= 1 <= speedup.high
        note = f"95% interval of the speed-up: {speedup.low:.3g} to {speedup.high:.3g}. "
    note += f"The defaults' {quantity(result.settings)} is {show(result.baseline.utility)}."
    if False in verdicts(result.history, result.baselines, defaults).values():
        note += " They miss a requirement."
    return Tile(title, figure if is_clear else "No clear gain", note)


def _mattered(landscape: Landscape | None) -> Tile:
    """It names only parameters whose share is known to be above 0."""
    title = "What mattered"
    if landscape is None:
        return Tile(title, "Unknown", "No test has given a value.")
    if not landscape.found:
        return Tile(
            title, "Nothing was found", "In these tests, no parameter had an effect larger than the noise."
        )
    shares, fit = landscape.importance(), landscape.quality.fit
    large = [name for name, share in shares.items() if share.total >= _MATTERS]
    sure, unsure = ([show(n) for n in large if shares[n].is_clear == is_clear] for is_clear in (True, False))
    if sure:
        perhaps = f"Perhaps also {listed(unsure, _MOST_NAMED)}. " if unsure else ""
        # The shares' intervals hold only if the model is right, which a poor fit leaves open.
        hedge = "Probably " * (landscape.quality.explained < _TRUSTED_FIT)
        return Tile(title, hedge + listed(sure, _MOST_NAMED), perhaps + fit)
    if not unsure and any(share.is_clear for share in shares.values()):
        return Tile(title, "Many parameters, each a little", fit)
    note = "The parameters make a difference, but the tests are too few to say which of them matter most."
    return Tile(title, "Not clear yet", f"{note} {fit}")
