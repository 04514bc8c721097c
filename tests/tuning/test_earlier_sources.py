"""What `earlier=` makes of each source."""

import csv
import dataclasses
import sys
from collections import Counter
from pathlib import Path

import optuna
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.tuning.common import PLANE, finish
from tuning import Choice, Integer, RandomSearch, Real, Repeat, Space, Study, TuningError, load, tune
from tuning._base.files import write_csv
from tuning.api.earlier import read_for_study, spreadsheets, tables
from tuning.core.earlier import Row

STORED = Path(__file__).parent / "stored"
QUICK = {"tuner": RandomSearch(), "estimator": Repeat(1), "seed": 1}
SPACE = Space(
    rate=Real(0, 1),
    size=Integer(1, 5000),
    kind=Choice(["rand", "best"]),
    pull=Real(0, 1, when={"kind": "best"}),
    elite=Choice([True, False]),
)
CLEAN = "rate,size,kind,pull,elite,value\n0.25,12,rand,,True,1234.5\n0.5,1500,best,0.125,False,-1.234\n"
ROWS = [
    Row({"rate": 0.25, "size": 12, "kind": "rand", "elite": True}, 1234.5),
    Row({"rate": 0.5, "size": 1500, "kind": "best", "pull": 0.125, "elite": False}, -1.234),
]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def read(source, settings, defaults=None):
    return read_for_study(source, settings, defaults, None)


def settings_of(space, **keywords):
    return Study(space, budget=100, **QUICK | keywords).history.settings


def study_of(space, target=lambda params, seed, *instance: seed % 97, budget=30, **keywords):
    return finish(Study(space, budget=budget, **QUICK | keywords), target)


def exported(result, file):
    rows = result.to_rows()
    with file.open("w", newline="", encoding="utf-8") as stream:
        write_csv(stream, rows[0], (row.values() for row in rows))
    return file


