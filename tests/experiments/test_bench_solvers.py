"""The benchmark on third-party solvers: its regret, report and command. No solver need be installed."""

import dataclasses
import json
import math

import pytest
import typer
from typer.testing import CliRunner

import tuning
from experiments.bench import solvers as bench
from experiments.bench.solvers import peers, regret, report
from experiments.bench.tuners import records
from experiments.bench.tuners.records import Tuning
from experiments.suite import solvers
from experiments.suite.speed.task import TimedTask


def made(tuner, task, scores, budget=1_000):
    return [Tuning(tuner, "1", task, budget, repeat, score, None) for repeat, score in enumerate(scores, 1)]


def command(*arguments):
    app = typer.Typer()
    app.command()(bench.main)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.fixture
def calls():
    return []


@pytest.fixture
def toy(calls, monkeypatch):
    """In the place of `clasp`. On the unseen instance, the defaults take 900 steps and the best vector 90."""

    def target(params, seed, instance, *, limit):
        calls.append((instance, limit))
        return {"time": min(instance * 10 * 100 ** params["x"], limit)}

    space = tuning.Space(x=tuning.Real(0, 1))
    task = TimedTask("clasp", target, space, (1, 2), defaults={"x": 0.5}, unseen=(9,), cutoff=1_000, runs=1)
    monkeypatch.setitem(solvers.TASKS, "clasp", task)
    monkeypatch.setitem(solvers.PACKAGES, "clasp", ("numpy",))
    return task


def test_floors_come_from_the_peers_alone_and_efforts_are_on_a_log_scale(tmp_path):
    stored = made("defaults", "clasp", [900, 1_100]) + made("irace-t", "clasp", [10, 500])
    stored += made("defaults", "pyvrp", [120]) + made("smac3", "pyvrp", [100]) + made("ours", "pyvrp", [1])
    regret.fix_floors(stored, ["clasp", "pyvrp"], path := tmp_path / "floors.json")
    regret.fix_floors(stored + made("irace-t", "pyvrp", [2]), ["pyvrp"], path)
    results = regret.Results([], regret.read_floors(path))
    assert results.as_regrets("pyvrp", {1: 120, 2: 99, 3: 78}) == pytest.approx({1: 1, 2: 0, 3: -1})
    expected = {1: 1, 2: 1.1 / 2.1, 3: 0.1 / 2.1}  # The floor is a twentieth of two decades below 10.
    assert results.as_regrets("clasp", {1: 1_000, 2: 100, 3: 10}) == pytest.approx(expected)


def test_a_floor_needs_a_peer_that_beats_the_defaults(tmp_path):
    stored = made("defaults", "scs", [5])
    with pytest.raises(tuning.TuningError, match="use --run-peer all"):
        regret.fix_floors(stored, ["scs"], tmp_path / "floors.json")
    with pytest.raises(tuning.TuningError, match="No peer has beaten the defaults of scs"):
        regret.fix_floors(stored + made("smac3", "scs", [6]), ["scs"], tmp_path / "floors.json")


def test_the_report_gives_leads_tests_needed_and_losses_to_the_defaults():
    tasks = ["pyvrp", "modcma"]
    listed = {
        ("ours", 100): ([1.2] * 6, [0.4] * 6),
        ("ours", 1_000): ([0.1] * 6, [-0.1] * 6),
        ("optuna-wilcoxon", 1_000): ([0.4] * 6, [0.4] * 6),
        ("irace-t", 1_000): ([1.5] * 6, [-1, 1] * 3),
        ("smac3", 1_000): ([0], [1]),
    }
    tunings = [
        one
        for (tuner, budget), samples in listed.items()
        for task, scores in zip(tasks, samples, strict=True)
        for one in made(tuner, task, scores, budget)
    ]
    results = regret.Results(tunings, {task: {"floor": 0, "defaults": 1} for task in tasks})
    text = "\n".join(body for _, body in report.sections(results, "ours", tasks, [100, 1_000]))
    assert "| ours | 6 | 0.80 (0.80 to 0.80) | 0.00 (0.00 to 0.00) |" in text
    assert "| All (2) | optuna-wilcoxon | -0.40 (-0.40 to -0.40) | ahead |" in text
    assert "| Set aside (1) | irace-t | -0.10 (-0.77 to 0.57) | not significant |" in text
    assert "| Open (1) | smac3 | 0.10 (0.10 to 0.10) | **behind**, but too few repeats" in text
    assert "The best peer is optuna-wilcoxon" in text
    assert f"| optuna-wilcoxon | 2 | 0.40 | {math.sqrt(100 * 1_000):.0f} |" in text  # halfway on a log scale
    assert "worse than the defaults' on `pyvrp` at 100 tests." in text


