"""Stops a study whose `targetEvaluator` changes its costs afterwards.

irace evaluates a run again whenever other configurations have run on its instance, so a cost may be relative
to theirs. A study stores each cost once, and would then compare costs of different scales.
"""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, replace

from tuning._base.errors import TuningError
from tuning._base.records import Test
from tuning.api.result import Result
from tuning.irace.runner import Runner

_GROWTH = 1.5  # of the number of tests from one check to the next
_EVALUATED = 3  # tests of a group that are evaluated again
_PATIENCE = 60  # seconds that an evaluation may take, beyond ten times as long as its test


@dataclass
class CostCheck:
    """A study's `callback`. It evaluates earlier tests again, at ever longer intervals."""

    runner: Runner
    due: float = 2  # the number of tests with a cost at which the next check is made

    def __call__(self, result: Result) -> bool:
        tests = list(result.history.tests)
        if (done := sum(test.status == "ok" for test in tests)) >= self.due:
            self.due = _GROWTH * done
            groups = _groups(tests)
            for group in groups[:1] + groups[1:][-1:]:
                for test in group[:_EVALUATED]:
                    self._check(test, [other.candidate for other in group])
        return False

    def _check(self, test: Test, candidates: list[int]) -> None:
        runner = replace(self.runner, timing=None)
        run = runner.evaluate(replace(test, limit=None), candidates, _PATIENCE + 10 * test.seconds)
        before, now = test.metrics.get("cost", test.value), run.outcome.value
        assert before is not None
        if run.outcome.status == "timeout":
            finding = "it gave no answer, as if it waited for other configurations"
        elif run.outcome.rejects:
            finding = f"its cost changed from {before:.12g} to an infinite one"
        elif now is not None and not math.isclose(before, now):
            finding = f"its cost changed from {before:.12g} to {now:.12g}"
        else:  # If it failed, it has removed the run's output after reading it, and so the cost is final.
            return
        raise TuningError(
            f"The study stops, because targetEvaluator was asked again for an earlier run and {finding}. "
            "Evotune stores each cost once, so a cost must not depend on other configurations. Have the "
            f"evaluator use a fixed reference, such as fixed bounds for each instance.\n{run.transcript}"
        )


def _groups(tests: list[Test]) -> list[list[Test]]:
    """Tests with a cost that share an instance and a seed; those of several tests, if there are any."""
    # A runner may name its output by the configuration alone, so that a second run overwrites it.
    runs = Counter(test.candidate for test in tests)
    groups = defaultdict(list)
    for test in tests:
        if test.status == "ok" and runs[test.candidate] == 1:
            groups[test.instance_index, test.seed].append(test)
    return [group for group in groups.values() if group[1:]] or list(groups.values())
