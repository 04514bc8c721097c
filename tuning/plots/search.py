"""Figures of how a search went. They need no model."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from tuning.core import scores
from tuning.plots import panels
from tuning.plots.panels import BLUE, GREEN, GREY, RED
from tuning.space import Choice

if TYPE_CHECKING:
    from tuning.api.result import Result

_BINS = 10


def progress(result: "Result") -> Figure:
    figure, axes = panels.panel()
    history, tests = result.history, [test for test in result.tests if test.value is not None]
    values = np.array([test.value for test in tests], dtype=float).clip(-panels.LARGEST, panels.LARGEST)
    panels.value_axis(axes.yaxis, values)
    panels.dots(axes, [test.number + 1 for test in tests], values, label="test")
    if history.incumbents:
        spent, holders = zip(
            *history.incumbents, (len(history.tests), history.incumbents[-1][1]), strict=True
        )
        distinct, places = np.unique(holders, return_inverse=True)
        utilities = np.array([history.value(loss) for loss in scores.observed(history, distinct.tolist())])[
            places
        ]
        utilities = utilities.clip(-panels.LARGEST, panels.LARGEST)
        axes.step(spent, utilities, where="post", color=BLUE, label="best so far")
    for estimate, colour, label in ((result.estimate, GREEN, "winner"), (result.baseline, RED, "defaults")):
        if estimate is not None and abs(estimate.utility) < panels.LARGEST:
            axes.axhline(estimate.utility, color=colour, ls="--", lw=1, label=label)
    axes.set(xlabel="Tests spent", ylabel="Value")
    panels.legend(axes, 4)
    return figure


def races(result: "Result") -> Figure:
    figure, axes = panels.panel()
    spent: dict[int, list[int]] = {}
    for test in result.tests:
        if test.phase == "search":
            spent.setdefault(test.candidate, []).append(test.number + 1)
    lives = {number: np.column_stack([times, np.arange(len(times)) + 1]) for number, times in spent.items()}
    winner = lives.pop(-1 if result.history.incumbent is None else result.history.incumbent, None)
    axes.add_collection(
        LineCollection(
            panels.thinned([life for life in lives.values() if len(life) > 1]),
            colors=GREY,
            lw=0.5,
            alpha=0.6,
            rasterized=True,
        )
    )
    times, counts = np.array([life[-1] for life in lives.values()]).reshape(-1, 2).T
    panels.dots(axes, times, counts, RED, "dropped", 3)
    if winner is not None:
        axes.plot(
            *winner.T, color=BLUE, marker="*", markevery=[-1], label="winner" if result.finished else "best"
        )
    axes.set_yscale("log", base=2)
    panels.plain_numbers(axes.yaxis)
    axes.set(xlabel="Tests spent", ylabel="Tests of the vector")
    panels.legend(axes)
    return figure


def tests_per_vector(result: "Result") -> Figure:
    figure, axes = panels.panel()
    history = result.history
    steps = sorted((step for step in history.contests if step.ranking), key=lambda step: step.end)
    given = []
    for step in steps:
        slots = range(step.first_pair, step.first_pair + step.most)
        met = (history.candidates[number].tests for number in step.entrants)
        given.append(np.mean([sum(tests.get(slot, step.end) < step.end for slot in slots) for tests in met]))
    ends = [step.end for step in steps]
    axes.step(ends, [step.most for step in steps], color=BLUE, label="most allowed")
    panels.dots(axes, ends, given, RED, "given, on average", 3.5)
    axes.set(xlabel="Tests spent", ylabel="Tests per vector", ylim=(0, 1.1 * axes.get_ylim()[1]))
    panels.legend(axes)
    return figure


def failures(result: "Result", names: Sequence[str]) -> Figure:
    def draw(axes: Axes, name: str) -> None:
        failed, tested = _tally(result, name)
        centres = ((np.arange(len(tested)) + 0.5) / len(tested))[tested > 0]
        axes.bar(centres, (failed / np.maximum(tested, 1))[tested > 0], 0.9 / len(tested), color=RED)
        axes.plot(centres, np.zeros(len(centres)), "|", color="black", clip_on=False)  # tested, unlike a gap
        panels.parameter_axis(axes.xaxis, result.space, name)
        axes.set(ylabel="Tests that failed", ylim=(0, 1))
        axes.yaxis.set_major_formatter(PercentFormatter(1))

    return panels.panels(names, draw)


def suspects(result: "Result") -> list[str]:
    """The parameters, first those along which failures lie least evenly."""

    def unevenness(name: str) -> float:
        failed, tested = _tally(result, name)
        return float(
            ((failed - tested * failed.sum() / max(1, tested.sum())) ** 2 / np.maximum(tested, 1)).sum()
        )

    return sorted(result.space, key=unevenness, reverse=True)


def _tally(result: "Result", name: str) -> tuple[np.ndarray, np.ndarray]:
    """The failed tests and all tests in each stretch of a parameter's range."""
    parameter, column = result.space[name], list(result.space).index(name)
    tests = [test for test in result.tests if name in test.params]
    units = np.array([result.history.candidates[test.candidate].point[column] for test in tests])
    bins = len(parameter.values) if isinstance(parameter, Choice) else _BINS
    places = np.minimum(units * bins, bins - 1).astype(int)
    return np.bincount(places, [test.value is None for test in tests], bins), np.bincount(
        places, minlength=bins
    )
