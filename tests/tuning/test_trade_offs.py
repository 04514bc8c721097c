"""Several objectives and requirements. test_contract.py has what holds for every tuner."""

import itertools
import math
import random

import numpy as np
import optuna
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from tests.tuning.common import PLANE, noise
from tuning import Choice, Integer, RandomSearch, Real, Repeat, Space, Study, TuningError, load, tune
from tuning.models import pareto

BOTH = {"objective": ["error", "cost"], "seed": 1}
QUICK = {"tuner": RandomSearch(), "estimator": Repeat(1)}


def means(params):
    return (1 - params["x"]) ** 2 + (params["y"] - 0.4) ** 2, 100 * params["x"]


def solver(params, seed, size=1):
    error, cost = means(params)
    return {"error": error + 0.02 * noise(params, seed), "cost": size * (cost + 4 * noise(params, -seed))}


def area(points):
    """The hypervolume in two dimensions, by a sweep."""
    total, top = 0.0, pareto.REFERENCE
    for x, y in sorted(map(tuple, points)):
        total, top = total + (pareto.REFERENCE - x) * max(0, top - y), min(top, y)
    return total


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.integers(0, 10**6))
def test_the_subset_is_nearly_the_best_of_its_size(seed):
    x = np.random.default_rng(seed).random(10)
    points = np.column_stack([x, 1 - x ** (0.3 + seed % 4)])
    best = max(area(points[list(rows)]) for rows in itertools.combinations(range(10), 3))
    assert area(points[pareto.subset(points, 3)]) > 0.97 * best


def test_a_vector_that_is_barely_better_and_far_worse_does_not_set_the_scale():
    frame = pareto.Frame.of(np.array([[0.0, 1.0], [0.3, 0.3], [1.0, 0.0], [-1e-3, 20.0]]))
    assert frame.ranges == pytest.approx([1, 1])


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    path = tmp_path_factory.mktemp("front")
    return tune(solver, PLANE, budget=240, defaults={"x": 0.5, "y": 0.9}, path=path, **BOTH)


def test_the_front_is_spread_along_the_true_one(result):
    places = [one.params["x"] for one in result.front]
    assert len(places) == 5 and places[0] > 0.7 and places[-1] < 0.15
    assert max(-np.diff(places)) < 0.35 and min(-np.diff(places)) > 0.05
    assert all(abs(one.params["y"] - 0.4) < 0.2 for one in result.front)
    assert result.best in [one.params for one in result.front[1:-1]]
    assert len(result.tests) == 240


def test_the_fronts_figures_are_those_of_its_own_fresh_tests(result):
    for one in result.front:
        tests = [test for test in result.tests if test.phase == "validation" and test.params == one.params]
        assert [test.seed for test in tests] == [test.seed for test in result.checks[1]]
        for name in ("error", "cost"):
            assert one.estimates[name].mean == pytest.approx(np.mean([test.metrics[name] for test in tests]))
        assert one.ties == ()
    assert all(word in repr(result) for word in ("Trade-off 5", "the compromise", "cost (95% interval)"))
    assert result.top(9)[0].params == result.best


def test_a_larger_budget_extends_a_front(result):
    extended = tune(solver, PLANE, budget=330, defaults={"x": 0.5, "y": 0.9}, path=result.path, **BOTH)
    assert extended.tests[:240] == result.tests
    assert len(extended.front) == 5 and load(result.path).front == extended.front


@pytest.mark.parametrize(
    "change", [{"objective": "error"}, {"maximize": ["cost"]}, {"require": {"cost": (0, 9)}}]
)
def test_a_resume_with_other_aims_is_refused(result, change):
    with pytest.raises(TuningError, match="cannot be resumed"):
        tune(solver, PLANE, budget=500, defaults={"x": 0.5, "y": 0.9}, path=result.path, **BOTH | change)


