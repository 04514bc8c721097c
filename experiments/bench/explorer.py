"""`python -m experiments bench explorer`"""

import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from experiments.browser import chromium, settle
from tuning import Choice, Integer, Real, Space, survey

# From the moment the browser receives a mouse move until it has drawn the next frame, so that waiting for
# the work that the previous move began counts too. A timer set in an animation frame runs after the drawing.
_STOPWATCH = """() => {
    let moved;
    addEventListener("pointermove", (event) => { moved = event.timeStamp; }, true);
    addEventListener("pointerdown", (event) => { moved = event.timeStamp; }, true);
    addEventListener("input", () => {
        const start = (window.lastMove = moved);
        window.answer = new Promise((done) =>
            requestAnimationFrame(() => setTimeout(() => done(performance.now() - start))));
    });
}"""
_SINCE_THE_LAST_MOVE = """async () => {
    while (document.getElementById("explorer").ariaBusy === "true") await new Promise(requestAnimationFrame);
    return performance.now() - window.lastMove;
}"""


class Timings(NamedTuple):
    """In milliseconds."""

    loading: float
    answers: list[float]  # the prediction, its interval and every curve
    completions: list[float]  # also the curves' bands and the map, once the mouse rests


def main(parameters: int = 20, tests: int = 5_000, sliders: int = 10, seed: int = 1) -> None:
    """Drag the explorer's sliders in Chromium, beside Python's time for the same curves with their bands.

    The study is a survey, whose every test has a vector of its own. The window shows all of 20 panels.
    """
    kinds: list[Any] = [
        Real(0, 1),
        Real(1e-3, 1, log=True),
        Integer(1, 100),
        Real(-5, 5),
        Choice(["a", "b", "c"]),
    ]
    space = Space({f"x{number}": kinds[number % len(kinds)] for number in range(parameters)})

    def target(params: dict[str, Any], seed: int) -> float:
        misses = (space.encode(params) - 0.3) ** 2 / np.arange(1, parameters + 1)
        return float(np.exp(5 * misses.sum() + np.random.default_rng(seed).normal(0, 0.1)))

    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1), chromium() as browser:
        result = survey(target, space, budget=tests, seed=seed)
        file = result.report(Path(folder, "report.html"))
        start = time.process_time()
        for name in space:
            result.landscape().effect(name, through=result.best)
        peer = 1000 * (time.process_time() - start)
        timings = drag(browser, file, sliders)
        megabytes = file.stat().st_size / 1e6

    print(f"{parameters} parameters, {tests} tests: the page has {megabytes:.2f} MB.")
    print(f"It is complete {timings.loading:.0f} ms after it is opened.")
    print(f"landscape.effect for every parameter takes {peer:.0f} ms.")
    print(f"{'After a move, in ms':<34}{'Median':>8}{'95%':>8}{'Worst':>8}{'Median / Python':>17}")
    rows = {"Prediction, interval and curves": timings.answers, "Bands and map too": timings.completions}
    for title, times in rows.items():
        median, most, worst = np.quantile(times, [0.5, 0.95, 1])
        print(f"{title:<34}{median:8.0f}{most:8.0f}{worst:8.0f}{median / peer:17.2f}")


def drag(browser: Any, file: Path, sliders: int) -> Timings:
    """Drag each of the first sliders through ten places."""
    with browser.new_page(viewport={"width": 1280, "height": 2000}) as page:
        page.goto(file.as_uri())
        settle(page)
        timings = Timings(page.evaluate("performance.now()"), [], [])
        page.evaluate(_STOPWATCH)
        for slider in page.get_by_role("slider").all()[:sliders]:
            slider.hover()
            box: Any = slider.bounding_box()
            page.mouse.down()
            for share in np.linspace(0.05, 0.95, 10):
                page.mouse.move(box["x"] + share * box["width"], box["y"] + box["height"] / 2)
                timings.answers.append(page.evaluate("window.answer"))
            timings.completions.append(page.evaluate(_SINCE_THE_LAST_MOVE))
            page.mouse.up()
        return timings
