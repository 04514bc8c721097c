"""What a call's budget means for a stored study: go on, extend it, wind it up, or leave it as it is."""

from tuning._base.errors import TuningError
from tuning.core.budget import Budget
from tuning.core.history import Event
from tuning.planning.ledger import Ledger


def change(ledger: Ledger) -> tuple[Event | None, bool]:
    """The event of a new stage if there is to be one, and whether to wind up."""
    history, budget, goal = ledger.history, ledger.history.settings.budget, ledger.history.settings.goal
    if history.settings.finish:
        return None, not (history.stages and history.stage.finished)
    if not history.stages:
        return _event(ledger, budget), False
    stage = history.stage
    if stage.finished and stage.goal not in (None, goal) and ledger.fits_validation(ledger.stage(budget)):
        return _event(ledger, budget), False  # It ended at a goal that no longer holds.
    if budget == stage.budget:
        stored = None if stage.is_flexible else stage.validation
        if ledger.validation not in (None, stored) and not stage.is_wound_up:
            raise TuningError(f"The stored study has validation={stored}. Only a new budget changes it.")
        return None, False
    if stage.budget.exceeds(budget):  # It is smaller, in one of its three parts at least.
        ledger.unspent = len(history.tests.pending)  # They will be skipped.
        if stage.finished and not budget.exceeds(stage.budget):
            return None, False
        if not ledger.fits_validation(ledger.stage(budget)):
            return None, not stage.finished
    elif stage.closing or not budget.has_time:
        ledger.require(budget, 0)
    return _event(ledger, budget), False


def _event(ledger: Ledger, budget: Budget) -> Event:
    stage = ledger.stage(budget)
    flexible = {"flexible": True} if stage.is_flexible else {}
    previous = {} if stage.previous is None else {"previous": stage.previous}
    return {"event": "stage", **budget.keywords(), "validation": stage.validation, **flexible, **previous}
