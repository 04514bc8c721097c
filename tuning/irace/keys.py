"""A scenario file's keys: all that irace 3 or 4 takes, and the values that a file assigns to them.

The file is R source, of which only literal values are read.
"""

import re
from collections.abc import Container, Iterator
from pathlib import Path

from tuning._base import checks
from tuning._base.errors import TuningError
from tuning._base.files import Line, read_text
from tuning._base.text import brief
from tuning.irace.expressions import Translator, Vector
from tuning.irace.syntax import MEBIBYTES, STRING
from tuning.scenarios.assignments import Assignment
from tuning.space import Rule

USED = (
    *("parameterFile", "forbiddenFile", "digits", "configurationsFile", "execDir"),
    *("trainInstancesDir", "trainInstancesFile", "instances", "deterministic"),
    *("testInstancesDir", "testInstancesFile", "testInstances"),
    *("targetRunner", "targetRunnerLauncher", "targetRunnerLauncherArgs", "targetCmdline"),
    *("targetRunnerRetries", "targetRunnerTimeout", "targetEvaluator", "parallel", "seed", "quiet"),
    *("maxExperiments", "minExperiments", "maxTime", "minMeasurableTime"),
    *("capping", "boundMax", "boundPar", "boundDigits"),
)

# irace 4 refuses these, so a scenario that has one was written for irace 3.
OLD = ("forbiddenFile", "digits", "targetRunnerLauncherArgs")

# These steer irace's own search and records.
NOT_USED = (
    *("sampleInstances", "blockSize", "testType", "firstTest", "eachTest", "confidence", "mu"),
    *("elitist", "elitistNewInstances", "elitistLimit", "softRestart", "softRestartThreshold"),
    *("nbIterations", "nbExperimentsPerIteration", "minNbSurvival", "nbConfigurations", "postselection"),
    *("testNbElites", "testIterationElites", "logFile", "recoveryFile", "debugLevel", "loadBalancing"),
    *("budgetEstimation", "cappingAfterFirstTest", "cappingType", "boundType", "boundAsTimeout"),
)

_CLUSTER = "Remove it, and use --parallel, alone or with --slurm, or --scheduler with a Dask cluster."

# Each is refused unless it is empty, 0 or NA.
REFUSED = {
    "batchmode": f"Only slurm is. {_CLUSTER} The runner must then run the program itself.",
    "mpi": _CLUSTER,
    "targetRunnerParallel": _CLUSTER,
    "aclib": "Remove it, and wrap the program in a runner that prints the cost.",
    "repairConfiguration": "Use [forbidden] rules or dependent bounds, or repair the values in the runner.",
    "targetRunnerData": "Pass the data in targetCmdline or on the instances' lines.",
    "parameters": "Write them in a file, and name it in parameterFile.",
    "initConfigurations": "Write them in a file, and name it in configurationsFile.",
    "forbiddenExps": "Write them under [forbidden] in the parameter file.",
    "scenarioFile": "Copy that file's keys into this one.",
}

KNOWN = (*USED, *NOT_USED, *REFUSED)

_MOST_PROBLEMS = 10
# A string, an unclosed one, a comment, or other text up to a character that can end or nest a statement.
_TOKEN = re.compile(rf"""{STRING}|["'#].*|[^"'#()\[\]{{}};\n]+|.|\n""")
_ASSIGNMENT = re.compile(r"([A-Za-z.][\w.]*+)\s*+(?:=(?!=)|<-)(.*)", re.DOTALL)


def read_assignments(file: Path, replaced: Container[str]) -> tuple[dict[str, Assignment], list[str]]:
    """Each key's last value, and what is wrong with the statements that give none.

    The keys that options have `replaced` may have any value, such as a path of another system.
    """
    assignments: dict[str, Assignment] = {}
    names: dict[str, Vector] = {}
    problems: list[str] = []
    translator = Translator(names)
    names |= {"T": translator.vector("TRUE"), "F": translator.vector("FALSE")}
    for place, text in _statements(file):
        if len(problems) == _MOST_PROBLEMS:
            break
        if (match := _ASSIGNMENT.fullmatch(text)) is None:
            problems.append(f"{place}: expected `key = value`, but found {brief(text)}. R code is not run.")
            continue
        key, source = match[1], match[2].strip()
        try:
            names[key] = _value(key, source, translator)
        except TuningError as error:
            problems += [] if key in replaced else [f"{place}, {key[:80]}: {error}"]
            continue
        values = [term.item for term in names[key] if not isinstance(term.item, Rule)]
        if key[0] != ".":  # the user's own variable
            assignments[key] = Assignment(values, f"{place}, {key}", file.absolute().parent)
    return assignments, problems


def _value(key: str, source: str, translator: Translator) -> Vector:
    if key[0] != "." and key not in KNOWN:
        known = {name.lower(): name for name in KNOWN}
        raise TuningError(
            f"irace has no such key. {checks.suggestion(known.get(key.lower(), key[:80]), KNOWN)}"
        )
    if re.match(r"(function\s*|\\)\(", source):
        remedy = REFUSED.get(key, "Put it in a script that prints the cost, and name that in targetRunner.")
        raise TuningError(f"R functions are not supported. {remedy}")
    try:
        return translator.vector(source)
    except TuningError as error:
        if key in REFUSED:
            raise TuningError(f"it is not supported. {REFUSED[key]}") from None
        raise TuningError(f"give a literal value, since R code is not run: {error}") from None


def _statements(file: Path) -> Iterator[Line]:
    """A statement ends at a line's end or a semicolon, unless a bracket is open or an operator precedes."""
    tokens: list[str] = []
    depth, number, first = 0, 1, 1
    for match in _TOKEN.finditer(read_text(file, MEBIBYTES)):
        token = match[0]
        if token in ("\n", ";") and depth <= 0 and not (tokens and tokens[-1].rstrip()[-1] in "=-+*/"):
            if tokens:
                yield Line(f"{file}, line {first}", "".join(tokens).strip())
            tokens, depth = [], 0
        elif token[0] != "#" and not token.isspace():
            first = first if tokens else number
            tokens.append(f" {token}" if match.string[match.start() - 1] == "\n" else token)
            depth += (token in "([{") - (token in ")]}")
        number += token == "\n"
    if tokens:
        yield Line(f"{file}, line {first}", "".join(tokens).strip())
