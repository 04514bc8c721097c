"""The tuners' benchmark: its statistics, its stores and its commands. No peer need be installed."""

import dataclasses
import json
import math
import re
from collections import Counter, defaultdict

import joblib
import numpy as np
import pytest
import typer
from scipy import stats
from typer.testing import CliRunner

import tuning
from experiments import suite
from experiments.bench import outlook, overhead, tuners
from experiments.bench.tuners import ours, peers, records, regret, tables
from experiments.bench.tuners.peers import irace, optuna, released, trials
from experiments.bench.tuners.records import BUDGETS, Tuning
from experiments.bench.tuners.regret import Results
from tuning import Choice, Integer, Real, Space


def bowl(params, seed, instance):
    return instance + (params["x"] - 0.3) ** 2 + seed % 10 / 1_000


def made(tuner, budget, scores, task="toy"):
    return [Tuning(tuner, "1", task, budget, n, score, None) for n, score in enumerate(scores, 1)]


def command(main, *arguments):
    app = typer.Typer()
    app.command()(main)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.fixture
def calls():
    return []


@pytest.fixture
def toy(calls):
    def target(params, seed, instance):
        if seed < 2**31:
            calls.append((params, instance))
        return instance + (params["x"] - 0.3) ** 2 + params.get("n", 50) / 100

    space = Space(kind=Choice(["a", "b"]), x=Real(0, 1), n=Integer(1, 40, log=True, when={"kind": ["b"]}))
    return suite.Task("toy", target, space, (1, 2, 3, 4, 5), runs=5, defaults={"kind": "a", "x": 0.9})


@pytest.fixture
def plain_floors(monkeypatch):
    """With these, a score is its own regret."""
    floors = {task: {"floor": 0, "random": 1} for task in ("annealing", "simple_ga")}
    monkeypatch.setattr(regret, "_floors", lambda: floors)


def test_a_floor_lies_a_twentieth_below_the_best_score_and_then_stays(tmp_path, monkeypatch):
    stored = (
        made("random-5", 1_000, [29, 30, 99]) + made("random-5", 100, [500]) + made("irace", 250, [10, None])
    )
    regret.fix_floors(stored, ["toy"], path := tmp_path / "floors.json")
    regret.fix_floors(stored + made("smac3", 100, [1]), ["toy"], path)
    monkeypatch.setattr(regret, "_floors", lambda: json.loads(path.read_text()))
    assert regret.regrets("toy", {1: 30, 2: 19.5, 3: 9, 4: 1e6}) == {1: 1, 2: 0.5, 3: 0.04, 4: 8}
    with pytest.raises(tuning.TuningError, match="new needs random search's results"):
        regret.fix_floors(stored, ["new"], path)
    with pytest.raises(tuning.TuningError, match="new has no floor"):
        regret.regrets("new", {1: 1})


def test_tasks_weigh_the_same_and_their_differences_do_not_widen_the_interval():
    assert regret.geometric_mean([{1: 0.25}, dict.fromkeys(range(9), 1)]) == pytest.approx((0.5, 0.5, 0.5))


def test_intervals_agree_with_scipys_bootstrap():
    rng = np.random.default_rng(1)
    a, b = rng.lognormal(size=(2, 30))
    one, same_seeds, other_seeds = dict(enumerate(a)), dict(enumerate(a * b**0.3)), dict(enumerate(b, 100))

    def expected(statistic, *data):
        found = stats.bootstrap(data, statistic, method="percentile", n_resamples=4_000, rng=rng)
        return pytest.approx((statistic(*data, axis=0), *found.confidence_interval), rel=0.05)

    def combined(power):
        return lambda x, y, axis: stats.gmean(x, axis) ** abs(power) * stats.gmean(y, axis) ** power

    assert regret.geometric_mean([one, other_seeds]) == expected(combined(0.5), a, b)
    assert regret.ratio([one], [other_seeds]) == expected(combined(-1), a, b)
    assert regret.ratio([same_seeds], [one]) == expected(lambda x, axis: stats.gmean(x, axis), b**0.3)


