"""Tunes one scenario with irace and with Evotune, and scores the winners on the same fresh tests."""

import statistics
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

from rich.progress import track
from rich.table import Table

from tuning import TuningError, tune
from tuning._base.records import Params
from tuning.irace import Scenario, read_scenario
from tuning.irace.configurations import read_configurations
from tuning.tuners import DEFAULT_TUNER

_TUNE = """
arguments <- commandArgs(TRUE)
irace::irace_cmdline(c("--scenario", arguments[1], "--seed", arguments[2], "--log-file", arguments[3]))
log <- irace::read_logfile(arguments[3])
write.table(irace::removeConfigurationsMetaData(irace::getFinalElites(log, n = 1)), arguments[4])
"""


def table(file: Path, repeats: int, rscript: str | None) -> Table:
    """Without `rscript`, irace is left out."""
    scenario, seeds = read_scenario(file), range(1, repeats + 1)
    winners: dict[str, list[Params]] = {}
    if rscript is not None:
        winners["irace"] = [
            _irace_winner(file, scenario, seed, rscript) for seed in track(seeds, "irace", transient=True)
        ]
    winners[f"Evotune ({type(DEFAULT_TUNER).__name__})"] = [
        tune(seeded.target, seeded.space, **seeded.settings).best
        for seeded in (read_scenario(file, seed=seed) for seed in seeds)
    ]
    if "defaults" in scenario.settings:
        winners["Starting configuration"] = [scenario.settings["defaults"]]
    title = f"Mean cost of the winners of {repeats} studies at equal budget"
    quiet = replace(scenario, settings=scenario.settings | {"progress": False})
    shown = Table("", "Mean", "Standard error", "Best", "Worst", title=title)
    for name, vectors in winners.items():
        costs = [
            quiet.estimate(params, 60, 1_000_003).mean for params in track(vectors, "Scoring", transient=True)
        ]
        error = f"{statistics.stdev(costs) / len(costs) ** 0.5:.2f}" if costs[1:] else "-"
        shown.add_row(name, f"{statistics.mean(costs):.2f}", error, f"{min(costs):.2f}", f"{max(costs):.2f}")
    return shown


def _irace_winner(file: Path, scenario: Scenario, seed: int, rscript: str) -> Params:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "tune.R").write_text(_TUNE, "utf-8")
        command = [rscript, f"{folder}/tune.R", str(file), str(seed)]
        command += [f"{folder}/irace.Rdata", f"{folder}/winner.txt"]
        done = subprocess.run(command, cwd=file.parent, capture_output=True, text=True)
        if done.returncode:
            raise TuningError(f"irace failed on {file}:\n{done.stderr}")
        return read_configurations(Path(folder, "winner.txt"), scenario.space)[0][0]
