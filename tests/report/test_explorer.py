"""The explorer in Chromium, against `landscape.predict` and the real command line."""

import ast
import base64
import dataclasses
import io
import itertools
import json
import math
import re
import shlex
import sys

import numpy as np
import pytest
from matplotlib.image import imread

from experiments.bench import explorer as bench
from experiments.browser import settle
from tests.landscape.support import own_noise
from tests.report.support import READ, opened, panel, params_of, put, written
from tuning import Choice, Command, Integer, RandomSearch, Real, Space, survey, tune
from tuning.execution.system.windows import commands as windows
from tuning.irace import words
from tuning.landscape.advice import Advice
from tuning.report.explorer import explorer
from tuning.report.explorer.script import bundled
from tuning.report.explorer.space import space_data
from tuning.space import Rule, numerals
from tuning.space.rules import OPERATORS, UNKNOWN


def wander(page, count):
    """Move sliders and menus at random. What the page shows is read straight after each move."""
    moves = """(moves) => moves.map(([which, share]) => {
        const controls = [...document.querySelectorAll(".panel :is([type=range], select):enabled")];
        const control = controls[Math.floor(which * controls.length)];
        control.value = control.options ? Math.floor(share * control.options.length) : share;
        control.dispatchEvent(new Event(control.options ? "change" : "input"));
        return (READ)();
    })"""
    numbers = np.random.default_rng(count).uniform([0, -0.05], [1, 1], (count, 2)).clip(0)
    return page.evaluate(moves.replace("READ", READ), numbers.tolist())


def agree(shown, landscape, instance=None):
    params = ast.literal_eval(shown["dict"])
    if shown["kind"] == "forbidden":
        assert not shown["figures"] and not landscape.space.allows(params)
        return
    assert landscape.space.check(params) == params
    expected = landscape.predict(params, instance)
    assert shown["figures"] == pytest.approx([expected.mean, expected.low, expected.high], rel=1e-6)
    assert (shown["kind"] == "known") == shown["isInterval"] == expected.known


SIZES = {"<small>": 1, "large": 30}
SPACE = Space(
    method=Choice(["ga", "es", ("de", 2), None]),
    rate=Real(1e-4, 1, log=True),
    size=Integer(2, 200, log=True),
    elite=Integer(1, "size", when={"method": ["ga", ("de", 2)]}),
    step=Real(0, Rule("*", Rule("param", "rate"), 10), when={"method": "es"}),
    level=Choice(["low", "middle", "high"], ordered=True),
    restart=Choice([False, True]),
    share=Real(-1, 1, digits=2, when={"restart": True}),
    fixed=Real(2, 2),
).forbid(Rule("and", Rule(">", Rule("param", "size"), 60), Rule("==", Rule("param", "level"), "high")))
DEFAULTS = {
    "method": None,
    "rate": 0.1,
    "size": 9,
    "level": "low",
    "restart": True,
    "share": 0.123,
    "fixed": 2,
}


def mixed(params, seed, instance):
    if params["rate"] > 0.5:
        raise ValueError("diverged")
    miss = (
        math.log10(params["rate"] / 0.01) ** 2 + math.log(params["size"] / 30) ** 2 + params.get("share", 1)
    )
    return SIZES[instance] * (2 + miss + (params["method"] != "es") + 0.1 * own_noise(params, seed))


@pytest.fixture(scope="module")
def conditional(tmp_path_factory):
    settings = {"instances": list(SIZES), "defaults": DEFAULTS, "tuner": RandomSearch(), "penalty": 500}
    result = tune(mixed, SPACE, budget=300, seed=1, **settings)
    assert result.landscape().found
    return result, written(result, tmp_path_factory.mktemp("conditional"))


def test_predictions_with_conditions_log_scales_and_instances(conditional, browse):
    (result, file), kinds, names = conditional, set(), set()
    page = opened(browse, file)
    for count, instance in enumerate((None, *SIZES), start=25):
        page.get_by_label("Instance").select_option(label=instance or "All instances")
        for shown in wander(page, count):
            agree(shown, result.landscape(), instance)
            kinds.add(shown["kind"])
            names.update(ast.literal_eval(shown["dict"]))
    assert kinds >= {"known", "forbidden"} and names == set(SPACE)


def test_predictions_of_a_geometric_mean(browse, tmp_path):
    settings = {"instances": list(SIZES), "tuner": RandomSearch(), "utility": "geometric", "maximize": True}
    result = tune(mixed, SPACE, budget=200, seed=1, **settings)
    for shown in wander(opened(browse, written(result, tmp_path)), 15):
        agree(shown, result.landscape())


