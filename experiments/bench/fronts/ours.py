"""Evotune on the tasks with several objectives."""

import math

import tuning
from experiments.bench.fronts.records import OurTuning
from experiments.bench.tuners.ours import Job, identity, tuned
from experiments.suite.fronts import FrontTask

# Our true means take so many times the peers' runs, or their own error would count against the intervals.
_MORE_RUNS = 5


def run(tuner: tuning.Tuner, job: Job) -> OurTuning:
    """Tune with the default validation, which is paid from the budget, and score the front."""
    task = job.task
    assert isinstance(task, FrontTask)
    result = tuned(tuner, job, objective=list(task.objectives), maximize=task.maximize)
    means = [task.means(vector.params, job.repeat, _MORE_RUNS * task.runs) for vector in result.front]
    covered = [
        [_covers(vector.estimates[name], mean) for name, mean in zip(task.objectives, row, strict=True)]
        for vector, row in zip(result.front, means, strict=True)
    ]
    return OurTuning(*identity(tuner, job), task.hypervolume(means), result.best or None, means, covered)


def _covers(estimate: tuning.Estimate, mean: float) -> bool:
    # An objective with no noise may have an interval of no width, which rounding could miss.
    return bool(estimate.low <= mean <= estimate.high) or math.isclose(estimate.utility, mean)
