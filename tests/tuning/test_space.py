import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tuning import (
    CMAES,
    REVAC,
    SPO,
    Choice,
    Command,
    Integer,
    Racing,
    RandomSearch,
    Real,
    Repeat,
    Rule,
    Sharpening,
    Space,
    TuningError,
    tune,
)
from tuning.space import rules, stored

NESTED = Space(
    depth=Integer(1, 4, when={"kind": ["tree"], "prune": True}),
    kind=Choice(["tree", "line", None]),
    prune=Choice([False, True], when={"kind": ["tree", None]}),
    rate=Real(1e-3, 1, log=True, digits=4),
    extra=Real(-1, 1, when=Rule(">", Rule("param", "depth"), 2)),
)
DEPENDENT = Space(ants=Integer(2, 50, when={"on": [1]}), on=Choice([0, 1]), rank=Integer(5, "ants"))
units = st.floats(0, 1)


@given(st.floats(-1e308, 1e308), st.floats(-1e308, 1e308), units)
def test_a_real_stays_within_its_bounds_and_reaches_them(a, b, unit):
    space = Space(x=Real(min(a, b), max(a, b)))
    assert min(a, b) <= space.decode([unit])["x"] <= max(a, b)
    assert [space.decode([end])["x"] for end in (0, 1)] == sorted([a, b])


@given(st.integers(1, 10**12), st.integers(0, 10**12), st.booleans(), units)
def test_an_integer_decodes_from_its_own_encoding(low, width, log, unit):
    space = Space(n=Integer(low, low + width, log=log))
    params = space.decode([unit])
    assert type(params["n"]) is int and low <= params["n"] <= low + width
    assert space.decode(space.encode(params)) == params
    assert [space.decode([end])["n"] for end in (0, 1)] == [low, low + width]


def test_draws_are_uniform_on_the_parameter_s_scale():
    space, rng = Space(n=Integer(1, 5), r=Real(1e-4, 1, log=True)), np.random.default_rng(1)
    draws = [space.decode(space.draw(rng)) for _ in range(2000)]
    assert stats.chisquare(np.bincount([p["n"] for p in draws])[1:]).pvalue > 0.01
    assert stats.kstest([p["r"] for p in draws], stats.loguniform(1e-4, 1).cdf).pvalue > 0.01


@given(st.lists(units, min_size=5, max_size=5))
def test_conditions_nest_in_any_order_of_declaration(point):
    params = NESTED.decode(point)
    assert ("prune" in params) == (params["kind"] != "line")
    assert ("depth" in params) == (params["kind"] == "tree" and params["prune"])
    assert ("extra" in params) == (params.get("depth", 0) > 2)
    assert NESTED.check(params) == params


@pytest.mark.parametrize("space", [NESTED, DEPENDENT, Space(x=Real(1, 1), n=Integer(3, 900, log=True))])
def test_snapping_many_points_agrees_with_decoding_each(space):
    points = np.random.default_rng(0).uniform(-0.1, 1.1, (500, len(space))).clip(0, 1)
    assert space.snap(points) == pytest.approx(np.array([space.encode(space.decode(p)) for p in points]))


def test_a_dependent_bound_follows_its_parameter():
    rng = np.random.default_rng(0)
    for params in (DEPENDENT.repair(rng.random(3), rng) for _ in range(300)):
        assert params == {"on": 0} or 5 <= params["rank"] <= params["ants"]


def test_numpy_values_match_in_conditions():
    k = np.arange(1, 5)
    space = Space(k=Choice(k), y=Real(0, 1, when={"k": k[2:]})).forbid({"k": k[0]})
    vectors = [space.decode([unit, 0]) for unit in (0.1, 0.3, 0.6, 0.9)]
    assert [("y" in p, space.allows(p)) for p in vectors] == [(0, 0), (0, 1), (1, 1), (1, 1)]


def test_an_integer_stays_above_a_real_bound():
    assert Space(x=Real(1, 5), n=Integer("x", 10)).decode([0.99, 0])["n"] == 5


def test_forbidding_by_data_or_by_function_agrees_and_leaves_the_original_alone():
    by_data = NESTED.forbid({"depth": [1, 2]})
    by_function = NESTED.forbid(lambda p: p["depth"] < 3)  # an inactive depth forbids nothing
    vectors = [NESTED.decode(point) for point in np.random.default_rng(0).random((300, 5))]
    expected = [params.get("depth", 3) >= 3 for params in vectors]
    assert [by_data.allows(p) for p in vectors] == [by_function.allows(p) for p in vectors] == expected
    assert all(map(NESTED.allows, vectors)) and not all(expected)