def test_predictions_of_times_on_instances_whose_shape_follows_their_hardness(browse, tmp_path):
    def target(params, seed, size):
        miss = 6 * (params["x"] - math.log10(size) / 2) ** 2 + params["y"]
        return {"time": size * math.exp(miss + 0.2 * own_noise(params, seed))}

    settings = {"instances": [1, 2, 50, 100], "objective": "time", "timeout": 1e6, "capping": False}
    result = tune(target, SQUARE, budget=120, seed=1, tuner=RandomSearch(), **settings)
    page = opened(browse, written(result, tmp_path))
    for instance in (None, 50):
        page.get_by_label("Instance").select_option(label=str(instance or "All instances"))
        for shown in wander(page, 6):
            agree(shown, result.landscape(), instance)


def test_buttons_give_the_exact_vectors(conditional, browse):
    result, file = conditional
    page = opened(browse, file)
    assert params_of(page) == result.best
    buttons = page.locator(".presets button").all()
    vectors = [result.best, DEFAULTS, *(one.params for one in result.top(5)[1:])]
    for button, vector in zip(buttons, vectors, strict=True):
        button.dispatch_event("click")
        assert params_of(page) == vector and button.get_attribute("aria-pressed") == "true"
        agree(page.evaluate(READ), result.landscape())


def test_inactive_and_forbidden_settings_show_as_such(conditional, browse):
    page = opened(browse, conditional[1])
    put(page, method="ga", level="low", size=50, elite=40)
    assert "used only when method is es" in panel(page, "step").inner_text()
    assert panel(page, "step").get_by_role("slider").is_disabled()
    put(page, size=10)
    assert params_of(page)["elite"] == 10
    put(page, method="es", size=100)
    assert "elite" not in params_of(page)
    put(page, method="ga")
    assert params_of(page)["elite"] == 40  # as it was typed
    put(page, level="high")
    assert page.locator(".verdict").inner_text() == "Because (size > 60) and (level == high)."
    assert page.get_by_label("Copy the dict").is_disabled()
    settle(page)
    cover, chart = (panel(page, "size").locator(part).bounding_box() for part in (".chart i", ".chart"))
    assert (cover["x"] - chart["x"]) / chart["width"] == pytest.approx(SPACE["size"].encode(60, {}), abs=0.03)


def test_the_keyboard_reaches_every_value(conditional, browse):
    page = opened(browse, conditional[1])
    put(page, size=2, level="low")
    for name, keys, value in [
        ("size", ["ArrowRight"], 3),
        ("size", ["End"], 200),
        ("level", ["ArrowUp"], "middle"),
        ("rate", ["Home", "ArrowLeft"], 1e-4),
    ]:
        for key in keys:
            panel(page, name).get_by_role("slider").press(key)
        assert params_of(page)[name] == value
    page.get_by_label("Across").select_option(label="rate")
    page.locator(".area").press("ArrowRight")
    assert params_of(page)["rate"] == pytest.approx(1e-4 * 1e4**0.02, rel=0.01)
    page.locator(".area").press("Enter")
    assert params_of(page) in [test.params for test in conditional[0].tests]


def test_sliders_keys_and_typed_numbers_keep_to_steps(tmp_path, browse):
    space = Space(
        rate=Real(-0.3, 0.7, step=0.1),
        block=Integer(64, 1024, step=64, log=True),
        share=Real(0.05, Rule("/", Rule("param", "block"), 100), step=0.15),
    )

    def bowl(params, seed):
        return params["rate"] ** 2 + math.log(params["block"] / 300) ** 2 + 0.01 * own_noise(params, seed)

    result = tune(bowl, space, budget=80, seed=1, tuner=RandomSearch())
    page = opened(browse, written(result, tmp_path))
    for shown in wander(page, 30):
        agree(shown, result.landscape())
    put(page, rate=0.22, block=1000, share=9)
    panel(page, "rate").get_by_role("slider").press("ArrowRight")
    put(page, block=100)
    assert params_of(page) == {"rate": 0.3, "block": 128, "share": 1.25}


def timed(params, seed, *, limit):
    return {"time": min(limit, math.exp(4 * params["x"] + params["y"] + 0.2 * own_noise(params, seed)))}


def hill(params, seed):
    return 5 - 8 * (params["x"] - 0.6) ** 2 - 2 * params["y"] + 0.2 * own_noise(params, seed)


SQUARE = Space(x=Real(0, 1), y=Real(0, 1))


