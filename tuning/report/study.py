"""The report of one study. Its first screen says which values, how good, how much better, what mattered."""

from collections.abc import Callable, Iterator
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from tuning._base.errors import TuningError
from tuning._base.records import Test
from tuning._base.text import show
from tuning.core import display
from tuning.core.budget import Stage
from tuning.core.display import aim_of
from tuning.core.result import ResultData
from tuning.landscape import Landscape, Region, Share
from tuning.landscape.advice import Advice
from tuning.landscape.region import worded
from tuning.report.explorer import explorer
from tuning.report.page import Picture, Section, Tile, as_call, picture, space_rows, task_rows, write
from tuning.report.plots import style
from tuning.report.plots.study import MOST_PANELS, Plots, suspects

_MOST_CAUSES = 10

_MATTERS = 0.1  # the total share from which a parameter is named


@style.default_settings()
def write_report(
    result: ResultData, get_landscape: Callable[[], Landscape], advice: Advice, path: str | PathLike[str]
) -> Path:
    try:
        landscape = get_landscape()
    except TuningError:
        if result.believed is not None:
            raise
        landscape = None  # no test has given a value
    plot = Plots(result, get_landscape)
    region = landscape.good_region() if landscape is not None and landscape.found else None
    sections = [Section("What to do next", advice.blocks)] if advice.blocks else []
    spent = display.earlier(result) + display.spending(result)
    sections.append(Section("Validation", display.validation(result) + spent, list(_speed(plot, result))))
    if landscape is not None:
        sections.append(Section("Best vectors", advice.top(5).blocks()))
        sections += _landscape(plot, landscape, region)
    sections += [*_search(plot, result, landscape), _failures(plot, result), _repeating(result)]
    return write(
        "study.html",
        path,
        title="Tuning report" + ("" if result.finished else " (unfinished study)"),
        headline=display.headline(result),
        tiles=[_utility(result), _gain(result), _mattered(landscape)],
        rows=_rows(result, landscape, region),
        finished=result.finished,
        has_defaults=result.setup.defaults is not None,
        region=region,
        sections=sections,
        explorer=None if landscape is None else explorer(result, get_landscape, advice),
    )


def _speed(plot: Plots, result: ResultData) -> Iterator[Picture]:
    winner, defaults = result.checks
    if not result.setup.timed or not winner:
        return
    yield picture(plot.solved(), "The share of validation tests that were solved within each time.")
    if defaults and defaults != winner:
        caption = f"A point for each {'instance' if len(result.by_instance) > 1 else 'seed'}. "
        caption += "Below the diagonal, the winner is faster."
        if result.setup.price is not None and any(test.failed for test in winner + defaults):
            caption += f" An unsolved test counts as {display.price(result.setup)}."
        yield picture(plot.against_defaults(), caption)


def _landscape(plot: Plots, landscape: Landscape, region: Region | None) -> Iterator[Section]:
    shares = landscape.importance()
    names = list(shares)[:MOST_PANELS]
    effects = [picture(plot.effects(name), f"The effect of {show(name)}.") for name in names]
    some = f" These are {len(names)} of the {len(shares)} parameters." if len(names) < len(shares) else ""
    if landscape.quality.capped:
        some += " A triangle is a vector with capped tests: its time lies higher, by an unknown amount."
    if region is None:
        yield Section(
            "What mattered", [str(landscape.quality), f"Each dot is a tested vector.{some}"], effects
        )
        return
    bars = [
        picture(plot.importance(), "Over the whole space. Lines are 95% intervals."),
        picture(plot.importance(region), "Among the values of the good region."),
        picture(plot.parallel(), "The tested vectors: the darker, the better. The best is red."),
    ]
    yield Section("What mattered", [str(landscape.quality), *shares.blocks()], bars)
    reading = (
        "Blue averages over the other parameters, and red holds them at the best vector. Bands are 95% "
        "intervals. Where a line is dotted or a mark hollow, the model has no data."
    )
    yield Section("Effects", [reading + some], effects)
    if pairs := landscape.pairs():
        reading = (
            "Slices through the best vector (the star), for the pairs that interact most. Dots are tested "
            "vectors. Where it is hatched, the model has no data."
        )
        maps = []
        for first, second in pairs:
            share, low, high = landscape.joint_share(first, second)
            caption = f"{share:.0%} of the variance ({low:.0%} to {high:.0%}) needs both parameters."
            maps.append(picture(plot.contour(first, second), caption))
        yield Section("Interactions", [reading], maps)
    yield Section("Good region", region.blocks())


