"""What a study's explorer holds, within limits that keep the page small and quick to write."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps

from tuning._base.errors import TuningError
from tuning._base.records import Params
from tuning._base.text import named, show
from tuning.core.objectives import Requirement
from tuning.landscape import Landscape
from tuning.landscape.advice import Advice
from tuning.report.explorer import model, script
from tuning.report.explorer.command import CommandLine, command_line
from tuning.report.explorer.packing import packed
from tuning.report.explorer.space import names_with_objects, space_data, too_large, vector_row
from tuning.report.plots.style import direction
from tuning.results.commands import Commands
from tuning.results.result import ResultData
from tuning.results.summary import aim_of, quantity, unit
from tuning.results.verdict import Verdict
from tuning.space import Choice

_MOST_VALUES = 30_000  # vectors times parameters, unless the models need more; each adds 11 bytes
_MOST_TABLES = 48  # instances times metrics; each adds 2 kB
_MOST_SIDE_METRICS = 4  # each needs a model of its own
_SIDE_WORK = 60  # side metrics times parameters, since a model takes longer to fit in a larger space
_TOP = 5


class Explorer(NamedTuple):
    notes: list[str]  # what the reader must know of its limits
    script: str = ""  # empty if the study can have no explorer; the notes say why
    data: dict[str, Any] | None = None
    command: CommandLine | None = None


def explorer(
    result: ResultData,
    get_landscape: Callable[..., Landscape],
    advice: Advice,
    commands: Commands | None = None,
) -> Explorer:
    space, settings = result.space, result.settings
    if names := too_large(space):
        return Explorer([f"There is no explorer: {show(names[0])} has values too large for a browser."])
    landscapes = _landscapes(result, get_landscape)
    first = next(iter(landscapes.values()))
    shown = _candidates(list(landscapes.values()))
    rows = {candidate: row for row, candidate in enumerate(shown)}
    instances = _instances(first, _MOST_TABLES // len(landscapes))
    command = command_line(result, instances, (commands or Commands()).folder)

    columns = {name: column for column, name in enumerate(space)}
    ranking = list(first.importance())
    # The map starts on two parameters that the winner uses, and on numbers where there are two.
    drawable = sorted(ranking, key=lambda name: (name not in result.best, isinstance(space[name], Choice)))
    data = {
        "space": space_data(space),
        "ranking": [columns[name] for name in ranking],
        "pair": [columns[name] for name in drawable[:2]] if len(space) > 1 else None,
        "vectors": packed([vector_row(space, result.history.candidates[one].params) for one in shown]),
        "presets": [
            {"label": label, "vector": packed(vector_row(space, params)), "reference": reference}
            for label, params, reference in _presets(result, advice)
        ],
        "instances": [show(settings.all_instances[index]) for index in instances],
        "metrics": [_metric(one, result, rows, instances) for one in landscapes.values()],
        "command": command.data,
        "colours": colormaps["viridis"](np.arange(256), bytes=True)[:, :3].tolist(),
    }
    notes = list(_notes(first, len(shown), len(instances)))
    if left := [show(name) for name in result.metrics if name not in landscapes]:
        some = ", ".join(left[:5]) + (", ..." if len(left) > 5 else "")
        notes.append(f"For the metrics that are not here ({some}), use result.landscape(name).")
    return Explorer(notes, script.bundled(), data, command)


def _landscapes(result: ResultData, get_landscape: Callable[..., Landscape]) -> dict[str, Landscape]:
    """Of the objectives, the required metrics, and the first few others."""
    room = min(_MOST_SIDE_METRICS, _SIDE_WORK // len(result.space))
    landscapes = {result.settings.objective: get_landscape()}
    for name in result.metrics[1 : len(result.settings.needed) + room]:
        with suppress(TuningError):  # Only tests that count for nothing may have measured it.
            landscapes[name] = get_landscape(name)
    return landscapes


def _metric(
    landscape: Landscape, result: ResultData, rows: dict[int, int], instances: list[int]
) -> dict[str, Any]:
    """Of a side metric, the study does not say whether higher or lower is better."""
    surface, settings, study = landscape.surface, landscape.result.settings, result.settings
    is_needed = settings.objective in study.needed
    # A requirement bounds the mean, so a model of a quantile cannot judge it.
    required = [
        one for one in study.requirements if one.name == settings.objective and settings.quantile is None
    ]
    title = f"Predicted {aim_of(settings) if settings.objective == 'value' else quantity(settings)}"
    title += " in seconds" if unit(landscape.result) else ""
    return {
        "name": show(settings.objective),
        "title": f"{title} {direction(settings)}" if is_needed else title,
        "requirement": _requirement(required[0], result) if required else None,
        "bright": "good" if is_needed else "low",
        "model": model.model_data(surface, rows, instances),
        "outcomes": model.outcome_rows(surface.tests, rows, instances),
    }


def _requirement(requirement: Requirement, result: ResultData) -> dict[str, Any]:
    """At the winner, validation decides, so that the explorer agrees with the report's first screen."""
    validated = {"met": "met", "not met": "missed", "unsure": "unsure"}.get(
        Verdict.of(result).requirements[requirement.name]
    )
    return {"text": str(requirement), "bounds": packed(requirement.bounds), "atWinner": validated}


