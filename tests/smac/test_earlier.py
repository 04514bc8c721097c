"""`earlier=` with SMAC3's runhistory.json, and with the columns of Ray Tune and scikit-learn."""

import json

import numpy as np
import pytest

from tests.smac.conftest import CORPUS
from tuning import Choice, Real, Space, Study, TuningError, pcs
from tuning.core.earlier import Row

SPACE = Space(kind=Choice(["a", "b"]), time=Real(0, 1, when={"kind": "b"}))
CONFIGS = {"1": {"kind": "a"}, "2": {"kind": "b", "time": 0.5}}
NUMBERS = {"RUNNING": 0, "SUCCESS": 1, "CRASHED": 2, "TIMEOUT": 3}
TRIALS = [  # configuration, instance, seed, budget, cost, time, status
    (1, "p", 11, 9, 0.25, 2.0, "SUCCESS"),
    (2, "q", 12, 9, 2147483647, 0.1, "CRASHED"),
    (2, "p", 13, 9, 50, 3.0, "TIMEOUT"),
    (2, "p", 14, 9, 2147483647, 0.0, "RUNNING"),
    (2, "p", 15, 3, 0.01, 0.2, "SUCCESS"),
]
NAMES = ("config_id", "instance", "seed", "budget", "cost", "time", "status")
VERSIONS = {
    "1.4": lambda *one: [one[:4], [*one[4:6], {"__enum__": f"StatusType.{one[6]}"}, 0, 0, {}]],
    "2.0": lambda *one: [*one[:6], NUMBERS[one[6]], 0, 0, {}],
    "2.3": lambda *one: dict(zip(NAMES, [*one[:6], NUMBERS[one[6]]], strict=True), cpu_time=0),
}


def read(source, space=SPACE, **keywords):
    return Study(space, budget=100, earlier=source, **keywords).history.earlier


@pytest.mark.parametrize("version", VERSIONS)
def test_each_version_gives_the_finished_trials_of_full_length(write, version):
    data = [VERSIONS[version](*trial) for trial in TRIALS]
    file = write("run/runhistory.json", json.dumps({"data": data, "configs": CONFIGS}))
    first, second = CONFIGS.values()
    found = read(file.parent, instances=["p", "q"])
    assert found.rows == [Row(first, 0.25, 0, 11), Row(second, None, 1, 12), Row(second, None, 0, 13)]
    assert found.unused == {"had not finished": 1, "ran on less than SMAC's highest budget": 1}
    timed = read(file, instances=["p", "q"], objective="time", timeout=5).rows
    assert [(row.value, row.is_bound) for row in timed] == [(2, False), (None, False), (3, True)]
    with pytest.raises(TuningError, match="SMAC minimised"):
        read(file, maximize=True)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("{", "not valid JSON"),
        ("[1]", "no runhistory.json"),
        ('{"data": [[1, null, 0, null, 1, 1, 1]], "configs": {}}', "no runhistory.json"),
        ('{"data": [[1, null, 0, null, [1, 2], 1, 1]], "configs": {"1": {}}}', "several objectives"),
    ],
)
def test_other_json_is_refused(write, text, words):
    with pytest.raises(TuningError, match=words):
        read(write("other.json", text))


@pytest.mark.skipif(not CORPUS.is_dir(), reason="the SMAC corpus is not here")
@pytest.mark.parametrize(
    ("version", "cost", "size"), [(1, 0.2376681614349776, 9), (2, 0.2152466367713004, 50)]
)
def test_public_runhistories(version, cost, size):
    run = CORPUS / f"automl+DeepCAVE/logs/SMAC3v{version}/mlp/run_1"
    found = read(run / "runhistory.json", pcs.read(run / "configspace.json").space)
    assert (len(found.rows), found.unused) == (20, {})
    assert (found.rows[0].value, found.rows[0].params["batch_size"]) == (cost, size)


def test_columns_of_ray_and_scikit_learn(write):
    rows = [Row({"kind": "a"}, 0.75), Row({"kind": "b", "time": 0.5}, 0.25)]
    ray = write("ray.csv", "loss,time,done,config/kind,config/time\n0.75,9,True,a,\n0.25,9,True,b,0.5\n")
    assert read(ray, objective="loss").rows == rows
    results = {
        "param_kind": np.ma.array(["a", "b"], dtype=object),
        "param_time": np.ma.array([0, 0.5], mask=[True, False]),
        "params": [row.params for row in rows],
        "mean_test_score": np.array([0.75, 0.25]),
    }
    assert read(results, maximize=True).rows == rows
    with pytest.raises(TuningError, match="no column `value`"):  # A score is never minimised.
        read(results)
