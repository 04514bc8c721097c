"""`estimate`: tests of one vector, outside any study."""

import math
from collections.abc import Mapping
from typing import Any

from tuning._base import checks
from tuning._base.errors import TuningError
from tuning._base.numerics import shielded
from tuning._base.progress import progress_bar
from tuning._base.records import NO_TIME, Outcome, Test
from tuning._base.text import printable
from tuning.api import answers, arguments
from tuning.api.batches import run_batch
from tuning.core import keywords, pairs
from tuning.core.aims import aim_of
from tuning.core.objectives import Objective, lowest_of, only_objective_of
from tuning.core.settings import judge
from tuning.execution import Target, check_target, open_executor
from tuning.models.estimate import Estimate, Summariser


@checks.spellchecked
def estimate(
    target: Target,
    params: Mapping[str, Any],
    *,
    tests: int = 50,
    seed: int | None = None,
    instances: Any = None,
    objective: str | None = None,
    maximize: bool = False,
    utility: str | float = "mean",
    penalty: float | None = None,
    workers: Any = 1,
    timeout: float | None = None,
    progress: bool = True,
) -> Estimate:
    """Measure one vector with `tests` tests, which take the instances in turn.

    Two calls with one `seed` make the same tests, and a study with that seed draws its own independently.
    """
    if not isinstance(params, Mapping):
        raise TuningError(f"params must be a dict from parameter names to values, not {params!r}.")
    target = arguments.target_of(target, objective)
    name, maximize, penalty = only_objective_of("estimate", objective, maximize, penalty, target)
    aim = aim_of([Objective(name)])
    check_target(target, instances=instances is not None, timed=aim.timed)
    count, quantile = checks.whole("tests", tests, 1), keywords.quantile_of("utility", utility)
    listed = keywords.instances_of("instances", instances)
    cutoff = keywords.timeout_of("timeout", timeout) or math.inf
    planned = pairs.fresh_tests(dict(params), count, keywords.seed_of("seed", seed), listed)
    ended: dict[int, Test] = {}

    def judged(given: Outcome) -> Outcome:
        outcome = judge(given, [name], aim.value_name, cutoff, reports_time=False)
        if all(earlier.value is None for earlier in ended.values()):
            answers.refuse_wrong_shape(outcome)
        return outcome

    with (
        open_executor(
            target, instances=listed or None, workers=workers, timeout=timeout, timed=aim.timed
        ) as executor,
        progress_bar(count, shown=progress) as advance,
    ):
        for test in run_batch(executor, planned, judged):
            advance(int(test.number not in ended))
            ended[test.number] = test
    done = [ended[number] for number in range(count)]
    # Only now is it known whether the target reports its time. If so, the tests without one have given up.
    if aim.timed and any("time" in test.metrics for test in done):
        gave_up = Outcome.failure(NO_TIME)
        done = [
            test if test.failed or "time" in test.metrics else test.with_outcome(gave_up) for test in done
        ]
    with shielded():
        summary = Summariser(
            maximize,
            quantile,
            aim.price(penalty, cutoff),
            sampled=count < len(listed),
            lowest=lowest_of(name),
            timeout=aim.longest_value(cutoff),
            known=lambda: ((test, test.value) for test in done if test.value is not None),
        ).estimate(done)
    # Tests that all time out have a price. Tests that all fail otherwise point to a broken target.
    if summary is None or all(test.status == "failed" for test in done):
        cause = printable(done[0].error or "")
        raise TuningError(f"All {count} tests failed. The first, with seed {done[0].seed}:\n{cause}")
    return summary
