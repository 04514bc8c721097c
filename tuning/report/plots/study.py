"""All of a study's figures, as `result.plot`."""

from collections.abc import Callable
from functools import cached_property
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from tuning._base import checks
from tuning._base.errors import TuningError
from tuning._base.records import Test
from tuning.core import scores
from tuning.landscape import Landscape, Region
from tuning.landscape.along_front import movement
from tuning.landscape.landscape import Through
from tuning.report.plots import gains, landscape, metrics, speed, style
from tuning.report.plots.style import BLUE, COLOURS, GREEN, GREY, RED
from tuning.results.result import ResultData
from tuning.space import Choice
from tuning.tuners.revac import REVAC, Trace

MOST_GAINS = 40
MOST_PANELS = 9  # unless the parameters are named
_BINS = 10  # along a range, in a plot of failures
_CELLS = 100  # along a range, in a plot of densities


class Plots:
    """Each method gives a new matplotlib Figure. `landscape` is called only for those that need a model."""

    def __init__(self, result: ResultData, landscape: Callable[..., Landscape]) -> None:
        self._result, self._landscape = result, landscape
        self._has_favourite = not result.settings.further_objectives  # along a front, no one vector leads

    def on(self, metric: str) -> "Plots":
        """The same figures for another metric than the first objective, as in `plot.on("time").effects()`."""
        model = self._landscape(metric)
        plots = Plots(model.result, lambda other=metric: self._landscape(other))
        plots._has_favourite = self._has_favourite
        return plots

    def progress(self, modelled: bool = False) -> Figure:
        """Every test's value or, if it was capped, its limit; and the vector that the tuner held to be best.

        That vector's utility is from its own tests, which are often few, or if `modelled` from the landscape.
        With test instances, validation is left out: its values do not compare with those of the search.
        """
        figure, axes = style.panel()
        result, history, shown = self._result, self._result.history, on_training_instances(self._result)
        tests = [test for test in shown if test.value is not None]
        values = style.clipped(np.array([test.value for test in tests], dtype=float))
        capped = [test for test in shown if test.status == "capped"]
        limits = np.array([test.limit for test in capped], dtype=float)
        style.value_axis(axes.yaxis, np.append(values, limits))
        style.dots(axes, [test.number + 1 for test in tests], values, label="test")
        style.lower_bounds(axes, [test.number + 1 for test in capped], limits, "capped: at least")
        if history.incumbents and self._has_favourite:
            last = len(history.tests), history.incumbent
            spent, incumbents = zip(*history.incumbents, last, strict=True)
            distinct, places = np.unique(incumbents, return_inverse=True)
            if modelled:
                surface = self._landscape().surface
                points = np.array([history.candidates[number].point for number in distinct])
                losses = surface.predict(points).losses()
            else:
                losses = scores.observed(result.observations, distinct.tolist())
            utilities = style.clipped([result.settings.value(loss) for loss in losses])[places]
            axes.step(spent, utilities, where="post", color=BLUE, label="best so far")
        is_held_out = bool(result.settings.test_instances)
        for estimate, colour, label in (
            (result.estimate, GREEN, "winner" if self._has_favourite else "compromise"),
            (result.baseline, RED, "defaults"),
        ):
            if estimate is not None and not is_held_out and abs(estimate.utility) < style.LARGEST:
                axes.axhline(estimate.utility, color=colour, ls="--", lw=1, label=label)
        name = "Value" if result.settings.objective == "value" else style.short(result.settings.objective)
        spent_on = "Tests spent (validation not shown)" if is_held_out else "Tests spent"
        axes.set(xlabel=spent_on, ylabel=speed.time_label(result) if result.settings.timed else name)
        style.legend(axes, 3 if capped else 4)
        return figure

    def solved(self) -> Figure:
        """The share of validation tests that the winner and the defaults solved within each time."""
        return speed.solved(self._timed("solved"))

    def against_defaults(self) -> Figure:
        """The winner's time against the defaults', for each instance that validation visited."""
        if self._result.settings.defaults is None:
            raise TuningError("plot.against_defaults needs a study that was given defaults.")
        return speed.against_defaults(self._timed("against_defaults"))

    def gains(self) -> Figure:
        """The winner's gain over the defaults on each instance that validation visited, up to 40 of them."""
        rows = self._validated("gains").by_instance[:MOST_GAINS]
        return gains.forest([row.instance for row in rows], [row.gain for row in rows], "the defaults")

    def convergence(self, *names: str) -> Figure:
        """Metrics that are lists, from the winner's and the defaults' validation: medians and quartiles."""
        result = self._validated("convergence")
        if not result.curves:
            raise TuningError(
                "plot.convergence needs a target that returns a list among its metrics, as in "
                "{'value': 0.3, 'best_by_generation': [9.1, 2.4, 0.3]}."
            )
        for name in names:
            if name not in result.curves:
                raise TuningError(f"No metric {name!r} is a list. {checks.suggestion(name, result.curves)}")
        return metrics.convergence(result, names or result.curves[:MOST_PANELS])

    def front(self) -> Figure:
        """The trade-offs and the defaults with their intervals, for each pair of objectives."""
        return metrics.front(self._with_front("front"))

    def front_parameters(self, *names: str) -> Figure:
        """Each parameter's value along the front: by default those that move and affect an objective."""
        result = self._with_front("front_parameters")
        shown = self._known(names) or movement(result, self._landscape).moving or list(result.space)
        return metrics.along_front(result, names or shown[:MOST_PANELS])

    def requirements(self) -> Figure:
        """The first objective against each required metric, with its bounds, the winner and the defaults."""
        if not self._result.settings.requirements:
            raise TuningError("plot.requirements needs a study with requirements, which require= sets.")
        return metrics.requirements(self._validated("requirements"))

    def races(self) -> Figure:
        """A line for each vector, which climbs with its tests and ends where it was dropped."""
        figure, axes = style.panel()
        result, spent = self._result, dict[int, list[int]]()
        for test in result.tests:
            if test.phase == "search":
                spent.setdefault(test.candidate, []).append(test.number + 1)
        lines = {n: np.column_stack([times, np.arange(len(times)) + 1]) for n, times in spent.items()}
        winner = lines.pop(-1 if result.history.incumbent is None else result.history.incumbent, None)
        repeated = style.thinned([line for line in lines.values() if len(line) > 1])
        axes.add_collection(LineCollection(repeated, colors=GREY, lw=0.5, alpha=0.6, rasterized=True))
        times, counts = np.array([line[-1] for line in lines.values()]).reshape(-1, 2).T
        style.dots(axes, times, counts, RED, "last test", 3)
        if winner is not None:
            label = "best" if not result.finished else "winner" if self._has_favourite else "compromise"
            axes.plot(*winner.T, color=BLUE, marker="*", markevery=[-1], label=label)
        axes.set_yscale("log", base=2)
        style.plain_numbers(axes.yaxis)
        axes.set(xlabel="Tests spent", ylabel="Tests of the vector")
        style.legend(axes)
        return figure

    def tests_per_vector(self) -> Figure:
        """The tests that sharpening allowed a vector in each contest, and those that racing gave."""
        figure, axes = style.panel()
        history = self._result.history
        steps = sorted((step for step in history.contests if step.ranking), key=lambda step: step.end)
        given = []
        for step in steps:
            pairs = step.pairs or range(step.first_pair, step.first_pair + step.most)
            met = (history.candidates[number].tests for number in step.entrants)
            counts = [sum(tests.get(pair, step.end) < step.end for pair in pairs) for tests in met]
            given.append(np.mean(counts))
        ends = [step.end for step in steps]
        axes.step(ends, [step.most for step in steps], color=BLUE, label="most allowed")
        style.dots(axes, ends, given, RED, "given, on average", 3.5)
        axes.set(xlabel="Tests spent", ylabel="Tests per vector", ylim=(0, 1.1 * axes.get_ylim()[1]))
        style.legend(axes)
        return figure

    def failures(self, *names: str) -> Figure:
        """The share of tests that failed, along each parameter."""

        def draw(axes: Axes, name: str) -> None:
            failed, tested = _tally(self._result, name)
            centres = ((np.arange(len(tested)) + 0.5) / len(tested))[tested > 0]
            axes.bar(centres, (failed / np.maximum(tested, 1))[tested > 0], 0.9 / len(tested), color=RED)
            # These marks tell a bin without failures from one without tests.
            axes.plot(centres, np.zeros(len(centres)), "|", color="black", clip_on=False)
            style.parameter_axis(axes.xaxis, self._result.space, name)
            axes.set(ylabel="Tests that failed", ylim=(0, 1))
            axes.yaxis.set_major_formatter(PercentFormatter(1))

        return style.panels(self._known(names) or suspects(self._result)[:MOST_PANELS], draw)

    def importance(
        self, within: Region | None = None, scale: Literal["values", "model"] = "values"
    ) -> Figure:
        """The shares that `Landscape.importance` gives, with their intervals."""
        return landscape.importance(self._landscape().importance(within, scale))

    def effects(self, *names: str) -> Figure:
        """The utility along each parameter, averaged and through the best, over the tested vectors."""
        names, model = self._known(names), self._landscape()
        return landscape.effects(model, names or model.importance().modelled[:MOST_PANELS])

    def contour(self, *names: str, through: Through = "best") -> Figure:
        """The utility over two parameters: by default those that interact most."""
        names, model = self._known(names), self._landscape()
        if len(pair := names or next(iter(model.pairs(1)), ())) != 2:
            raise TuningError(f"A contour needs two parameters. The space has: {', '.join(model.space)}.")
        return landscape.contour(model, pair[0], pair[1], through)

    def parallel(self) -> Figure:
        """A line for each vector across the parameters' ranges; the better, the darker."""
        return landscape.parallel(self._landscape())

    def entropy(self) -> Figure:
        """REVAC's entropy for each parameter over time."""
        trace = self._trace
        ranked = sorted(trace.entropy.items(), key=lambda item: item[1][-1])
        figure, axes = style.panel(style.HEIGHT + 0.5)
        for place, (_, bits) in enumerate(ranked):
            axes.plot(trace.tests, bits, color=COLOURS[min(place, len(COLOURS) - 1)], lw=1.2, zorder=-place)
        names = [style.short(name, 24) for name, _ in ranked[: len(COLOURS) - 1]]
        lines = axes.get_lines()[: len(names)]
        figure.legend(lines, names, loc="outside upper center", ncols=2, fontsize=7, frameon=False)
        axes.set(xlabel="Tests spent", ylabel="Entropy in bits")
        return figure

    def densities(self, *names: str) -> Figure:
        """REVAC's density for each parameter over time."""
        trace, space = self._trace, self._result.space
        cuts = np.linspace(0, 1, _CELLS + 1)

        def draw(axes: Axes, name: str) -> None:
            masses = [
                np.diff(np.interp(cuts, edges, np.append(0, np.cumsum(heights * np.diff(edges)))))
                for edges, heights in trace.densities[name]
            ]
            times = np.append(0, trace.tests)
            image = np.transpose(masses)
            axes.pcolormesh(times, cuts, image, cmap="Blues", norm=PowerNorm(0.5, 0), rasterized=True)
            style.parameter_axis(axes.yaxis, space, name)
            axes.set_xlabel("Tests spent")

        return style.panels(self._known(names) or list(space)[:MOST_PANELS], draw)

    @cached_property
    def _trace(self) -> Trace:
        return REVAC.trace(self._result)

    def _timed(self, plot: str) -> ResultData:
        if not self._result.settings.timed:
            raise TuningError(f"plot.{plot} needs a study that tunes for speed, with objective='time'.")
        return self._validated(plot)

    def _with_front(self, plot: str) -> ResultData:
        if not self._result.settings.further_objectives:
            raise TuningError(
                f"plot.{plot} needs a study with several objectives, as in objective=['cost', 'time']."
            )
        return self._validated(plot)

    def _validated(self, plot: str) -> ResultData:
        if not self._result.checks[0]:
            raise TuningError(f"plot.{plot} needs validation tests, and this study has none so far.")
        return self._result

    def _known(self, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in names:
            self._result.space.require(name, "The plot")
        return names


def on_training_instances(result: ResultData) -> list[Test]:
    """All tests, less those of a validation on test instances."""
    return [test for test in result.tests if test.phase == "search" or not result.settings.test_instances]


def suspects(result: ResultData) -> list[str]:
    """The parameters, first those along which failures lie least evenly."""

    def unevenness(name: str) -> float:
        failed, tested = _tally(result, name)
        expected = tested * failed.sum() / max(1, tested.sum())
        return float(((failed - expected) ** 2 / np.maximum(tested, 1)).sum())

    return sorted(result.space, key=unevenness, reverse=True)


def _tally(result: ResultData, name: str) -> tuple[np.ndarray, np.ndarray]:
    """The failed tests and all tests in each bin of a parameter's range."""
    parameter, column = result.space[name], list(result.space).index(name)
    tests = [test for test in result.tests if name in test.params]
    units = np.array([result.history.candidates[test.candidate].point[column] for test in tests])
    bins = len(parameter.values) if isinstance(parameter, Choice) else _BINS
    places = np.minimum(units * bins, bins - 1).astype(int)
    failed = [test.failed for test in tests]
    return np.bincount(places, failed, bins), np.bincount(places, minlength=bins)
