"""Starting vectors and earlier tests in a study. `bench earlier` measures their worth over many seeds."""

import random
import shutil

import pytest

from experiments import suite
from experiments.bench import earlier as bench
from tuning import CMAES, REVAC, SPO, NoisyKriging, RandomSearch, Real, Space, Study, TuningError, load, tune

SPACE = Space({name: Real(0, 1) for name in "abcde"})
TUNERS = [NoisyKriging(), CMAES(), REVAC(), SPO(), RandomSearch()]
QUICK = {"seed": 1, "progress": False}


def cost(params, centre=0.8):
    return sum((value - centre) ** 2 for value in params.values())


def target(params, seed):
    return cost(params) + random.Random(f"{seed} {params}").gauss(0, 0.003)


def rows(value, count=150):
    rng = random.Random(0)
    vectors = [{name: rng.random() for name in SPACE} for _ in range(count)]
    return [vector | {"value": value(vector)} for vector in vectors]


@pytest.mark.parametrize("tuner", TUNERS, ids=repr)
@pytest.mark.parametrize("budget", [{"budget": 90}, {"compute_time": 90}], ids=str)
def test_starting_vectors_come_first_exactly_and_are_not_lost(tuner, budget):
    def timed(params, seed):
        return {"value": target(params, seed), "time": 1}

    start = [dict.fromkeys(SPACE, value) for value in (0.1, 0.81, 1 / 3)]
    result = tune(timed, SPACE, start=start, tuner=tuner, **budget, **QUICK)
    assert [test.params for test in result.tests[:3]] == start and cost(result.best) < 0.01


def test_a_start_that_fails_or_is_added_on_a_resume_is_handled(tmp_path):
    def fragile(params, seed):
        return None if params["a"] == 0 else target(params, seed)

    options, good = {"tuner": RandomSearch(), "path": tmp_path, **QUICK}, dict.fromkeys(SPACE, 0.8)
    assert tune(fragile, SPACE, budget=60, start=good | {"a": 0}, **options).best["a"] > 0
    assert tune(fragile, SPACE, budget=150, start=[good], **options).best == good


@pytest.mark.parametrize(
    ("start", "message"),
    [
        ([{"a": 2}], r"start\[0\]"),
        ("abc", "list of dicts"),
        ([dict.fromkeys(SPACE, k / 99) for k in range(99)], "minimum is"),
    ],
)
def test_a_bad_start_is_refused(start, message):
    with pytest.raises(TuningError, match=message):
        Study(SPACE, budget=50, start=start)


@pytest.mark.parametrize("scale", [1, 1e6])
def test_earlier_rows_guide_the_search_in_any_unit(scale):
    cold = tune(target, SPACE, budget=24, **QUICK)
    warm = tune(target, SPACE, budget=24, earlier=rows(lambda vector: scale * (cost(vector) - 5)), **QUICK)
    assert cost(warm.best) < cost(cold.best) / 2 and len(warm.tests) <= 24
    assert warm.estimate.mean == pytest.approx(cost(warm.best), abs=0.01) and "150 of 150 earlier" in str(
        warm
    )


@pytest.mark.parametrize("tuner", [NoisyKriging(), CMAES()], ids=repr)
def test_fresh_tests_overrule_misleading_rows(tuner):
    budget = 90 if tuner == NoisyKriging() else 500
    result = tune(
        target, SPACE, budget=budget, tuner=tuner, earlier=rows(lambda v: cost(v, 0.1) - 9), **QUICK
    )
    assert cost(result.best) < 0.08


def test_the_journal_stands_without_its_source_and_validation_has_seeds_of_its_own(tmp_path):
    old, new, options = tmp_path / "old", tmp_path / "new", {"tuner": RandomSearch(), **QUICK}
    first = tune(target, SPACE, budget=40, path=old, **options)
    wider = Space(dict(SPACE) | {"a": Real(0, 2)})
    with pytest.raises(TuningError, match=f'earlier="{old}", path="{old}-2"'):
        tune(target, wider, budget=40, path=old, **options)
    with pytest.raises(TuningError, match="both name"):
        tune(target, wider, budget=40, path=old, earlier=[old], **options)
    second = tune(target, wider, budget=40, path=new, earlier=old, **options)
    assert not {test.seed for test in second.tests} & {test.seed for test in first.tests}
    tune(target, wider, budget=60, path=new, earlier=old, **options)
    shutil.rmtree(old)
    assert tune(target, wider, budget=80, path=new, earlier=old, **options).finished
    assert len(load(new).history.earlier.rows) == len(first.tests)
    with pytest.raises(TuningError, match="typo"):
        tune(target, wider, budget=90, path=new, earlier=[old, tmp_path / "typo.csv"], **options)


def test_the_benchmark_halves_ranges_on_their_own_scale():
    half = bench.halved(Space(rate=Real(1e-4, 1, log=True), size=Real(0, 8)), random.Random(1))
    assert half["rate"].high / half["rate"].low == pytest.approx(100)
    assert half["size"].high - half["size"].low == pytest.approx(4)
    task = suite.Task("bowl", target, SPACE, runs=5)
    assert set(bench.scores(task, 20, 1)) == {"cold", "half", "misleading"}
