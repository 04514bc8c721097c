"""The quick form of `bench ablations`."""

import statistics

import pytest

from experiments.bench import ablations
from experiments.bench.ablations import studies
from experiments.bench.ablations.benchmarks import BENCHMARKS
from experiments.bench.ablations.solvers import SOLVERS, TIMEOUT
from experiments.bench.ablations.studies import Outcome
from experiments.bench.ablations.switches import SWITCHES, switched_off


def test_every_switch_finds_its_target_and_is_undone():
    before = studies.run([], "hangs_random", "greedy", 1)
    with switched_off(*SWITCHES):
        assert studies.run([], "hangs_random", "greedy", 1).history != before.history
    assert studies.run([], "hangs_random", "greedy", 1) == before
    assert {name for switch in SWITCHES.values() for name in switch.benchmarks} <= BENCHMARKS.keys()


def test_the_command_counts_changed_studies_and_caches_them(tmp_path, capsys, monkeypatch):
    options = {"off": ["first_limit", "capping"], "benchmark": ["bowls_random"], "effort": 0, "out": tmp_path}
    ablations.main(**options)
    text = capsys.readouterr().out
    assert "| capping | bowls_random | regret | 1.00 (1.00 to 1.00) | 0 of 4 |" in text
    monkeypatch.setattr(studies, "run", None)
    ablations.main(**options)
    assert capsys.readouterr().out == text


def test_a_loss_has_the_paired_t_interval():
    # The differences are 1, 1, 1 and 0: their standard error is 0.25, and t is 3.182.
    pairs = [(Outcome(0, ""), Outcome(after, "")) for after in (1, 1, 1, 0)]
    assert ablations.loss(BENCHMARKS["tails"], pairs) == "0 → 3: +75 points (-5 to +155)"


def test_the_closed_form_of_par10_agrees_with_runs():
    solver, params = SOLVERS["greedy"]._replace(sigma=2), {"x": 0.7, "y": 0.1}
    times = (solver.time(params, seed, 1) for seed in range(10_000))
    mean = statistics.fmean(time if time < TIMEOUT else 10 * TIMEOUT for time in times)
    assert solver.par10(params) == pytest.approx(mean, rel=0.1)
