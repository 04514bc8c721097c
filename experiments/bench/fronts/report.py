"""The benchmark's tables and its figure. Every interval is a 95% t interval over the repeats."""

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from scipy import stats

from experiments.bench.fronts.peers import PEERS, SAMPLERS
from experiments.bench.fronts.records import MOST_VECTORS, PEER_BUDGET, OurTuning, PeerTuning
from experiments.suite.fronts import FrontTask
from tuning._base.display import Table
from tuning.report.plots.style import BLUE, COLOURS, GREY, MARKERS, figure_legend, panels


class Mean(NamedTuple):
    value: float
    margin: float  # half the interval's width; NaN for a single repeat

    def __str__(self) -> str:
        return f"{self.value:.3f}" + ("" if math.isnan(self.margin) else f" ± {self.margin:.3f}")


def mean(sample: ArrayLike) -> Mean:
    values = np.asarray(sample, float)
    margin = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values) if len(values) > 1 else math.nan
    return Mean(float(values.mean()), float(margin))


def lead(made: Sequence[OurTuning], volumes: np.ndarray) -> Mean:
    """Our hypervolume less a peer's at the same number of vectors, with Welch's interval.

    `volumes` has a row for each of the peer's repeats, and a column for each number of vectors.
    """
    matched = _matched(made, volumes)
    own, theirs = [one.score for one in made] - matched.mean(axis=0), matched.mean(axis=1)
    if min(matched.shape) < 2:
        return Mean(float(own.mean()), math.nan)
    low, high = stats.ttest_ind(own, theirs, equal_var=False).confidence_interval()
    return Mean(float(own.mean()), float(high - low) / 2)


def _verdict(gap: Mean) -> str | None:
    if math.isnan(gap.margin):
        return None
    return "level" if abs(gap.value) <= gap.margin else "ahead" if gap.value > 0 else "behind"


def _matched(made: Sequence[OurTuning], volumes: np.ndarray) -> np.ndarray:
    """A column for each of our fronts: the peer's hypervolumes with as many vectors, and at least one."""
    return volumes[:, [max(len(one.means), 1) - 1 for one in made]]


def _full_size(task: FrontTask) -> int:
    """The most vectors in a front of ours."""
    return 3 + len(task.objectives)


class Report:
    def __init__(
        self, made: Sequence[OurTuning], stored: Sequence[PeerTuning], tasks: Sequence[FrontTask]
    ) -> None:
        self._tasks = {task.name: task for task in tasks}
        self._versions = sorted({old.version for old in stored})
        self._ours: dict[str, dict[int, list[OurTuning]]] = {name: defaultdict(list) for name in self._tasks}
        for one in made:
            self._ours[one.task][one.budget].append(one)
        rows = defaultdict(list)
        for old in stored:
            rows[old.task, old.tuner].append(old.hypervolumes)
        self._peers = {
            task: {peer: np.array(rows[task, peer]) for peer in PEERS if rows[task, peer]}
            for task in self._tasks
        }

    def markdown(self) -> str:
        tables = self._comparison(), self._coverage(), self._settings()
        return "\n".join(f"{table.caption}\n\n{table.to_markdown()}" for table in tables if table.rows)

    def _comparison(self) -> Table:
        rows = []
        for task, peers in self._peers.items():
            for budget, made in self._ours[task].items() if peers else ():
                theirs = {peer: mean(_matched(made, volumes).mean(axis=1)) for peer, volumes in peers.items()}
                best = max(theirs, key=lambda peer: theirs[peer].value)
                gap = lead(made, peers[best])
                own = f"{np.mean([len(one.means) for one in made]):.1f}", mean([one.score for one in made])
                peer = f"{best} ({len(peers[best])})", theirs[best]
                rows.append([task, budget, len(made), *map(str, (*own, *peer, gap)), _verdict(gap)])
        caption = (
            f"Our front's true hypervolume, and that of Optuna's best setting after {PEER_BUDGET:,} tests "
            "with as many vectors. Higher is better. We are level if the 95% interval of our lead includes 0."
        )
        header = [
            "Task",
            "Tests",
            "Repeats",
            "Vectors",
            "Ours",
            "Best peer (repeats)",
            "Peer's",
            "Lead",
            "We are",
        ]
        return Table(caption, header, rows)

    def _coverage(self) -> Table:
        rows: list[list[Any]] = []
        shares = []
        for name, task in self._tasks.items():
            for budget, made in self._ours[name].items():
                if fronts := [np.array(one.covered) for one in made if one.covered]:
                    each = zip(task.objectives, np.concatenate(fronts).mean(axis=0), strict=True)
                    parts = ", ".join(f"{objective} {share:.0%}" for objective, share in each)
                    shares += (own := [front.mean() for front in fronts])
                    rows.append([name, budget, sum(front.size for front in fronts), str(mean(own)), parts])
        if len(rows) > 1:
            rows.append(["All", None, sum(row[2] for row in rows), str(mean(shares)), None])
        caption = "The mean share of a front's 95% intervals that cover the true means."
        return Table(caption, ["Task", "Tests", "Intervals", "Covered", "By objective"], rows)

    def _settings(self) -> Table:
        def cell(peer: str, task: FrontTask) -> str | None:
            if (volumes := self._peers[task.name].get(peer)) is None:
                return None
            return f"{mean(volumes[:, _full_size(task) - 1])} ({len(volumes)})"

        tasks = self._tasks.values()
        rows = [[peer, *cells] for peer in PEERS if any(cells := [cell(peer, task) for task in tasks])]
        caption = (
            f"Each peer's true hypervolume after {PEER_BUDGET:,} tests, with its number of repeats. "
            "A name ends in the tests that a trial averages, rounded to whole rounds of the instances. "
            f"Versions: {'; '.join(self._versions)}."
        )
        return Table(caption, ["Peer", *(f"{task.name}, {_full_size(task)} vectors" for task in tasks)], rows)

    def figure(self) -> Figure:
        figure = panels(list(self._tasks), self._panel)
        figure_legend(figure, 4)
        return figure

    def _panel(self, axes: Axes, task: str) -> None:
        """Ours, and the best setting of each sampler."""
        peers, full, counts = self._peers[task], _full_size(self._tasks[task]), np.arange(2, MOST_VECTORS + 1)
        for place, sampler in enumerate(SAMPLERS):
            if not (settings := [peer for peer in peers if PEERS[peer][0] == sampler]):
                continue
            best = max(settings, key=lambda peer: peers[peer][:, full - 1].mean())
            value, margin = np.transpose([mean(peers[best][:, count - 1]) for count in counts])
            colour = COLOURS[place] if place else GREY  # The first colour is ours.
            axes.fill_between(counts, value - margin, value + margin, color=colour, alpha=0.1, lw=0)
            axes.plot(counts, value, color=colour, lw=1, label=f"Optuna, {sampler}")
        for place, (marker, (budget, made)) in enumerate(
            zip(itertools.cycle(MARKERS), self._ours[task].items())
        ):
            value, margin = mean([one.score for one in made])
            size = np.mean([len(one.means) for one in made]) + 0.08 * place  # so that no bar hides another
            axes.errorbar(
                size, value, margin, color=BLUE, marker=marker, lw=1.5, label=f"Evotune, {budget} tests"
            )
        axes.set(xlabel="Vectors returned", ylabel="True hypervolume", title=task, xticks=counts)
