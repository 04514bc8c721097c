import math

import numpy as np
import pytest

from tests.landscape.support import CUBE, own_noise, seed_noise
from tuning import CMAES, Choice, Integer, Real, Space, Study, TuningError, survey, tune

PLANE = Space(x=Real(0, 1), y=Real(0, 1))
PLACES = [{"x": x, "y": y} for x in (0.1, 0.4, 0.8) for y in (0.2, 0.5, 0.9)]


def bowl(params):
    return 4 * (params["x"] - 0.4) ** 2 + (params["y"] - 0.5) ** 2


def predictions(result):
    return np.array([result.landscape().predict(place).mean for place in PLACES])


@pytest.fixture(scope="module", params=[1, -1], ids=["minimised", "maximised"])
def signed(request):
    def target(params, seed):
        return request.param * (bowl(params) + 0.02 * own_noise(params, seed))

    return request.param, survey(target, PLANE, budget=120, seed=1, maximize=request.param < 0).landscape()


def test_predictions_have_the_users_sign_and_cover_the_truth(signed):
    sign, landscape = signed
    found = [(landscape.predict(place), sign * bowl(place)) for place in PLACES]
    assert all(abs(one.mean - truth) < 0.03 and one.high - one.low < 0.1 for one, truth in found)
    assert sum(one.low <= truth <= one.high for one, truth in found) >= 8


def test_effects_are_averaged_or_sliced(signed):
    sign, landscape = signed
    averaged, sliced = landscape.effect("x"), landscape.effect("x", {"x": 0, "y": 1})
    for effect, rest in ((averaged, 1 / 12), (sliced, 1 / 4)):
        assert effect.mean == pytest.approx(
            sign * (4 * (np.array(effect.values) - 0.4) ** 2 + rest), abs=0.06
        )
        assert (effect.low <= effect.mean).all() and (effect.mean <= effect.high).all()
    assert averaged.known.all()
    both = landscape.interaction("y", "x", "best")
    truth = [[sign * bowl({"x": x, "y": y}) for x in both.values[1]] for y in both.values[0]]
    assert both.mean == pytest.approx(np.array(truth), abs=0.1) and both.share < 0.01


def test_the_good_region_is_the_ellipse(signed):
    sign, landscape = signed
    region = landscape.good_region(0.16)
    assert region.limit == pytest.approx(sign * 0.16, abs=0.02)
    assert region.ranges["x"] == pytest.approx((0.2, 0.6), abs=0.03)
    assert region.extent["y"] == pytest.approx((0.1, 0.9), abs=0.05)
    assert region.jointly == pytest.approx(math.pi / 4, abs=0.1)
    heights = [bowl(params) for params in region.sample(200)]
    assert max(heights) < 0.17 and np.mean(heights) == pytest.approx(0.075, abs=0.015)  # uniform within it
    assert {"x": 0.4, "y": 0.5} in region and {"x": 0.7, "y": 0.5} not in region
    assert max(map(bowl, landscape.good_region(0).sample(2))) <= bowl(landscape.best) + 1e-9


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda landscape: landscape.effect("w"), "'w'.*x, y"),
        (lambda landscape: landscape.interaction("x", "w"), "'w'.*x, y"),
        (lambda landscape: landscape.predict({"x": 0, "y": 0, "w": 0}), "'w'.*x, y"),
        (lambda landscape: landscape.result.plot.effects("w"), "'w'.*x, y"),
        (lambda landscape: landscape.predict({"x": 0}), "no value for 'y'"),
        (lambda landscape: landscape.interaction("x", "x"), "different"),
        (lambda landscape: landscape.effect("x", "winner"), "'best'"),
        (lambda landscape: landscape.good_region(-1), "tolerance"),
        (lambda landscape: landscape.importance(scale="log"), "'model'"),
        (lambda landscape: landscape.importance(0.1), "good_region"),
    ],
)
def test_bad_questions_are_refused(signed, call, message):
    with pytest.raises(TuningError, match=message):
        call(signed[1])


@pytest.mark.parametrize("utility", ["mean", "median", 0.9])
def test_the_utility_of_skewed_values_is_the_one_asked_for(utility):
    def target(params, seed):
        return math.exp(6 * params["x"] + 0.8 * own_noise(params, seed))

    landscape = survey(target, Space(x=Real(0, 1)), budget=400, seed=1, utility=utility).landscape()
    logs = [math.log(landscape.predict({"x": x}).mean) - 6 * x for x in np.linspace(0.1, 0.9, 9)]
    factors = [test.value / math.exp(6 * test.params["x"]) for test in landscape.result.tests]
    expected = {"mean": np.mean(factors), "median": np.median(factors), 0.9: np.quantile(factors, 0.9)}
    assert np.mean(logs) == pytest.approx(math.log(expected[utility]), abs=0.1)