def test_irace_gets_one_iteration_fewer_only_where_it_refuses(toy, monkeypatch):
    asked = []

    def run(task, cost, **options):
        asked.append(options.get("nbIterations"))
        return None if len(task.space) == 66 and asked[-1] is None else {"x": 0}

    monkeypatch.setattr(peers.irace, "run", run)
    for task in (toy, solvers.TASKS["cadical"]):
        assert peers.PEERS["irace-t"].tune(task, [1_000], 1) == {1_000: {"x": 0}}
    assert asked == [None, None, 7]


def test_the_command_validates_within_the_budget_and_scores_on_unseen_instances(
    toy, calls, tmp_path, monkeypatch
):
    results, timed = [], bench.ours.timed
    monkeypatch.setattr(bench.ours, "timed", lambda *a, **k: results.append(timed(*a, **k)) or results[-1])
    monkeypatch.setitem(
        peers.PEERS, "defaults", dataclasses.replace(peers.PEERS["defaults"], version=lambda: "1")
    )
    common = "--task", "clasp", "--store", (store := tmp_path / "store.jsonl"), "--repeats", 1
    command(*common, "--run-peer", "defaults")
    records.append(store, made("irace-t", "clasp", [200]))
    with pytest.raises(tuning.TuningError, match="clasp has no floor"):
        command(*common)
    command(*common, "--fix-floors")
    assert json.loads((tmp_path / "floors.json").read_text())["clasp"]["defaults"] == 900
    calls.clear()
    text = command(*common, "--tuner", "RandomSearch", "--budget", 100, "--processes", 1, "--out", tmp_path)
    (ours,) = records.read(tmp_path / "cache.jsonl")
    assert set(calls[:-1]) == {(1, 1_000), (2, 1_000)} and len(calls[:-1]) <= 100
    assert calls[-1] == (9, 1_000) and ours.score == pytest.approx(90 * 100 ** ours.winner["x"])
    assert results[0].estimate.n > 0  # the validation tests
    assert "includes its default validation tests" in text and (tmp_path / "solvers.png").exists()


def test_bad_requests_are_refused_before_any_run(toy, calls, monkeypatch):
    with pytest.raises(tuning.TuningError, match="add --set-aside"):
        command("--task", solvers.SET_ASIDE[0])
    with pytest.raises(tuning.TuningError, match="--budget is 7, but must be one of: 100, 250, 1000, 5000"):
        command("--budget", 7)
    monkeypatch.setitem(solvers.PACKAGES, "clasp", ("no-such-solver",))
    for arguments in ([], ["--run-peer", "all"]):
        with pytest.raises(tuning.TuningError, match="clasp needs no-such-solver"):
            command("--task", "clasp", *arguments)
    assert not calls


def test_the_store_has_each_tuning_once_and_each_floor_below_its_main_peers():
    stored, floors = records.read(peers.STORE), regret.read_floors(regret.floors_path(peers.STORE))
    assert len({old.key for old in stored}) == len(stored)
    assert all(solvers.TASKS[old.task].space.check(old.winner) == old.winner for old in stored)
    for peer in ("optuna-wilcoxon", "irace-t"):
        samples = regret.Results(stored, floors).regrets(peer, list(solvers.TASKS), peers.BUDGET)
        assert len(samples) == 6 and all(len(one) >= 10 and min(one.values()) > 0 for one in samples)
