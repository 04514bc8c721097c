import random
import statistics
import subprocess
import sys
import time

import pytest

from tests.comparison.support import PAIR, SPACE, Breaks, Logged, Within, bowl, figures, small
from tuning import (
    CMAES,
    SPO,
    Choice,
    Contest,
    Interrupted,
    RandomSearch,
    Real,
    Repeat,
    Space,
    TuningError,
    load,
    tune,
)
from tuning.comparison.scoring import Box


def test_a_repeat_is_the_study_that_tune_would_run():
    for trial in small().repeats:
        estimator = Repeat(1) if trial.variant == "one" else None
        alone = tune(
            bowl, SPACE, budget=40, seed=trial.seed, tuner=RandomSearch(), estimator=estimator, validation=0
        )
        assert (trial.best, trial.believed, trial.searched) == (alone.best, alone.believed, 40)
        for spent, utility in trial.curve.items():
            params = [incumbent.params for incumbent in alone.incumbents if incumbent.tests <= spent][-1]
            seeds = [test.seed for test in trial.scored if test.params == trial.best][:10]
            assert utility == pytest.approx(statistics.mean(bowl(params, seed) for seed in seeds))
        assert max(trial.curve) == 40


def test_variants_share_repeat_seeds_and_winners_share_fresh_tests(tmp_path):
    target = Logged()
    comparison = small(target, path=tmp_path, checkpoints=0, defaults={"x": 0.9})
    seeds = [[trial.seed for trial in comparison.finished(name)] for name in PAIR]
    assert seeds[0] == seeds[1] and len(set(seeds[0])) == 3
    first, second = ([test.seed for test in comparison.repeats[0].scored[n : n + 12]] for n in (0, 12))
    searched = {test.seed for trial in comparison.repeats for test in load(trial.path).tests}
    assert len({*first, *second} - searched) == 24
    for trial in comparison.repeats:
        assert trial.utility == pytest.approx(statistics.mean(bowl(trial.best, seed) for seed in first))
        assert trial.rescored == pytest.approx(statistics.mean(bowl(trial.best, seed) for seed in second))
    assert comparison.baseline.utility == pytest.approx(statistics.mean(bowl({"x": 0.9}, s) for s in first))
    assert len(target.calls) == 6 * (40 + 12 + 12) + 12


@pytest.mark.parametrize("sign", [1, -1])
def test_the_measures_are_in_the_users_sign(sign):
    variants = {"poor": Within(0.6, 0.9), "good": Within(0.1, 0.4)}
    comparison = small(lambda p, seed: sign * p["x"], variants, repeats=10, scoring=1, maximize=sign < 0)
    poor, good = comparison.to_rows()
    xs = sorted(trial.best["x"] for trial in comparison.finished("good"))
    lower, median, upper = statistics.quantiles(xs, method="inclusive")
    expected = {"Median": median, "Mean": statistics.mean(xs), "Best": xs[0], "Worst": xs[-1]}
    assert {key: sign * good[key] for key in expected} == pytest.approx(expected)
    assert good["Spread"] == pytest.approx(upper - lower)
    assert sorted([sign * good["95% low"], sign * good["95% high"]]) == [xs[1], xs[8]]  # the sign test's
    assert (good["In box"], poor["In box"]) == (1, 0)
    assert comparison.tables["best"].rows[-1][-1] == pytest.approx(xs[-1] - xs[0])
    assert "good beats poor." in str(comparison)


def test_it_says_when_it_cannot_tell():
    assert "cannot be told apart by these repeats" in str(small(lambda p, seed: 1.0, repeats=4))
    assert "so few repeats" in str(small(variants={"a": Within(0.3, 0.31), "b": Within(0.9, 1)}))


def test_a_search_of_noise_is_flattered():
    comparison = small(lambda p, seed: random.Random(f"{seed} {p}").gauss(0, 1), repeats=8, scoring=30)
    row = comparison.tables["beliefs"].to_rows()[1]
    assert row["Believed"] < -0.5 < row["Fresh"] < 0.5
    assert row["Flattered"] > 0.8


def test_the_tuners_cpu_leaves_out_the_targets():
    def burn(seconds):
        end = time.process_time() + seconds
        while time.process_time() < end:
            pass

    class Pondering:
        def propose(self, search):
            return burn(0.1) if search.steps else Contest([[0.5]])

    variants = {"quick": (Within(0, 1), Repeat(1)), "slow": (Pondering(), Repeat(1))}
    comparison = small(lambda p, seed: burn(0.02) or 1, variants, repeats=2, scoring=1)
    quick, slow = (row[-1] for row in comparison.tables["costs"].rows)
    assert quick < 0.1 <= slow


def test_winners_are_scored_on_the_test_instances_with_equal_weight():
    comparison = small(
        lambda p, seed, offset: p["x"] + offset, instances=[0, 1], test_instances=[100, 400], scoring=5
    )
    assert [t.utility - t.best["x"] for t in comparison.repeats] == pytest.approx([250] * 6)


def test_a_quantile_can_be_the_utility():
    trial = small(utility="median", checkpoints=0).repeats[0]
    assert trial.utility == pytest.approx(statistics.median(test.value for test in trial.scored[:12]))