def test_vectors_that_cannot_be_told_apart_are_marked():
    def target(params, seed):
        return {"error": noise(params, seed), "cost": noise(params, -seed)}

    fronts = [tune(target, PLANE, budget=100, **BOTH | QUICK | {"seed": seed}).front for seed in range(6)]
    pairs = [(a, b) for front in fronts for a, b in itertools.permutations(enumerate(front), 2)]
    assert len(pairs) > 10 and np.mean([b[0] in a[1].ties for a, b in pairs]) > 0.7


def test_four_objectives_and_a_requirement():
    def target(params, seed):
        x, y = params["x"], params["y"]
        return {"a": x, "b": 1 - x, "c": y + 0.01 * noise(params, seed), "d": 1 - y, "sum": x + y}

    result = tune(target, PLANE, budget=150, objective=list("abcd"), require={"sum": (None, 1.2)}, seed=1)
    assert len(result.front) == 7
    assert all(one.feasible and sum(one.params.values()) <= 1.2 for one in result.front)


def test_a_deterministic_front_is_exact():
    table = {1: (0, 9), 2: (3, 8.5), 3: (2, 4), 4: (7, 7), 5: (8, 0)}
    options = {"budget": 60, "deterministic": True, **BOTH}
    result = tune(
        lambda p, s: dict(zip(BOTH["objective"], table[p["n"]], strict=True)),
        Space(n=Integer(1, 5)),
        **options,
    )
    assert [one.params["n"] for one in result.front] == [1, 3, 5]
    assert (result.best, len(result.tests)) == ({"n": 3}, 5)


def test_a_choice_that_fails_now_and_then_stays_off_the_front_unless_that_is_priced_low():
    def target(params, seed):
        if params["mode"] == "bold" and random.Random(f"{params}{seed}").random() < 0.3:
            raise MemoryError
        return {
            "error": means(params | {"y": 0.4})[0] - 0.3 * (params["mode"] == "bold"),
            "cost": params["x"],
        }

    def modes(**options):
        space = Space(x=Real(0, 1), mode=Choice(["safe", "bold"]))
        return [one.params["mode"] for one in tune(target, space, budget=200, **BOTH, **options).front]

    assert set(modes()) == {"safe"}
    assert "bold" in modes(penalty={"error": 0.3, "cost": 0.5})


def test_the_winner_keeps_near_a_bound_on_the_mean_over_instances():
    result = tune(
        solver,
        PLANE,
        budget=250,
        seed=1,
        objective="error",
        require={"cost": (None, 200)},
        instances=[1, 2, 9],
    )
    assert 0.43 < result.best["x"] <= 0.5
    assert all(one.params["x"] < 0.52 for one in result.top(5))


def test_rare_huge_values_count_in_a_required_mean():
    def target(params, seed):
        is_huge = params["mode"] == "bold" and random.Random(f"{params}{seed}").random() < 0.1
        return {
            "value": params["x"] - (params["mode"] == "bold"),
            "cost": 1e4 if is_huge else 5 + noise(params, seed),
        }

    space = Space(x=Real(0, 1), mode=Choice(["safe", "bold"]))
    assert tune(target, space, budget=200, seed=1, require={"cost": (None, 50)}).best["mode"] == "safe"


@pytest.mark.parametrize(
    ("bounds", "feasible", "words"),
    [
        ((None, 500), True, "Requirement met"),
        ((None, -50), False, "No vector was found"),
        ((49.9, 50.1), None, "Requirement unsure"),
    ],
)
def test_the_result_says_whether_a_requirement_is_met(bounds, feasible, words):
    result = tune(solver, PLANE, budget=100, seed=1, objective="error", require={"cost": bounds})
    assert (result.feasible, result.met) == (feasible, {"cost": feasible})
    assert words in repr(result)
    assert feasible is not False or result.best["x"] < 0.05  # the nearest miss


def test_a_bound_is_not_claimed_from_a_count_that_only_happened_to_be_zero():
    study = Study(PLANE, budget=100, seed=1, require={"errors": (None, 0.05)}, **QUICK)
    while tests := study.ask():
        for test in tests:
            study.tell(test, {"value": 1, "errors": 0 if test.phase == "validation" else 3 * (test.seed % 2)})
    result = study.result()
    assert result.feasible is None
    assert result.estimates["errors"].high == pytest.approx(3 * stats.binomtest(0, 20).proportion_ci().high)