def from_text(text, folder, space=SPACE, **keywords):
    (folder / "old.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read(folder / "old.csv", settings_of(space, **keywords))


@dataclasses.dataclass(repr=False)
class Problem:
    size: int


def test_every_form_of_a_study_gives_its_tests_by_value(tmp_path):
    choices = [abs, None, (1, "a"), "=1+1", -2, 0.1 + 0.2, True]
    old = Space(value=Real(0, 1), c=Choice(choices), seed=Integer(1, 5, when={"c": [True, -2]}))
    new = Space(
        c=Choice([max, *choices[::-1]]), seed=Integer(0, 9, when={"c": [True, -2]}), value=Real(-1, 2)
    )

    def target(params, seed, instance):
        return None if seed % 7 == 0 else params["value"]

    result = study_of(old, target, budget=60, instances=[1, "b", (2, 3)], path=tmp_path / "s")
    instances = ["new", (2, 3), "b", 1]
    expected = [Row(t.params, t.value, instances.index(t.instance), t.seed) for t in result.tests]
    assert {repr(row.params["c"]) for row in expected} == set(map(repr, choices))
    assert any(row.value is None for row in expected)
    settings, folder = settings_of(new, instances=instances), tmp_path / "s"
    forms = [folder, str(folder / "journal.jsonl"), result, load(folder), result.to_rows(), result.to_frame()]
    for source in [*forms, result.to_frame().to_dict("list"), exported(result, tmp_path / "s.csv")]:
        earlier = read(source, settings)
        assert (earlier.rows, earlier.unused) == (expected, {})
    both = read([folder, result], settings)
    assert (both.rows, both.unused) == (expected, {"repeat those of another source": 60})


def test_a_study_passes_on_its_own_earlier_rows(tmp_path):
    study_of(SPACE, earlier=[row.params | {"value": row.value} for row in ROWS], path=tmp_path)
    rows = read(tmp_path, settings_of(SPACE)).rows
    assert (rows[:2], len(rows)) == (ROWS, 32)


def test_a_study_of_format_1_is_read_and_left_untouched():
    folder = STORED / "format-1"
    before, result = (folder / "journal.jsonl").read_bytes(), load(folder)
    rows = read(
        folder,
        dataclasses.replace(result.settings, instances=result.settings.all_instances, test_instances=()),
    ).rows
    assert [(row.params, row.value) for row in rows] == [(test.params, test.value) for test in result.tests]
    assert (folder / "journal.jsonl").read_bytes() == before


def test_the_failures_of_an_outage_are_left_out(tmp_path):
    calls = iter(range(1000))
    with pytest.raises(TuningError) as halt:
        tune(
            lambda params, seed: 1.0 if next(calls) < 20 else None, PLANE, budget=200, path=tmp_path, **QUICK
        )
    assert len(halt.value.result.tests) > 20
    for source in (tmp_path, halt.value.result):
        assert [row.value for row in read(source, settings_of(PLANE)).rows] == [1.0] * 20


def test_unusable_rows_are_counted_by_reason():
    space = Space(x=Real(0, 1, digits=1), n=Integer(1, 9), c=Choice(["a", "b"])).forbid({"n": 9})
    good = {"x": 0.123, "n": 2.0, "c": "a", "dropped": 5, "instance": "p", "value": 1}
    changes = [{"x": 2}, {"x": None}, {"n": 2.5}, {"n": 9}, {"c": "z"}, {"instance": "q"}, {"instance": "t"}]
    bad = [good | change for change in changes]
    settings = settings_of(space, instances=["p"], test_instances=["t"], defaults={"x": 0, "n": 1, "c": "a"})
    earlier = read([good, *bad, bad[0]], settings)
    assert earlier.rows == [Row({"x": 0.1, "n": 2, "c": "a"}, 1.0, 0)]
    assert earlier.unused == {
        "lie outside the range of x": 2,
        "have no value for x": 1,
        "have a fraction for n": 1,
        "are forbidden": 1,
        "have c = 'z', which is not among its choices": 1,
        "ran on instances that this study does not have": 1,
        "ran on this study's test instances": 1,
    }
    with pytest.raises(TuningError, match=r"none of the rows .*: 1 lie outside the range of x; 1 have no"):
        read(bad, settings)


def test_a_new_or_newly_active_parameter_takes_its_default():
    result = study_of(SPACE)
    space = Space({**SPACE, "pull": Real(0, 1), "new": Integer(0, 9)})
    with pytest.raises(TuningError, match="Give 'new' a default"):
        read(result, settings_of(space))
    settings = settings_of(space, defaults=ROWS[1].params | {"pull": 0.75, "new": 3})
    expected = [{"pull": 0.75, "new": 3} | test.params for test in result.tests]
    for source in (result, result.to_rows()):
        assert [row.params for row in read(source, settings).rows] == expected


def test_a_new_parameter_that_the_defaults_leave_inactive_takes_the_value_given():
    space = Space({**SPACE, "new": Integer(0, 9, when={"kind": "best"})})
    defaults = ROWS[0].params | {"new": 3}
    rows = [row.params | {"value": row.value} for row in ROWS]
    earlier = read(rows, settings_of(space, defaults=defaults), defaults)
    assert [row.params.get("new") for row in earlier.rows] == [None, 3]


def test_validation_on_a_test_instance_is_left_out():
    result = study_of(PLANE, instances=[1, 2], test_instances=[2, 3])
    searched = [test.seed for test in result.tests if test.phase == "search"]
    assert [row.seed for row in read(result, result.settings).rows] == searched
    assert len(read(result, settings_of(PLANE, instances=[1, 2, 3])).rows) == 30 > len(searched)


def test_instance_files_are_found_in_a_moved_folder():
    old = ["/a/train/1.cnf", "/a/test/1.cnf", "C:\\a\\train\\2.cnf", "1/2"]
    rows = [{"x": 0, "y": 0, "instance": name, "value": place} for place, name in enumerate(old)]
    earlier = read(rows, settings_of(PLANE, instances=[Path("b/train/2.cnf"), "b/train/1.cnf", "3/2"]))
    assert [(row.value, row.instance) for row in earlier.rows] == [(0, 1), (2, 0)]


def test_another_file_of_the_same_name_is_another_instance(tmp_path):
    for name in ("small", "large"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "1.cnf").write_text(name * (1 + (name == "large")))
    row = {"x": 0, "y": 0, "instance": tmp_path / "small/1.cnf", "value": 1}
    with pytest.raises(TuningError, match="1 ran on instances that this study does not have"):
        read([row], settings_of(PLANE, instances=tmp_path / "large"))


def test_objects_of_one_label_are_never_mixed_up(tmp_path):
    space = Space(x=Real(0, 1), f=Choice([lambda: 1, lambda: 2]))
    sizes = [Problem(10), Problem(20)]
    result = study_of(space, lambda p, seed, one: one.size + p["f"](), instances=sizes, path=tmp_path)
    sizes = [Problem(30), Problem(20)]
    rows = read(tmp_path, settings_of(space, instances=sizes)).rows
    assert len(rows) == sum(test.instance.size == 20 for test in result.tests)
    assert all(row.value == sizes[row.instance].size + row.params["f"]() for row in rows)
    longer = Space(x=Real(0, 1), f=Choice([lambda: 0, *space["f"].values]))
    with pytest.raises(TuningError, match="have a value of f that is not among its choices"):
        read(tmp_path, settings_of(longer, instances=sizes))


def test_the_opposite_direction_is_refused_for_a_study():
    result, settings = study_of(PLANE), settings_of(PLANE, maximize=True)
    with pytest.raises(TuningError, match="minimised its values, but this study maximises"):
        read(result, settings)
    assert [row.value for row in read(result.to_rows(), settings).rows] == [
        test.value for test in result.tests
    ]


def test_capped_tests_are_lower_bounds_unless_they_were_run_again(tmp_path):
    def target(params, seed):
        return {"time": 0.1 + 30 * params["x"] ** 2 + seed % 3}

    result = study_of(PLANE, target, budget=120, objective="time", timeout=20, estimator=Repeat(3))
    last = {(test.candidate, test.seed): test for test in result.tests}
    assert Counter(test.status for test in last.values()).keys() >= {"ok", "capped"}
    for timeout in (5, 20, 100):
        settings = settings_of(PLANE, objective="time", timeout=timeout)
        times = [(t.limit if t.value is None else t.value, t.value is None) for t in last.values()]
        expected = Counter((None, False) if time >= timeout else (time, is_bound) for time, is_bound in times)
        for source in (result, exported(result, tmp_path / "s.csv")):
            assert Counter((row.value, row.is_bound) for row in read(source, settings).rows) == expected


def test_a_study_of_values_gives_its_times_when_time_is_tuned():
    result = study_of(PLANE, lambda params, seed: {"value": 7, "time": params["x"]})
    rows = read(result, settings_of(PLANE, objective="time", timeout=5)).rows
    assert [row.value for row in rows] == [test.params["x"] for test in result.tests]


def test_an_optuna_study_its_frame_and_its_csv_file_agree(tmp_path):
    def objective(trial):
        rate = trial.suggest_float("rate", 0, 1)
        if trial.number == 0:
            raise ValueError  # before the other parameters are drawn
        trial.suggest_int("size", 1, 5000)
        trial.suggest_categorical("elite", [True, False])
        if trial.suggest_categorical("kind", ["rand", "best"]) == "best":
            trial.suggest_float("pull", 0, 1)
        trial.report(-99, 0)
        if trial.number < 5:
            raise optuna.TrialPruned if trial.number < 3 else ValueError
        return rate

    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(1))
    study.optimize(objective, 15, catch=ValueError)
    study.ask()
    study.trials_dataframe().to_csv(tmp_path / "trials.csv")
    frames = study.trials_dataframe(), study.trials_dataframe(multi_index=True)
    for source in (study, *frames, tmp_path / "trials.csv"):
        earlier = read(source, settings_of(SPACE))
        assert earlier.rows == [Row(trial.params, trial.value) for trial in study.trials[3:15]]
        assert sorted(earlier.unused.values()) == [1, 1, 2]
        assert earlier.unused["were pruned before they had a final value"] == 2
    with pytest.raises(TuningError, match="several objectives"):
        read(optuna.create_study(directions=["minimize"] * 2), settings_of(SPACE))


