"""A failure has one price everywhere. `bench failures` measures the same over many seeds."""

import math
import random
import re
import shutil
import statistics
import warnings

import numpy as np
import pytest

from experiments.bench.failures import fragile_wins, regret
from tests.execution.support import posix
from tests.tuning.common import PLANE, bowl, distance, finish, noise
from tuning import (
    CMAES,
    REVAC,
    SPO,
    Choice,
    Command,
    NoisyKriging,
    RandomSearch,
    Real,
    Repeat,
    Space,
    Study,
    TuningError,
    compare,
    estimate,
    load,
    scan,
    survey,
    tune,
)

QUICK = {"tuner": RandomSearch(), "seed": 1}
MODES = Space(mode=Choice(["careful", "hasty"]))
TUNERS = [NoisyKriging(), CMAES(), REVAC(), SPO(), RandomSearch()]
every_tuner = pytest.mark.parametrize("tuner", TUNERS, ids=lambda tuner: type(tuner).__name__)


def hasty(params, seed):
    if params["mode"] == "hasty" and seed % 3 == 0:
        raise RuntimeError("gave up")
    return {"careful": 8, "hasty": 5}[params["mode"]] + seed % 7 / 10


@every_tuner
@pytest.mark.parametrize(
    ("by_seed", "priced", "sign"), [(True, False, 1), (False, False, -1), (True, True, -1)]
)
def test_a_choice_that_often_fails_loses(tuner, by_seed, priced, sign):
    assert not any(fragile_wins(tuner, seed, 200, 0.3, by_seed, priced, sign) for seed in (101, 102))


@every_tuner
def test_failures_that_strike_everywhere_leave_the_winner_near_the_optimum(tuner):
    assert np.median([regret(tuner, seed, 200, 0.05, False, False) for seed in (101, 102, 103)]) < 0.03


@every_tuner
def test_a_vector_that_cannot_solve_one_instance_of_many_loses(tuner):
    def target(params, seed, size):
        return None if size == 40 and params["x"] < 0.4 else size + params["x"] + 0.01 * noise(params, seed)

    result = tune(target, Space(x=Real(0, 1)), budget=350, instances=range(26, 41), tuner=tuner, seed=5)
    assert 0.4 <= result.best["x"] < 0.6


@every_tuner
def test_failures_are_avoided_when_all_successes_have_one_value(tuner):
    def target(params, seed):
        return None if random.Random(f"{params} {seed}").random() > params["x"] else 0.0

    assert tune(target, PLANE, budget=250, tuner=tuner, maximize=True, seed=2).best["x"] > 0.7


def test_the_summary_says_when_a_vector_lost_only_through_failures():
    result = tune(hasty, MODES, budget=150, estimator=Repeat(12), **QUICK)
    assert result.best == {"mode": "careful"}
    assert "lost only through failures, such as mode=hasty" in str(result) and "penalty" in str(result)
    worse = tune(lambda p, s: None if p["x"] > 0.8 else bowl(p, s), PLANE, budget=150, **QUICK)
    assert "failed" in str(worse) and "lost only" not in str(worse)


@pytest.mark.parametrize("sign", [1, -1])
def test_every_figure_counts_the_penalty(sign, tmp_path):
    options = {"penalty": sign * 60, "maximize": sign < 0, "defaults": {"mode": "hasty"}, "validation": 30}
    result = tune(lambda p, s: sign * hasty(p, s), MODES, budget=200, path=tmp_path, **options, **QUICK)
    ours, theirs = ([60 if t.value is None else sign * t.value for t in tests] for tests in result.checks)
    assert result.baseline.failures == theirs.count(60) > 0
    assert sign * result.baseline.mean == pytest.approx(statistics.mean(theirs))
    assert sign * result.baseline.worst == 60
    assert result.gain.mean == pytest.approx(statistics.mean(theirs) - statistics.mean(ours))
    assert result.gain.low > 0 and load(tmp_path).gain == result.gain
    assert f"counts as {sign * 60}, the penalty" in str(result)


