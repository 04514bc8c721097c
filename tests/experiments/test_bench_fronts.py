"""The benchmark of fronts: its tasks, its peers, its report and its command."""

import dataclasses
import itertools

import moocore
import numpy as np
import pytest
from scipy import stats

import baseline_ea
import problems
import tuning
from experiments import tasks
from experiments.bench import fronts as bench
from experiments.bench.fronts import peers, records
from experiments.bench.fronts.records import OurTuning, PeerTuning
from experiments.bench.fronts.report import Report, lead
from experiments.bench.tuners.records import read_as
from experiments.paper_vectors import HAND_SET
from experiments.suite import fronts

CONCAVE = fronts.TASKS["concave"]
STORED = read_as(PeerTuning, records.STORE)


def ours(score, size, covered=(True, True)):
    return OurTuning("ours", "", "concave", 250, 1, score, None, [[0, 0]] * size, [list(covered)] * size)


def peer(name, *hypervolumes):
    return PeerTuning(name, "", "concave", 1_000, 1, hypervolumes[-1], None, list(hypervolumes))


def test_the_ready_task_reports_what_shorter_runs_of_the_ea_find():
    problem = problems.rastrigin(5)
    task = tasks.fitness_against_evaluations(problem, goal=20.0, evaluations=2_000)
    cut, solved = (task.target(task.defaults | {"max_evaluations": limit}, 1) for limit in (100, 2_000))
    assert (cut["success"], cut["evaluations"]) == (0, 100) and cut["fitness"] > 20
    assert solved["success"] == 1 and 100 < solved["evaluations"] < 2_000 and solved["fitness"] <= 20
    assert len(cut["curve"]) == 100 and cut["curve"][4:] == [cut["fitness"]] * 96
    for point in (0, 3, 9, 99):
        run = baseline_ea.evolve(problem, **HAND_SET, evaluations=20 * (point + 1), seed=1, target=20.0)
        assert solved["curve"][point] == run.value


@pytest.mark.parametrize("name", [name for name, task in fronts.TASKS.items() if task.closed_form])
def test_noisy_tests_average_to_the_closed_form(name):
    task = fronts.TASKS[name]
    params = task.space.decode(np.full(len(task.space), 0.4))
    values = np.array([task.observe(params, [seed]) for seed in range(2_000)])
    assert (abs(values.mean(axis=0) - task.means(params)) < 4 * stats.sem(values)).all()


def test_the_hypervolume_is_a_share_of_the_box_and_turns_round_what_is_maximised():
    task = dataclasses.replace(CONCAVE, ideal=(10, 0), reference=(0, 2))
    assert task.maximize == ["accuracy"]
    assert task.hypervolume([[5, 1], [10, 1.5], [4, 1.2], [20, 3]]) == pytest.approx(1 / 4 + 1 / 8)
    assert task.hypervolume([]) == 0


@pytest.mark.parametrize("task", fronts.TASKS.values(), ids=lambda task: task.name)
def test_a_stored_hypervolume_still_holds(task):
    """If this fails, the task has changed, and the peers must run on it again."""
    old = next(old for old in STORED if old.task == task.name)
    assert task.hypervolume(task.means(old.winner, old.repeat)) == pytest.approx(
        old.hypervolumes[0], abs=0.02
    )


@pytest.mark.parametrize("objectives", [2, 3])
def test_a_peer_returns_nearly_the_best_of_all_subsets(objectives):
    for seed, count in itertools.product(range(3), (1, 2, 4)):
        points = 0.9 * np.random.default_rng(seed).dirichlet([2] * objectives, 10)
        volume = moocore.Hypervolume(ref=np.ones(objectives))
        best = max(volume(points[list(rows)]) for rows in itertools.combinations(range(10), count))
        chosen = peers.best_subset(points, count)
        assert len(set(chosen)) == count and volume(points[chosen]) > 0.99 * best


def test_a_peer_with_too_small_a_front_fills_it_with_the_next_best():
    points = np.array([[0.8, 0.8], [0.1, 0.1], [0.0, 1.5], [0.3, 0.3]])
    assert peers.best_subset(points, 2) == [1, 3] and peers.best_subset(points, 7) == [1, 3, 0]


def test_a_trial_takes_whole_rounds_of_the_instances():
    sizes = {name: [peers.trial_size(task, n) for n in (1, 5, 10, 20)] for name, task in fronts.TASKS.items()}
    assert sizes["ea"] == [1, 5, 10, 20] and sizes["annealing"] == [None, 5, 10, 20]
    assert sizes["sat"] == [None, None, 12, 24]


def test_a_peer_spends_its_budget_once_and_gives_what_is_stored(tmp_path):
    pytest.importorskip("optuna")
    seeds, store = [], tmp_path / "peers.jsonl"
    task = dataclasses.replace(CONCAVE, target=lambda v, seed: seeds.append(seed) or CONCAVE.target(v, seed))
    for _ in range(2):
        peers.run("random-10", [task], range(1, 2), store)
    (new,) = read_as(PeerTuning, store)
    assert len(seeds) == 1_000
    assert new.hypervolumes == pytest.approx(next(old for old in STORED if old.key == new.key).hypervolumes)


def test_the_lead_has_welch_s_interval():
    own, theirs = [0.5, 0.6, 0.7], [0.1, 0.2, 0.3, 0.6]
    low, high = stats.ttest_ind(own, theirs, equal_var=False).confidence_interval()
    gap = lead([ours(score, 2) for score in own], np.column_stack([np.zeros(4), theirs]))
    assert (gap.value - gap.margin, gap.value + gap.margin) == pytest.approx((low, high))


def test_the_best_peer_is_the_best_at_our_number_of_vectors():
    stored = [peer("tpe-5", 0, 0.3 + shift, 0.4, *[0.4] * 4) for shift in (-0.001, 0.001)]
    stored += [peer("gp-10", 0, 0.1, 0.2, *[0.9] * 4)] * 2
    text = Report([ours(0.40, 2), ours(0.501, 3, (True, False))], stored, [CONCAVE]).markdown()
    assert "| 2.5 | 0.451 ± 0.642 | tpe-5 (2) | 0.350 ± 0.006 | 0.101 ± 0.003 | ahead |" in text
    assert "| 10 | 0.750 ± 3.177 | accuracy 100%, cost 40% |" in text


def test_tasks_set_aside_need_their_option():
    with pytest.raises(tuning.TuningError, match="--set-aside"):
        bench.main(task=[fronts.SET_ASIDE[0]])


def test_the_command_scores_our_front_by_its_true_means(tmp_path, capsys):
    bench.main("RandomSearch", ["concave"], [80], repeats=2, processes=1, out=tmp_path)
    text, made = capsys.readouterr().out, read_as(OurTuning, tmp_path / "cache.jsonl")
    assert text == (tmp_path / "report.md").read_text("utf-8") and (tmp_path / "fronts.png").exists()
    assert text.count("| concave | 80 |") == 2 and "| ahead |" not in text
    assert all(CONCAVE.means(one.winner) in one.means for one in made)
    assert [one.score for one in made] == [CONCAVE.hypervolume(one.means) for one in made]
    assert np.concatenate([one.covered for one in made]).mean() > 0.6
