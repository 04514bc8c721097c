"""irace and SMAC3 with their capping, and the run that stores their results."""

import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from experiments.bench.speed import records
from experiments.bench.speed.records import Meter
from experiments.bench.tuners.peers import installed, irace, smac, turns
from experiments.bench.tuners.records import append
from experiments.suite.speed import PAR, SpeedTask
from tuning._base.records import Params

# For each budget: the winner, or None if the peer refuses the budget, and what has been spent so far.
Finished = Iterator[tuple[int, Params | None, Meter]]

# irace rounds bounds up to whole units of time, and its budget must fit in 32 bits.
_IRACE_CUTOFF = 100_000
_SMAC_PAIRS = 600  # instance-seed pairs


def _irace(task: SpeedTask, budgets: Sequence[int], seed: int) -> Finished:
    """It plans for its budget, so each has a run."""
    unit = task.cutoff / _IRACE_CUTOFF

    def time(meter: Meter, params: Params, test_seed: int, number: int, bound: float) -> float:
        steps = meter.time(params, test_seed, number, bound * unit)
        return steps / unit if steps < bound * unit else bound

    for budget in budgets:
        meter = Meter(task)
        options = {"maxTime": round(budget / unit), "boundMax": _IRACE_CUTOFF, "boundPar": PAR, "seed": seed}
        yield budget, irace.run(task, partial(time, meter), capping="TRUE", **options), meter


def _smac(task: SpeedTask, budgets: Sequence[int], seed: int) -> Finished:
    """One run serves every budget.

    Two limits of the capping in SMAC3 2.4 are worked round, since they would stop sound runs at once:
    - It supports only one seed for each instance. So its instances are instance-seed pairs.
    - `runtime_cutoff` bounds the sum of all the incumbent's runs. So the cutoff is applied here instead.
    """
    from smac import AlgorithmConfigurationFacade, Scenario
    from smac.runhistory import TrialValue

    count, meter = len(task.instances or "1"), Meter(task)
    seeds = np.random.default_rng(seed).integers(2**31, size=_SMAC_PAIRS).tolist()
    space = smac.configuration_space(task.space, task.defaults or {}, seed)
    with smac.workspace() as folder:

        def scenario(pairs: int) -> Scenario:
            features = {str(number): [float(number % count)] for number in range(pairs)}
            return Scenario(
                space,
                deterministic=True,
                adaptive_capping=True,
                n_trials=sys.maxsize,
                instances=list(features),
                instance_features=features,
                output_directory=folder,
                seed=seed,
            )

        # The forest averages its prediction over the instances, for which one pair of each is enough.
        model = AlgorithmConfigurationFacade.get_model(scenario(count))
        tuner = AlgorithmConfigurationFacade(scenario(_SMAC_PAIRS), model=model, logging_level=40)
        for budget in sorted(budgets):
            while meter.used < budget:
                asked = tuner.ask()
                number, limit = (
                    int(asked.instance or 0),
                    min(max(asked.additional_info["cutoff"], 1), task.cutoff),
                )
                time = meter.time(smac.params_of(task, asked.config), seeds[number], number, limit)
                # Its model takes no lower bounds: told the limit, it would rate a hopeless vector as good.
                cost = time if time < limit else PAR * task.cutoff
                tuner.tell(asked, TrialValue(float(cost)), save=False)
            yield budget, smac.params_of(task, tuner.intensifier.get_incumbent()), meter


class Peer(NamedTuple):
    tune: Callable[[SpeedTask, Sequence[int], int], Finished]
    version: Callable[[], str | None]  # None if it is not installed


PEERS = {
    "irace": Peer(_irace, irace.version),
    "smac3": Peer(_smac, partial(installed, "smac", "scikit-learn")),
}


def run(name: str, tasks: Sequence[SpeedTask], divisors: Sequence[int], repeats: range, store: Path) -> None:
    """Add to `store` the peer's tunings that it lacks, with each task's T over each divisor as the budget."""
    known = {old.key for old in records.read(store)}
    for version, task, repeat in turns(name, PEERS[name].version(), tasks, repeats):
        budgets = [task.total_time // divisor for divisor in divisors]
        missing = [budget for budget in budgets if (name, task.name, budget, repeat) not in known]
        for budget, winner, meter in PEERS[name].tune(task, missing, repeat):
            score = task.score(winner, repeat) if winner else None
            fields = name, version, task.name, budget, repeat, score, winner, meter.used, meter.runs
            append(store, [records.TimedTuning(*fields)])
