"""Quick forms of `bench workers` and `bench wall_time`."""

import numpy as np
import pytest

from experiments import clock
from experiments.bench import wall_time, workers
from experiments.bench.tuners import regret
from experiments.bench.wall_time.tunings import InRounds
from tests.tuning.common import PLANE, bowl
from tuning import RandomSearch, Study


def test_lengths_have_the_stated_mean_and_spread():
    lengths = [clock.length(0.5, number) for number in range(4_000)]
    assert (np.mean(lengths), np.log(lengths).std()) == pytest.approx((1, 0.5), abs=0.03)


def test_streaming_ends_sooner_than_rounds_on_the_simulated_clock():
    streamed, rounds = (
        clock.simulate(wrap(Study(PLANE, budget=300, seed=1, reproducible=False)), bowl, 16, 1)
        for wrap in (lambda study: study, InRounds)
    )
    assert 2 * streamed.wall_time < rounds.wall_time
    alone = clock.simulate(Study(PLANE, budget=50, tuner=RandomSearch()), bowl, 1, 0)
    assert alone[1:] == pytest.approx((50, 1))


def test_the_table_gives_the_ratio_of_regrets():
    scores = {"Now, 16 workers": [[0.06, 9, 500]] * 3, "Other": [[0.09, 9, 120]] * 3}
    low, high = regret.regrets("ea_rastrigin", {1: 0.06, 2: 0.09}).values()
    assert wall_time.table({"ea_rastrigin": scores})[2][4].startswith(f"{high / low:.2f} (")


def test_bench_workers_runs(capsys):
    workers.main(budget=24, seconds=0.001, workers=2, repeats=1, peers=False)
    assert capsys.readouterr().out.count("%") == 12
