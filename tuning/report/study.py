"""The report of one study: its first screen, then a section for each question that a reader may have."""

from collections.abc import Callable, Iterator
from os import PathLike
from pathlib import Path

from tuning._base.causes import by_cause, details_of
from tuning._base.display import Table
from tuning._base.errors import TuningError
from tuning._base.metrics import MOST_METRICS
from tuning._base.text import show, values_of
from tuning.core.budget import Stage
from tuning.landscape import Landscape, Region, rivals
from tuning.landscape.advice import Advice
from tuning.landscape.along_front import movement
from tuning.report import overview
from tuning.report.explorer import explorer
from tuning.report.page import Picture, Section, as_call, picture, space_table, task_rows, write
from tuning.report.plots import style
from tuning.report.plots.landscape import importance
from tuning.report.plots.study import MOST_GAINS, MOST_PANELS, Plots, suspects
from tuning.results import answers, summary
from tuning.results.commands import Commands
from tuning.results.result import ResultData
from tuning.results.summary import quantity

_MOST_CAUSES = 10
_MOST_CURVES = 6
_FEW_PANELS = 3  # of effects, for each metric of a study that has several to model


@style.default_settings()
def write_report(
    result: ResultData,
    get_landscape: Callable[..., Landscape],
    advice: Advice,
    commands: Commands,
    path: str | PathLike[str],
) -> Path:
    settings, plot = result.settings, Plots(result, get_landscape)
    try:
        landscapes = {name: get_landscape(name) for name in settings.needed}
    except TuningError:
        if result.believed is not None:
            raise
        landscapes = {}  # no test has given a value
    landscape = landscapes.get(settings.objective)
    found = {name: one for name, one in landscapes.items() if one.found}
    # A good region knows one metric, so it would hold vectors that are poor in another.
    region = found[settings.objective].good_region() if found and not settings.has_trade_offs else None

    findings = advice.findings
    sections = [Section("What to do next", findings.details)] if findings.details else []
    sections += _validated(plot, result, get_landscape)
    if landscape is not None and not settings.further_objectives:
        sections.append(Section("Best vectors", advice.top(5).blocks(landscape.importance())))
    if settings.has_trade_offs:
        sections += [_one_of_several(plot.on(name), one) for name, one in landscapes.items()]
    elif landscape is not None:
        sections += _landscape(plot, landscape, region)
    sections += [*_search(plot, result, landscape), _failures(plot, result), _repeating(result)]
    return write(
        "study.html",
        path,
        title="Tuning report" + ("" if result.finished else " (unfinished study)"),
        headline=summary.headline(result),
        caution=answers.caution(result, findings),
        heading="The compromise" if len(result.front) > 1 else answers.heading(result, findings),
        tiles=overview.tiles(result, landscape, findings, commands),
        rows=overview.rows(result, list(found.values()), region),
        best_title=overview.best_title(result),
        share_titles=[
            f"Importance for {show(n)}" if settings.has_trade_offs else "Importance" for n in found
        ],
        has_defaults=settings.defaults is not None,
        quantity=quantity(settings),
        region=region,
        sections=sections,
        explorer=None if landscape is None else explorer(result, get_landscape, advice, commands),
    )


def _validated(plot: Plots, result: ResultData, get_landscape: Callable[..., Landscape]) -> Iterator[Section]:
    """What the tests on new seeds have shown."""
    blocks = summary.validation(result, MOST_METRICS) + summary.earlier(result) + summary.spending(result)
    if not result.checks[0]:
        yield Section("Validation", blocks)
        return
    pictures = list(_speed(plot, result))
    if 1 < len(result.by_instance) <= MOST_GAINS and result.gain and result.best != result.settings.defaults:
        caption = (
            "The gain on each instance. Bars are 95% intervals, which need several tests on the instance."
        )
        pictures.append(picture(plot.gains(), caption))
    if result.front:
        caption = "The trade-offs, numbered as in the table. Bars are 95% intervals from validation."
        if not result.settings.test_instances:
            caption += " Most grey dots rest on one noisy test, so some lie beyond the front by luck."
        pictures.append(picture(plot.front(), caption))
    if result.settings.requirements and result.estimates:
        caption = "A requirement is met if the whole 95% interval (the bar) lies outside the shaded area."
        pictures.append(picture(plot.requirements(), caption))
    yield Section("Validation", blocks, pictures)
    if len(result.front) > 1:
        moves = movement(result, get_landscape)
        pictures = [
            picture(plot.front_parameters(name), f"The value of {show(name)} in each trade-off.")
            for name in moves.moving[:MOST_PANELS]
        ]
        vectors = {str(place): one.params for place, one in enumerate(result.front, start=1)}
        names = dict.fromkeys([*moves.moving, *moves.steady, *result.space])
        rows = ([show(n), *values_of(n, vectors.values())] for n in names)
        table = Table.of(["Trade-off", *vectors], *rows)
        yield Section("Along the front", [*moves.blocks(), table], pictures)
    measured = {name for tests in result.checks for test in tests for name in test.metrics}
    if curves := [name for name in result.curves if name in measured]:
        words = (
            "Each line is the median of the validation runs, and its band holds the middle half of them. "
            "A run that ends early, or turns to NaN or infinity, keeps its last finite value."
        )
        if len(result.by_instance) > 1:
            words += " The runs of all instances are pooled."
        if len(curves) > _MOST_CURVES:
            words += f" result.plot.convergence(name) draws any of the {len(curves)} lists."
        pictures = [
            picture(plot.convergence(n), f"The list {show(n)}, step by step.") for n in curves[:_MOST_CURVES]
        ]
        yield Section("Convergence", [words], pictures)