@pytest.mark.parametrize(
    ("names", "options", "expected"),
    [
        (["gap"], {"objective": "nodes"}, {"nodes": 70}),
        ([None], {"objective": "nodes"}, {"nodes": 70}),
        (["gap"], {"objective": ["nodes", "gap"]}, {"nodes": 70, "gap": 1}),
        (["gap"], {"objective": "nodes", "require": {"gap": (None, 5)}}, {"nodes": 70, "gap": 1}),
        (["gap", "Size"], {"objective": ["size", "gap"]}, {"size": 2, "gap": 1}),
        ([None, None], {"objective": ["nodes", "size"]}, {"nodes": 70, "size": 2}),
    ],
)
@pytest.mark.filterwarnings("ignore:.*set_metric_names is experimental")
def test_optuna_s_metrics_are_matched_by_name_before_position(names, options, expected):
    def objective(trial):
        trial.suggest_float("x", 0, 1), trial.suggest_float("y", 0, 1), trial.set_user_attr("nodes", 70)
        return [1, 2][: len(names)]

    def measured(source, **options):
        history = Study(PLANE, budget=200, earlier=source, **options).result().history
        [row] = history.earlier.rows
        return {history.settings.objective: row.value} | (row.metrics or {})

    study = optuna.create_study(directions=["minimize"] * len(names))
    if all(names):
        study.set_metric_names(names)
    study.optimize(objective, 1)
    assert measured(study, **options) == measured(study.trials_dataframe(), **options) == expected
    if "Size" in names:
        assert measured(study, objective=["size", "cost"]) == {"size": 2, "cost": 1}
        assert measured(study, objective="cost", require={"gap": (None, 5)}) == {"cost": 2, "gap": 1}