def test_the_box_knows_choices_and_inactive_parameters():
    space = Space(
        kind=Choice(["a", "b", "c", "d"]),
        level=Choice(["low", "mid", "high", "top"], ordered=True),
        rate=Real(1e-4, 1, log=True, when={"kind": ["a"]}),
    )
    best = [{"kind": "a", "level": "low", "rate": 1e-3}, {"kind": "a", "level": "low", "rate": 1e-2}]
    assert not Box(space, best).holds({"kind": "c", "level": "low"}, "rate")
    box = Box(space, [*best, {"kind": "c", "level": "high"}])
    assert [box.share(name) for name in space] == pytest.approx([0.5, 0.75, 0.25])
    assert box.holds({"kind": "c", "level": "mid"}) and box.holds({"kind": "a", "level": "mid", "rate": 5e-3})
    assert not box.holds({"kind": "b", "level": "mid"}) and not box.holds({"kind": "c", "level": "top"})
    assert not box.holds({"kind": "a", "level": "mid", "rate": 0.1})


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"variants": {}}, "variants is empty"),
        ({"variants": [("a", CMAES()), ("a ", SPO())]}, "duplicate name 'a '"),
        ({"variants": [CMAES(), SPO()]}, "must be a dict"),
        ({"variants": {" ": CMAES()}}, "name must be text"),
        ({"variants": {"a": CMAES}}, "Variant 'a': tuner must be"),
        ({"variants": {"a": (Repeat(2), CMAES())}}, "Variant 'a': tuner must be"),
        ({"variants": PAIR | {"big": SPO(initial=60)}}, "Variant 'big': A budget of 40 is too small"),
        ({"variants": {"Defaults": SPO()}, "defaults": {"x": 0}}, "is taken"),
        ({"repeats": 1}, "repeats must be at least 2"),
        ({"repeats": 10**9}, "repeats must be at most"),
        ({"scoring": 0}, "scoring must be at least 1"),
        ({"defaults": {"x": 2}}, "outside the space"),
        ({"workers": 0}, "workers"),
        ({"repeat": 3}, "Did you mean 'repeats'"),
    ],
)
def test_bad_arguments_are_refused_before_any_test(changes, message, tmp_path):
    target = Logged()
    with pytest.raises(TuningError, match=message):
        small(target, path=tmp_path / "stored", **changes)
    assert not target.calls and not (tmp_path / "stored").exists()


@pytest.mark.parametrize(
    ("workers", "cause"), [(1, "ZeroDivisionError: no luck"), (2, "exited with status 3")]
)
def test_a_failed_repeat_is_shown_and_loses_no_other(workers, cause):
    sound = small(variants={"breaks": RandomSearch(), **PAIR})
    variants = {"breaks": Breaks(sound.finished("breaks")[1].seed, fatally=workers > 1), **PAIR}
    comparison = small(variants=variants, workers=workers)
    (failed,) = comparison.failures
    assert (failed.variant, failed.number, failed.utility) == ("breaks", 2, None)
    assert [t for t in comparison.repeats if t != failed] == [
        t for t in sound.repeats if t.seed != failed.seed or t.variant != "breaks"
    ]
    assert comparison.to_rows()[0]["Failed"] == 1
    assert "breaks failed in repeat 2" in str(comparison) and cause in str(comparison)


@pytest.mark.parametrize("sign", [1, -1])
def test_failed_scoring_tests_do_not_flatter_a_winner(sign):
    def target(params, seed, instance):
        if params["x"] > 0.5 or instance == "known":
            return sign * (seed % 10)
        return sign * (seed % 10 + 0.1) if seed % 10 < 5 else None  # a little worse, and gives up when hard

    variants = {"steady": Within(0.6, 1), "quitter": Within(0, 0.4)}
    options = {"maximize": sign < 0, "scoring": 40, "instances": ["known"], "test_instances": ["new"]}
    for penalty, value in ((None, 9), (sign * 100, 100)):
        comparison = small(target, variants, penalty=penalty, **options)
        trial = comparison.finished("quitter")[0]
        values = [value if t.value is None else sign * t.value for t in trial.scored[:40]]
        assert sign * trial.utility == pytest.approx(statistics.mean(values))
        assert trial.failures == values.count(value) > 0
        assert comparison.best_found[0].variant == "steady"
        assert "tests that score the winners failed" in str(comparison)


def test_a_target_that_always_fails_raises_its_cause():
    with pytest.raises(TuningError, match=r"(?s)Every repeat failed.*KeyError"):
        small(lambda params, seed: params["y"])


def test_ctrl_c_keeps_the_finished_repeats():
    with pytest.raises(Interrupted) as stop:
        small(Logged(stop=200))
    kept = stop.value.result
    assert len(kept.repeats) == 3 and "Each repeat" in str(kept)
    assert figures(kept)["repeats"] == figures(small())["repeats"][:3]


def test_importing_is_light():
    code = "import sys, tuning.comparison; sys.exit(bool({'matplotlib', 'scipy.stats'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
