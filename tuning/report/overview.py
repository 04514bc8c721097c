"""A report's first screen: which values won, how good they are, how much better, and what mattered."""

import math
from typing import NamedTuple

from tuning._base.text import listed, percent, show, values_of
from tuning.landscape import Landscape, Region, Share
from tuning.landscape.region import worded
from tuning.models.estimate import Estimate
from tuning.report.page import Tile
from tuning.results import metric_summary, summary
from tuning.results.result import ResultData
from tuning.results.summary import quantity
from tuning.results.verdict import Verdict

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
        best, default = values_of(name, vectors)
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
        objectives = [_objective(result, one.name) for one in result.settings.objectives]
        return [*objectives, *required, _front(result)]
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
        note = f"{summary.failed_checks(result)} {note}"
        return Tile(f"The winner's {aim}", show(estimate.utility), note.strip())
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
        measured = "" if estimate is None else f" Measured: {metric_summary.mean_of(estimate)}."
        notes.append(f"Required: {requirement}.{measured}")
    title = "Requirements" if len(requirements) > 1 else "Requirement"
    return Tile(title, Verdict.of(result).fulfilment.capitalize(), " ".join(notes))


def _gain(result: ResultData) -> Tile:
    title, verdict = "Against the defaults", Verdict.of(result)
    kind = verdict.against_defaults
    if result.settings.defaults is None:
        return Tile(title, "Not compared", "The study was given no defaults.")
    if not result.checks[1]:
        return Tile(title, "Not compared", "The comparison needs validation tests, and there are none.")
    if kind in ("nothing beat them", "fails more often", "fails less often"):
        figure = "No gain" if kind == "nothing beat them" else kind.capitalize()
        return Tile(title, figure, summary.against_defaults(result))
    if verdict.figure is None or result.baseline is None:
        return Tile(title, "Not compared", "In every validation test, the winner or the defaults failed.")
    amount, low, high = verdict.figure
    if verdict.measure == "speedup":
        figure = f"{amount:.3g} times as fast"
        note = f"95% interval of the speed-up: {low:.3g} to {high:.3g}. "
    else:
        figure = f"{show(abs(amount))} {kind}"
        note = f"95% interval of the {summary.gain_name(result.settings)}: {show(low)} to {show(high)}. "
    if (share := result.relative_gain) is not None:
        note += f"The gain is {share}. "
        if verdict.measure == "gain":
            figure = f"{percent(abs(share.value))} {kind}"
    note += f"The defaults' {quantity(result.settings)} is {show(result.baseline.utility)}."
    if verdict.missed_by_defaults:
        note += " They miss a requirement."
    return Tile(title, "No clear gain" if kind == "unsure" else figure, note)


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
        hedge = "Probably " if landscape.quality.explained < _TRUSTED_FIT else ""
        return Tile(title, hedge + listed(sure, _MOST_NAMED), perhaps + fit)
    if not unsure and any(share.is_clear for share in shares.values()):
        return Tile(title, "Many parameters, each a little", fit)
    note = "The parameters make a difference, but the tests are too few to say which of them matter most."
    return Tile(title, "Not clear yet", f"{note} {fit}")
