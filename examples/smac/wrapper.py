"""Runs MiniSat for SMAC, ParamILS or Evotune. It takes either call, and answers in the same form.

wrapper.py INSTANCE SPECIFICS CUTOFF CUTOFF_LENGTH SEED -name value ...
wrapper.py --instance INSTANCE --cutoff CUTOFF --seed SEED --config -name value ...
"""

import json
import os
import resource
import shutil
import signal
import subprocess
import sys

STATUSES = {10: "SAT", 20: "UNSAT", -signal.SIGPROF: "TIMEOUT"}  # by MiniSat's exit status


def pairs(words):
    return dict(zip(words[::2], words[1::2], strict=True))


def solve(instance, cutoff, seed, params):
    """The run's status and CPU seconds."""
    if not shutil.which("minisat") or not os.access(instance, os.R_OK):
        print(f"MiniSat or {instance} is missing.", file=sys.stderr)
        return "ABORT", 0.0
    options = ["-luby" if params.pop("-luby") == "on" else "-no-luby"]
    options += [f"{name}={value}" for name, value in params.items()]
    run = subprocess.run(
        ["minisat", "-verb=0", f"-rnd-seed={max(1, int(seed))}", *options, instance],
        # MiniSat's own limit is in whole seconds. This timer of CPU time is finer, and outlasts the exec.
        preexec_fn=lambda: signal.setitimer(signal.ITIMER_PROF, float(cutoff)),
    )
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return STATUSES.get(run.returncode, "CRASHED"), round(used.ru_utime + used.ru_stime, 6)


if "--config" in sys.argv:
    place = sys.argv.index("--config")
    call, params = pairs(sys.argv[1:place]), pairs(sys.argv[place + 1 :])
    status, runtime = solve(call["--instance"], call["--cutoff"], call["--seed"], params)
    result = json.dumps({"status": status, "cost": runtime, "runtime": runtime, "misc": ""})
else:
    instance, _, cutoff, _, seed, *words = sys.argv[1:]
    status, runtime = solve(instance, cutoff, seed, pairs(words))
    result = f"{status}, {runtime}, 0, 0, {seed}"
print(f"Result of this algorithm run: {result}")
