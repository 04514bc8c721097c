"""`python -m experiments bench estimates`"""

import random
from typing import Any

import numpy as np

import tuning
from experiments import tasks
from experiments.paper_vectors import BEST_FOUND
from tuning import Contest, Racing, Repeat, Search
from tuning._base.progress import progress_bar
from tuning.models.estimate import Summariser

_KEEP = 4


def main(runs: int = 2_000, races: int = 40) -> None:
    """How often the 95% intervals cover, and what racing saves and gets wrong, on the paper's task."""
    _noise_coverage()
    task = tasks.rastrigin()
    vectors = list({tuple(row.params.values()): row.params for row in BEST_FOUND}.values())
    pools = []
    with progress_bar(len(vectors), "vectors") as advance:
        for place, params in enumerate(vectors):
            pools.append(np.array([task.target(params, place * runs + seed) for seed in range(runs)]))
            advance()
    for size in (50, 200):
        _coverage(pools, size)
    _racing(task, races)


def _noise_coverage() -> None:
    def noise(params: dict[str, Any], seed: int) -> float:
        return random.Random(f"{params} {seed}").gauss(0, 1)

    space = tuning.Space(x=tuning.Real(0, 1), y=tuning.Real(0, 1))
    estimates = [
        tuning.tune(noise, space, budget=200, seed=seed, progress=False).estimate for seed in range(100)
    ]
    covered = sum(estimate is not None and estimate.low <= 0 <= estimate.high for estimate in estimates)
    print(f"Pure noise, default tuner: the mean's interval covers in {covered} of 100 studies")


def _coverage(pools: list[np.ndarray], size: int) -> None:
    """Each of Table VIII's vectors has a pool of runs, which stands for its distribution."""
    from scipy import stats

    rng, hits = np.random.default_rng(0), []
    for pool in pools:
        for sample in rng.choice(pool, (250, size)):
            ours = Summariser().estimate([tuning.Test(0, 0, {}, 1, value=value) for value in sample])
            assert ours is not None
            margin = stats.t.ppf(0.975, size - 1) * sample.std(ddof=1) / size**0.5
            plain, mean = abs(sample.mean() - pool.mean()) <= margin, ours.low <= pool.mean() <= ours.high
            hits.append((plain, mean, ours.median_low <= np.median(pool) <= ours.median_high))
    print(
        "{} tests: plain t covers {:.0%}, the mean's interval {:.0%}, the median's {:.0%}".format(
            size, *np.mean(hits, 0)
        )
    )


class _OneContest:
    final_share = 0

    def __init__(self, points: np.ndarray) -> None:
        self.points = points

    def propose(self, search: Search) -> Contest | None:
        return None if search.steps else Contest(self.points, keep=_KEEP)


def _racing(task: tasks.Task, races: int) -> None:
    """Run real generations of CMA-ES again under each estimator. The truth is the mean of 40 other runs."""
    options: Any = {"validation": 0, "progress": False}
    studies = [
        tuning.tune(task.target, task.space, budget=1_000, tuner=tuning.CMAES(), seed=s, **options)
        for s in (1, 2)
    ]
    generations = [step.points for study in studies for step in study.history.contests][:races]
    estimators: dict[str, Any] = {
        "Repeat(5)": Repeat(5),
        "Racing(Repeat(5))": Racing(Repeat(5)),
        "Repeat(2)": Repeat(2),
    }
    rows: dict[str, list[tuple[int, int, int, int]]] = {name: [] for name in estimators}
    with progress_bar(len(generations), "generations") as advance:
        for seed, points in enumerate(generations, start=100):
            truth = [
                tuning.estimate(task.target, task.space.decode(p), tests=40, seed=seed, progress=False).mean
                for p in points
            ]
            best = set(np.argsort(truth)[:_KEEP].tolist())
            for name, estimator in estimators.items():
                tuner: Any = _OneContest(points)
                run = tuning.tune(
                    task.target,
                    task.space,
                    budget=100,
                    tuner=tuner,
                    estimator=estimator,
                    seed=seed,
                    **options,
                )
                dropped = set(run.history.contests[0].ranking[_KEEP:])
                early = {
                    n for n in dropped if len(run.history.candidates[n].tests) < run.history.contests[0].most
                }
                rows[name].append((len(run.tests), len(best & dropped), len(early), len(best & early)))
            advance()
    print(f"\nPer generation of 9, over {len(generations)}:")
    for name, figures in rows.items():
        print(
            "{:18} {:.1f} tests; {:.2f} of the best 4 lost; {:.2f} cut early, {:.2f} of them wrongly".format(
                name, *np.mean(figures, 0)
            )
        )
