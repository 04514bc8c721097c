"""A report's first screen: which values won, how good they are, how much better, and what mattered."""

import math
from typing import NamedTuple

from tuning._base.text import counted, show, values_of
from tuning.landscape import Landscape, Region, Share
from tuning.landscape.region import worded
from tuning.models.estimate import Estimate
from tuning.report.page import Tile
from tuning.results import answers, metric_summary, summary
from tuning.results.commands import Commands
from tuning.results.findings import Findings
from tuning.results.result import ResultData
from tuning.results.summary import quantity
from tuning.results.verdict import Verdict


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


def tiles(
    result: ResultData, landscape: Landscape | None, findings: Findings, commands: Commands
) -> list[Tile]:
    required = [_requirements(result)] if result.settings.requirements else []
    if result.settings.further_objectives:
        objectives = [_objective(result, one.name) for one in result.settings.objectives]
        return [*objectives, *required, _front(result)]
    sentence, command = answers.next_step(result, findings, commands)
    step = [Tile("Next", sentence, "", command)] if sentence else []
    return [*_gain(result), _utility(result), *required, _mattered(landscape, findings), *step]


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
        note += f"From {counted(estimate.n, 'validation test')}; the worst gave {show(estimate.worst)}."
        note = f"{summary.failed_checks(result)} {note}"
        if aim == "PAR10":
            note += " PAR10 is the mean time, in which an unsolved test counts as ten timeouts."
        return Tile(f"The winner's {aim}", show(estimate.utility) + summary.unit(result), note.strip())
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
        note += f" {estimate.failures} of its {counted(len(result.checks[0]), 'validation test')} failed."
    return Tile(f"The compromise's {aim}", show(estimate.utility), note.strip())


def _front(result: ResultData) -> Tile:
    if not result.front:
        return Tile("Trade-offs", "None yet", "They are chosen and validated when the study ends.")
    if all(one.feasible is False for one in result.front):
        return Tile("Trade-offs", "None found", "No vector was found that meets the requirements.")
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


def _gain(result: ResultData) -> list[Tile]:
    title, kind = "Against the defaults", Verdict.of(result).against_defaults
    if result.settings.defaults is None:
        return []
    if not result.checks[1]:
        return [Tile(title, "Not compared", "The comparison needs validation tests, and there are none.")]
    if kind in ("nothing beat them", "fails more often", "fails less often"):
        figure = "No gain" if kind == "nothing beat them" else kind.capitalize()
        return [Tile(title, figure, summary.against_defaults(result))]
    if kind == "not compared" or (answer := answers.how_good(result)) is None:
        return [Tile(title, "Not compared", "In every validation test, the winner or the defaults failed.")]
    missed = " The defaults miss a requirement." if Verdict.of(result).missed_by_defaults else ""
    return [Tile(title, answer.figure, answer.sentence + missed)]


def _mattered(landscape: Landscape | None, findings: Findings) -> Tile:
    if landscape is None:
        return Tile("What mattered", "Unknown", "No test has given a value.")
    figure, note = findings.mattered
    return Tile(
        "What mattered", figure, f"{note} {landscape.quality.fit}".strip() if landscape.found else note
    )
