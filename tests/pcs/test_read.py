import itertools
import json
import math
from types import SimpleNamespace

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from tuning import Choice, Integer, Real, TuningError, pcs
from tuning.cli.scenario import read_scenario
from tuning.space import rules, stored

OLD = """\
# a | in a comment
@1:mode {fast, no 1e-06,+}[fast]
size [4, 200] [50]li   # integer, logarithmic
var-decay [1e-7,1][.5]l
level {1.950, 2.0} [1.950]
Conditionals:
size | @1:mode in {fast, +}
size | level in {1.950}
Forbidden:
{@1:mode=no 1e-06 , level=2.0}
"""
NEW = """\
size | @1:mode != no 1e-06 && level == 1.950
@1:mode categorical {fast, no 1e-06, +} [fast]
size integer [4, 200] [50] log
var-decay real [1e-7, 1] [0.5]log
level categorical {1.950, 2.0} [1.950]
{@1:mode == no 1e-06 && level > 1.99}
"""
SERIALIZED = {
    "hyperparameters": [
        {"name": "@1:mode", "type": "categorical", "choices": ["fast", "no 1e-06", "+"], "weights": None},
        {"name": "size", "type": "uniform_int", "lower": 4, "upper": 200, "log": True, "default": 50},
        {
            "name": "var-decay",
            "type": "beta_float",
            "lower": 1e-7,
            "upper": 1,
            "log": True,
            "default_value": 0.5,
        },
        {"name": "level", "type": "categorical", "choices": ["1.950", "2.0"], "default_value": "1.950"},
    ],
    "conditions": [
        {
            "child": "size",
            "type": "AND",
            "conditions": [
                {"child": "size", "parent": "@1:mode", "type": "IN", "values": ["fast", "+"]},
                {"child": "size", "parent": "level", "type": "NEQ", "value": "2.0"},
            ],
        }
    ],
    "forbiddens": [
        {
            "type": "AND",
            "clauses": [
                {"name": "@1:mode", "type": "EQUALS", "value": "no 1e-06"},
                {"name": "level", "type": "IN", "values": ["2.0"]},
            ],
        }
    ],
}
SMALL = """\
a integer [0, 3] [0]
b {0, 1, 2.0, 3} [0]
a-b integer [0, 3] [0]
low ordinal {cold, warm, hot} [cold]
high ordinal {cold, warm, hot} [cold]
"""


@pytest.fixture
def read(tmp_path):
    def read_text(text, name="space.txt"):
        (tmp_path / name).write_bytes(text.encode())
        return pcs.read(tmp_path / name)

    return read_text


@pytest.mark.parametrize(
    "source",
    [
        OLD,
        NEW,
        "\ufeff" + OLD.replace("\n", " \r\n\r\n").replace(" [", "\t["),
        NEW.replace("integer", "Integer").replace("log", "LOG").replace("fast", '"fast"'),
        json.dumps(SERIALIZED),
        yaml.safe_dump(SERIALIZED),
        SimpleNamespace(to_serialized_dict=lambda: SERIALIZED),
    ],
    ids=["old", "new", "windows", "typed", "json", "yaml", "live"],
)
def test_every_format_gives_the_same_space(read, source):
    space, defaults = read(source) if isinstance(source, str) else pcs.read(source)
    assert defaults == {"@1:mode": "fast", "size": 50, "var-decay": 0.5, "level": "1.950"}
    assert space["@1:mode"] == Choice(["fast", "no 1e-06", "+"])
    assert space["size"] == Integer(4, 200, log=True, when=space["size"].when)
    assert space["var-decay"] == Real(1e-7, 1, log=True)
    for mode, level in itertools.product(space["@1:mode"].values, ["1.950", "2.0"]):
        params = space.decode(space.encode(defaults | {"@1:mode": mode, "level": level}))
        assert ("size" in params) == (mode != "no 1e-06" and level == "1.950")
        assert space.allows(params) == ((mode, level) != ("no 1e-06", "2.0"))
    data = json.dumps([stored.dump_parameters(space), list(map(rules.dump, space.forbidden))])
    assert stored.restore_space(*json.loads(data)) == space


