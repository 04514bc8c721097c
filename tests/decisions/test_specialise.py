import json
import random
from pathlib import Path

import pandas
import pytest

from experiments.bench import specialise as bench
from tuning import Real, Space, TuningError, specialise, tune

SPACE, TRAIN, UNSEEN = Space(x=Real(0, 1), y=Real(0, 1)), range(0, 60, 2), range(1, 60, 2)
ASLIB = Path(__file__).parents[3] / "shared" / "aslib"
calls = []


def two_kinds(params, seed, size):
    calls.append(size)
    noise = random.Random(f"{params}{seed}").lognormvariate(0, 0.1)
    return (1 + 5 * (params["x"] - (0.2 if size < 30 else 0.8)) ** 2 + (params["y"] - 0.5) ** 2) * noise


def one_kind(params, seed, size):
    return size + two_kinds(params, seed, 0)


def features(size):
    return {"size": size + 0.5, "idle": size * 7 % 11, "colour": "red" if size % 3 else "blue"}


@pytest.fixture(scope="module")
def result():
    return tune(two_kinds, SPACE, budget=120, instances=TRAIN, test_instances=UNSEEN, seed=1)


@pytest.fixture(scope="module")
def choice(result):
    return specialise(two_kinds, result, budget=400, features=features, seed=1)


def test_two_kinds_get_two_vectors(result, choice):
    assert choice.pays is True and "Specialising pays" in str(choice)
    assert choice.params_for(-5)["x"] < 0.35 and choice.params_for(500)["x"] > 0.65
    assert choice.rule.tree.feature == "size" and 28 < choice.rule.tree.test < 31
    assert {test.instance for test in choice.validation} == set(UNSEEN)
    assert 0.15 < choice.gain.relative.value < 0.45


def test_the_exports_choose_as_the_rule_does(choice):
    module, data = {}, json.loads(choice.to_json())
    exec(choice.to_python(), module)
    for size in range(60):
        node, own = data["rule"], features(size)
        while "vector" not in node:
            value = own[node["feature"]]
            node = node[
                "then" if (value in node["in"] if "in" in node else value <= node["at_most"]) else "else"
            ]
        assert module["params_for"](own) == data["vectors"][node["vector"]] == choice.params_for(size)


def test_groups_keep_their_names_and_the_budget_holds(result, tmp_path):
    names = {size: 'it\'s "small"\n' if size < 30 else "large" for size in range(60)}
    calls.clear()
    choice = specialise(two_kinds, result, budget=300, groups=names, path=tmp_path)
    assert 290 <= len(calls) == len(choice.tests) <= 300
    module = {}
    exec(choice.to_python(), module)
    assert module["params_for"](names[0]) == choice.params_for(0) != choice.params_for(59)
    calls.clear()
    assert specialise(two_kinds, result, budget=300, groups=names, path=tmp_path).rule == choice.rule
    assert len(calls) <= 3


def test_a_better_single_vector_is_no_specialisation(result):
    """The study's winner lies between the two kinds, so it is poor for this target."""
    choice = specialise(one_kind, result, budget=400, groups=lambda size: size < 30, seed=1)
    assert choice.pays is False and "One vector is enough" in str(choice)
    assert choice.params_for(1) == choice.params_for(59) != result.best and choice.gain.low > 0


def test_tables_give_the_same_rule_as_the_function(result, choice, tmp_path):
    frame = pandas.DataFrame([features(size) for size in range(60)])
    frame.to_csv(tmp_path / "plain.csv")
    frame.to_csv(tmp_path / "excel.csv", sep=";", decimal=",", encoding="utf-8-sig", lineterminator="\r\n")
    moved = frame.assign(Instance=frame.index)[::-1].reset_index(drop=True)
    for table in (moved, tmp_path / "plain.csv", tmp_path / "excel.csv"):
        assert specialise(two_kinds, result, budget=400, features=table, seed=1).rule == choice.rule


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("instance,size\n" + "".join(f"{n},{n}\n" for n in range(59)), "no entry for the instance 59"),
        (
            "instance,size\n0,\n" + "".join(f"{n},{n}\n" for n in range(1, 60)),
            "'size' has no value for the instance 0",
        ),
        ("instance,size\n,1\n,2\n", "line 2: the column of instances is empty"),
        ("instance,size\n0,NA\n" + "".join(f"{n},{n}\n" for n in range(1, 60)), "'size' has no value"),
        ("instance,size\n" + "".join(f"{n},1\n" for n in range(60)), "same features"),
        ("instance,size\n0,1\n0,2\n", "line 3: the instance 0 has other features"),
        ("instance,a,a\n0,1,2\n", "two columns named 'a'"),
        ("instance\n0\n", "a named column for each feature"),
        (",\n", "a named column for each feature"),
    ],
)
def test_bad_features_are_refused_before_any_test(result, text, words, tmp_path):
    (tmp_path / "features.csv").write_text(text)
    calls.clear()
    with pytest.raises(TuningError, match=words):
        specialise(two_kinds, result, budget=400, features=tmp_path / "features.csv")
    assert not calls


def test_wrong_arguments_are_named(result):
    for options, words in (
        ({}, "either groups or features"),
        ({"groups": lambda size: size.kind}, "groups failed on the instance 0, with AttributeError"),
        ({"groups": lambda size: "all"}, "same group"),
        ({"groups": lambda size: [size]}, "a name or a number"),
    ):
        with pytest.raises(TuningError, match=words):
            specialise(two_kinds, result, budget=400, **options)


@pytest.mark.skipif(not ASLIB.is_dir(), reason="It needs ASlib's run times.")
def test_the_rule_beats_the_winner_on_measured_times():
    choice, ratio = bench.measured(ASLIB, seed=1)
    assert ratio < 0.95 and len(choice.tests) <= 2_500