@pytest.mark.parametrize(("goal", "budget"), [(9, 100), (1 / 4, 400), (1 / 10, 1_000), (0.09, math.inf)])
def test_the_budget_to_reach_a_regret_is_exact_for_a_power_law(goal, budget):
    assert regret.budget_to_reach({b: 100 / b for b in BUDGETS}, goal) == pytest.approx(budget)


def test_a_goal_that_is_reached_and_lost_again_counts_from_the_last_crossing():
    assert 250 < regret.budget_to_reach({100: 0.4, 250: 0.6, 500: 0.4}, 0.5) < 500


def test_the_tables_show_refusals_losses_and_ratios(plain_floors):
    tasks, budgets = ["annealing", "simple_ga"], [100, 1_000]
    listed = {
        ("ours", 100): (1, 4),
        ("ours", 1_000): (0.1, 0.4),
        ("evotune-0.1.0", 1_000): (0.4, 0.1),
        ("irace", 100): (0.5, None),
        ("irace", 1_000): (1, None),
        ("smac3", 1_000): (0.1, 0.1),
        ("optuna-tpe", 1_000): (0.5, 2),
    }
    results = Results(
        one
        for (tuner, budget), scores in listed.items()
        for task, score in zip(tasks, scores, strict=True)
        for one in made(tuner, budget, [score] * 2, task)
    )
    text = tables.regret(results, ["ours", "irace"], tasks)
    assert "| ours | 2 | 2.00 (2.00 to 2.00) | - | - | 0.20 (0.20 to 0.20) |" in text
    assert "| irace | 2 | refuses 1 of 2 tasks | - |" in text
    text = tables.ratios(results, "ours", "evotune-0.1.0", tasks, budgets)
    assert all(row in text for row in ("All (2) | - | 1.00", "Open (1) | - | 0.25", "aside (1) | - | 4.00"))
    text = tables.reach(results, "ours", tasks, budgets)
    assert "| irace | 1 | 1.00 | 100 or fewer |" in text and "| smac3 | 2 | 0.10 | **never** |" in text
    assert "| optuna-tpe | 2 | 1.00 | 200 |" in text
    text = tables.by_task(results, "ours", tasks, budgets)
    assert "in 2 of 4 rows" in text and text.endswith("| 4.00 (4.00 to 4.00) | evotune-0.1.0, smac3 |")


def test_a_loss_to_random_search_is_shown_with_its_exact_p_and_a_win_is_none():
    own = made("ours", 500, range(11, 16)) + made("ours", 100, range(5))
    results = Results(own + made("random-5", 500, range(5)) + made("random-5", 100, range(20, 25)))
    text = tables.against(results, "ours", ["random-5"], [("toy", 100), ("toy", 250), ("toy", 500)])
    assert (
        "Of 2 comparisons, ours is significantly worse in 1 with Holm's correction and in 1 without" in text
    )
    assert "| 500 | random-5 | 13 | 2 | **0.004** | **0.0079** |" in text  # 1 in 252 orders, and twice that


@pytest.mark.parametrize("name", ["random-5", "optuna-tpe", "optuna-wilcoxon", "irace", "optuna-gp", "smac3"])
def test_a_peer_tries_the_defaults_keeps_to_its_budget_and_finds_the_better_branch(name, toy, calls):
    if peers.PEERS[name].version() is None:
        pytest.skip(f"{name} is not installed")
    winner = peers.PEERS[name].tune(toy, [100], 1)[100]
    assert 80 <= len(calls) <= 100 and {instance for _, instance in calls} == set(toy.instances)
    assert calls[0][0] == pytest.approx(toy.defaults)
    assert toy.space.check(winner) == winner and winner["kind"] == "b"


@pytest.mark.parametrize("count", [2, 5, 8, 14])
def test_the_quick_signed_rank_test_has_scipys_p_values(count):
    rng, options = np.random.default_rng(count), {"alternative": "greater", "zero_method": "zsplit"}
    for differences in (rng.normal(size=count), rng.integers(-2, 4, count), np.zeros(count)):
        expected = stats.wilcoxon(differences, **options).pvalue
        assert optuna.signed_rank_test(differences, **options).pvalue == pytest.approx(expected)


