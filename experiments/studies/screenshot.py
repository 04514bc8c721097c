"""`python -m experiments screenshot`"""

import tempfile
from pathlib import Path
from typing import Annotated

from typer import Option

import tuning
from experiments import tasks
from experiments.browser import chromium, settle


def main(
    output: Path = Path("docs/figures/explorer.png"),
    budget: int = 1_000,
    path: Annotated[Path | None, Option(help="A folder in which to store the study.")] = None,
) -> None:
    """Take the README's picture of the explorer, on the study that `tune` runs by default."""
    task = tasks.rastrigin()
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        result = tuning.tune(
            task.target, task.space, defaults=task.defaults, budget=budget, seed=1, path=path
        )
        page = browser.new_page(viewport={"width": 1280, "height": 1200}, device_scale_factor=1.5)
        page.goto(result.report(Path(folder, "report.html")).as_uri())
        settle(page)
        page.locator("#explorer").screenshot(
            path=output, style="#explorer :is(.copy, .copy + p) { display: none }"
        )
    print(output)
