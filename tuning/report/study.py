"""The report of one study."""

from collections.abc import Iterator
from os import PathLike
from pathlib import Path

from tuning._base.errors import TuningError
from tuning._base.records import Test
from tuning._base.text import show
from tuning.api.result import Result
from tuning.core import display
from tuning.landscape import Landscape, Region
from tuning.plots import search
from tuning.report import settings, summary
from tuning.report.page import Section, picture, write

_MOST_PANELS = 9
_MOST_CAUSES = 10


def write_report(result: Result, path: str | PathLike[str]) -> Path:
    try:
        landscape = result.landscape()
    except TuningError:
        if result.believed is not None:
            raise
        landscape = None  # no test has given a value
    region = landscape.good_region() if landscape is not None and landscape.found else None
    sections = [Section("Validation", display.validation(result))]
    if landscape is not None:
        sections += _landscape(landscape, region)
    sections += [*_search(result), _failures(result), _repeating(result)]
    return write(
        "study.html",
        path,
        title="Tuning report" + ("" if result.finished else " (unfinished study)"),
        headline=display.headline(result),
        tiles=summary.tiles(result, landscape),
        rows=summary.rows(result, landscape, region),
        finished=result.finished,
        has_defaults=result.setup.defaults is not None,
        region=region,
        sections=sections,
    )


def _landscape(landscape: Landscape, region: Region | None) -> Iterator[Section]:
    plot, shares = landscape.result.plot, landscape.importance()
    names = list(shares)[:_MOST_PANELS]
    effects = [picture(plot.effects(name), f"The effect of {show(name)}.") for name in names]
    some = f" These are {len(names)} of the {len(shares)} parameters." if len(names) < len(shares) else ""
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


def _search(result: Result) -> Iterator[Section]:
    plot, contests = result.plot, result.history.contests
    if result.believed is None:
        return
    pictures = [
        picture(plot.progress(), "Every test, and the utility of the best vector so far."),
        picture(plot.races(), "Each vector's line climbs with its tests, and ends where it was dropped."),
    ]
    if len({step.most for step in contests}) > 1 or "Racing" in settings.as_call(result.setup.estimator):
        pictures.append(picture(plot.tests_per_vector(), "Tests for each vector, contest by contest."))
    yield Section("Search", pictures=pictures)
    if result.setup.tuner["name"] == "REVAC" and contests:
        names = list(result.landscape().importance())[:5]
        pictures = [picture(plot.entropy(), "The lower the entropy, the narrower the density.")]
        pictures += [picture(plot.densities(name), f"The density of {show(name)}.") for name in names]
        yield Section("REVAC's model", pictures=pictures)


def _failures(result: Result) -> Section:
    causes: dict[str, list[Test]] = {}
    for test in result.tests:
        if test.value is None:
            causes.setdefault((test.error or test.status).partition("\n")[0], []).append(test)
    if not causes:
        return Section("Failures", ["No test failed."])
    common = sorted(causes.items(), key=lambda item: -len(item[1]))[:_MOST_CAUSES]
    words = f"{sum(map(len, causes.values()))} of {len(result.tests)} tests failed. "
    if result.setup.price is None:
        words += "The landscape counts those that depend on the vector as far worse than any value. "
    else:
        words += f"Each counts as {display.price(result.setup)}. "
    if len(causes) > len(common):
        words += f"These are the {len(common)} most common of {len(causes)} messages. "
    pictures = [
        picture(result.plot.failures(name), f"Failures along {show(name)}.")
        for name in search.suspects(result)[:3]
    ]
    details = [(f"{len(tests)} of them: {cause[:200]}", _account(tests[0])) for cause, tests in common]
    blocks = [f"{words}Open a message to see its first test.", *display.failures(result)[1:]]
    return Section("Failures", blocks, pictures, details)


def _account(test: Test) -> str:
    instance = "" if test.instance_index is None else f", instance {show(test.instance)}"
    return f"Test {test.number}, seed {test.seed}{instance}\n{test.params}\n\n{test.error}"


def _repeating(result: Result) -> Section:
    setup, stages = result.setup, result.history.stages
    rows = [
        ["Setting", "Value"],
        ["Tuner", settings.as_call(setup.tuner)],
        ["Estimator", settings.as_call(setup.estimator) if setup.estimator else "the tuner's own"],
        ["Budget", ", then ".join(str(stage.budget) for stage in stages)],
        ["Validation", ", then ".join(str(stage.validation) for stage in stages)],
        *settings.of_task(setup),
    ]
    space = settings.of_space(setup, {"Best": result.best, "Defaults": setup.defaults})
    return Section("To repeat it", [display.repetition(result), rows, space])
