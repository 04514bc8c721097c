"""Decides what a study does next: it asks each phase in turn, until one has an event or must wait."""

from functools import partial
from typing import Any

from tuning._base.errors import TuningError
from tuning.core import gate
from tuning.core.history import Event, History
from tuning.core.settings import Settings
from tuning.planning.decision import WAIT, Decision, Phase
from tuning.planning.final_race import ExhaustiveRace, FinalRace
from tuning.planning.goal import GoalCheck
from tuning.planning.ledger import Ledger
from tuning.planning.opening import Opening, Starting
from tuning.planning.outages import OutageCheck
from tuning.planning.protocols import Estimator, Tuner
from tuning.planning.search import IncumbentCheck, OpenSteps, TimeCheck, TunerSearch
from tuning.planning.selection import FinalSelection, Weighting
from tuning.planning.validation import Validation


def phases_of(settings: Settings) -> list[Phase]:
    phases: list[Phase] = [TimeCheck(), Starting(), Opening(), OutageCheck()]
    ending: Phase = ExhaustiveRace() if settings.deterministic else FinalRace()
    if settings.has_trade_offs:
        phases.append(Weighting())
        ending = FinalSelection()
    if settings.goal is not None:
        phases.append(GoalCheck(settings.goal))
    return [*phases, IncumbentCheck(), OpenSteps(), TunerSearch(), ending, Validation()]


class Planner:
    def __init__(self, history: History, tuner: Tuner, estimator: Estimator) -> None:
        self._history, self._phases = history, phases_of(history.settings)
        self._decision = partial(Decision, history, tuner, estimator, dict[str, Any]())

    def ledger(self, workers: int = 1) -> Ledger:
        """The accounts as they stand now."""
        return self._decision(workers).ledger

    def check_budget(self) -> None:
        """Refuse a budget that cannot hold the smallest first contest that the tuner will pose."""
        now, settings = self._decision(), self._history.settings
        if (contest := now.proposal(search := now.search(room=0))) is None:
            raise TuningError(f"{now.tuner!r} proposed no first contest.")
        vectors = len(settings.start or ()) + len(contest.points) + len(contest.again)
        now.ledger.require(settings.budget, vectors * search.tests_per_vector)

    def next_event(self, workers: int, demand: int) -> Event | None:
        """`demand` tests would find a worker soon. Under a lookahead it and `workers` choose no test."""
        demand = demand if self._history.lookahead is None else 0
        return gate.next_event(self._history, lambda: self._decide(self._decision(workers, demand)))

    def _decide(self, now: Decision) -> Event | None:
        state = self._history.stage.state
        for phase in self._phases:
            if state in phase.during and (event := phase.next_event(now)):
                return None if event is WAIT else event
        return None
