"""A script for a checkout of Evotune 0.1.0. It prints the default tuner's winner at each budget."""

import json
import sys
from typing import Any

import tuning
from experiments import suite


def winners(name: str, budgets: list[int], seed: int) -> list[dict[str, Any]]:
    task = suite.TASKS[name]
    told: dict[str, Any] = {"instances": task.instances, "penalty": task.penalty, "defaults": task.defaults}
    return [
        tuning.tune(
            task.target, task.space, budget=budget, seed=seed, validation=0, progress=False, **told
        ).best
        for budget in budgets
    ]


if __name__ == "__main__":
    print(json.dumps(winners(**json.loads(sys.argv[1]))))