@pytest.mark.parametrize("instances", [None, (1, 2, 3), tuple(range(200))])
def test_pruned_trials_share_their_pairs_and_only_a_whole_trial_wins(instances):
    pytest.importorskip("optuna")
    runs = defaultdict(dict)

    def target(params, seed, instance=0):
        runs[params["x"]][seed, instance] = value = 100 * (seed % 7) + params["x"]
        return value

    task = suite.Task("toy", target, Space(x=Real(0, 1)), instances, defaults={"x": 0.5})
    winner = optuna.tune_with_pruner(task, [81], 1)[81]
    pairs = runs[0.5].keys()
    assert sum(map(len, runs.values())) == 81 and len(pairs) == 9
    assert all(trial.keys() <= pairs for trial in runs.values())
    assert len({next(iter(trial)) for trial in runs.values()}) > 2  # shuffled
    assert min(len(trial) for trial in list(runs.values())[:-1]) == 4  # 1/16 is the first p below 0.1.
    assert winner["x"] == min(x for x, trial in runs.items() if len(trial) == 9)
    assert len(set(Counter(instance for _, instance in pairs).values())) == 1


def test_irace_may_write_a_whole_number_with_an_exponent():
    assert irace._params(Space(n=Integer(1, 10**6)), ["1e+05"]) == {"n": 100_000}


def test_each_run_of_trials_draws_its_own_few_of_many_instances(toy, calls):
    many, seen = dataclasses.replace(toy, instances=tuple(range(200))), []
    for seed in (1, 2):
        calls.clear()
        peers.PEERS["random-5"].tune(many, [50], seed)
        seen.append({instance for _, instance in calls})
    assert len(seen[0]) == len(seen[1]) == trials.TESTS_PER_TRIAL < len(seen[0] | seen[1]) - 2


def test_a_script_in_the_checkout_gets_the_released_package_and_todays_tasks(tmp_path):
    if released.version() is None:
        pytest.skip("The git history is missing")
    script, tree = tmp_path / "script.py", released.checkout()
    script.write_text(
        "import importlib.util, json\nprint(json.dumps(importlib.util.find_spec('tuning').origin))"
    )
    assert released.run(script, tree) == str(tree / "tuning/__init__.py")
    assert not (tree / "tuning/core").exists() and (tree / "experiments/suite/routing.py").exists()


def test_a_peers_run_resumes_to_the_same_results(toy, calls, tmp_path):
    peers.run("random-5", [toy], [100, 250], range(1, 3), whole := tmp_path / "whole.jsonl")
    peers.run("random-5", [toy], [100, 250], range(1, 2), parts := tmp_path / "parts.jsonl")
    calls.clear()
    peers.run("random-5", [toy], [100, 250], range(1, 3), parts)
    assert len(calls) == 250 and len(records.read(whole)) == 4
    assert records.read(parts) == records.read(whole)