def _speed(plot: Plots, result: ResultData) -> Iterator[Picture]:
    winner, defaults = result.checks
    if not result.settings.timed or not winner:
        return
    yield picture(plot.solved(), "The share of validation tests that were solved within each time.")
    if defaults and defaults != winner:
        caption = f"A point for each {'instance' if len(result.by_instance) > 1 else 'seed'}. "
        caption += "Below the diagonal, the winner is faster."
        if result.settings.price is not None and any(test.failed for test in winner + defaults):
            caption += f" An unsolved test counts as {summary.price(result.settings)}."
        yield picture(plot.against_defaults(), caption)


def _landscape(plot: Plots, landscape: Landscape, region: Region | None) -> Iterator[Section]:
    words, effects = _effects(plot, landscape, MOST_PANELS)
    if region is None:
        yield Section("What mattered", [str(landscape.quality), words], effects)
        return
    bars = [picture(plot.importance(), "Over the whole space. The black lines are 95% intervals.")]
    nearby = landscape.importance(region)
    if any(share.is_clear for share in nearby.values()):
        caption = "Within the good region only: what is left to fine-tune near the best vector."
        bars.append(picture(importance(nearby), caption))
    caption = (
        "Each line joins the values of one tested vector: the darker, the better its result. The orange line "
        "is the best vector. A line breaks where a parameter is inactive."
    )
    bars.append(picture(plot.parallel(), caption))
    yield Section("What mattered", landscape.blocks(), bars)
    yield Section("Effects", [words], effects)
    if pairs := landscape.pairs():
        reading = (
            "Each map shows the prediction for two parameters, with the others as in the best vector (the "
            "star). Yellow is good, and dots are tested vectors. The colour fades where the model is unsure, "
            "and where a parameter is inactive."
        )
        maps = [picture(plot.contour(*pair), _interaction(*landscape.joint_share(*pair))) for pair in pairs]
        yield Section("Interactions", [reading], maps)
    yield Section("Good region", region.blocks())
    if len(basins := landscape.basins()) > 1:
        yield Section("Basins", rivals.table(landscape.result, basins))


def _one_of_several(plot: Plots, landscape: Landscape) -> Section:
    """What the parameters do to one objective or required metric."""
    words, pictures = _effects(plot, landscape, _FEW_PANELS)
    title = f"What mattered for {show(landscape.result.settings.objective)}"
    return Section(title, [*landscape.blocks(), words], pictures)


def _effects(plot: Plots, landscape: Landscape, most: int) -> tuple[str, list[Picture]]:
    """A figure for each of the most important parameters, and how to read them."""
    names = landscape.importance().modelled[:most]
    words = "Each grey dot is a tested vector."
    if landscape.found:
        words = (
            f"Each figure shows the predicted {quantity(landscape.result.settings)} as one parameter "
            "changes. Blue is the average over all values of the other parameters, and orange keeps them as "
            "in the chosen vector. Bands and bars are 95% intervals. A dotted line or a hollow mark means "
            f"that the model is unsure there, and the truth may lie outside them. {words}"
        )
    if landscape.quality.capped:
        words += " A triangle is a vector with tests that were stopped early, so its true time is higher."
    if len(names) < len(landscape.space):
        words += f" {len(names)} of the {len(landscape.space)} parameters are shown."
    return words, [picture(plot.effects(name), f"The effect of {show(name)}.") for name in names]


