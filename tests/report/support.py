"""Opens an explorer in Chromium, and works its controls."""

import ast

from experiments.browser import settle
from tuning.landscape.advice import Advice
from tuning.report.explorer import explorer
from tuning.report.page import write

READ = """() => ({
    figures: [...document.querySelectorAll(".figures data")].map((datum) => Number(datum.value)),
    kind: document.querySelector(".verdict").dataset.kind,
    isInterval: document.querySelector("[data-part=interval]").textContent.includes("95%"),
    dict: document.querySelector("[data-part=dict]").textContent,
    line: document.querySelector("[data-part=line]")?.textContent,
})"""


def written(result, folder):
    """A page with the explorer alone, which spares the time for the figures."""
    parts = {"title": "", "headline": "", "tiles": [], "sections": []}
    content = explorer(result, result.landscape, Advice(result, result.landscape))
    return write("page.html", folder / "page.html", explorer=content, **parts)


def opened(browse, file, **options):
    page = browse(file, **options)
    settle(page)
    return page


def params_of(page):
    return ast.literal_eval(page.evaluate(READ)["dict"])


def panel(page, name):
    return page.get_by_role("group", name=name, exact=True)


def put(page, **settings):
    """Type numbers, and pick choices by their labels."""
    for name, value in settings.items():
        if isinstance(value, str):
            panel(page, name).locator("select").select_option(label=value)
        else:
            (box := panel(page, name).get_by_role("textbox")).fill(str(value))
            box.press("Enter")
