"""irace's command-line options that replace a scenario's keys."""

import re

from tuning.irace import keys
from tuning.scenarios.assignments import Option

# An option is its key in lower case with hyphens, except for these.
_IRREGULAR = {
    "testNbElites": "--test-num-elites",
    "nbIterations": "--iterations",
    "nbExperimentsPerIteration": "--experiments-per-iteration",
    "minNbSurvival": "--min-survival",
    "nbConfigurations": "--num-configurations",
}
_SHORT = {"parameterFile": "-p", "logFile": "-l", "elitist": "-e"}

_MEANINGS = {
    "maxExperiments": "Runs in all. A larger number extends the study.",
    "minExperiments": "The same, but raised if the study needs more.",
    "maxTime": "The sum of the times that the runner prints. A larger number extends the study.",
    "minMeasurableTime": "The least time that a run counts as.",
    "capping": "1 tunes for speed, and gives hopeless runs a lower bound.",
    "boundMax": "The bound to pass to the runner; with capping, the highest.",
    "boundPar": "With capping, a run that reaches --bound-max counts as this many times that.",
    "boundDigits": "With capping, the decimal places of a bound.",
    "parallel": "Runs at once.",
    "batchmode": "slurm if the runner submits a job and prints its ID.",
    "seed": "The study's seed.",
    "deterministic": "1 if the seed makes no difference.",
    "parameterFile": "The parameters.",
    "forbiddenFile": "Further forbidden rules.",
    "digits": "Decimal places, unless the parameter file sets them.",
    "configurationsFile": "Configurations to start from.",
    "trainInstancesDir": "The folder of the training instances.",
    "trainInstancesFile": "The list of the training instances.",
    "testInstancesDir": "The folder of the test instances.",
    "testInstancesFile": "The list of the test instances.",
    "execDir": "Where the runner runs.",
    "targetRunner": "The runner.",
    "targetRunnerLauncher": "The program that starts the runner.",
    "targetCmdline": "The runner's arguments.",
    "targetRunnerRetries": "Further tries after a failure.",
    "targetRunnerTimeout": "Seconds for one run; 0 is no limit.",
    "targetEvaluator": "The program that prints a run's cost.",
}


def _option(key: str, meaning: str | None) -> Option:
    long = _IRREGULAR.get(key) or "--" + re.sub("[A-Z]", r"-\g<0>", key).lower()
    return Option(key, [long, _SHORT[key]] if key in _SHORT else [long], meaning)


OPTIONS = [
    *(_option(key, meaning) for key, meaning in _MEANINGS.items()),
    *(_option(key, None) for key in keys.NOT_USED),
    *(_option(key, "Only 0, which switches it off.") for key in ("mpi", "aclib")),
]
