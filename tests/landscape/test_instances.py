"""Predictions for one instance."""

import itertools
import math
from pathlib import Path

import numpy as np
import pytest

from tests.landscape.support import own_noise
from tuning import Real, Space, TuningError, load, survey

SIZES = {Path("small"): 1, Path("medium"): 5, Path("large"): 40}


def test_each_instance_has_its_own_prediction_and_their_mean_is_the_utility(tmp_path):
    def target(params, seed, instance):
        return SIZES[instance] * math.exp(2 * params["x"] + 0.1 * own_noise(params, seed))

    survey(target, Space(x=Real(0, 1)), budget=90, seed=1, instances=list(SIZES), path=tmp_path / "study")
    landscape = load(tmp_path / "study").landscape()
    predictions = [landscape.predict({"x": 0.5}, instance) for instance in SIZES]
    for prediction, size in zip(predictions, SIZES.values(), strict=True):
        assert prediction.mean == pytest.approx(size * math.e, rel=0.1)
        assert prediction.low < size * math.e < prediction.high
    assert np.mean([one.mean for one in predictions]) == pytest.approx(landscape.predict({"x": 0.5}).mean)
    with pytest.raises(TuningError, match="no test on the instance 'huge'"):
        landscape.predict({"x": 0.5}, "huge")


def test_instances_that_want_other_vectors_show_it():
    def target(params, seed, optimum):
        return 1 + 4 * (params["x"] - optimum) ** 2 + 0.02 * own_noise(params, seed)

    landscape = survey(target, Space(x=Real(0, 1)), budget=60, seed=1, instances=[0.2, 0.8]).landscape()
    for x, optimum in itertools.product([0.2, 0.8], repeat=2):
        assert landscape.predict({"x": x}, optimum).mean == pytest.approx(
            1 + 4 * (x - optimum) ** 2, abs=0.05
        )
    assert landscape.predict({"x": 0.2}).mean == pytest.approx(1.72, abs=0.05)