def _search(plot: Plots, result: ResultData, landscape: Landscape | None) -> Iterator[Section]:
    contests = result.history.contests
    if result.believed is None or landscape is None:
        return
    pictures = [
        picture(plot.progress(), "Every test, and the utility of the best vector so far."),
        picture(plot.races(), "Each vector's line climbs with its tests, and ends where it was dropped."),
    ]
    if len({step.most for step in contests}) > 1 or "Racing" in as_call(result.setup.estimator):
        pictures.append(picture(plot.tests_per_vector(), "Tests for each vector, contest by contest."))
    yield Section("Search", pictures=pictures)
    if result.setup.tuner["name"] == "REVAC" and contests:
        names = list(landscape.importance())[:5]
        pictures = [picture(plot.entropy(), "The lower the entropy, the narrower the density.")]
        pictures += [picture(plot.densities(name), f"The density of {show(name)}.") for name in names]
        yield Section("REVAC's model", pictures=pictures)


def _failures(plot: Plots, result: ResultData) -> Section:
    causes: dict[str, list[Test]] = {}
    for test in result.tests:
        if test.failed:
            causes.setdefault((test.error or test.status).partition("\n")[0], []).append(test)
    capped = []
    if count := sum(test.status == "capped" for test in result.tests):
        capped = [
            f"{count} of {len(result.tests)} tests were capped: stopped early as too slow to win. "
            "They have not failed. Each gives a lower bound on its time."
        ]
    if not causes:
        return Section("Failures", ["No test failed.", *capped])
    common = sorted(causes.items(), key=lambda item: -len(item[1]))[:_MOST_CAUSES]
    words = f"{sum(map(len, causes.values()))} of {len(result.tests)} tests failed. "
    if result.setup.price is None:
        words += "The landscape counts those that depend on the vector as far worse than any value. "
    else:
        words += f"Each counts as {display.price(result.setup)}. "
    if len(causes) > len(common):
        words += f"These are the {len(common)} most common of {len(causes)} messages. "
    pictures = [
        picture(plot.failures(name), f"Failures along {show(name)}.") for name in suspects(result)[:3]
    ]
    details = [(f"{len(tests)} of them: {cause[:200]}", _describe(tests[0])) for cause, tests in common]
    blocks = [f"{words}Open a message to see its first test.", *display.failures(result)[1:], *capped]
    return Section("Failures", blocks, pictures, details)


def _describe(test: Test) -> str:
    instance = "" if test.instance_index is None else f", instance {show(test.instance)}"
    return f"Test {test.number}, seed {test.seed}{instance}\n{test.params}\n\n{test.error}"


def _validation(stage: Stage) -> str:
    return "as many tests as the time allows" if stage.is_flexible else str(stage.validation)


def _repeating(result: ResultData) -> Section:
    setup, stages = result.setup, result.history.stages
    rows = [
        ["Setting", "Value"],
        ["Tuner", as_call(setup.tuner)],
        ["Estimator", as_call(setup.estimator) if setup.estimator else "the tuner's own"],
        ["Budget", display.budget(result)],
        ["Validation", ", then ".join(map(_validation, stages))],
        *task_rows(setup),
    ]
    space = space_rows(setup, {"Best": result.best, "Defaults": setup.defaults})
    return Section("To repeat it", [display.repetition(result), rows, space])


class Row(NamedTuple):
    """A parameter in the table on the first screen."""

    name: str
    best: str
    default: str
    good: str
    share: Share | None


def _rows(result: ResultData, landscape: Landscape | None, region: Region | None) -> list[Row]:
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


def _utility(result: ResultData) -> Tile:
    quantile, estimate = result.setup.quantile, result.estimate
    aim = _aim(result)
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


def _gain(result: ResultData) -> Tile:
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
    is_clear = not gain.low <= 0 <= gain.high
    if (speedup := result.speedup) is not None:
        figure, is_clear = f"{speedup.ratio:.3g} times as fast", not speedup.low <= 1 <= speedup.high
        note = f"The speed-up's 95% interval is {speedup.low:.3g} to {speedup.high:.3g}. "
    note += f"The defaults' {_aim(result)} is {show(result.baseline.utility)}."
    return Tile(title, figure if is_clear else "No clear gain", note)


def _aim(result: ResultData) -> str:
    return aim_of(result.setup.quantile) + " time" * result.setup.timed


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
