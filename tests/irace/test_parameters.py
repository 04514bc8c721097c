import json
import re
from pathlib import Path

import numpy as np
import pytest

from tuning import Choice, Integer, Real, TuningError
from tuning.irace import read_parameters
from tuning.irace.parameters import read_parameter_file
from tuning.space import rules, stored

SEMANTICS = Path(__file__).with_name("semantics.txt")
PARENTS = 'c "" c (1, 1.0, 10, 0.0001, a)\nn "" i (-5, 5)\nx "" r (-1, 1)\n'


def assert_read_as(file, expected):
    space, switches, _ = read_parameter_file(file)
    assert list(space) == [one["name"] for one in expected["parameters"]]
    assert len(space.forbidden) == expected["n_forbidden"]
    for one in expected["parameters"]:
        ours = space[one["name"]]
        assert switches[one["name"]] == one["switch"]
        assert type(ours) is {"i": Integer, "r": Real}.get(one["type"], Choice)
        if isinstance(ours, Choice):
            assert (list(ours.values), ours.ordered) == (
                np.atleast_1d(one["domain"]).tolist(),
                one["type"] == "o",
            )
        else:
            assert (ours.log, ours.dependent) == (one["log"], one["dependent"])
            assert ours.dependent or [ours.low, ours.high] == one["domain"]
        named = set(re.findall(r"[\w.]+", re.sub(r'"[^"]*"|\bc\(', "", one["condition"] or ""))) & set(space)
        assert named == set(ours.when.names() if ours.when else ())


def assert_same_answer(file, expected):
    if expected["ok"]:
        assert_read_as(file, expected)
    elif "'&&'" in expected["error"]:  # irace 3 took && and ||
        assert read_parameters(file).conditional
    else:
        line = re.search(r"line (\d+)", expected["error"])
        with pytest.raises(TuningError, match=rf"{re.escape(file.name)}, line {line[1] if line else 2}\b"):
            read_parameters(file)


def test_the_corpus_is_read_as_irace_reads_it(shared):
    for name, expected in json.loads((shared / "corpus" / "expected.json").read_text()).items():
        assert_same_answer(shared / "corpus" / name, expected)


def test_edge_cases_get_irace_s_answer(shared, write):
    for case in json.loads((shared / "edge_cases.json").read_text()):
        assert_same_answer(write("parameters.txt", case["text"]), case)


@pytest.mark.parametrize(
    ("condition", "params", "holds"),
    [
        ("c == 1", {"c": "1"}, True),
        ("c == 1", {"c": "1.0"}, False),
        ("c > 5", {"c": "10"}, False),
        ("as.numeric(c) > 5", {"c": "10"}, True),
        ("as.numeric(c) > 5", {"c": "a"}, False),
        ("c %in% c(0.0001)", {"c": "0.0001"}, False),  # R writes that number as 1e-04
        ('c < "B"', {"c": "a"}, True),
        ('n == "2"', {"n": 2}, True),
        ("n == 1", {}, False),
        ("n != 1", {}, False),
        ("!(n == 1)", {}, False),
        ("!n %in% c(1)", {}, True),
        ("n == 1 | x > 0", {"x": 0.5}, True),
        ("!(n == 1 & x > 0)", {"x": -0.5}, True),
        ("is.na(n)", {}, True),
        ("n > 0 || x > 0 && x < 0", {"n": 1, "x": 0.5}, True),
        ("-n^2 == -4", {"n": 2}, True),
        ("2^n^2 == 512", {"n": 3}, True),
        ("n %% 3 == 1", {"n": -5}, True),
        ("2 * n %% 3 == 4", {"n": 2}, True),
        ("n %in% -1:1", {"n": -1}, True),
        ("1 / n > 9", {"n": 0}, True),
        ("!(x / n > 9)", {"n": 0, "x": 0.0}, False),
        ("(n > 0) == 1", {"n": 2}, True),
        ("n %in% c(2.5, 99)", {"n": 2}, False),
        ("FALSE", {}, False),
    ],
)
def test_conditions_follow_r(write, condition, params, holds):
    space = read_parameters(write("p.txt", f'{PARENTS}child "" i (1, 2) | {condition}'))
    assert space["child"].when.holds(params) is holds


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('y "" i (1, 2) | n = 1', "write =="),
        ('y "" i (1, 2) | n<-1', "< -"),
        ('y "" i (1, 2) | 0 < n < 2', "cannot be read"),
        ('y "" i (1, 2) | c == c(1, 10)', "%in%"),
        ('y "" i (1, 2) | c + 1 > 2', "as.numeric"),
        ('y "" i (1, 2) | system("ls")', "'system' is not supported"),
        ('y "" i (1, 2) | y > 1', "cycle"),
        ('y "" i (1, 2) |', "must follow"),
        ('y "" i (1, "c")', "types i and r"),
        ('y "" r (0,5, 1,5)', "two bounds"),
        ('y "" r (0, Inf)', "finite"),
        ('y "" r (0, NA + 1)', "finite"),
        ('y "" c (a, a)', "twice"),
        ('y "" c ("a" "b")', "comma"),
        ('y "" c (\u201ca\u201d, b)', "curly"),
        ('y "" c ()', "empty"),
        ('n "" c (a)', "twice"),
        ("y -y i (1, 2)", "switch"),
        ("[Forbidden]", "sections"),
    ],
)
def test_errors_give_file_line_and_cause(write, line, cause):
    with pytest.raises(TuningError, match=rf"p\.txt, line 4\b.*{re.escape(cause)}"):
        read_parameters(write("p.txt", PARENTS + line))


def test_a_value_that_a_parameter_lacks_is_noted(write):
    [note] = read_parameter_file(write("p.txt", f'{PARENTS}y "" i (1, 2) | c %in% c("a", "typo")')).notes
    assert "line 4" in note and "'typo'" in note


def test_values_keep_their_digits_within_dependent_bounds(write):
    space = read_parameters(
        write("p.txt", 'a "" r (0.1, 1)\nb "" r ("a / 7", "a / 3")\n[global]\ndigits = 2')
    )
    for point in np.random.default_rng(0).uniform(-0.2, 1.2, (200, 2)):
        params = space.decode(point)
        assert params["b"] == round(params["b"], 2)
        assert params["a"] / 7 - 1e-12 <= params["b"] <= params["a"] / 3 + 1e-12


def test_irace_3_s_digits_and_forbidden_file(write):
    space = read_parameters(
        write("p.txt", PARENTS), digits=1, forbidden_file=write("f.txt", "n > 0 && x > 0")
    )
    assert space["x"].digits == 1
    assert [space.allows({"c": "a", "n": n, "x": 0.5}) for n in (0, 1)] == [True, False]


def test_a_space_is_stored_whole_and_snaps_as_it_decodes():
    space = read_parameters(SEMANTICS)
    data = json.dumps(
        [stored.dump_parameters(space), [rules.dump(rule) for rule in space.forbidden]], allow_nan=False
    )
    restored = stored.restore_space(*json.loads(data))
    points = np.random.default_rng(0).uniform(-0.1, 1.1, (100, len(space))).clip(0, 1)
    vectors = [space.decode(point) for point in points]
    assert [restored.decode(point) for point in points] == vectors
    assert list(map(restored.allows, vectors)) == list(map(space.allows, vectors))
    assert space.snap(points) == pytest.approx(np.array([space.encode(params) for params in vectors]))
