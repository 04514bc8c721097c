"""Has irace judge configurations of a parameter file, half of them ours and half its own."""

import json
import re
import shlex
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tuning import Choice, Space, TuningError
from tuning.irace import words
from tuning.irace.parameters import read_parameter_file

_REFUSED = 3
# For each configuration it writes a line of tab-separated fields: every value, whether each parameter's
# condition holds, whether the configuration is allowed, and its command line.
_JUDGE = r"""
suppressMessages(library(irace))
parameters <- tryCatch(readParameters("parameters.txt"), error = function(e) quit(status = 3))
if (!file.exists("ours.tsv")) quit()
names <- parameters$names
classes <- c(i = "integer", r = "numeric", c = "character", o = "character")[parameters$types[names]]
ours <- read.delim("ours.tsv", header = FALSE, col.names = names, check.names = FALSE, quote = "",
                   colClasses = unname(classes), na.strings = "#", blank.lines.skip = FALSE)
set.seed(1)
rows <- rbind(ours, as.data.frame(irace:::sampleUniform(parameters, nrow(ours)))[names])
as_text <- function(v) if (is.na(v)) "#" else if (is.character(v)) v else sprintf("%.17g", v)
describe <- function(k) {
  row <- rows[k, , drop = FALSE]
  values <- vapply(row, as_text, "")
  holds <- vapply(parameters$conditions[names], irace:::conditionsSatisfied, NA, as.list(row))
  allowed <- is.null(parameters$forbidden) || nrow(irace:::checkForbidden(row, parameters$forbidden)) == 1
  paste(c(values, holds, allowed, buildCommandLine(row, parameters$switches[names])), collapse = "\t")
}
writeLines(vapply(seq_len(nrow(rows)), describe, ""), "judged.tsv")
"""


class Counts(NamedTuple):
    rows: int
    forbidden: int  # by irace
    other_active_set: int
    other_verdict: int
    other_command: int

    @property
    def differences(self) -> int:
        return self.other_active_set + self.other_verdict + self.other_command


def compare(file: Path, samples: int, rscript: str, forbidden: Path | None = None) -> Counts | None:
    """Count the configurations on which we differ. None if both refuse the file."""
    try:
        read = read_parameter_file(file, forbidden=forbidden)
    except TuningError:
        if _judge(file, forbidden, None, rscript) is None:
            return None
        raise
    space = read.space
    # Points past the cube's faces land on the bounds, where rules such as `alpha == 0` bite.
    ours = map(space.decode, np.random.default_rng(1).uniform(-0.1, 1.1, (samples, len(space))))
    table = "".join("\t".join(str(params.get(name, "#")) for name in space) + "\n" for params in ours)
    if (judged := _judge(file, forbidden, table, rscript)) is None:
        raise TuningError(f"irace refuses {file}, which Evotune reads.")
    totals, size = np.zeros(4, dtype=int), len(space)
    for *fields, allowed, command in (line.split("\t") for line in judged):
        params = {
            name: text if isinstance(space[name], Choice) else json.loads(text)
            for name, text in zip(space, fields, strict=False)
            if text != "#"
        }
        active = [name for name, holds in zip(space, fields[size:], strict=True) if holds == "TRUE"]
        totals += [
            allowed != "TRUE",
            not _same_active_set(space, params, active),
            space.allows(params) != (allowed == "TRUE"),
            words.switched(params, read.switches) != shlex.split(command),
        ]
    return Counts(len(judged), *totals.tolist())


def _same_active_set(space: Space, params: dict[str, object], holding: list[str]) -> bool:
    """Whether the parameters with values are those whose conditions hold in irace, and those active here."""
    for name in set(holding).symmetric_difference(params):
        # A parameter is also inactive while one in its bounds is.
        bounds = (getattr(space[name], side, None) for side in ("low", "high"))
        if name in params or all(n in params for bound in bounds for n in getattr(bound, "names", list)()):
            return False
    try:
        return Space(space).check(params).keys() == params.keys()
    except TuningError:
        return False


def _judge(file: Path, forbidden: Path | None, table: str | None, rscript: str) -> list[str] | None:
    """irace's lines, or None if it refuses the file. What irace 3 wrote is first put as irace 4 wants it."""
    text = file.read_text("utf-8")
    if forbidden is not None:
        text += f"\n[forbidden]\n{forbidden.read_text('utf-8')}"
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "parameters.txt").write_text(re.sub(r"([&|])\1", r"\1", text), "utf-8")
        Path(folder, "judge.R").write_text(_JUDGE, "utf-8")
        if table is not None:
            Path(folder, "ours.tsv").write_text(table, "utf-8")
        done = subprocess.run([rscript, "judge.R"], cwd=folder, capture_output=True, text=True)
        if done.returncode not in (0, _REFUSED):
            raise TuningError(f"R failed on {file}:\n{done.stderr}")
        if done.returncode == _REFUSED:
            return None
        return [] if table is None else Path(folder, "judged.tsv").read_text("utf-8").splitlines()
