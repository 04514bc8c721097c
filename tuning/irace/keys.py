"""Every key that irace 3 or 4 takes in a scenario, by what Evotune does with it."""

USED = (
    *("parameterFile", "forbiddenFile", "digits", "configurationsFile", "execDir"),
    *("trainInstancesDir", "trainInstancesFile", "instances", "deterministic"),
    *("testInstancesDir", "testInstancesFile", "testInstances"),
    *("targetRunner", "targetRunnerLauncher", "targetRunnerLauncherArgs", "targetCmdline", "boundMax"),
    *("targetRunnerRetries", "targetRunnerTimeout", "maxExperiments", "minExperiments", "parallel", "seed"),
)

# irace 4 refuses these, so a scenario that has one was written for irace 3.
OLD = ("forbiddenFile", "digits", "targetRunnerLauncherArgs")

# These steer irace's own search and records, or matter only with a key that is refused.
NOT_USED = (
    *("sampleInstances", "blockSize", "testType", "firstTest", "eachTest", "confidence", "mu"),
    *("elitist", "elitistNewInstances", "elitistLimit", "softRestart", "softRestartThreshold"),
    *("nbIterations", "nbExperimentsPerIteration", "minNbSurvival", "nbConfigurations", "postselection"),
    *("testNbElites", "testIterationElites", "logFile", "recoveryFile", "debugLevel", "quiet"),
    *("loadBalancing", "budgetEstimation", "minMeasurableTime"),
    *("cappingAfterFirstTest", "cappingType", "boundType", "boundDigits", "boundAsTimeout"),
)

_CLUSTER = "Remove it, and use --parallel on one machine or --scheduler with a Dask cluster."

# Each is refused unless it is empty, 0 or NA; boundPar is idle at 1.
REFUSED = {
    "maxTime": "The budget is a number of runs: set maxExperiments instead, or pass --max-time 0 "
    "--max-experiments N.",
    "capping": "Remove it. boundMax still gives the runner a fixed bound.",
    "boundPar": "Remove it, and have the runner print the penalised cost when it reaches its bound.",
    "targetEvaluator": "Remove it, and have the runner print the cost, against a fixed reference if need be.",
    "batchmode": _CLUSTER,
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
