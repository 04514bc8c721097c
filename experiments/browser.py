"""Headless Chromium, for the benchmarks, pictures and tests of the report's pages."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from tuning import TuningError

if TYPE_CHECKING:
    from playwright.sync_api import Browser, Page

PROGRAM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)

# Playwright turns off most of the browser's own traffic. With these, it can reach no name but localhost.
_OFFLINE = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1"]


@contextmanager
def chromium() -> Iterator["Browser"]:
    from playwright.sync_api import sync_playwright  # only the extras "test" and "bench" install it

    if PROGRAM is None:
        raise TuningError("This needs the Chromium browser on the PATH.")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=PROGRAM, args=["--disable-gpu", *_OFFLINE]) as browser,
    ):
        yield browser


def settle(page: "Page") -> None:
    """Wait until the explorer has drawn everything for its current point."""
    page.locator("#explorer").scroll_into_view_if_needed()
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    page.wait_for_selector("#explorer[aria-busy=false]")