@pytest.mark.parametrize(
    ("operator", "other", "expected"),
    [("or", True, True), ("or", False, rules.UNKNOWN), ("and", False, False), ("and", True, rules.UNKNOWN)],
)
def test_logic_is_three_valued(operator, other, expected):
    assert Rule(operator, Rule("<", Rule("param", "absent"), 1), other).value({}) is expected


@pytest.mark.parametrize(
    "space", [NESTED, DEPENDENT, Space(c=Choice([0.8, "sqrt", None, True, 1, (1, 2), math.inf]))]
)
def test_a_space_survives_json(space):
    restored = stored.restore_space(json.loads(json.dumps(stored.dump_parameters(space))), [])
    assert repr(restored) == repr(space)


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: Real(1, 0), "reversed"),
        (lambda: Real(0, math.inf), "finite"),
        (lambda: Integer(math.nan, 3), "whole"),
        (lambda: Integer(0.5, 3), "whole"),
        (lambda: Integer(0, 10**5000), "high bound is too large"),
        (lambda: Real(-(2**1024), 0), "low bound is too large"),
        (lambda: Real(0, 1, log=True), "log scale"),
        (lambda: Real(0, 1, logg=True), "Did you mean 'log'"),
        (lambda: Choice([]), "empty"),
        (lambda: Choice("abc"), "list of values"),
        (lambda: Choice(["a", "b", "a"]), "repeated value 'a'"),
        (lambda: Space(), "empty"),
        (lambda: Space(x=(0, 1)), "'x' must be a Real"),
        (lambda: Space(x=Real(0, 1, when={"z": [1]})), "unknown parameter 'z'"),
        (lambda: Space(c=Choice(["a"]), x=Real(0, 1, when={"c": ["b"]})), "'b', which is not among"),
        (lambda: Space(n=Integer(1, 3), x=Real(0, 1, when={"n": [4]})), "can never hold"),
        (lambda: Space(x=Real(0, 1, when=lambda p: True)), "A condition is a dict"),
        (lambda: Space(a=Choice([1], when={"b": 1}), b=Choice([1], when={"a": 1})), "cycle: . -> . -> ."),
        (lambda: Space(x=Real(0, 1), y=Real(0, 1, when={"x": (0.2, 0.8)})), "exact values of the real"),
        (lambda: Space(x=Real(0, 1), y=Real(0, 1, when=Rule(">", "x", 0.5))), "reads no parameter"),
        (lambda: Space(x=Real(0, "y")), "unknown parameter 'y'"),
        (lambda: NESTED.forbid({"knid": ["tree"]}), "unknown parameter 'knid'"),
        (lambda: NESTED.forbid(lambda p: p["knid"]).draw(np.random.default_rng(0)), "KeyError.*knid"),
    ],
)
def test_a_bad_space_is_refused_by_its_cause(build, cause):
    with pytest.raises(TuningError, match=cause):
        build()


def test_spaces_are_equal_only_if_they_give_the_same_study():
    def build(values=(0, 1), first="rate", rule=None):
        parameters = {"rate": Real(1, 2), "flag": Choice(values)}
        space = Space({first: parameters.pop(first)}, **parameters)
        return space.forbid(rule) if rule else space

    variants = [
        {},
        {"first": "flag"},
        {"values": (False, True)},
        {"values": (0.0, 1.0)},
        {"values": [[0], [1]]},
        {"values": [[False], [True]]},
        {"values": [np.zeros(2), np.ones(2)]},
        {"values": (1, True), "rule": {"flag": 1}},
        {"values": (1, True), "rule": {"flag": True}},
        {"rule": Rule(">", Rule("param", "rate"), 1.5)},
        {"rule": bool},
    ]
    for one in variants:
        for other in variants:
            assert (build(**one) == build(**other)) == (one is other)
            assert (repr(build(**one)) == repr(build(**other))) == (one is other)


@pytest.mark.parametrize(
    "build",
    [
        lambda: Sharpening(Repeat(3), ceiling=None),
        lambda: Sharpening(Repeat(3), threshold=None),
        lambda: Racing(Repeat(7), minimum=None),
        lambda: Command(["true"], retries=None),
    ],
)
def test_none_is_a_count_only_where_it_is_the_default(build):
    assert CMAES(batch=None).batch is None
    with pytest.raises(TuningError, match="must be a whole number, not None"):
        build()


