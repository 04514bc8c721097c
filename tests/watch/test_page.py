import subprocess
import sys

from tests.watch.support import serving
from tuning import load

MARKUP = "<img src=x onerror=alert(1)>"
# Each call of the target takes a line of the input, so the test decides how far the study gets.
STUDY = f"""
import random, sys
from tuning import *

def target(params, seed):
    sys.stdin.readline()
    x, y = params.values()
    if x > 0.8:
        raise ValueError("{MARKUP}")
    return (x - 0.3) ** 2 + y + random.Random(seed).gauss(0, 0.01)

space = Space({{"{MARKUP}": Real(0, 1), "y": Real(0, 1)}})
tune(target, space, budget=50, seed=1, tuner=RandomSearch(), estimator=Repeat(1), path=sys.argv[1])
"""


def test_the_page_follows_a_study_through_a_kill_and_a_resume_and_leaves_it_as_it_would_be(browse, tmp_path):
    def start(folder):
        return subprocess.Popen(
            [sys.executable, tmp_path / "study.py", folder], stdin=subprocess.PIPE, bufsize=0
        )

    def shows(*texts):
        for text in texts:
            page.get_by_text(text).first.wait_for()

    (tmp_path / "study.py").write_text(STUDY)
    with serving(watched := tmp_path / "watched") as server:
        page = browse(server.url, viewport={"width": 400, "height": 800})
        shows("No study has begun")
        with start(watched) as study:
            study.stdin.write(b"\n" * 30)
            shows("30 of 50 tests are done", "In the search", "1 of 1", "Search and landscape after")
            page.locator("summary", has_text=f"ValueError: {MARKUP}").click()
            study.kill()
        shows("killed or has crashed", "Search and landscape after 30 tests")
        assert page.locator("pre").is_visible()
        with start(watched) as study:
            shows("In the search")
        shows("50 tests are done", "Search and landscape after 50 tests", f"The effect of {MARKUP}")
        assert page.title() == "Finished, 100%: watched"
        assert page.evaluate("[...document.images].every((image) => image.src.startsWith('data:'))")
        assert page.evaluate("document.documentElement.scrollWidth") == 400
        page.evaluate("() => { window.fetch = () => Promise.reject(new TypeError()); }")
        shows("This page is out of date")
        page.close()
    start(tmp_path / "alone").communicate()
    assert load(watched).tests == load(tmp_path / "alone").tests
