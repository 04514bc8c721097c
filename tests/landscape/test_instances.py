"""Predictions for one instance."""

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