@pytest.mark.parametrize("log", [False, True])
def test_every_value_of_a_narrow_range_of_huge_integers_is_reached(log):
    space = Space(n=Integer(10**22, 10**22 + 6, log=log))
    points = (np.arange(7)[:, None] + 0.5) / 7
    vectors = [space.decode(point) for point in points]
    assert [params["n"] - 10**22 for params in vectors] == list(range(7))
    assert np.array([space.encode(params) for params in vectors]) == pytest.approx(points)
    assert space.snap(points + 0.01) == pytest.approx(points)


def test_huge_bounds_give_a_report(tmp_path):
    space = Space(a=Integer(-(3**50), 3**50), b=Integer(1, 10**40, log=True), c=Real(-1.5e308, 1.5e308))

    def target(params, seed):
        return abs(params["a"]) / 3**50 + math.log10(params["b"]) / 40 + abs(params["c"]) / 1.5e308

    result = tune(target, space, budget=40, seed=2, tuner=RandomSearch(), estimator=Repeat(1))
    result.report(tmp_path / "report.html")
    assert "The effect of a." in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("active", [[], ["depth"]])
def test_judging_many_points_agrees_with_judging_each(active):
    space = NESTED.forbid({"depth": [2, 3]}, {"prune": False, "kind": [None]})
    points = np.random.default_rng(0).uniform(-0.1, 1.1, (300, len(space)))
    expected = [space.allows(v) and all(name in v for name in active) for v in map(space.decode, points)]
    assert space.allows_each(points, active).tolist() == expected
    assert 0 < sum(expected) < 300


def cube_of(size):
    return Space({f"w{i}": Real(0, 1) for i in range(size)})


WEIGHTS = cube_of(8).forbid(lambda p: sum(p.values()) > 1)


@pytest.fixture
def few_probes(monkeypatch):
    """A space is found to be tight sooner."""
    monkeypatch.setattr("tuning.space.space._PROBES", 100)


def test_draws_from_a_tight_space_are_nearly_uniform():
    space, rng = WEIGHTS.prepared(), np.random.default_rng(0)
    points = np.array([space.draw(rng) for _ in range(100)])
    # On the simplex, a weight follows Beta(1, 8) and the weights' sum Beta(8, 1).
    assert stats.kstest(points.ravel(), stats.beta(1, 8).cdf).statistic < 0.08
    assert stats.kstest(points.sum(1), stats.beta(8, 1).cdf).statistic < 0.2


def test_preparing_leaves_a_roomy_space_as_it_is():
    space = cube_of(4).forbid(lambda p: sum(p.values()) > 1)
    assert space.prepared() is space


@pytest.mark.parametrize(
    "space",
    [
        cube_of(10).forbid(lambda p: list(p.values()) != sorted(p.values())),
        Space({f"c{i}": Choice(["a", "b"]) for i in range(16)}).forbid(
            *({f"c{i}": "ab"[i % 2]} for i in range(16))
        ),
    ],
    ids=["sorted", "many rules"],
)
def test_an_allowed_vector_is_found_without_defaults(few_probes, space):
    assert space.allows(space.prepared().repair(np.full(len(space), 0.9), np.random.default_rng(0)))


@pytest.mark.parametrize("tuner", [None, SPO(), CMAES(), REVAC(), RandomSearch()], ids=str)
def test_every_tuner_searches_a_tight_space_from_its_defaults(few_probes, tuner):
    centre = np.array([0.1, 0.9, 0.3, 0.7])
    space = cube_of(4).forbid(lambda p: np.abs([*p.values()] - centre).max() > 0.02)

    def target(params, seed):
        assert space.allows(params)
        return float(np.linalg.norm([*params.values()] - centre))

    corner = dict(zip(space, centre + 0.019, strict=True))
    result = tune(target, space, budget=40, seed=1, tuner=tuner, defaults=corner, deterministic=True)
    assert not any(test.failed for test in result.tests)
    assert target(result.best, 0) < target(corner, 0) / 2


def test_weights_that_must_sum_to_exactly_one_are_tuned(few_probes):
    space = cube_of(4).forbid(lambda p: not math.isclose(sum(p.values()), 1))
    best = np.array([0.6, 0.3, 0.1, 0])

    def target(params, seed):
        return float(((list(params.values()) - best) ** 2).sum())

    result = tune(target, space, budget=50, seed=1, defaults=dict.fromkeys(space, 0.25), deterministic=True)
    assert all(space.allows(test.params) for test in result.tests)
    assert target(result.best, 0) < 0.001