def _interaction(share: float, low: float, high: float) -> str:
    if round(low, 2) == 0:
        return f"No clear interaction: it explains at most {max(high, 0.01):.0%} of the variance."
    return (
        f"The effect of one depends on the other. That explains {share:.0%} of the variance "
        f"(95% interval: {low:.0%} to {high:.0%})."
    )


def _progress(plot: Plots, result: ResultData, landscape: Landscape) -> list[Picture]:
    if result.settings.further_objectives:
        return [
            picture(plot.on(name).progress(), f"The {show(name)} of every test, in order.")
            for name, *_ in result.settings.objectives
        ]
    source = "as the final model judges it" if landscape.found else "by its own tests, which may be few"
    caption = (
        f"Dots are tests. The blue line is the {quantity(result.settings)} of the vector that the tuner "
        f"thought best at that time, {source}. It can get worse, since noise misleads the tuner at times"
    )
    caption += ", or a requirement rules a vector out." if result.settings.requirements else "."
    return [picture(plot.progress(modelled=landscape.found), caption)]


def _search(plot: Plots, result: ResultData, landscape: Landscape | None) -> Iterator[Section]:
    contests = result.history.contests
    if result.believed is None or landscape is None:
        return
    caption = "How often each vector was tested. Its line rises with every test, and ends at its last one."
    pictures = [*_progress(plot, result, landscape), picture(plot.races(), caption)]
    if len({step.most for step in contests}) > 1 or "Racing" in as_call(result.settings.estimator):
        pictures.append(
            picture(
                plot.tests_per_vector(),
                "The tests that a vector could get in each round of the search, and those that it got.",
            )
        )
    yield Section("Search", pictures=pictures)
    if result.settings.tuner["name"] == "REVAC" and contests:
        names = list(landscape.importance())[:5]
        meaning = "The lower its entropy, the more REVAC has narrowed a parameter down."
        pictures = [picture(plot.entropy(), meaning)]
        pictures += [
            picture(plot.densities(name), f"Where REVAC drew {show(name)} from: the darker, the more often.")
            for name in names
        ]
        yield Section("REVAC's model", pictures=pictures)


def _failures(plot: Plots, result: ResultData) -> Section:
    causes = by_cause(result.tests)
    capped = []
    if count := sum(test.status == "capped" for test in result.tests):
        capped = [
            f"{count} of {len(result.tests)} tests were capped: stopped early, because they were already too "
            "slow to win. These are not failures. They show only that the true time is above the limit."
        ]
    if not causes:
        return Section("Failures", ["No test failed.", *capped])
    common = sorted(causes.items(), key=lambda item: -len(item[1]))[:_MOST_CAUSES]
    words = f"{sum(map(len, causes.values()))} of {len(result.tests)} tests failed. "
    if result.settings.price is None:
        words += (
            "Where the parameters seem to cause them, the model counts them as far worse than any result. "
            "It ignores failures that strike all vectors alike. "
        )
    else:
        words += f"Each counts as {summary.price(result.settings)}. "
    if len(causes) > len(common):
        words += f"These are the {len(common)} most common of {len(causes)} messages. "
    pictures = [
        picture(plot.failures(name), f"The share of tests that failed, by the value of {show(name)}.")
        for name in suspects(result)[:3]
    ]
    details = [(f"{len(tests)} of them: {cause[:200]}", details_of(tests[0])) for cause, tests in common]
    blocks = [f"{words}Open a message to see its first test.", *summary.failures(result)[1:], *capped]
    return Section("Failures", blocks, pictures, details)


def _validation(stage: Stage) -> str:
    return "as many tests as the time allows" if stage.is_flexible else str(stage.validation)


def _repeating(result: ResultData) -> Section:
    settings, stages = result.settings, result.history.stages
    reported = result.history.times.are_reported
    rows = [
        ["Setting", "Value"],
        ["Tuner", as_call(settings.tuner)],
        ["Estimator", as_call(settings.estimator) if settings.estimator else "the tuner's own"],
        ["Budget", ", then ".join(summary.budget(stage.budget, reported) for stage in stages)],
        ["Validation", ", then ".join(map(_validation, stages))],
        *task_rows(settings),
    ]
    vectors = {f"Trade-off {place}": one.params for place, one in enumerate(result.front, start=1)}
    space = space_table(settings, (vectors or {"Best": result.best}) | {"Defaults": settings.defaults})
    return Section("To repeat it", [summary.repetition(result), Table.of(*rows), space])
