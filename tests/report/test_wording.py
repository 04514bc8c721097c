"""What the first screen and the explorer say is true, whole and usable."""

import enum
import functools
import random
import re
import sys

import pytest

from experiments.browser import settle
from tests.landscape.support import own_noise
from tests.report.support import READ, opened, panel, params_of, put, written
from tuning import Choice, Command, Integer, Real, Space, survey, tune

LINE = Space(x=Real(0, 1))


def bowl(params, seed):
    return 1 + (params["x"] - 0.3) ** 2 + 0.01 * own_noise(params, seed)


def places(text, *parts):
    return [text.index(part) for part in parts]


def test_the_summary_answers_four_questions_in_order():
    text = str(tune(bowl, LINE, budget=60, defaults={"x": 0.9}, seed=1))
    found = places(text, "Use the tuned values", "better than the defaults (95%", "What mattered: x", "Next:")
    assert found == sorted(found) and found[0] == 0
    percent = float(re.search(r"They are ([\d.]+)% better", text)[1])
    assert percent == pytest.approx(100 * 0.36 / 1.36, abs=2)
    assert "estimate(" not in text and not re.search(r"loss (is|of) -", text)


def test_a_winner_that_is_no_better_than_the_defaults_is_doubted_first(browse, tmp_path):
    result = tune(lambda params, seed: own_noise(params, seed), LINE, budget=40, defaults={"x": 0.5}, seed=1)
    first = str(result).splitlines()[0]
    assert first.startswith(("Keep the defaults", "The winner is not clearly better"))
    page = browse(result.report(tmp_path / "report.html"))
    assert page.locator("main > :first-child").inner_text() == first


def test_a_mean_with_timeouts_is_called_par10():
    def solver(params, seed, *, limit):
        return min(limit, 0.1 + params["x"] + 0.5 * (seed % 3 == 0))

    text = str(tune(solver, LINE, budget=60, objective="time", timeout=0.35, seed=1))
    assert "Their PAR10 is" in text and "mean time" not in text


def test_one_test_is_not_plural():
    text = str(tune(bowl, LINE, budget=20, validation=1, seed=1))
    assert "in 1 test on new seeds" in text and not re.search(r"\b1 (\w+ )?tests", text)


class Selection(enum.Enum):
    TOURNAMENT = 1
    RANK = 2


def test_a_copied_dict_of_objects_runs(browse, tmp_path):
    space = Space(kind=Choice(list(Selection)), step=Choice([functools.partial(pow, n) for n in (2, 3)]))
    result = tune(lambda p, seed: p["kind"].value + p["step"](2), space, budget=20, deterministic=True)
    page = opened(browse, written(result, tmp_path))
    assert eval(page.evaluate(READ)["dict"], {"space": space}) == result.best
    assert page.get_by_text("takes them from your variable space").is_visible()


def test_a_requirement_is_met_only_if_its_whole_interval_is(browse, tmp_path):
    def target(params, seed):
        return {
            "value": -params["x"],
            "the peak of memory in use": params["x"] + 0.2 * own_noise(params, seed),
        }

    name = "the peak of memory in use"
    result = tune(target, LINE, budget=80, require={name: (None, 0.5)}, seed=1)
    page, landscape, seen = opened(browse, written(result, tmp_path)), result.landscape(name), set()
    for x in (0.05, 0.4, 0.45, 0.5, 0.55, 0.95):
        put(page, x=x)
        settle(page)
        one = landscape.predict({"x": x})
        expected = (
            "looks missed" if one.low > 0.5 else "looks met" if one.high <= 0.5 and one.known else "unsure"
        )
        assert page.locator(".requirement dd").inner_text() == expected
        seen.add(expected)
    assert len(seen) == 3
    for width in (400, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        labels = page.locator(".readout :is(.aim, dt, dd)")
        assert labels.evaluate_all("(all) => all.every((one) => one.scrollWidth <= one.clientWidth + 1)")


def test_an_impossible_requirement_is_not_shown_as_a_front():
    def target(params, seed):
        return {"a": params["x"], "b": 1 - params["x"], "c": 5 + params["x"] + 0.01 * own_noise(params, seed)}

    text = str(tune(target, LINE, budget=60, objective=["a", "b"], require={"c": (None, 1)}, seed=1))
    assert text.startswith("No vector was found that meets the requirements.")
    assert "each better than the others" not in text


def test_no_button_claims_a_rank_that_a_skipped_neighbour_has(browse, tmp_path):
    result = tune(lambda p, seed: (p["k"] - 7) ** 2, Space(k=Integer(1, 12)), budget=20, deterministic=True)
    page = opened(browse, written(result, tmp_path))
    assert page.get_by_role("button", name="Alternative 1").is_visible()
    assert page.get_by_role("button", name=re.compile(r"\d\w\w best")).count() == 0


def test_a_dot_names_its_instance(browse, tmp_path):
    def target(params, seed, instance):
        return len(instance) * (params["x"] + params["y"])

    result = survey(target, Space(x=Real(0, 1), y=Real(0, 1)), budget=16, instances=["s", "large"], seed=1)
    page, test = opened(browse, written(result, tmp_path)), result.tests[5]
    area = page.locator("canvas").first.locator("..")
    area.scroll_into_view_if_needed()
    size, across = area.bounding_box()["width"], next(iter(result.landscape().importance()))
    x, y = test.params[across], test.params["y" if across == "x" else "x"]
    area.hover(position={"x": x * size, "y": (1 - y) * size})
    assert f"on instance {test.instance} gave" in page.locator(".tip b").inner_text()


def test_a_typed_number_is_taken_or_refused_with_the_reason(browse, tmp_path):
    page = opened(browse, written(survey(bowl, LINE, budget=12, seed=1), tmp_path))
    box, reason = panel(page, "x").get_by_role("textbox"), panel(page, "x").get_by_role("alert")
    for typed, value, words in [
        ("0,005", 0.005, ""),
        ("1,000", 0.005, "Write 1000 or 1.000."),
        ("half", 0.005, "That is not a number, such as 0.25."),
        ("7", 1, "Its range is 0 to 1."),
    ]:
        box.fill(typed)
        box.press("Enter")
        assert (params_of(page), "".join(reason.all_inner_texts())) == ({"x": value}, words)


def test_a_copied_command_says_where_to_run_it(browse, tmp_path):
    solver = Command([sys.executable, "-S", "-c", "print({x})"])
    page = opened(browse, written(survey(solver, LINE, budget=6, seed=1), tmp_path))
    assert page.get_by_text("Run the command in").is_visible()


def test_a_gain_that_two_unseen_instances_cannot_confirm_is_not_recommended():
    def target(params, seed, instance):
        return instance * (1 + 9 * (params["x"] - 0.3) ** 2)

    problems = {"instances": [1, 2], "test_instances": [1.5, 4], "deterministic": True}
    text = str(tune(target, LINE, budget=60, defaults={"x": 0.9}, seed=1, **problems))
    assert text.startswith("The winner is not clearly better") and "on more instances" in text


def test_a_sharp_optimum_is_no_rival_of_itself():
    def solver(params, seed, *, limit):
        return min(limit, 1_000 ** abs(params["x"] - 0.2) * random.Random(seed).expovariate(1))

    options = {"objective": "time", "timeout": 100, "defaults": {"x": 0.5}, "seed": 1}
    assert len(tune(solver, LINE, compute_time=800, **options).landscape().basins()) == 1