def test_a_missing_peer_is_named_and_skipped(toy, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", str(tmp_path))
    peers.run("irace", [toy], BUDGETS, range(1, 2), tmp_path / "store.jsonl")
    assert "irace is not installed" in capsys.readouterr().err
    assert not (tmp_path / "store.jsonl").exists()


def test_our_tunings_are_cached_by_settings_and_redone_on_request(toy, calls, tmp_path):
    cache, jobs = tmp_path / "cache.jsonl", [ours.Job(toy, 100, 1)]
    (first,) = ours.cached(tuning.RandomSearch(), jobs, cache)
    assert ours.cached(tuning.RandomSearch(), jobs, cache, recompute=True) == [first] and len(calls) == 100
    records.append(cache, [dataclasses.replace(first, version="older")])
    assert ours.outdated(ours.cached(tuning.RandomSearch(), jobs, cache)) == 1
    assert ours.cached(tuning.RandomSearch(), jobs, cache, recompute=True) == [first] and len(calls) == 200
    assert ours.cached(tuning.RandomSearch(batch=4), jobs, cache)[0].tuner == "RandomSearch(batch=4)"


def test_our_tunings_get_the_defaults_and_do_not_depend_on_the_processes(toy, calls, tmp_path):
    jobs = [ours.Job(toy, 40, 1), ours.Job(toy, 40, 1, workers=16)]
    alone = ours.cached(tuning.RandomSearch(), jobs, tmp_path / "one.jsonl")
    assert [one.tuner for one in alone] == ["RandomSearch", "RandomSearch with 16 workers"]
    assert all(toy.defaults in [params for params, _ in half] for half in (calls[:40], calls[40:]))
    with joblib.parallel_config("threading"):  # Processes would take seconds to start.
        assert ours.cached(tuning.RandomSearch(), jobs, tmp_path / "two.jsonl", processes=2) == alone


def test_the_store_has_each_tuning_once_and_every_winner_in_its_space():
    stored = records.read(records.STORE)
    assert len({old.key for old in stored}) == len(stored) > 0
    for old in stored:
        space = suite.TASKS.get(old.task, suite.WIDE).space
        assert old.score is old.winner is None or space.check(old.winner) == old.winner


def test_the_command_reports_and_draws(toy, tmp_path, monkeypatch):
    monkeypatch.setitem(suite.TASKS, "annealing", dataclasses.replace(toy, name="annealing"))
    only = "--task", "annealing", "--budget", 30, "--budget", 500, "--repeats", 1, "--processes", 1
    text = command(tuners.main, "--tuner", "RandomSearch", *only, "--out", tmp_path)
    assert re.search(r"RandomSearch \| 1 \| - \| - \| \d\.\d\d ", text) and text.count("### ") == 8
    assert [one.budget for one in records.read(tmp_path / "cache.jsonl")] == [500, 30, 500]
    assert text == (tmp_path / "report.md").read_text() and (tmp_path / "tuners.png").exists()


def test_large_budgets_stand_beside_irace_and_a_rise_is_named(plain_floors):
    regrets = {1_000: [0.4, 0.5, 0.6, 0.7], 5_000: [0.1, 0.1, 0.1, 0.1], 20_000: [0.2, 0.2, 0.2, 0.2]}
    tunings = [one for budget, own in regrets.items() for one in made("ours", budget, own, "annealing")]
    results = Results(tunings + made("irace-t", 20_000, [0.8] * 4, "annealing"))
    text = tables.beside(results, "ours", "irace-t", ["annealing"], list(regrets))
    assert "| - | - | 0.25 (0.25 to 0.25) |" in text and "at 20,000: 1,000 or fewer" in text
    assert "on `annealing` from 5,000 to 20,000 tests (p" in text and "from 1,000" not in text


def test_the_advice_on_more_tests_is_held_against_a_doubled_budget(toy, tmp_path, monkeypatch):
    monkeypatch.setitem(suite.TASKS, "annealing", dataclasses.replace(toy, name="annealing", target=bowl))
    only = "--task", "annealing", "--budget", 100, "--repeats", 1, "--processes", 1
    assert "| All | 1 of 1 | 1 of 1 |" in command(outlook.main, *only, "--out", tmp_path)


def test_tasks_set_aside_show_only_on_request(tmp_path, monkeypatch):
    monkeypatch.setattr("tuning.report.plots.style.save", lambda figure, stem: None)
    monkeypatch.setattr("experiments.bench.tuners.figure.draw", lambda *arguments: None)
    usual, full = (
        command(tuners.main, "--part", "peers", "--out", tmp_path, *o) for o in ([], ["--set-aside"])
    )
    assert "over 6 tasks" in usual and "over 15 tasks" in full
    with pytest.raises(tuning.TuningError, match="add --set-aside"):
        command(tuners.main, "--task", suite.SET_ASIDE[0])


@pytest.mark.parametrize("option", ["--tuner", "--task", "--budget", "--run-peer"])
def test_an_unknown_name_is_refused_with_the_known_ones(option):
    with pytest.raises(tuning.TuningError, match=f"{option} is 7, but must be one of"):
        command(tuners.main, option, 7)


def test_overhead_divides_a_study_into_tenths(monkeypatch):
    tests = []
    monkeypatch.setattr(overhead, "_bowl", lambda params, seed: tests.append(seed) or 1.0)
    monkeypatch.setattr(overhead.time, "process_time", lambda: len(tests) ** 2 / 1_000)
    assert overhead._cost(tuning.RandomSearch(), 100, 1).tenths == pytest.approx(range(10, 200, 20))