@pytest.mark.parametrize(
    ("target", "space", "settings"),
    [
        (timed, SQUARE, {"objective": "time", "timeout": 40}),
        (hill, SQUARE, {"maximize": True, "utility": 0.25}),
        (hill, Space(SQUARE, kind=Choice(range(120))), {}),  # most of its values are never tested
        (own_noise, Space(x=Real(0, 1)), {}),
    ],
    ids=["capped", "quantile", "untested choices", "nothing found"],
)
def test_predictions_of_other_kinds_of_study(target, space, settings, browse, tmp_path):
    result = tune(target, space, budget=150, seed=1, tuner=RandomSearch(), **settings)
    assert result.landscape().found == (target is not own_noise)
    assert bool(result.landscape().quality.capped) == (target is timed)
    kinds = set()
    for shown in wander(opened(browse, written(result, tmp_path)), 10):
        agree(shown, result.landscape())
        kinds.add(shown["kind"])
    assert "guess" in kinds or target is timed or "utility" in settings


def test_predictions_in_a_large_space(browse, tmp_path):
    result = survey(hill, Space({**SQUARE} | {f"idle{n}": Real(0, 1) for n in range(70)}), budget=80, seed=1)
    page = opened(browse, written(result, tmp_path))
    for shown in wander(page, 5):
        agree(shown, result.landscape())


def test_a_menu_picks_the_metric(browse, tmp_path):
    def target(params, seed):
        sometimes = {"<b>memory": 9 * params["y"] + own_noise(params, seed) if params["x"] < 0.7 else None}
        return {"score": hill(params, seed), "size": 9 * params["x"], "curve": [1, 2], "a": 1, **sometimes}

    result = tune(
        target,
        SQUARE,
        budget=50,
        seed=1,
        tuner=RandomSearch(),
        objective="score",
        maximize=True,
        require={"size": (None, 5)},
    )
    page = opened(browse, written(result, tmp_path))
    menu = page.get_by_label("Metric")
    assert menu.locator("option").all_text_contents() == ["score", "size", "a", "<b>memory"]
    for metric in ("<b>memory", "a", "score"):
        menu.select_option(label=metric)
        settle(page)
        for shown in wander(page, 4):
            agree(shown, result.landscape(metric))
    beside = page.locator(".readout dl div", has_text="<b>memory").locator("data").get_attribute("value")
    assert float(beside) == pytest.approx(result.landscape("<b>memory").predict(params_of(page)).mean)
    assert page.locator(".requirement dt").text_content() == "Required: mean size at most 5"


def test_a_front_has_a_button_for_each_trade_off(browse, tmp_path):
    def target(params, seed):
        return {
            "cost": params["x"] + params["y"] + 0.02 * own_noise(params, seed),
            "reach": params["x"] ** 0.5,
        }

    settings = {"objective": ["cost", "reach"], "maximize": ["reach"], "tuner": RandomSearch()}
    result = tune(target, SQUARE, budget=200, seed=1, **settings)
    page = opened(browse, written(result, tmp_path))
    page.get_by_label("Metric").select_option(label="reach")
    settle(page)
    assert len(result.front) > 2 and "higher is better" in page.locator(".aim").inner_text()
    for number, one in enumerate(result.front, start=1):
        page.get_by_role("button", name=f"Trade-off {number}").dispatch_event("click")
        assert params_of(page) == one.params
        agree(page.evaluate(READ), result.landscape("reach"))


@pytest.fixture(scope="module")
def corner(tmp_path_factory):
    """A study whose tests leave the right of the square empty, by a rule that the page cannot run."""
    result = survey(hill, SQUARE.forbid(lambda params: params["x"] > 0.55), budget=40, seed=1)
    return result, written(result, tmp_path_factory.mktemp("corner"))


def test_curves_and_bands_are_drawn_at_the_predictions(corner, browse):
    result, file = corner
    page = opened(browse, file)
    assert "which this page cannot run" in page.locator("#explorer").inner_text()
    put(page, x=0.1)
    settle(page)
    ticks = panel(page, "y").locator(".up span").all()
    places = [1 - float(re.search(r"[\d.]+", tick.get_attribute("style"))[0]) / 100 for tick in ticks]
    to_value = np.polynomial.Polynomial.fit(places, [float(tick.inner_text()) for tick in ticks], 1)

    def nodes(part):
        path = panel(page, "y").locator(f"[data-part={part}]").get_attribute("d")
        return np.array(re.findall(r"([\d.]+),(-?[\d.]+)", path), dtype=float)

    curve, (lows, highs) = nodes("guessed"), np.split(nodes("band"), 2)
    assert len(curve) > 30
    for (y, mean), (_, low), (_, high) in zip(curve, lows, highs[::-1], strict=True):
        expected = result.landscape().predict({"x": 0.1, "y": y})
        drawn = to_value(np.array([mean, low, high]))
        assert drawn == pytest.approx([expected.mean, expected.low, expected.high], abs=1e-3)


