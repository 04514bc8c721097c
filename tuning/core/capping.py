"""What capped tests have hidden, as far as tests of full length show. `planning.capping` sets the limits."""

from tuning._base.records import Test
from tuning.core.candidate import Candidate


class CappingRecord:
    def __init__(self) -> None:
        self.reruns = dict[tuple[int, int], float]()  # the first try's limit, by candidate and pair
        self.rerun_time = 0.0  # also of the incumbents' tests that timed out
        self.incumbent_tests = set[int]()  # of full length, while their vector was the incumbent
        self.incumbent_timeouts: list[int] = []  # among those

    @property
    def last_timeout(self) -> int:
        """The number of an incumbent's latest timeout, or -1. Limits have risen since."""
        return self.incumbent_timeouts[-1] if self.incumbent_timeouts else -1

    def add(self, test: Test, pair: int, candidate: Candidate, time: float, follows_value: bool) -> None:
        """Note a result before its candidate has it. `follows_value` says that an earlier test has finished.

        Reruns of capped tests estimate how far true times exceed their caps. Those that a general rise in
        limits has caused are left out.
        """
        is_timeout = test.status == "timeout" and test.number in self.incumbent_tests
        if candidate.capped.get(pair, -1) > self.last_timeout and follows_value:
            self.reruns.setdefault((test.candidate, pair), candidate.losses[pair])
            self.rerun_time += time
        elif is_timeout:
            self.reruns[test.candidate, pair] = 0.0
            self.rerun_time += time
        if is_timeout:
            self.incumbent_timeouts.append(test.number)