def test_an_estimate_and_a_scan_count_the_penalty():
    plain, priced = (estimate(hasty, {"mode": "hasty"}, tests=40, seed=3, penalty=p) for p in (None, 45))
    share = plain.failures / 40
    assert priced.mean == pytest.approx((1 - share) * plain.mean + share * 45) and share > 0
    grid = scan(hasty, MODES, "mode", through={"mode": "hasty"}, tests=20, penalty=45, seed=1)
    assert grid.utility[1] > grid.utility[0]


@pytest.mark.skipif(not shutil.which("sh"), reason="needs a shell")
def test_a_tuned_time_counts_a_timeout_as_ten_times_the_cutoff():
    script = '[ "$0" = careful ] || [ $(($1 % 2)) = 0 ] || sleep 20'
    solver = Command(["sh", "-c", script, "{mode}", "{seed}"], measure="time")
    options = {"defaults": {"mode": "hasty"}, "validation": 6, "estimator": Repeat(4), "workers": 2}
    result = tune(solver, MODES, budget=28, timeout=0.4, **options, **QUICK)
    times = [4.0 if test.status == "timeout" else test.value for test in result.checks[1]]
    assert result.best == {"mode": "careful"} and 4.0 in times
    assert result.baseline.mean == pytest.approx(statistics.mean(times))
    assert "ten times the timeout (PAR10)" in str(result)


def validated(target, **options):
    """A study in which the winner is fine in the search, and `target` gives the validation's values."""
    study = Study(MODES, budget=120, defaults={"mode": "careful"}, validation=20, **options, **QUICK)
    while tests := study.ask():
        for test in tests:
            searching = test.phase == "search"
            study.tell(test, float(test.params["mode"] == "careful") if searching else target(test))
    return study.result()


def test_no_gain_is_claimed_for_a_winner_that_fails_more(tmp_path):
    result = validated(lambda t: 9 if t.params["mode"] == "careful" else None if t.seed % 4 == 0 else 2)
    text = str(result)
    assert result.gain.low == -math.inf and "Mean gain" not in text and "No gain is claimed" in text
    assert text.index("The winner failed") < text.index("Mean (95%")
    assert "Fails more often" in result.report(tmp_path / "report.html").read_text()


def test_defaults_that_fail_more_are_not_said_to_do_better():
    result = validated(lambda t: 9 if t.params["mode"] == "hasty" else None if t.seed % 4 == 0 else 2)
    assert result.gain.high == math.inf and "did better" not in str(result)


def test_an_instance_that_the_mean_leaves_out_is_named():
    def target(test):
        return None if (test.instance, test.params["mode"]) == ("vast", "hasty") else 1

    result = validated(target, instances=["tiny"], test_instances=["small", "vast"])
    assert result.estimate.lost_instances == 1 and "every test failed: vast" in str(result)
    assert "1 of the instances" in str(result.estimate)


def test_a_comparison_ranks_a_winner_that_fails_behind_one_that_does_not():
    def target(params, seed, instance):
        return None if instance == "new" and params["mode"] == "hasty" and seed % 2 else hasty(params, 1)

    options = {"instances": ["old"], "test_instances": ["new"], "defaults": {"mode": "careful"}}
    comparison = compare(target, MODES, {"random": RandomSearch()}, budget=40, repeats=3, seed=1, **options)
    assert "0 of the 3 winners scored better" in str(comparison)
    assert "ranked by their failures first" in str(comparison)