def test_a_bound_is_not_claimed_from_the_tests_that_did_not_time_out():
    study = Study(PLANE, budget=100, seed=1, require={"time": (None, 10)}, **QUICK)
    while tests := study.ask():
        for test in tests:
            study.tell(test, TimeoutError() if test.number == 99 else {"value": test.params["x"], "time": 1})
    assert study.result().feasible is None


def test_the_fastest_vector_that_is_good_enough_is_not_capped_away():
    def target(params, seed, *, limit):
        return {"time": min(limit, 1 + 50 * params["x"]), "error": means(params)[0]}

    result = tune(
        target, PLANE, budget=120, seed=1, objective="time", timeout=100, require={"error": (None, 0.25)}
    )
    assert 0.5 <= result.best["x"] < 0.56
    assert result.feasible and not any(test.status == "capped" for test in result.tests)


def test_a_goal_counts_only_where_the_requirements_hold():
    def reached(goal):
        options = {"objective": "error", "require": {"cost": (None, 50)}, "goal": goal}
        return tune(solver, PLANE, budget=200, seed=1, **options).history.stage.is_wound_up

    assert reached(0.5) and not reached(0.1)


def test_a_compute_time_holds_for_a_front_with_time_in_it():
    def target(params, seed):
        return {"error": solver(params, seed)["error"], "time": 1 + 9 * params["x"]}

    result = tune(target, PLANE, compute_time=800, timeout=10, objective=["error", "time"], seed=1)
    assert 700 < sum(test.time for test in result.tests) <= 800
    assert len(result.front) > 3 and all(one.estimates["time"].n > 2 for one in result.front)
    assert not result.history.is_clocked


def test_every_budget_from_the_minimum_gives_a_validated_front():
    with pytest.raises(TuningError, match="minimum is") as refusal:
        Study(PLANE, budget=5, **BOTH)
    least = int(str(refusal.value).split("minimum is ")[1].split(",")[0])
    for budget in range(least, least + 12, 3):
        result = tune(solver, PLANE, budget=budget, **BOTH)
        assert len(result.tests) <= budget and all(one.estimates["cost"].n >= 2 for one in result.front)


@pytest.mark.parametrize("source", ["result", "rows", "columns"])
def test_earlier_tests_bring_their_metrics(result, source):
    columns = [test.params | test.metrics for test in result.tests]
    earlier = {"result": result, "rows": result.to_rows(), "columns": columns}[source]
    options = {"budget": 40, "seed": 2, "objective": "cost", "require": {"error": (None, 0.25)}}
    new = tune(solver, PLANE, earlier=earlier, **options)
    assert [(row.value, row.metrics["error"]) for row in new.history.earlier.rows[:240]] == [
        (test.metrics["cost"], test.metrics["error"]) for test in result.tests
    ]
    assert 0.5 < new.best["x"] < 0.62


def test_an_optuna_front_carries_over():
    study = optuna.create_study(directions=["minimize", "minimize"])
    study.optimize(lambda trial: means({name: trial.suggest_float(name, 0, 1) for name in "xy"}), 5)
    for earlier in (study, study.trials_dataframe()):
        rows = Study(PLANE, budget=60, earlier=earlier, **BOTH).history.earlier.rows
        assert [[row.value, row.metrics["cost"]] for row in rows] == [trial.values for trial in study.trials]
    with pytest.raises(TuningError, match="minimised 'cost'"):
        Study(PLANE, budget=60, earlier=study, maximize=["cost"], **BOTH)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"objective": list("abcde")}, "1 to 4"),
        ({"objective": ["a", "a"]}, "twice"),
        ({"objective": {"a", "b"}}, "list of names"),
        ({"objective": ["cost", "b"], "maximize": ["cots"]}, "Did you mean 'cost'"),
        ({"objective": ["a", "time"], "maximize": True}, "List the objectives"),
        ({"objective": ["a", "b"], "penalty": 9}, "a dict such as"),
        ({"objective": ["a", "b"], "penalty": {"a": 9}}, "none for 'b'"),
        ({"objective": ["a", "b"], "goal": 0}, "one objective"),
        ({"require": {"a": 5}}, "a lowest and a highest"),
        ({"require": {"a": (None, math.inf)}}, "bounds nothing"),
        ({"require": {"a": (2, 1)}}, "above its highest"),
        ({"require": {"a": ("1", None)}}, "finite number"),
        ({"require": ["a"]}, "must be a dict"),
    ],
)
def test_bad_aims_are_refused_before_any_test(options, message):
    with pytest.raises(TuningError, match=message):
        tune(lambda p, seed: 1 / 0, PLANE, budget=100, **options)


