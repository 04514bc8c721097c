"""Fixtures for tests in headless Chromium. They skip where there is none."""

from contextlib import ExitStack

import pytest

from experiments.browser import PROGRAM, chromium


@pytest.fixture(scope="module")
def browser():
    """For one module only: while it is open, Playwright's event loop occupies the thread."""
    if PROGRAM is None:
        pytest.skip("Chromium is not installed")
    with chromium() as running:
        yield running


def watched(page, address):
    """A list that collects the page's errors and warnings, and its requests to anywhere but `address`."""
    faults = []

    def on_request(request):
        if not request.url.startswith((address, "data:")):
            faults.append(f"A request for {request.url}")

    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("request", on_request)
    return faults


@pytest.fixture
def browse(browser):
    """Open a path or an address. The test fails if the page logs anything, or asks for anything else."""
    faults = []
    with ExitStack() as pages:

        def opened(place, **options):
            address = place if isinstance(place, str) else place.as_uri()
            options = {"viewport": {"width": 1280, "height": 900}} | options
            page = pages.enter_context(browser.new_page(**options))
            page.set_default_timeout(60_000)
            faults.append(watched(page, address))
            page.goto(address)
            return page

        yield opened
    assert not any(faults), faults