@pytest.mark.parametrize(
    ("old", "new", "slow", "refused"), [(5, 9, 1, False), (5, 9, 7, True), (9, 5, 7, True)]
)
def test_another_timeout_is_refused_where_a_test_would_have_ended_otherwise(
    old, new, slow, refused, tmp_path
):
    from tuning._base.records import Outcome

    def target(params, seed):
        seconds = slow if params["x"] > 0.7 else 1
        return Outcome(1.0, seconds=seconds) if seconds < old else Outcome(None, "timeout", "late", old)

    finish(Study(PLANE, budget=60, timeout=old, path=tmp_path, **QUICK), target)
    assert load(tmp_path).settings.timeout == old
    if refused:
        with pytest.raises(TuningError, match=f"timeout was {old} s and is now {new} s"):
            Study(PLANE, budget=90, timeout=new, path=tmp_path, **QUICK)
    Study(PLANE, budget=90, timeout=new, path=tmp_path, accept_changed_target=refused, **QUICK).close()
    assert load(tmp_path).settings.timeout == new


def test_the_cutoff_of_a_tuned_time_cannot_change(tmp_path):
    options = {"target": Command(["solver", "{x}"], measure="time"), "path": tmp_path, **QUICK}
    finish(Study(PLANE, budget=60, timeout=30, **options), bowl)
    with pytest.raises(TuningError, match="cutoff"):
        Study(PLANE, budget=90, timeout=60, **options)


def test_a_cause_cannot_steer_the_terminal():
    def target(params, seed):
        raise OSError("\x1b]0;title\x07 gone")

    with pytest.raises(TuningError) as stop:
        tune(target, PLANE, budget=60, **QUICK)
    for text in (str(stop.value), str(stop.value.result)):
        assert "gone" in text and "\x1b" not in text and "\x07" not in text


@every_tuner
def test_values_near_the_largest_float_are_told_apart(tuner):
    result = tune(lambda p, s: 1e280 * (0.01 + distance(p)), PLANE, budget=200, tuner=tuner, seed=1)
    assert distance(result.best) < 0.2
    assert result.believed == pytest.approx(result.estimate.mean)


def test_a_targets_strict_numerics_stay_its_own(tmp_path):
    def target(params, seed):
        seen.append(np.geterr()["under"])
        return np.array([bowl(params, seed)])  # as pymoo returns it

    seen = []
    with np.errstate(all="raise"), warnings.catch_warnings():
        warnings.simplefilter("error")
        result = tune(target, PLANE, budget=150, seed=1)
        result.report(tmp_path / "report.html")
    assert set(seen) == {"raise"} and result.tests == tune(bowl, PLANE, budget=150, seed=1).tests


def test_the_good_region_ends_where_tests_begin_to_fail():
    def target(params, seed):
        return (
            None if params["x"] > 0.6 and noise(params, -seed) > 0 else (params["x"] - 0.7) ** 2 + params["y"]
        )

    landscape = survey(target, PLANE, budget=200, seed=1).landscape()
    assert landscape.predict({"x": 0.5, "y": 0}).mean < min(
        landscape.predict({"x": x, "y": 0}).mean for x in (0.66, 0.7, 0.75, 0.8)
    )


def test_failures_that_differ_only_in_numbers_have_one_cause():
    def target(params, seed):
        if params["y"] > 0.7:
            raise OverflowError(f"reached {seed * 1e9:.3e} at {hex(seed)}, in generation -{seed % 97}")
        return None if params["y"] < 0.1 else params["x"]

    result = tune(target, PLANE, budget=200, tuner=RandomSearch(), seed=2)
    assert "The most common cause: OverflowError: reached" in str(result)


@posix
def test_a_programs_failures_are_told_apart_by_what_it_said():
    script = """case $0 in
      a) echo "cannot open plan$1.txt" >&2; exit 1;;
      b|c) printf 'ran out of %s nodes\\n  at solve\\n' $1 >&2; exit 1;;
      *) echo 4;;
    esac"""
    target, space = Command(["sh", "-c", script, "{mode}", "{seed}"]), Space(mode=Choice(list("abcd")))
    result = survey(target, space, budget=24, seed=1)
    assert re.search(
        r"cause: The program exited with status 1\. It said: ran out of \d+ nodes\n", f"{result}\n"
    )