def told(answer, budget=200, **options):
    """A study whose `answer` sees the whole test, so that validation can contradict the search."""
    study = Study(PLANE, budget=budget, **BOTH | QUICK | options)
    while tests := study.ask():
        for test in tests:
            study.tell(test, answer(test))
    return study.result()


def test_one_failure_does_not_make_distant_vectors_tie():
    def answer(test):
        is_first = test.phase == "validation" and next(validated) == 0
        return None if is_first else solver(test.params, test.seed)

    validated = itertools.count()
    front = told(answer).front
    assert sum(test.failed for one in front for test in one.tests) == 1
    assert not any(one.ties or one.dominated_by for one in front)


def test_trade_offs_that_validation_refutes_are_marked():
    def answer(test):
        metrics = solver(test.params, test.seed)
        return metrics if test.phase == "search" else {"error": metrics["cost"], "cost": metrics["cost"]}

    result = told(answer, defaults={"x": 0.0, "y": 1.0}, validation=8)
    assert [one.dominated_by[:2] for one in result.front[2:]] == [(0, 1)] * 3
    assert not set(result.front[0].dominated_by) - {"defaults"}
    assert "did worse than 1, 2, 3, 4 and the defaults" in str(result)


def test_a_compromise_that_misses_a_bound_does_not_speak_for_the_others():
    def answer(test):
        is_heavy = test.phase == "validation" and 0.2 < test.params["x"] < 0.7
        return solver(test.params, test.seed) | {"load": 20 if is_heavy else 2}

    result = told(answer, require={"load": (None, 10)})
    assert result.feasible is False and result.front[-1].feasible
    assert "Choose another trade-off" in str(result) and "No vector was found" not in str(result)


def test_the_nearest_miss_is_not_called_best_in_all_objectives():
    result = told(lambda test: solver(test.params, test.seed), budget=60, require={"cost": (None, -50)})
    assert "came nearest to the requirements" in str(result) and "in all objectives" not in str(result)


def test_a_front_without_validation_names_its_compromise():
    result = told(lambda test: solver(test.params, test.seed), budget=60, validation=0)
    place = [one.params for one in result.front].index(result.best)
    assert f"Trade-off {place + 1} is the compromise" in str(result)


def test_an_unfinished_front_shows_what_its_best_vector_has_given():
    study = Study(PLANE, budget=200, **BOTH | QUICK)
    for test in study.ask():
        study.tell(test, {"error": 3 + test.number, "cost": 70 + test.number})
    assert "has a mean error of 3 and a mean cost of 70 in 1 test of the search" in str(study.result())


@pytest.mark.parametrize("words", [(True, False), ("TRUE", "FALSE"), ("yes", "no")])
def test_an_earlier_success_may_be_true_or_false(words):
    earlier = [
        {"x": x, "y": 0.5, "cost": 3, "solved": word} for x, word in zip((0.1, 0.9), words, strict=True)
    ]
    options = QUICK | {"budget": 60, "earlier": earlier}
    rows = Study(PLANE, objective="cost", require={"solved": (0.9, None)}, **options).history.earlier.rows
    assert [row.metrics["solved"] for row in rows] == [1, 0]
    rows = Study(PLANE, objective="solved", maximize=True, **options).history.earlier.rows
    assert [row.value for row in rows] == [1, 0]
