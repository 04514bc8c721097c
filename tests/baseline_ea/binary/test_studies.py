"""The cheap cells of Table 1, and the bookkeeping of the studies."""

import csv

import numpy as np
import pytest

from baseline_ea import GOMEA, solve
from experiments.bench.parameterless import IN_PYTHON
from experiments.studies import _bands, parameterless
from experiments.studies._lima_lobo import PROBLEMS, TABLE
from experiments.studies._solves import expected
from experiments.studies.contrast import measuring, report
from problems import Binary

CHEAP = [
    *((problem, method) for problem, method in TABLE if problem in ("Onemax", "Unimodal", "Four-peaked")),
    ("Trap", "ILS+ECGA"),
]


def solves(costs, solved):
    return measuring.Solves(np.array(solved), np.array(costs))


@pytest.mark.parametrize(("problem", "method"), CHEAP)
def test_a_cell_lies_within_its_band(problem, method):
    assert _bands.misses(problem, method, parameterless.measure(problem, method, range(1, 21))) == []


def test_a_cell_outside_its_band_is_reported():
    misses = _bands.misses("Onemax", "SGA1", solves([4000] * 20, [True] * 19 + [False]))
    assert misses == ["successes 19 is outside 20 to 20", "mean 4,000 is outside 2,800 to 3,300"]


def test_the_command_writes_all_cells_and_the_figure(tmp_path, monkeypatch):
    monkeypatch.setattr(parameterless, "LIMIT", 600)
    parameterless.main(runs=1, output=tmp_path)
    rows = list(csv.reader((tmp_path / "table.csv").read_text("utf-8").splitlines()))
    assert [tuple(row[:2]) for row in rows[1:]] == list(TABLE)
    assert (tmp_path / "success.png").exists()


@pytest.mark.parametrize("name", PROBLEMS)
def test_the_benchmark_times_the_papers_problems(name):
    built_in = PROBLEMS[name]()
    sign, string = 1 if built_in.maximize else -1, np.random.default_rng(1).integers(2, size=built_in.bits)
    assert IN_PYTHON[name](string) == pytest.approx(sign * built_in(string))
    assert IN_PYTHON[name].target == sign * built_in.target


def test_gomea_solves_the_trap_in_fewer_evaluations_than_the_papers_ecga():
    hits = [solve(PROBLEMS["Trap"](), GOMEA(), evaluations=50_000, seed=seed).first_hit for seed in range(10)]
    assert max(hits) < TABLE["Trap", "ECGA"].mean


def test_the_standard_error_of_the_expected_cost_matches_repeated_samples():
    rng = np.random.default_rng(1)
    solved = rng.random((500, 200)) < 0.5
    costs = np.where(solved, rng.exponential(100, solved.shape), 1000)
    estimates, errors = np.transpose([expected(*sample) for sample in zip(costs, solved, strict=True)])
    assert errors.mean() == pytest.approx(estimates.std(), rel=0.1)


def test_tuning_is_charged_for_every_evaluation():
    calls = []
    problem = Binary(lambda x: calls.append(1) or x.sum(), 4, target=1)
    target = measuring.to_solve(problem, lambda params: measuring.SimpleGA(**params))
    tuned = measuring.Algorithm(target, measuring.Space(population_size=measuring.Integer(4, 50)))
    study = measuring.benchmark({"Tuned": tuned}, budget=20, tunings=1, runs=2, seed=1)
    solves = measuring.Solves.of(study.entries["Tuned"].runs[0])
    (tuning,) = measuring.tunings_of(study, [solves])
    assert tuning.cost == len(calls) - solves.evaluations.sum() > 20


def test_the_report_takes_the_median_tuning_and_counts_failures(tmp_path):
    tunings = [measuring.Tuning({}, 9000, solves([cost] * 2, [True] * 2)) for cost in (900, 10, 100)]
    rivals = {
        "Standard": solves([500] * 2, [False] * 2),
        "ILS+ECGA": solves([400] * 2, [True] * 2),
        "GOMEA": solves([50] * 2, [True] * 2),
    }
    report.break_evens([measuring.Contrast("P", tunings, rivals)], tmp_path / "table.csv")
    rows = list(csv.reader((tmp_path / "table.csv").read_text("utf-8").splitlines()))
    assert rows[1] == ["P", "9,000", "at most 10", "30", "never"]
