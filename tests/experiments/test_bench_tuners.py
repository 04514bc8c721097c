"""The tuners' benchmark: its statistics, its stores and its commands. No peer need be installed."""

import dataclasses

import pytest
import typer
from typer.testing import CliRunner

import tuning
from experiments import suite
from experiments.bench import overhead, tuners
from experiments.bench.tuners import ours, peers, records, tables
from experiments.bench.tuners.records import BUDGETS, Tuning
from experiments.bench.tuners.scores import Scores, holm
from tuning import Choice, Integer, Real, Space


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
            calls.append(instance)
        return instance + (params["x"] - 0.3) ** 2 + params.get("n", 50) / 100

    space = Space(kind=Choice(["a", "b"]), x=Real(0, 1), n=Integer(1, 40, log=True, when={"kind": ["b"]}))
    return suite.Task("toy", target, space, (1, 2, 3, 4, 5), runs=5)


def test_holm_agrees_with_a_worked_example():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.6, 0.7]) == [1, 1] and holm([]) == []


def test_the_interval_of_ten_runs_from_the_second_to_the_ninth():
    scores = Scores(made("ours", 100, range(1, 11)) + made("few", 100, [3, 1, 2]))
    assert scores.interval("ours", "toy", 100) == (2, 9)
    assert scores.interval("few", "toy", 100) == (1, 3)


def test_the_best_peer_is_no_random_search_and_has_several_repeats():
    listed = {"irace": [5] * 3, "optuna-tpe": [4, 4, 90], "smac3": [1], "random-5": [2] * 3}
    scores = Scores(tuning for name, values in listed.items() for tuning in made(name, 1_000, values))
    assert scores.best("toy") == ("optuna-tpe", 4)


@pytest.mark.parametrize(
    ("medians", "level"), [((9, 5, 4, 3), 250), ((4, 6, 5, 3), 500), ((4, 4, 4, 6), None), ((5,) * 4, 100)]
)
def test_a_tuner_draws_level_where_it_stays_level(medians, level):
    own = [made("ours", budget, [median])[0] for budget, median in zip(BUDGETS, medians, strict=True)]
    assert Scores(own + made("irace", 1_000, [5] * 3)).level_from("ours", "toy") == level


def test_a_loss_is_shown_with_its_exact_p_and_a_win_or_a_refusal_is_none():
    scores = Scores(
        made("ours", 500, range(11, 16))
        + made("ours", 100, range(5))
        + made("irace", 500, range(5))
        + made("irace", 100, [None] * 5)
        + made("irace", 1_000, range(5))
        + made("optuna-tpe", 500, range(20, 25))
    )
    text = tables.headline(scores, "ours", ["toy"])
    assert "| `toy` | 13.0 (11.0 to 15.0) | 2.00 (irace) | **no** | never |" in text
    assert "Of 2 comparisons" in text and "optuna" not in text
    assert "| `toy` | 500 | irace | 0.004 | 0.0079 |" in text  # 1 in 252 orders, and twice that
    assert "| irace | 5 | refused |" in tables.medians(scores, ["ours"], ["toy"])


@pytest.mark.parametrize("name", ["random-5", "optuna-tpe", "irace", "optuna-gp", "smac3"])
def test_a_peer_keeps_to_its_budget_and_finds_the_better_branch(name, toy, calls):
    if peers.PEERS[name].version() is None:
        pytest.skip(f"{name} is not installed")
    winner = peers.PEERS[name].tune(toy, [100], 1)[100]
    assert 80 <= len(calls) <= 100 and set(calls) == set(toy.instances)
    assert toy.space.check(winner) == winner and winner["kind"] == "b"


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
    cache, jobs = tmp_path / "cache.jsonl", [(toy, 100, 1)]
    (first,) = ours.cached(tuning.RandomSearch(), jobs, cache)
    assert ours.cached(tuning.RandomSearch(), jobs, cache, recompute=True) == [first] and len(calls) == 100
    records.append(cache, [dataclasses.replace(first, version="older")])
    assert ours.outdated(ours.cached(tuning.RandomSearch(), jobs, cache)) == 1
    assert ours.cached(tuning.RandomSearch(), jobs, cache, recompute=True) == [first] and len(calls) == 200
    assert ours.cached(tuning.RandomSearch(batch=4), jobs, cache)[0].tuner == "RandomSearch(batch=4)"


def test_the_store_has_each_tuning_once_and_every_winner_in_its_space():
    stored = records.read(records.STORE)
    assert len({(old.tuner, old.task, old.budget, old.repeat) for old in stored}) == len(stored) > 0
    for old in stored:
        space = suite.TASKS.get(old.task, suite.WIDE).space
        assert old.score is old.winner is None or space.check(old.winner) == old.winner


def test_the_command_reports_and_draws(tmp_path):
    only = "--task", "particle_swarm", "--budget", 100, "--repeats", 1
    text = command(tuners.main, "--tuner", "RandomSearch", *only, "--out", tmp_path)
    assert "| `particle_swarm` | RandomSearch | 1 |" in text and "optuna-tpe" in text
    assert text == (tmp_path / "report.md").read_text() and (tmp_path / "tuners.png").exists()


def test_tasks_set_aside_show_only_on_request(tmp_path, monkeypatch):
    monkeypatch.setattr("tuning.report.plots.style.save", lambda figure, stem: None)
    usual, full = (
        command(tuners.main, "--part", "peers", "--out", tmp_path, *o) for o in ([], ["--set-aside"])
    )
    assert all(name in full and name not in usual for name in suite.SET_ASIDE + suite.ADDED)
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