def _candidates(landscapes: Sequence[Landscape]) -> list[int]:
    """The vectors that the models were fitted to, and an even sample of the other tested ones."""
    needed = {candidate for one in landscapes for candidate in model.members(one.surface)}
    others = sorted({test.candidate for test in landscapes[0].surface.tests} - needed)
    room = max(0, _MOST_VALUES // len(landscapes[0].space) - len(needed))
    places = np.linspace(0, len(others) - 1, min(room, len(others))).astype(int)
    return sorted(needed.union(others[place] for place in places))


def _instances(landscape: Landscape, count: int) -> list[int]:
    """The most tested instances, by their places in the study's list."""
    tests = Counter(test.instance_index for test in landscape.surface.tests)
    most = [index for index, _ in tests.most_common(count) if index is not None]
    return sorted(most) if len(tests) > 1 else []


def _presets(result: ResultData, advice: Advice) -> Iterator[tuple[str, Params, str | None]]:
    """Each button's label and vector, and the label of its prediction if that is always shown."""
    best = "Compromise" if len(result.front) > 1 else "Winner" if result.finished else "Best so far"
    yield best, result.best, f"At the {best.lower()}"
    if result.settings.defaults is not None:
        yield "Defaults", result.settings.defaults, "At the defaults"
    if len(result.front) > 1:  # They are numbered as in the summary.
        yield from ((f"Trade-off {n}", one.params, None) for n, one in enumerate(result.front, start=1))
        return
    for number, ranked in enumerate(advice.top(_TOP)[1:], start=1):  # Near duplicates are left out.
        yield f"Alternative {number}", ranked.params, None


def _notes(landscape: Landscape, vectors: int, instances: int) -> Iterator[str]:
    settings, surface = landscape.result.settings, landscape.surface
    if objects := names_with_objects(settings.space):
        yield (
            f"The choices of {named(objects, 3)} are objects, so the dict takes them from your variable "
            "space."
        )
    if settings.forbidding:
        names = ", ".join(show(one.get("name")) for one in settings.forbidding)
        yield (
            f"The study also forbids settings by Python code ({names}), which this page cannot run. A point "
            "that looks allowed here may be forbidden: try it with space.check(params)."
        )
    if surface.rows.failed.any() or (settings.timed and settings.price is not None):
        price = "far worse than any value" if settings.price is None else show(settings.price)
        yield f"In the predictions, a test that fails or times out counts as {price}."
    if settings.test_instances:
        yield "The predictions are for the instances that were tuned on. Validation used others."
    if 0 < instances < len(surface.rows.indices):
        yield f"The menu has the {instances} most tested of the {len(surface.rows.indices)} instances."
    if vectors < (tested := len({test.candidate for test in surface.tests})):
        yield f"The map shows a sample of {vectors:,} of the {tested:,} tested vectors."
