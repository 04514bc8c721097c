"""The benchmark of tuning for speed: its tasks, its store and its command. No peer need be installed."""

import dataclasses
import math

import numpy as np
import pytest
import typer
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse.csgraph import connected_components
from typer.testing import CliRunner

import tuning
from baseline_ea._random import generator
from experiments.bench import speed as bench
from experiments.bench.speed import ours, peers, records
from experiments.bench.speed.records import TimedTuning
from experiments.bench.speed.report import Report
from experiments.bench.tuners.records import append
from experiments.suite import speed
from experiments.suite.speed import quasigroup, skewed, tours
from experiments.suite.task import coded

every_task = pytest.mark.parametrize("task", speed.TASKS.values(), ids=lambda task: task.name)


def command(*arguments):
    app = typer.Typer()
    app.command()(bench.main)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def best_stored(task):
    stored = [old for old in records.read(records.STORE) if old.task == task.name and old.winner]
    return min(stored, key=lambda old: old.score)


@pytest.fixture
def runs():
    return []


@pytest.fixture
def toy(runs):
    """The best time is 10, and above x = 0.87 every run times out."""

    def target(params, seed, instance, *, limit):
        time = min(instance * 10 * 200 ** params["x"], limit)
        if seed < 2**31:
            runs.append((time, limit))
        return {"time": time}

    space = tuning.Space(x=tuning.Real(0, 1))
    return speed.SpeedTask("sat", target, space, (1,), cutoff=1_000, total_time=8_000, runs=1)


@every_task
def test_a_limit_cuts_a_run_short_and_changes_nothing_else(task):
    params = best_stored(task).winner
    for seed in range(5):
        time = task.time(params, seed, seed, task.cutoff)
        for limit in (0.5, time / 2, time - 0.5, time, time + 0.5):
            assert task.time(params, seed, seed, limit) == min(time, limit)


@every_task
def test_the_best_stored_winner_is_still_far_below_the_cutoff(task):
    """If the scores differ, the task has changed, and the peers must run on it again."""
    best = best_stored(task)
    assert task.score(best.winner, best.repeat, runs=120) == pytest.approx(best.score, rel=0.4)
    assert task.cutoff > (20 if task is skewed.TASK else 30) * best.score


def test_three_hard_formulas_decide_the_score_of_the_skewed_task():
    task = skewed.TASK
    params, count = best_stored(task).winner, len(task.instances)
    times = np.reshape([task.time(params, n, n, task.cutoff) for n in range(10 * count)], (10, count))
    means = np.sort(times.mean(axis=0))
    assert means[-3:].sum() > 0.8 * means.sum() and means[-1] > task.cutoff / 8
    assert np.median(means) < task.cutoff / 100


def test_a_timeout_scores_ten_cutoffs(toy):
    task = dataclasses.replace(toy, instances=(1, 100))
    assert task.score({"x": 0}) == (10 + 10_000) / 2


@pytest.mark.parametrize("restarts", range(4))
def test_backtracking_completes_a_latin_square_and_keeps_the_given_cells(restarts):
    given = quasigroup.square(0)
    cells, search = given.copy(), quasigroup.Backtracking(restarts, 0.0, 0.1, 2.0, 0.5, 3, 1.5)
    assert quasigroup.complete(generator(1), cells, search, 10**7) < 10**7
    assert (given < 0).mean() == 0.4 and (cells == given)[given >= 0].all()
    assert all(sorted(line) == list(range(15)) for line in (*cells, *cells.T))


def test_lubys_sequence():
    assert [quasigroup.luby(place) for place in range(1, 16)] == [1, 1, 2, 1, 1, 2, 4, 1, 1, 2, 1, 1, 2, 4, 8]


def shortest_tour(distance):
    """By integer programming, forbidding each subtour as it turns up."""
    a, b = np.triu_indices(len(distance), 1)
    cities = np.arange(len(distance))[:, None]
    rules = [LinearConstraint((a == cities) | (b == cities), 2, 2)]
    while True:
        found = milp(
            distance[a, b], constraints=rules, integrality=1, bounds=Bounds(0, 1), options={"mip_rel_gap": 0}
        )
        edges = np.zeros(distance.shape)
        edges[a, b] = found.x.round()
        count, labels = connected_components(edges, directed=False)
        if count == 1:
            return round(found.fun)
        parts = labels == np.arange(count)[:, None]
        rules.append(LinearConstraint(parts[:, a] & parts[:, b], 0, parts.sum(axis=1) - 1))


