import numpy as np
import pytest
from scipy.stats import sobol_indices, uniform

import tuning
from experiments.sensitivity import FUNCTIONS
from tests.landscape.support import CUBE, own_noise, seed_noise
from tuning import CMAES, REVAC, SPO, Choice, Real, Space, TuningError, survey, tune


def assert_shares(known, result, allowed):
    shares = [result.landscape().importance()[name] for name in known.space]
    assert [share.main for share in shares] == pytest.approx(known.main, abs=allowed)
    assert [share.total for share in shares] == pytest.approx(known.total, abs=allowed)
    assert shares[-1].total < 0.05


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_closed_forms_agree_with_scipy(name):
    known = FUNCTIONS[name]()
    ranges = [uniform(p.low, p.high - p.low) for p in known.space.values()]
    found = sobol_indices(
        func=lambda x: np.array([known.function(*point[:-1]) for point in x.T]), n=2_048, dists=ranges, rng=1
    )
    assert found.first_order == pytest.approx(known.main, abs=0.02)
    assert found.total_order == pytest.approx(known.total, abs=0.02)


def test_a_survey_gives_ishigamis_shares_and_its_interaction():
    known = FUNCTIONS["ishigami"]()
    result = survey(known.target, known.space, budget=300, seed=1)
    assert_shares(known, result, 0.05)
    landscape = result.landscape()
    assert landscape.pairs(1) == [("a", "c")]
    assert landscape.joint_share("a", "c")[0] == pytest.approx(known.total[2], abs=0.05)
    assert landscape.joint_share("a", "b")[0] < 0.02
    assert landscape.importance().scale == landscape.quality.scale == "the values"


@pytest.mark.parametrize(("name", "tuner"), [("bowl", CMAES()), ("saddle", REVAC())])
def test_crowded_tests_give_the_shares(name, tuner):
    known = FUNCTIONS[name]()
    result = tune(known.target, known.space, budget=600, seed=1, tuner=tuner)
    assert_shares(known, result, 0.1)
    relevances = [share.relevance for share in result.landscape().importance().values()]
    assert sum(relevances) == pytest.approx(1) if name == "saddle" else set(relevances) == {None}


NOISES = {
    "own": own_noise,
    "seed": seed_noise,
    "both": lambda params, seed: seed_noise(params, seed) + 0.5 * own_noise(params, seed),
    "skewed": lambda params, seed: np.exp(2 * own_noise(params, seed)),
}


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("tuner", [CMAES(), SPO(), "survey"], ids=str)
def test_pure_noise_shows_nothing(noise, tuner):
    if tuner == "survey":
        result = survey(NOISES[noise], CUBE, budget=100, seed=1)
    else:
        result = tune(NOISES[noise], CUBE, budget=150, seed=1, tuner=tuner)
    landscape = result.landscape()
    assert not landscape.found
    assert {share.total for share in landscape.importance().values()} == {0}
    for answer in (landscape, landscape.importance(), landscape.good_region(0.1)):
        assert "Nothing was found" in str(answer)
    effect = landscape.effect("x")
    assert np.ptp(effect.mean) == 0 and not effect.known.any()


def test_shares_are_of_the_users_values_even_where_the_model_takes_logarithms():
    def target(params, seed):
        return np.exp(3 * params["x"] + 3 * params["y"] + 0.05 * own_noise(params, seed))

    landscape = survey(target, CUBE, budget=120, seed=1).landscape()
    assert "logarithm" in landscape.quality.scale
    relative = (np.exp(6) - 1) / 6 / ((np.exp(3) - 1) / 3) ** 2 - 1  # one factor's variance over its mean^2
    assert landscape.importance()["x"].main == pytest.approx(1 / (2 + relative), abs=0.04)
    on_logs = landscape.importance(scale="model")
    assert on_logs["x"].main == pytest.approx(0.5, abs=0.04) and on_logs.scale == landscape.quality.scale


def test_in_a_tiny_space_repeats_are_evidence_enough():
    def target(params, seed):
        return 2 * params["p"] + params["q"] + 0.2 * own_noise(params, seed)

    space = Space(p=Choice([False, True]), q=Choice([False, True]))
    shares = survey(target, space, budget=80, seed=1).landscape().importance()
    assert [shares["p"].main, shares["q"].main] == pytest.approx([0.8, 0.2], abs=0.06)


def test_where_the_good_region_is_flat_nothing_matters_within_it():
    space = Space(p=Choice([0, 1]), dummy=Choice(["a", "b", "c"]))
    landscape = survey(
        lambda p, seed: p["p"] + 0.1 * own_noise(p, seed), space, budget=90, seed=1
    ).landscape()
    assert landscape.found and not landscape.importance(landscape.good_region(0.5)).found


def test_within_the_good_region_a_parameter_can_matter_more():
    def target(params, seed):
        return 50 * max(0, params["x"] - 0.5) ** 2 + params["y"] + 0.01 * own_noise(params, seed)

    landscape = survey(target, Space(x=Real(0, 1), y=Real(0, 1)), budget=120, seed=1).landscape()
    assert list(landscape.importance()) == ["x", "y"]
    assert list(landscape.importance(landscape.good_region(0.5))) == ["y", "x"]
    with pytest.raises(TuningError, match=r"'w'.*x, y"):
        landscape.importance()["w"]
    assert "w" not in landscape.importance()


def test_a_stored_study_has_the_same_landscape(tmp_path):
    known = FUNCTIONS["bowl"]()
    result = tune(known.target, known.space, budget=200, seed=1, tuner=tuning.RandomSearch(), path=tmp_path)
    assert result.landscape().found
    assert tuning.load(tmp_path).landscape().importance() == result.landscape().importance()
