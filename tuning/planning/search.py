"""The phases that run the tuner's contests, and every other step that is open."""

from tuning.core.history import Event
from tuning.core.step import Step
from tuning.planning import rungs
from tuning.planning.decision import SEARCHING, SMALL_SHARE, WAIT, Decision, Phase


class TimeCheck(Phase):
    """Refuses a time that the first tests show to be too short, and waits while none is free."""

    def next_event(self, now: Decision) -> Event | None:
        if not now.history.contests and not now.history.stage.closing:
            now.ledger.check_times()
        return WAIT if now.ledger.must_wait else None


class IncumbentCheck(Phase):
    during = SEARCHING

    def next_event(self, now: Decision) -> Event | None:
        wanted = now.limits.incumbent_check()
        return now.contests.admitted(wanted, None) if wanted and now.room > 0 else None


class OpenSteps(Phase):
    """Gives each open step its tests, and at last its ranking."""

    def next_event(self, now: Decision) -> Event | None:
        steps = now.history.open.values()
        for step in steps:
            if event := rungs.advance(now, step) if step.is_racing else now.contests.advance(step):
                return event
        is_held_up = not now.history.stage.front and any(self._holds_up(now, step) for step in steps)
        return WAIT if is_held_up else None

    def _holds_up(self, now: Decision, step: Step) -> bool:
        """Whether nothing new may be posed while this step is open."""
        stage = now.history.stage
        if step.kind == "pilot" or (step.kind == "start" and stage.budget.has_time):
            # The first tests to end are the shortest, and would mislead.
            return 2 * step.unseen > len(step.tests)
        return step.kind not in ("start", "tuner") or bool(step.backlog and not stage.closing)


class TunerSearch(Phase):
    """Poses the tuner's contests, until the budget has no room for more or the tuner has none."""

    during = SEARCHING

    def next_event(self, now: Decision) -> Event | None:
        history, stage, contests = now.history, now.history.stage, now.contests
        if not now.may_ask_tuner:
            return WAIT
        few = contests.may_miss(SMALL_SHARE * (len(history.tests) - stage.start))
        is_complete = len(history.tests.unseen) <= few and (stage.is_wound_up or not contests.reserved())
        may_end = history.incumbent is not None and (is_complete or now.ledger.is_overdue)
        if not may_end and now.search(now.room).room < 1:  # This spares the tuner a fit for each result.
            return WAIT
        contest, event = now.next_contest()
        # A tuner that proposes nothing may only be waiting for a result.
        if event or not may_end or (contest is None and history.open):
            return event or WAIT
        now.favourites = contest.favourites if contest else ()
        return None