@pytest.mark.parametrize(
    ("clause", "truth"),
    [
        ("a == 1 && b != 2", lambda a, b, **_: a == 1 and b != 2),
        ("a == 1 || a == 2 && b == 3", lambda a, b, **_: a == 1 or (a == 2 and b == 3)),
        ("(a == 1 || a == 2) && (b == 3)", lambda a, b, **_: a in (1, 2) and b == 3),
        ("a < b || 2 <= a-b", lambda a, b, c, **_: a < b or c >= 2),
        ("b == a, a IN {1, 2}", lambda a, b, **_: a == b and a in (1, 2)),
        ("a - b - 1 > -a-b*2", lambda a, b, c, **_: a - b - 1 > -c * 2),
        ("b > 1 + a % 2", lambda a, b, **_: b > 1 + a % 2),
        ("sqrt(a^2+b^2) / 2 > 1", lambda a, b, **_: math.hypot(a, b) > 2),
        ("low > cold && high <= warm", lambda low, high, **_: low > 0 and high <= 1),
        ("low > high", lambda low, high, **_: low > high),
        ("low != high", lambda low, high, **_: low != high),
    ],
)
def test_forbidden_expressions_agree_with_python(read, clause, truth):
    space, defaults = read(f"{SMALL}{{{clause}}}")
    for a, b, c, low, high in itertools.product(range(4), range(4), range(3), range(3), range(3)):
        places = {"b": b, "low": low, "high": high}
        params = defaults | {"a": a, "a-b": c} | {n: space[n].values[place] for n, place in places.items()}
        assert space.allows(params) != truth(a=a, b=b, c=c, low=low, high=high)


def test_an_inactive_parameter_has_a_default_and_meets_no_condition(read):
    space, defaults = read(f"{SMALL}a | b == 1\nlow | a != 3\n{{a != 2, high=cold}}")
    assert len(defaults) == 5
    assert list(space.check(defaults)) == ["b", "a-b", "high"]


def test_bounds_may_be_equal_and_keep_all_their_digits(read):
    space, defaults = read("a integer [1,1] [1]\nb [1, 9007199254740993] [1e3]il")
    assert dict(space) == {"a": Integer(1, 1), "b": Integer(1, 2**53 + 1, log=True)}
    assert defaults == {"a": 1, "b": 1000}


def test_q_is_a_step_and_a_default_moves_onto_one(read):
    entries = [
        {"name": "a", "type": "uniform_int", "lower": 64, "upper": 1024, "default": 550, "q": 64},
        {"name": "b", "type": "uniform_float", "lower": 0.1, "upper": 0.5, "q": 0.1},
        {"name": "c", "type": "uniform_float", "lower": 0, "upper": 1, "q": None},
    ]
    space, defaults = read(json.dumps({"hyperparameters": entries}))
    assert list(space.values()) == [Integer(64, 1024, step=64), Real(0.1, 0.5, step=0.1), Real(0, 1)]
    assert defaults == {"a": 576, "b": 0.3, "c": 0.5}