def test_the_map_shows_tests_takes_clicks_and_fades(corner, browse):
    result, file = corner
    page = opened(browse, file)
    page.get_by_label("Across").select_option(label="x")
    settle(page)
    area, test = page.locator(".area"), result.tests[5]
    size = area.bounding_box()["width"]
    place = {"x": test.params["x"] * size, "y": (1 - test.params["y"]) * size}
    area.hover(position=place)
    assert page.locator(".tip b").inner_text() == f"Test {test.number} gave {test.value:.3g}"
    area.click(position={"x": 0.25 * size, "y": 0.25 * size})
    assert params_of(page) == pytest.approx({"x": 0.25, "y": 0.75}, abs=0.005)
    area.dblclick(position=place)
    assert params_of(page) == test.params

    settle(page)
    address = page.locator("canvas").first.evaluate("(canvas) => canvas.toDataURL()")
    pixels = imread(io.BytesIO(base64.b64decode(address.partition(",")[2])))[::-1]
    places = (np.array([(0.05, 0.9), (0.45, 0.1), (0.98, 0.5)]) * len(pixels)).astype(int)
    good, poor, unknown = (pixels[y, x] for x, y in places)
    assert good[1] > poor[1] + 0.4  # viridis grows greener towards its bright end
    assert poor[3] == 1 and unknown[3] < 0.8


def as_if_run_by(result, identity):
    """Running a program for every test would take long, and the page reads only its description."""
    result.observations.settings = dataclasses.replace(result.settings, target=identity)
    return result


def small_study():
    space = Space(
        rate=Real(1e-7, 1, log=True),
        mode=Choice(["it's $HOME's", "a b", "plain"]),
        depth=Integer(-5, 5, when={"mode": ["a b", "plain"]}),
        fast=Choice([False, True]),
    )
    return survey(
        lambda params, seed, instance: 1, space, budget=8, seed=1, instances=["a.cnf", "b c"], timeout=9
    )


def test_the_copied_command_is_the_one_that_would_run(browse, tmp_path):
    arguments = [sys.executable, "-d", "{depth:+03d}", "{instance}", "-r={rate:.2e},{mode:>12}", "{{seed}}"]
    arguments += ["{seed}", "--limit", "{limit}", "{params}"]
    command = Command(arguments, switches={"fast": "--fast"}, env={"TOKEN": "a secret"}, cwd="my folder")
    result = as_if_run_by(small_study(), command.identity())
    file = written(result, tmp_path)
    page = opened(browse, file, permissions=["clipboard-read", "clipboard-write"])
    test = [test for test in result.tests if test.params == result.best][-1]
    for instance in result.settings.instances:
        page.get_by_label("Instance").select_option(label=instance)
        for shown in wander(page, 12):
            params = ast.literal_eval(shown["dict"])
            run = dataclasses.replace(test, params=params, instance=instance, limit=9)
            assert shown["line"] == command.for_shell(run)
    page.get_by_label("Copy the command line").click()
    page.get_by_text("Copied.").wait_for()
    assert page.evaluate("navigator.clipboard.readText()") == shown["line"]
    assert "a secret" not in file.read_text("utf-8")


def test_an_irace_study_gives_the_runners_switches(browse, tmp_path):
    switches = {"mode": "--mode ", "rate": "--rate=", "depth": "-d "}
    result = as_if_run_by(small_study(), {"protocol": "irace", "switches": switches})
    for shown in wander(opened(browse, written(result, tmp_path)), 12):
        assert shlex.split(shown["line"]) == words.switched(ast.literal_eval(shown["dict"]), switches)


def test_what_a_browser_cannot_do_is_said(tmp_path):
    result = as_if_run_by(small_study(), Command(["solver", "{instance}", "{rate:_.1%}"]).identity())
    assert "offers only the dict" in written(result, tmp_path).read_text("utf-8")
    result = survey(own_noise, Space(key=Integer(0, 2**64)), budget=8, seed=1)
    text = written(result, tmp_path).read_text("utf-8")
    assert "key has values too large for a browser" in text and "<script" not in text


