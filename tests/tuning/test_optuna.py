"""`tuning.optuna.read`, against Optuna's own calls of the same objectives."""

import math

import numpy as np
import optuna
import pytest

from tuning import Choice, Integer, RandomSearch, Real, Rule, Space, TuningError, tune
from tuning.optuna import read

optuna.logging.set_verbosity(optuna.logging.ERROR)


def studied(objective, trials=40, sampler=None, **keywords):
    study = optuna.create_study(sampler=sampler or optuna.samplers.RandomSampler(0), **keywords)
    study.optimize(objective, n_trials=trials, catch=ZeroDivisionError)
    return study


def plain(trial):
    x, rate = trial.suggest_float("x", -5, 5), trial.suggest_float("rate", 1e-5, 1, log=True)
    return (x - 2) ** 2 + math.log10(rate / 1e-3) ** 2


def stepped(trial):
    drop = trial.suggest_float("drop", 0.1, 0.7, step=0.1)
    return -abs(drop - 0.31) - abs(trial.suggest_int("batch", 32, 512, step=32) - 100) / 500


def conditional(trial):
    kind = trial.suggest_categorical("kind", ["net", "svm", None])
    scaled = trial.suggest_categorical("scaled", [False, True])
    if kind == "net":
        layers = trial.suggest_int("layers", 1, 3)
        return 1 + sum(trial.suggest_int(f"units{i}", 4, 64, log=True) for i in range(layers)) / 100
    if kind is None:
        return 2 + (trial.suggest_float("shift", 0, 1) if scaled else 0)
    if trial.suggest_categorical("kernel", ["linear", "rbf"]) == "rbf":
        return abs(trial.suggest_float("gamma", 0, 1) - 0.4)
    return 0.5


def dependent(trial):
    size = trial.suggest_int("size", 2, 50)
    return abs(size - 20) + abs(trial.suggest_int("elite", 1, size) - 3)


@pytest.mark.parametrize(
    ("objective", "direction", "optimum"),
    [(plain, "minimize", 0), (stepped, "maximize", -0.018), (conditional, "minimize", 0)],
)
def test_an_objective_is_tuned_unchanged(objective, direction, optimum):
    study = studied(objective, direction=direction)
    scenario = read(objective, study)
    result = tune(scenario.target, scenario.space, budget=60, seed=1, earlier=study, **scenario.settings)
    assert [test.value for test in result.tests] == [
        objective(optuna.trial.FixedTrial(test.params)) for test in result.tests
    ]
    assert objective(optuna.trial.FixedTrial(result.best)) == pytest.approx(optimum, abs=0.03)


def test_ranges_scales_steps_and_dependent_bounds_carry_over():
    spaces = [read(one, studied(one, 8)).space for one in (plain, stepped, dependent)]
    assert spaces == [
        Space(x=Real(-5, 5), rate=Real(1e-5, 1, log=True)),
        Space(drop=Real(0.1, 0.7, step=0.1), batch=Integer(32, 512, step=32)),
        Space(size=Integer(2, 50), elite=Integer(1, "size")),
    ]


@pytest.mark.parametrize("seed", range(4))
def test_a_parameter_is_active_exactly_where_the_objective_asks_for_it(seed):
    space = read(conditional, studied(conditional, 60, optuna.samplers.RandomSampler(seed))).space
    for point in np.random.default_rng(0).random((100, len(space))):
        conditional(trial := optuna.trial.FixedTrial(params := space.decode(point)))
        assert trial.params == params


def test_a_condition_needs_a_trial_with_each_choice():
    study = optuna.create_study()
    for kind in (None, "svm"):
        study.enqueue_trial({"kind": kind, "scaled": False, "kernel": "linear"})
    study.optimize(conditional, n_trials=2)
    with pytest.raises(TuningError, match=r"'kernel'.* depend on 'kind'.* what happens for 'net'"):
        read(conditional, study)


def above_a_half(trial):
    return trial.suggest_float("y", 0, 1) if trial.suggest_float("x", 0, 1) > 0.5 else 1


def added_later(trial):
    return trial.suggest_float("x", 0, 1) + (trial.suggest_float("y", 0, 1) if trial.number > 20 else 0)


def widened(trial):
    return trial.suggest_float("x", 0, 1) + trial.suggest_float("y", 0, 1 + (trial.number > 20))


