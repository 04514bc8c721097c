"""The benchmark's tables and its figure. A tuner's budget is each task's reference time T over a divisor."""

import statistics
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from experiments.bench.speed.ours import CAPPED, UNCAPPED
from experiments.bench.speed.peers import PEERS
from experiments.bench.speed.records import DIVISORS, TimedTuning
from experiments.bench.tuners.regret import Estimate, Results, Sample, geometric_mean, ratio
from experiments.bench.tuners.tables import grouped
from experiments.suite.speed import OPEN, SpeedTask
from tuning._base.display import Table
from tuning.report.plots.style import COLOURS, GREY, MARKERS, PAGE, new_figure, plain_numbers

Entry = tuple[str, int]  # a tuner and a divisor
REFERENCE = "irace", 1
_TUNERS = (CAPPED, UNCAPPED, *PEERS)


class Report:
    def __init__(self, tunings: Sequence[TimedTuning], tasks: Sequence[SpeedTask]) -> None:
        self._tunings, self._results, self._tasks = tunings, Results(tunings), tasks
        every = [(tuner, divisor) for tuner in _TUNERS for divisor in DIVISORS]
        self._entries = [entry for entry in every if any(self._scores(entry, tasks))]

    def markdown(self) -> str:
        tables = self._ratios(), self._par10(), self._spending()
        return "\n".join(f"{table.caption}\n\n{table.to_markdown()}" for table in tables)

    def _scores(self, entry: Entry, tasks: Sequence[SpeedTask]) -> list[Sample]:
        tuner, divisor = entry
        return [self._results.scores(tuner, task.name, task.total_time // divisor) for task in tasks]

    def _ratio(self, entry: Entry, other: Entry, tasks: Sequence[SpeedTask]) -> Estimate | None:
        """None unless both ran on every task: a mean of the rest would not compare."""
        own, theirs = self._scores(entry, tasks), self._scores(other, tasks)
        return ratio(own, theirs) if all(own + theirs) else None

    def _ratios(self) -> Table:
        named = {task.name: task for task in self._tasks}
        groups = {title: [named[name] for name in names] for title, names in grouped([*named], OPEN).items()}
        pairs = [(entry, REFERENCE) for entry in self._entries if entry != REFERENCE]
        pairs += [
            ((CAPPED, divisor), (UNCAPPED, divisor)) for tuner, divisor in self._entries if tuner == UNCAPPED
        ]
        rows = [
            [*map(_label, pair), *(str(self._ratio(*pair, tasks) or "-") for tasks in groups.values())]
            for pair in pairs
        ]
        caption = (
            "Ratios of the winners' PAR10: the geometric mean over tasks, with its 95% bootstrap interval."
        )
        return Table(caption, ["Tuner", "Divided by", *groups], rows)

    def _par10(self) -> Table:
        rows = [
            ["Cutoff", *(f"{task.cutoff:,}" for task in self._tasks)],
            ["T, in cutoffs", *(f"{task.total_time / task.cutoff:g}" for task in self._tasks)],
        ]
        for entry in self._entries:
            samples = self._scores(entry, self._tasks)
            rows.append(
                [_label(entry), *(f"{geometric_mean([one]).value:,.0f}" if one else "-" for one in samples)]
            )
        caption = "The geometric mean of the winners' PAR10, in each task's steps. Lower is better."
        return Table(caption, ["Task", *(task.name for task in self._tasks)], rows)

    def _spending(self) -> Table:
        rows = []
        for tuner, divisor in self._entries:
            keys = {(tuner, task.name, task.total_time // divisor) for task in self._tasks}
            made = [one for one in self._tunings if one.key[:3] in keys]
            shares = [one.used / one.budget for one in made]
            rows.append(
                [
                    _label((tuner, divisor)),
                    "; ".join(sorted({one.version for one in made})),
                    len(made),
                    sum(one.score is None for one in made),
                    f"{statistics.fmean(shares):.0%} ({min(shares):.0%} to {max(shares):.0%})",
                    f"{statistics.median(one.runs for one in made):,.0f}",
                ]
            )
        header = ["Tuner", "Version", "Tunings", "Refused", "Budget used", "Median runs"]
        return Table("What the tunings spent: the mean share of the budget, with its range.", header, rows)

    def figure(self) -> Figure:
        figure = new_figure(PAGE, 3.8)
        axes = figure.add_subplot(xscale="log", yscale="log", xlim=(0.85 / max(DIVISORS), 1.2))
        axes.axhline(1, color=GREY, lw=0.8)
        for place, tuner in enumerate(_TUNERS):
            ratios = {divisor: self._ratio((tuner, divisor), REFERENCE, self._tasks) for divisor in DIVISORS}
            if not (points := [(1 / divisor, *estimate) for divisor, estimate in ratios.items() if estimate]):
                continue
            share, value, low, high = np.transpose(points)
            share *= 1.025 ** (place - 1.5)  # so that the tuners' bars do not hide each other
            axes.vlines(share, low, high, color=COLOURS[place], lw=1.2)
            width = 2.6 if tuner == CAPPED else 1.2
            axes.plot(share, value, color=COLOURS[place], marker=MARKERS[place], ms=5, lw=width, label=tuner)
        low, high = axes.get_ylim()
        axes.set_ylim(min(low, 0.65), max(high, 1.6))
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 1.5, 2, 3, 5, 7)))
        plain_numbers(axes.yaxis)
        axes.set_xticks([1 / divisor for divisor in DIVISORS], [_budget(divisor) for divisor in DIVISORS])
        axes.minorticks_off()
        axes.set(xlabel="Total time for tuning", ylabel="PAR10 relative to irace at T (lower is better)")
        axes.set_title(f"Geometric mean over {len(self._tasks)} tasks, with 95% intervals", fontsize=10)
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False, fontsize=9)
        return figure


def _budget(divisor: int) -> str:
    return "T" if divisor == 1 else f"T/{divisor}"


def _label(entry: Entry) -> str:
    return f"{entry[0]} at {_budget(entry[1])}"