def test_every_operator_of_a_rule_means_the_same_in_the_page(browser):
    numbers = [-2.5, -1, 0, 0.125, 0.3, 2, 7.5, 1e5, UNKNOWN]
    texts = ["aB", "Ab", "b", "1e3", ""]
    unary = [
        "not",
        "abs",
        "sqrt",
        "exp",
        "log",
        "log2",
        "log10",
        "truncate",
        "number",
        "text",
        "is_unknown",
        "round",
        "floor",
        "ceiling",
    ]
    cases = [(name, (x,)) for name in unary for x in numbers] + [("number", (x,)) for x in texts]
    cases += [(name, (x, d)) for name in unary[-3:] for x in (*numbers, 1250) for d in (-2, 1, 2)]
    binary = OPERATORS.keys() - {*unary, "alphabetical"}
    cases += [(name, pair) for name in sorted(binary) for pair in itertools.product(numbers, repeat=2)]
    cases += [
        (name, pair) for name in ("==", "in") for pair in itertools.product([1, 1.0, True, (1,)], repeat=2)
    ]
    rules = [
        Rule(name, *(Rule("param", "inactive") if x is UNKNOWN else x for x in operands))
        for name, operands in cases
        if (name, operands[-1]) not in (("in", UNKNOWN), ("power", UNKNOWN))
    ]
    rules += [Rule("<", Rule("alphabetical", a), Rule("alphabetical", b)) for a in texts for b in texts]
    data = space_data(Space(inactive=Real(0, 1)).forbid(*(rule.exempt() for rule in rules)))
    with browser.new_page() as page:
        run = "return JSON.parse(text).map(({ rule }) => compileRule(rule)([]) ?? null)"
        values = page.evaluate(f"(text) => {{ {bundled('rules.js')}; {run} }}", json.dumps(data["forbidden"]))
    for rule, value in zip(rules, values, strict=True):
        expected = rule.value({})
        assert value == (None if expected is UNKNOWN else pytest.approx(expected)), rule


def test_numbers_are_written_as_python_writes_them(browser):
    rng = np.random.default_rng(1)
    numbers = (rng.standard_normal(300) * 10.0 ** rng.integers(-12, 25, 300)).tolist()
    numbers += [0.0, 0.5, 2.5, 0.125, -0.375, 0.285, 125.0, 1e-4, 1e-5, 1e15, 1e16, 999.9996]
    write = """return numbers.map((x) => [floatText(x), plain(x), shortest(x), ...[..."feg"].flatMap((type) =>
        [0, 2].map((precision) => formatted(x, false, { type, precision, width: 8, zero: "0" })))])"""
    with browser.new_page() as page:
        texts = page.evaluate(f"(numbers) => {{ {bundled('numerals.js')}; {write} }}", numbers)
    for x, row in zip(numbers, texts, strict=True):
        formats = [format(x, f"08.{precision}{kind}") for kind in "feg" for precision in (0, 2)]
        assert row == [repr(x), numerals.plain(x), numerals.shortest(x), *formats]


def test_words_are_quoted_as_python_quotes_them_for_each_shell(browser):
    texts = [
        "".join(letters) for size in range(4) for letters in itertools.product("aμ \\\"'%=^$\n", repeat=size)
    ]
    with browser.new_page() as page:
        quote = "return words.map((word) => [QUOTING.sh(word), QUOTING.cmd(word)])"
        quoted = page.evaluate(f"(words) => {{ {bundled('quoting.js')}; {quote} }}", texts)
    assert quoted == [[shlex.quote(word), windows.join([word])] for word in texts]


def test_the_benchmark_times_every_move(browser, corner):
    timings = bench.drag(browser, corner[1], sliders=1)
    assert len(set(timings.answers)) > 5 and 0 < timings.answers[-1] <= timings.completions[0]


def test_side_metrics_are_limited_and_the_rest_are_named():
    result = survey(lambda params, seed: dict.fromkeys(["value", *"abcde"], 1), SQUARE, budget=8, seed=1)
    content = explorer(result, result.landscape, Advice(result, result.landscape))
    assert [metric["name"] for metric in content.data["metrics"]] == ["value", *"abcd"]
    assert "not here (e)" in content.notes[-1]


def test_many_metrics_are_not_cut_off(browse, tmp_path):
    def target(params, seed):
        names = ["value", "conflicts", "cpu_time", "memory", "decisions", "propagations"]
        return {name: 10**power * (1 + params["x"]) for power, name in enumerate(names)}

    result = tune(target, Space(x=Real(0, 1)), budget=30, seed=1, require={"memory": (None, 2e9)})
    page = opened(browse, written(result, tmp_path), viewport={"width": 1000, "height": 800})
    is_whole = "(one) => one.scrollWidth <= one.clientWidth && one.clientHeight < 30"
    cells = page.locator(".readout :is(dt, dd)").all()
    assert len(cells) == 14 and all(cell.evaluate(is_whole) for cell in cells)