@pytest.mark.parametrize(
    ("objective", "message"),
    [
        (above_a_half, r"'y'.* limit for 'x' somewhere between 0\.4\d* and 0\.5"),
        (added_later, "'y'.* Trial 21 has it, but trial 0 does not. No one or two"),
        (widened, "'y'.*high=1.0.* in trial 0, but .*high=2.0.* in trial 21"),
    ],
)
def test_what_the_trials_do_not_show_is_named_and_can_be_declared(objective, message):
    study = studied(objective)
    with pytest.raises(TuningError, match=message):
        read(objective, study)
    declared = {"y": Real(0, 1, when=Rule(">", Rule("param", "x"), 0.5))}
    assert read(objective, study, parameters=declared).space == Space(x=Real(0, 1), **declared)


@pytest.mark.parametrize("workers", [1, 2])
def test_a_parameter_that_no_trial_has_had_stops_the_study_even_if_the_objective_catches_errors(workers):
    def objective(trial):
        try:
            return trial.suggest_float("rare", 0, 1) if trial.suggest_float("x", 0, 1) > 0.8 else 1
        except Exception:
            return 0

    scenario = read(objective, studied(objective, 3))
    with pytest.raises(TuningError, match=r"'rare' after \{'x': .*no trial has had it") as caught:
        tune(scenario.target, scenario.space, budget=60, seed=1, tuner=RandomSearch(), workers=workers)
    assert {test.value for test in caught.value.result.tests} <= {1}


def test_a_trial_that_stopped_early_is_no_sign_of_a_condition():
    def objective(trial):
        x = 1 / trial.suggest_int("n", 0, 2)
        return x + len(trial.suggest_categorical("word", ["a", "bb"]))

    assert read(objective, studied(objective, 12)).space == Space(n=Integer(0, 2), word=Choice(["a", "bb"]))


def test_a_trial_tells_the_seed_and_the_instance_and_keeps_reports_without_pruning():
    def objective(trial):
        x = trial.suggest_float("x", 0, 1)
        for step in range(3):
            trial.report(x + step, step)
            if trial.should_prune():
                raise optuna.TrialPruned
        trial.set_user_attr("sum", trial.number + trial.user_attrs.get("seed", 0))
        return x * trial.user_attrs.get("instance", 1)

    scenario = read(objective, studied(objective, 12))
    for test in tune(scenario.target, scenario.space, budget=20, seed=1, instances=[2, 3]).tests:
        x = test.params["x"]
        assert test.value == x * test.instance
        assert test.metrics["curve"] == [x, x + 1, x + 2] and test.metrics["sum"] == 2 * test.seed


@pytest.mark.skipif(not hasattr(optuna.Trial, "set_constraint"), reason="needs Optuna 5")
def test_directions_and_constraints_become_settings():
    def objective(trial):
        x = trial.suggest_float("x", 0, 1)
        trial.set_constraint("excess", x - 0.5)
        return x, x**0.5

    scenario = read(objective, studied(objective, 5, directions=["minimize", "maximize"]))
    result = tune(scenario.target, scenario.space, budget=60, seed=1, **scenario.settings)
    assert len(result.front) > 2 and all(one.params["x"] <= 0.5 for one in result.front)


class Shifted:
    def __init__(self, shift):
        self.shift = shift

    def __call__(self, trial):
        return abs(trial.suggest_float("x", -5, 5) - self.shift)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (Shifted(1), Shifted(2)),
        (lambda trial: trial.suggest_float("x", -5, 5), lambda trial: -trial.suggest_float("x", -5, 5)),
    ],
)
def test_a_study_resumes_unless_the_objective_has_changed(tmp_path, old, new):
    def run(objective, budget):
        scenario = read(objective, studied(objective, budget // 10))
        return tune(scenario.target, scenario.space, budget=budget, tuner=RandomSearch(), path=tmp_path)

    run(old, 20)
    assert len(run(old, 40).tests) == 40
    with pytest.raises(TuningError, match="changed"):
        run(new, 60)


def test_wrong_arguments_are_named():
    with pytest.raises(TuningError, match="no complete trial"):
        read(plain, optuna.create_study())
    with pytest.raises(TuningError, match="and then its Optuna study"):
        read(studied(plain, 1), plain)


def test_a_study_that_maximises_is_not_minimised():
    scenario = read(stepped, studied(stepped, 3, direction="maximize"))
    with pytest.raises(TuningError, match="maximises 'value', but this study would minimise"):
        tune(scenario.target, scenario.space, budget=30)