def test_shifts_by_seed_are_taken_out():
    result = survey(lambda p, seed: bowl(p) + 20 * seed_noise(p, seed), PLANE, budget=150, seed=1)
    assert np.ptp(predictions(result) - list(map(bowl, PLACES))) < 0.02
    at = result.landscape().predict(PLACES[0])
    assert at.high - at.low > 10  # twelve seeds say little of the level


def test_vectors_with_one_test_each_are_compared_across_many_instances():
    levels = np.random.default_rng(0).normal(0, 2, 200)

    def target(params, seed, instance):
        return levels[instance] + bowl(params) + 0.02 * own_noise(params, seed)

    result = tune(target, PLANE, budget=150, seed=1, instances=range(200), validation=10)
    assert np.std(predictions(result) - np.array(list(map(bowl, PLACES)))) < 0.075
    assert result.landscape().quality.explained > 0.9  # 0.5 if the finalists alone give the instances' levels


@pytest.mark.parametrize("kind", ["offsets", "factors"])
def test_instances_weigh_the_same(kind):
    def target(params, seed, instance):
        value = 1 + bowl(params) + 0.02 * own_noise(params, seed)
        return value + 100 * instance if kind == "offsets" else value * 10**instance

    result = survey(target, PLANE, budget=150, seed=1, instances=range(5))
    truth = 1 + np.array(list(map(bowl, PLACES)))
    assert predictions(result) == (
        pytest.approx(truth + 200, abs=0.05) if kind == "offsets" else pytest.approx(truth * 2222.2, rel=0.05)
    )


@pytest.mark.parametrize("bad", [None, 1e300])
def test_a_bad_stretch_is_no_part_of_the_good_region(bad):
    def target(params, seed):
        return bad if params["x"] > 0.75 else bowl(params) + 0.02 * own_noise(params, seed)

    landscape = survey(target, PLANE, budget=150, seed=1).landscape()
    assert next(iter(landscape.importance())) == "x"
    assert abs(landscape.predict({"x": 0.4, "y": 0.5}).mean) < 0.1
    assert all(params["x"] < 0.75 for params in landscape.good_region(0.3).sample(50))


def test_choices_conditions_log_scales_and_forbidden_vectors():
    space = Space(
        kind=Choice(["a", "b", None]), size=Integer(1, 1_000, log=True), pull=Real(0, 1, when={"kind": "b"})
    ).forbid(lambda params: params["kind"] is None and params["size"] > 100)

    def truth(params):
        return (math.log10(params["size"]) - 1) ** 2 + (params["kind"] != "a") + 2 * params.get("pull", 0)

    result = survey(lambda p, seed: truth(p) + 0.03 * own_noise(p, seed), space, budget=150, seed=1)
    landscape = result.landscape()
    for params in ({"kind": "a", "size": 10}, {"kind": "b", "size": 300, "pull": 0.8}):
        assert landscape.predict(params).mean == pytest.approx(truth(params), abs=0.1)
    for through in (None, "best"):  # the best does not use `pull`
        effect = landscape.effect("pull", through)
        assert effect.mean[-1] - effect.mean[0] == pytest.approx(2, abs=0.2)
    grid = landscape.interaction("kind", "size")
    assert grid.values[0] == ["a", "b", None]
    assert np.isnan(grid.mean).sum() == np.isnan(grid.mean[2]).sum() == sum(s > 100 for s in grid.values[1])
    region = landscape.good_region(0.5)
    assert region.ranges["kind"] == region.extent["kind"] == ["a"] and "pull" not in region.extent
    assert all(space.allows(params) and truth(params) < 0.6 for params in region.sample())


def test_far_from_a_crowd_of_tests_the_model_says_it_has_no_data():
    def target(params, seed):  # Without ripples, the model can be nearly as sure of a bowl's far corner.
        offsets = np.array([*params.values()]) - 0.3
        return (offsets**2 - 0.02 * np.cos(20 * offsets)).sum() + 0.01 * own_noise(params, seed)

    result = tune(target, CUBE, budget=400, seed=1, tuner=CMAES())
    near, far = map(result.landscape().predict, (result.best, dict.fromkeys(CUBE, 1.0)))
    assert near.known and not far.known and far.high - far.low > 5 * (near.high - near.low)
    assert "the truth may lie outside" in repr(far) and "95%" not in repr(far)


def test_without_a_value_there_is_no_landscape():
    with pytest.raises(TuningError, match="no test of this study has given a value"):
        Study(PLANE, budget=100).result().landscape()