def test_neither_pandas_nor_optuna_is_imported(tmp_path, monkeypatch):
    for name in ("pandas", "optuna"):
        monkeypatch.setitem(sys.modules, name, None)  # An import now raises.
    assert from_text(CLEAN, tmp_path).rows == ROWS


@pytest.mark.parametrize(
    "text",
    [
        GERMAN,
        GERMAN.replace("1234,5", "1.234,5").replace("1500", "1.500"),
        "\ufeffsep=;\r\n" + GERMAN.replace("\n", ";;\r\n"),
        CLEAN.upper(),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("1500", '"1,500"').replace("True", "yes").replace("False", "0"),
        'Runs of May, "by rate\nvalue\n,,,\n' + CLEAN.replace("\n", "\n\n,,,,,\n"),
        CLEAN.replace("0.5,", CLEAN.split()[0] + "\n0.5,").strip(),
    ],
)
def test_a_file_as_spreadsheets_save_it_gives_the_same_rows(text, tmp_path):
    earlier = from_text(text, tmp_path)
    assert (earlier.rows, earlier.unused) == (ROWS, {})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        (CLEAN.split()[0], "holds no tests"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.replace("value", "cost"), "no column `value`.*elite, cost"),
        ("a,b,value\n1,2,3", "no column for a parameter"),
        (CLEAN.replace("size", "sizes"), "no column 'size', but one called 'sizes'"),
        (CLEAN.replace("elite", "value"), "two columns called 'value'"),
        (CLEAN.replace("0.25", "0,25"), "line 2 has more cells"),
        (CLEAN.replace("best", '"best'), "line 3 is not CSV"),
        (CLEAN.replace("0.25", "25%"), "line 2, rate: '25%' is not a plain number"),
        ("rate;size;kind;elite;value\n1;1.500;rand;true;2", "1.500 can be read in two ways"),
    ],
)
def test_an_unclear_file_gets_a_message_with_the_cause(text, message, tmp_path):
    with pytest.raises(TuningError, match=message):
        from_text(text, tmp_path)


@settings(max_examples=10, derandomize=True, deadline=None)
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1), st.sampled_from(",;\t"))
def test_numbers_come_back_exactly(tmp_path_factory, values, separator):
    file = tmp_path_factory.getbasetemp() / "numbers.csv"
    texts = [repr(value).replace(".", "," if separator == ";" else ".") for value in values]
    with file.open("w", newline="") as stream:
        csv.writer(stream, delimiter=separator).writerows([("x", "y", "value"), *((0, 1, t) for t in texts)])
    assert [row.value for row in read(file, settings_of(PLANE)).rows] == values


def test_a_source_past_a_limit_or_of_another_kind_is_refused(tmp_path, monkeypatch):
    for source, message in [
        (3, "give a stored study's path"),
        (tmp_path / "no", "there is no study or file"),
    ]:
        with pytest.raises(TuningError, match=message):
            read(source, settings_of(SPACE))
    monkeypatch.setattr(tables, "MOST_ROWS", 1)
    with pytest.raises(TuningError, match="limit of 1 rows"):
        from_text(CLEAN, tmp_path)
    monkeypatch.setattr(spreadsheets, "_MEBIBYTES", 0)
    with pytest.raises(TuningError, match="limit of 0 MiB"):
        from_text(CLEAN, tmp_path)
