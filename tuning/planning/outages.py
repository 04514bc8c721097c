"""What a study does about an outage: it checks for one, halts, or takes its failures back."""

from tuning.core.history import Event, History
from tuning.core.outages import Streak, burst
from tuning.planning.decision import WAIT, Decision, Phase


class OutageCheck(Phase):
    """When many tests fail in a row, some that had worked are run again."""

    def next_event(self, now: Decision) -> Event | None:
        return check(now, streak) if (streak := now.history.streaks.suspect()) else None


def check(now: Decision, streak: Streak) -> Event:
    """A check takes the place of another test. Only where none is left is it outside the budget."""
    history, is_validating = now.history, bool(now.history.stage.front)
    is_outage = history.streaks.is_outage(streak)
    if any(is_validating or is_outage or number in history.streaks.checks for number in history.tests.unseen):
        return WAIT
    if is_outage:
        return halt(history, now.workers, streak)
    test = history.streaks.next_check(streak, history.settings.sign, by_clock=history.is_clocked)
    event = now.contests.planned([(test.candidate, history.tests.pairs[test.number])])
    is_free = not (now.ledger.left if is_validating else now.ledger.left_before_validation)
    return event | {"repeat": True, "instance": streak.instance, "free": is_free}


def halt(history: History, workers: int, streak: Streak | None = None) -> Event:
    """Void the failures of an outage, also of the tests that were running when it began."""
    overall, arrivals = history.streaks.overall, history.tests.arrivals
    later = {test.number for test in overall.failures}
    failed = [number not in history.tests.valued for number, _ in arrivals]
    first = next((place for place, (number, _) in enumerate(arrivals) if number in later), len(failed))
    after_last_value = len(failed) - [*reversed(failed), False].index(False)
    start = max(0, min(first - max(0, workers - 1), after_last_value))
    # A resume drops the decisions made after a void result, so none of those may have led to a value.
    last_value = max(history.tests.valued, default=-1)
    void = {number for number, planned in arrivals[start:] if planned > last_value} - history.tests.valued
    event: Event = {"event": "halt", "void": sorted(void)}
    if streak is None or streak is overall:
        return event
    # Other instances have gone on giving values, so the decisions stand and only the failures are taken back.
    since = history.tests[max(0, streak.last_success - 2 * (workers - 1)) :]
    struck = {test.number for test in since if test.failed and test.instance_index in history.streaks.failing}
    return event | {"retract": sorted(struck - void - history.tests.retracted)}


def retraction(history: History) -> Event | None:
    """Take back the failures of a burst in validation, once it is over. A second failure on a pair stands."""
    stage, streaks, log, overall = history.stage, history.streaks, history.tests, history.streaks.overall
    if overall.successes == overall.tests or (overall.failures and history.last_suspect()):
        return None
    records = [history.candidates[n].tests for n in (*stage.front, *history.references(stage))]
    own = {record[pair] for record in records for pair in stage.validation_pairs if pair in record}
    own |= {number for number in streaks.checks if number >= stage.validation_start} - log.retracted
    own.difference_update(log.unseen)
    retried = {(log[number].candidate, log.pairs[number]) for number in log.retracted - streaks.checks.keys()}
    again = {number for number in own if (log[number].candidate, log.pairs[number]) in retried}
    # The search gives a rate only if nothing failed in it, since the winner was picked for failing least.
    is_alike = not (history.observations.failures or history.settings.caps or history.settings.test_instances)
    others = [history.tests[number] for number in (*again, *(history.observations.seen if is_alike else ()))]
    tests = [history.tests[number] for number in sorted(own - again)]
    if not (struck := [test.number for test in burst(tests, others, streaks.kinds_in_search)]):
        return None
    return {"event": "validation", "winner": stage.winner, "pairs": [], "retract": struck}
