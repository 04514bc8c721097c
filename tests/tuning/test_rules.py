import pytest

from tuning import Choice, Integer, RandomSearch, Real, Rule, Space, TuningError, load, tune
from tuning.irace import read_parameters

BASE = {
    "move": Choice(["swap", "flip", "size"]),
    "depth": Choice([2, 4, "auto"]),
    "layers": Choice([[8], [8, 8]]),
    "size": Integer(3, 20),
    "rate": Real(0.1, 0.9),
}
MOVE, DEPTH, LAYERS, SIZE, RATE = (Rule("param", name) for name in BASE)


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        (Rule("==", MOVE, "swpa"), "'swpa', which is not among its choices"),
        (Rule("!=", "swpa", MOVE), "always holds.*'swpa'"),
        (Rule("not", Rule("in", MOVE, "flip", "swpa")), "'swpa'"),
        (Rule("or", Rule(">", SIZE, 5), Rule("!=", "move", "swap")), r"Write Rule\('param', 'move'\)"),
        (Rule("<", RATE, Rule("/", 1, "size")), r"Write Rule\('param', 'size'\)"),
        (Rule("==", MOVE, "depth"), r"Write Rule\('param', 'depth'\)"),
        (Rule("==", "mvoe", "swap"), "can never be equal"),
        (Rule("and", {"move": "swap"}, Rule(">", SIZE, 5)), "not a Rule"),
        (Rule("in", MOVE, ("swap", "flip")), "one by one"),
        (Rule("in", Rule("+", SIZE, 1), [4, 5]), "one by one"),
        (Rule("<", SIZE, 3), "can never hold: a number from 3 to 20 < 3"),
        (Rule(">=", RATE, SIZE), "can never hold"),
        (Rule(">", Rule("*", RATE, SIZE), 18.5), "can never hold"),
        (Rule("==", SIZE, 21), "can never hold"),
        (Rule("==", SIZE, 4.5), "whole number"),
        (Rule("==", SIZE, "4"), "whole number"),
        (Rule("==", MOVE, SIZE), "can never be equal"),
        (Rule(">", SIZE, "4"), "without quotes"),
        (Rule(">", DEPTH, 3), "'auto' and 3"),
        (Rule("<", 4, SIZE, 9), "operands: 3, not 2"),
        (Rule("not"), "operands: 0, not 1"),
        (Rule("in", MOVE), "operands: 1, not 2 or more"),
        (Rule("param"), "operands: 0, not 1"),
    ],
)
def test_a_rule_that_cannot_be_meant_is_refused_wherever_it_stands(rule, cause):
    with pytest.raises(TuningError, match=f"A forbidden rule .*{cause}"):
        Space(BASE).forbid(rule)
    with pytest.raises(TuningError, match=f"The condition of 'extra' .*{cause}"):
        Space(BASE, extra=Real(0, 1, when=rule))
    with pytest.raises(TuningError, match=f"A bound of 'extra' .*{cause}"):
        Space(BASE, extra=Real(0, Rule("+", 1, rule)))


@pytest.mark.parametrize(
    "rule",
    [
        Rule("==", MOVE, "size"),
        Rule("in", LAYERS, [8, 8]),
        Rule("<=", SIZE, 3),
        Rule("==", RATE, 0.9),
        Rule("==", DEPTH, SIZE),
        Rule(">", Rule("*", RATE, SIZE), 17.5),
        Rule("==", Rule("remainder", SIZE, 7), 0),
        Rule(">", Rule("/", 1, Rule("-", SIZE, 10)), 0.9),
        Rule("<", MOVE, "size"),
    ],
)
def test_a_rule_that_sometimes_holds_is_accepted(rule):
    space = Space(BASE).forbid(rule)
    vectors = [
        {"move": move, "depth": 4, "layers": layers, "size": size, "rate": rate}
        for move in BASE["move"].values
        for layers in BASE["layers"].values
        for size in range(3, 21)
        for rate in (0.1, 0.9)
    ]
    assert set(map(space.allows, vectors)) == {True, False}


def test_a_stored_study_with_a_misspelt_choice_still_opens(tmp_path):
    unchecked = Rule("==", MOVE, "filp").exempt()  # A journal does not say whether a rule was checked.
    space = Space(move=BASE["move"], rate=Real(0, 1)).forbid(unchecked)
    result = tune(lambda p, seed: p["rate"], space, budget=30, seed=4, tuner=RandomSearch(), path=tmp_path)
    stored = load(tmp_path)
    assert stored.tests == result.tests and "filp" in repr(stored.space)


def test_an_irace_file_may_test_for_what_cannot_be(tmp_path):
    file = tmp_path / "parameters.txt"
    file.write_text('m "" c (a, b)\nn "" i (1, 9) | m != "z"\nx "" r (0, 1) | n > 12\n')
    assert list(Space(read_parameters(file)).decode([0, 1, 1])) == ["m", "n"]