@pytest.mark.parametrize("kick", tours.OPTIONS["kick"])
def test_local_search_ends_with_an_optimal_tour(kick):
    distance, nearest = tours.problem(40)
    params = tours.TASK.defaults | {"kick": kick, "insertion": "on", "stagnation": "restart", "patience": 50}
    search = tours.Search(**coded(params, tours.OPTIONS))
    tour, _ = tours.solve(generator(1), distance, nearest, search, tours.OPTIMA[40], 10**7)
    assert sorted(tour) == list(range(40))
    assert distance[tour, np.roll(tour, 1)].sum() == shortest_tour(distance)


def test_the_store_has_each_tuning_once_with_irace_at_every_reference_time():
    stored = records.read(records.STORE)
    keys = {old.key for old in stored}
    assert len(keys) == len(stored)
    for task in speed.TASKS.values():
        assert {("irace", task.name, task.total_time, repeat) for repeat in range(1, 21)} <= keys


@pytest.mark.parametrize("name", peers.PEERS)
def test_a_peer_caps_and_its_time_is_stored_once(name, toy, runs, tmp_path):
    if peers.PEERS[name].version() is None:
        pytest.skip(f"{name} is not installed")
    for _ in range(2):
        peers.run(name, [toy], [4], range(1, 2), tmp_path / "store.jsonl")
    (made,) = records.read(tmp_path / "store.jsonl")
    assert (made.used, made.runs) == (pytest.approx(sum(time for time, _ in runs)), len(runs))
    assert made.used == pytest.approx(2_000, rel=0.25)
    assert any(time == limit < toy.cutoff for time, limit in runs)


def test_the_report_divides_by_irace_at_the_reference_time(toy):
    tasks = [toy, dataclasses.replace(toy, name="tours", total_time=400)]
    listed = {
        ("irace", 1): (10, 400),
        (ours.CAPPED, 4): (5, 32),
        (ours.UNCAPPED, 4): (20, 32),
        ("smac3", 4): (30, None),
    }
    made = [
        TimedTuning(tuner, "1", task.name, task.total_time // divisor, repeat, score, None, 100, 7)
        for (tuner, divisor), scores in listed.items()
        for task, score in zip(tasks, scores, strict=True)
        for repeat in (1, 2)
    ]
    text = Report(made, tasks).markdown()
    assert "| evotune at T/4 | irace at T | 0.20 (0.20 to 0.20) | 0.50 (0.50 to 0.50) | 0.08 " in text
    assert "| evotune at T/4 | evotune without capping at T/4 | 0.50 (0.50 to 0.50) | 0.25 " in text
    assert "| smac3 at T/4 | irace at T | - | 3.00 (3.00 to 3.00) | - |" in text
    assert "| smac3 at T/4 | 30 | - |" in text and "| 4 | 2 | 52% (5% to 100%) | 7 |" in text


def test_the_command_tunes_with_and_without_capping(toy, runs, tmp_path, monkeypatch):
    monkeypatch.setitem(speed.TASKS, "sat", dataclasses.replace(toy, total_time=16_000))
    figures = []
    monkeypatch.setattr(bench, "save", lambda figure, stem: figures.append(figure))
    append(store := tmp_path / "store.jsonl", [TimedTuning("irace", "1", "sat", 16_000, 1, 20, None, 1, 1)])
    only = "--task", "sat", "--divisor", 4, "--repeats", 1, "--processes", 1
    text = command(*only, "--store", store, "--out", tmp_path)
    capped, uncapped = records.read(tmp_path / "tunings.jsonl")
    assert math.isclose(capped.used + uncapped.used, sum(time for time, _ in runs))
    assert max(capped.used, uncapped.used) <= 4_000
    assert min(limit for _, limit in runs[: capped.runs]) < toy.cutoff == runs[capped.runs][1]
    assert f"| evotune at T/4 | irace at T | {capped.score / 20:.2f} " in text
    drawn = {line.get_label(): line.get_ydata()[0] for line in figures[0].axes[0].lines}
    assert drawn[ours.UNCAPPED] == pytest.approx(uncapped.score / 20)


def test_tasks_set_aside_run_only_on_request():
    with pytest.raises(tuning.TuningError, match="add --set-aside"):
        command("--task", speed.SET_ASIDE[0])
