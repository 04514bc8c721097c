"""The advice of a summary, against tasks whose truth is known. `bench advice` measures its rates."""

import math

import pytest

from tests.landscape.support import CUBE, own_noise
from tuning import Choice, Integer, RandomSearch, Real, Repeat, Space, Study, TuningError, load, tune
from tuning.cli.show import summary
from tuning.landscape import landscape

QUICK = {"tuner": RandomSearch(), "estimator": Repeat(1), "seed": 1}


def noisy(truth, size=0.01):
    return lambda params, seed: truth(params) + size * own_noise(params, seed)


@pytest.fixture
def no_model(monkeypatch):
    monkeypatch.setattr(landscape, "Surface", lambda result: pytest.fail("A model was fitted."))


def test_only_bounds_that_hold_the_winner_back_are_named(tmp_path):
    space = Space({"<rate>": Real(0.01, 1, log=True), "size": Integer(2, 6), "edge": Integer(0, 4)})

    def truth(p):  # The optimum of `edge` lies on its bound.
        return -((math.log10(p["<rate>"]) + 3) ** 2) / 4 - (p["size"] - 8) ** 2 / 16 - p["edge"] ** 2 / 8

    tune(noisy(truth), space, budget=90, maximize=True, seed=1, path=tmp_path / "study")
    result = load(tmp_path / "study")
    assert result.best["edge"] == 0
    assert result.at_bounds() == [("<rate>", "lower", 0.01), ("size", "upper", 6)]
    assert "the lower bound of <rate> (0.01) and the upper bound of size (6)" in str(result)
    assert "tune(..., earlier=result, path=" in str(result) and "natural limit" not in str(result)
    assert "bound of &lt;rate&gt;" in result._repr_html_()

    top = result.top(4)
    assert top[0].params == result.best and len(top) == 4
    assert [one.utility for one in top[1:]] == sorted((one.utility for one in top[1:]), reverse=True)
    for place, one in enumerate(top):
        assert one.utility == pytest.approx(truth(one.params), abs=0.05)
        assert one.tests == sum(test.params == one.params for test in result.tests)
        for other in top[:place]:
            assert abs(space.encode(one.params) - space.encode(other.params)).max() >= 0.0999
    assert str(result.top(5)) in summary(result, with_top=True)


def test_a_bound_of_0_may_be_natural_and_an_idle_parameter_is_not_named():
    space = Space(share=Real(0, 1), idle=Integer(1, 3))
    result = tune(noisy(lambda p: p["share"]), space, budget=60, **QUICK | {"seed": 2})
    assert result.best["idle"] != 2
    assert result.at_bounds() == [("share", "lower", 0)] and "natural limit" in str(result)


def test_a_winner_inside_its_ranges_and_bad_requests_need_no_model(no_model):
    result = tune(noisy(lambda p: sum((v - 0.5) ** 2 for v in p.values())), CUBE, budget=60, **QUICK)
    assert result.at_bounds() == []
    with pytest.raises(TuningError, match="no defaults"):
        result.changes()
    with pytest.raises(TuningError, match="k must be at least 1"):
        result.top(0)


def test_a_running_study_gives_its_utility_so_far_without_a_model(no_model):
    study = Study(Space(x=Real(0, 1)), budget=100, **QUICK)
    assert study.result().top(3) == [] and "has a mean" not in str(study.result())
    for _ in range(30):
        test = study.next()
        study.tell(test, 5 + test.params["x"])
    result = study.result()
    assert f"has a mean of {5 + result.best['x']:.4g} in 1 test of" in str(result)


def test_top_of_a_tiny_space_is_exact_and_leaves_out_what_fails():
    values = {"a": 3.0, "b": 1.0, "c": math.nan, "d": 2.0}
    result = tune(
        lambda p, seed: values[p["k"]], Space(k=Choice(list(values))), budget=20, deterministic=True
    )
    top = [(one.params["k"], one.utility, one.beats_next) for one in result.top(9)]
    assert top == [("b", 1, 1), ("d", 2, 1), ("a", 3, None)]


def test_noise_gives_no_sure_order():
    top = tune(own_noise, CUBE, budget=40, **QUICK).top(3)
    assert [one.beats_next for one in top] == [None] * 3 and "may be mere noise" in str(top)


def test_the_fewest_changes_keep_to_conditions_and_rules():
    space = Space(
        mode=Choice(["plain", "smart"]),
        depth=Real(0, 1, when={"mode": "smart"}),
        guard=Choice([False, True]),
        idle=Real(0, 1),
    ).forbid({"mode": "smart", "guard": False})
    defaults = {"mode": "plain", "guard": False, "idle": 0.5}
    target = noisy(lambda p: (p.get("depth", 1.7) - 0.7) ** 2)
    result = tune(target, space, budget=80, defaults=defaults, **QUICK)
    changes = result.changes()
    assert changes.params == {"mode": "smart", "depth": result.best["depth"], "guard": True, "idle": 0.5}
    assert list(changes.needed) == ["mode", "guard"]
    assert changes.needed["mode"][0] == pytest.approx(1, abs=0.2)
    assert all(words in str(result) for words in ("2 of the 3 changes", "depth=", "the model's predictions"))


def test_two_changes_of_forty_matter():
    space = Space({f"x{place}": Real(0, 1) for place in range(40)})
    target, defaults = noisy(lambda p: -2 * p["x7"] - p["x31"]), dict.fromkeys(space, 0.1)
    result = tune(target, space, budget=90, defaults=defaults, **QUICK)
    assert result.changes().params == defaults | {name: result.best[name] for name in ("x7", "x31")}
    assert list(result.changes().needed) == ["x7", "x31"]