def test_json_keeps_types_and_has_relations(read):
    entries = [
        {"name": "a", "type": "ordinal", "sequence": [1, 2, 4], "default_value": 2},
        {"name": "b", "type": "uniform_int", "lower": 1, "upper": 9, "log": True},
        {"name": "c", "type": "categorical", "choices": [True, None], "default_value": None},
        {"name": "d", "type": "constant", "value": 0.5},
    ]
    clauses = [
        {"type": "RELATION_GE", "left": "a", "right": "b"},
        {"type": "CLAUSE_GT", "name": "b", "value": 7},
    ]
    space, defaults = read(json.dumps({"hyperparameters": entries, "forbiddens": clauses}))
    assert defaults == {"a": 2, "b": 3, "c": None, "d": 0.5}
    assert space["a"] == Choice([1, 2, 4], ordered=True)
    assert [b for b in range(1, 10) if space.allows(defaults | {"b": b})] == [3, 4, 5, 6, 7]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("oops 1 2", "not understood"),
        ("x [0,5, 1,5] [1]", "not understood"),
        ("x categorical [0, 1] [1]", "not understood"),
        ("x [0, 1] [2]", "outside its range"),
        ("x [0, 1] [1]l", "log scale"),
        ("x [0, 9] [1.5]i", "whole number"),
        ("x [0, inf] [1]", "finite"),
        ("x {p, q} [r]", "not among"),
        ("x {p,, q} [p]", "missing"),
        ("a {p} [p]", "twice"),
        ("a | hihg == hot", "Did you mean 'high'"),
        ("x | a == 1", "no parameter 'x'"),
        ("a | low == tepid", "not among"),
        ("a | a > 1", "cycle"),
        ("a | b", "lacks a comparison"),
        ("{a == 1 & b == 1}", "found '& b"),
        ("{1 < a < 3}", "found '< 3"),
        ("{a + low > 1}", "not numbers"),
        ("{a=1", "must end with"),
        ("{a=0, b=0}", "forbids the defaults"),
        pytest.param("{" + "(" * 9000 + "a > 1" + ")" * 9000 + "}", "50 levels", id="brackets"),
        pytest.param("{a" + " + a" * 9000 + " > 1}", "50 levels", id="terms"),
    ],
)
def test_a_bad_line_is_refused_with_its_number(read, line, cause):
    with pytest.raises(TuningError, match=rf"space\.txt, line 6: .*{cause}"):
        read(SMALL + line)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.pcs", "# nothing", "no parameters"),
        ("a.pcs", "#" * 2**22, "limit of 2 MiB"),
        ("a.json", '{"hyperparameters": [\n}', "not valid JSON.*line 2"),
        ("a.json", "[" * 100_000, "50 levels"),
        ("a.json", '{"hyperparameters": [], "forbidden": []}', "Did you mean 'forbiddens'"),
        (
            "a.yaml",
            "hyperparameters: [{name: x, type: normal_float, mu: 0}]",
            r"entry 1 .*\(x\).*both bounds",
        ),
        ("a.yaml", "a: 1\nb: !!python/name:os.system", "not valid YAML. Line 2"),
        ("a.yaml", "hyperparameters: &a [*a]", "50 levels"),
    ],
    ids=range(8),
)
def test_a_bad_file_is_refused_by_its_cause(read, name, text, cause):
    with pytest.raises(TuningError, match=cause):
        read(text, name)


@settings(max_examples=30)
@given(
    st.sampled_from([OLD, NEW, json.dumps(SERIALIZED)]),
    st.integers(0, 999),
    st.text("{}[]|&=,(-1a ", max_size=3),
)
def test_a_damaged_file_is_read_or_refused_but_never_crashes(tmp_path_factory, text, place, inserted):
    file, place = tmp_path_factory.getbasetemp() / "damaged.pcs", place % len(text)
    file.write_text(text[:place] + inserted + text[place + 1 :])
    try:
        space, defaults = pcs.read(file)
    except TuningError as error:
        assert "damaged.pcs" in str(error)
    else:
        assert space.allows(space.check(defaults))


def test_a_scenario_takes_its_parameters_from_a_file(tmp_path):
    (tmp_path / "solver.pcs").write_text(OLD)
    (tmp_path / "scenario.toml").write_text(
        'budget = 100\nparameters = "solver.pcs"\nforbidden = [{"@1:mode" = "+"}]\n'
        '[target]\ncommand = ["echo", "{params}", "{seed}"]'
    )
    scenario, (space, defaults) = read_scenario(tmp_path), pcs.read(tmp_path / "solver.pcs")
    assert scenario.space == space.forbid({"@1:mode": "+"})
    assert scenario.settings["defaults"] == defaults
