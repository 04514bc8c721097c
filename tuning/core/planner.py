"""Decides what a study does next. The answer depends on the history alone, which is why a study resumes."""

import dataclasses
import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from tuning._base.errors import TuningError
from tuning._base.records import Phase
from tuning.core import controls, final_race, scores
from tuning.core.history import Event, History, Step
from tuning.core.ledger import Budget
from tuning.core.protocols import Contest, Estimator, Progress, Race, Search, Tuner
from tuning.core.slots import Slots, Wanted

_OPENING = 8  # tests in the first round, unless the tuner's batch is larger: a broken target costs little
_PROBES = 12  # random vectors, each on a seed of its own, to try if the whole first round fails
_UNTRIED = 1_000  # random vectors among which to look for new ones once the tuner has stalled
_IDLE = 30  # contests in a row that need no test, after which the search is over


class Planner:
    def __init__(self, history: History, tuner: Tuner, estimator: Estimator, budget: Budget) -> None:
        self._history, self._tuner, self._estimator, self._budget = history, tuner, estimator, budget
        self._slots = Slots(history)
        self._cache: dict[str, Any] = {}

    def first_cost(self) -> int:
        """The tests in the smallest first contest that the tuner will pose."""
        search = self._search(room=0)
        if (contest := self._ask_tuner(search)) is None:
            raise TuningError(f"{self._tuner!r} proposed no first contest.")
        return (len(contest.points) + len(contest.again)) * search.tests_per_vector

    def next_event(self) -> Event:
        """Call it when no test is pending and the stage is not finished."""
        history = self._history
        if history.tests and not history.successes:
            return self._probe()
        if history.successes and (event := self._outage_check()):
            return event
        if (step := history.open_step) is not None:
            return self._advance(step)
        if history.stage.checks is not None:
            return self._validation(history.stage.checks)
        contest, event = (None, None) if history.stage.closing else self._contest()
        return event or self._final(contest.favourites if contest else ()) or self._validation(None)

    def _outage_check(self) -> Event | None:
        """After a run of failures, repeat tests that worked. If they fail too, the study halts."""
        history = self._history
        test = controls.to_repeat(history)
        left = self._left if history.stage.checks is None else history.stage.budget - len(history.tests)
        if test is not None and left:
            slot = next(
                slot
                for slot in history.candidates[test.candidate].tests
                if history.slots[slot][0] == test.seed
            )
            return self._slots.round([(test.candidate, slot)])
        return (
            self._halt() if any(t.number in history.repeats for t in controls.failing_run(history)) else None
        )

    def _halt(self) -> Event:
        """With several workers, the last value to arrive need not be the last test's, so both ends count."""
        history = self._history
        void = {test.number for test in controls.failing_run(history)} | set(history.recent_failures)
        return {"event": "halt", "void": sorted(number for number in void if number >= history.halted_at)}

    def _round(self, wanted: Wanted, phase: Phase = "search") -> Event:
        """The budget's last test goes out alone, so that an outage check can take its place."""
        last = len(self._history.tests) + len(wanted) == self._history.stage.budget
        return self._slots.round(wanted[:-1] if last and len(wanted) > 1 else wanted, phase)

    @property
    def _left(self) -> int:
        return max(0, self._budget.search_end(self._history.stage) - len(self._history.tests))

    @property
    def _first_slot(self) -> int:
        """Where the last step's slots began or, after a probe, the first that is known to work."""
        history = self._history
        if not history.steps:
            return 0
        if history.steps[-1].kind == "probe" and history.incumbent is not None:
            losses = history.candidates[history.incumbent].losses
            return min(slot for slot, loss in losses.items() if not np.isnan(loss))
        return history.steps[-1].first_slot

    def _search(self, room: int) -> Search:
        """The tuner's view, with `room` tests to spend."""
        history = self._history
        setup = history.setup
        tests = self._estimator.tests(
            Progress(history.vectors, history.improvements, len(setup.instances), setup.quantile)
        )
        most = len(self._slots.window(0, max(1, int(tests + 0.5))))
        rng = np.random.default_rng([len(history.steps), history.setup.seed])
        return Search(history, rng, most, max(0, room) // most, self._cache)

    def _ask_tuner(self, search: Search) -> Contest | None:
        contest = self._tuner.propose(search)
        if contest is not None:
            _check(contest, self._tuner, search)
        return contest

    def _is_stalled(self) -> bool:
        recent = self._history.contests[-_IDLE:]
        return len(recent) == _IDLE and recent[0].start == recent[-1].end

    def _reserve(self) -> int:
        """Tests kept back for screening, on top of the final race's share and at most as many."""
        history, stage = self._history, self._history.stage
        share = self._budget.search_end(stage) - self._budget.contests_end(stage)
        return min(share, final_race.screening_need(history)) if history.contests else 0

    def _contest(self) -> tuple[Contest | None, Event | None]:
        """What the tuner proposes, and the step for it if the budget has room."""
        history = self._history
        room = self._budget.contests_end(history.stage) - len(history.tests) - self._reserve()
        search = self._search(room)
        if self._is_stalled() or (contest := self._ask_tuner(search)) is None:
            return None, None
        first = self._first_slot
        if contest.fresh and history.steps:
            first = max(history.next_slot, first + search.tests_per_vector)
        event = self._step("tuner", contest, first, search.tests_per_vector, search.rng)
        known = {number for number in event["entrants"] if number < len(history.candidates)} - {
            history.incumbent
        }
        window = self._slots.window(first, search.tests_per_vector)
        cost = len(event["new"]) * len(window) + len(self._slots.missing(known, window))
        if cost > room and not history.tests:
            raise TuningError(
                f"The first contest of {self._tuner!r} takes {cost} tests; the budget leaves {room}."
            )
        return contest, event if cost <= room else None

    def _step(self, kind: str, contest: Contest, first: int, most: int, rng: np.random.Generator) -> Event:
        space = self._history.setup.space
        points = np.array(contest.points, dtype=float).reshape(-1, len(space)).clip(0, 1)
        numbers, new = self._history.enter([space.repair(point, rng) for point in points])
        return {
            "event": "step",
            "kind": kind,
            "new": new,
            "points": points.tolist(),
            "entrants": [*numbers, *map(int, contest.again)],
            "rivals": list(map(int, contest.rivals)),
            "favourites": list(map(int, contest.favourites)),
            "keep": int(contest.keep),
            "first_slot": first,
            "most": most,
            "state": json.loads(json.dumps(contest.state)),  # as a resumed study would read it
        }

    def _advance(self, step: Step) -> Event:
        """The step's next round of tests, or its ranking."""
        history, slots = self._history, self._slots
        window = slots.window(step.first_slot, step.most)
        entrants = list(dict.fromkeys(step.entrants))
        everyone = list(dict.fromkeys([*entrants, *step.rivals]))
        holder = [] if history.incumbent is None or step.favourites else [history.incumbent]
        wanted: Wanted = []
        if step.kind == "tuner":
            wanted = list(
                dict.fromkeys(self._allot(step, entrants, everyone) + slots.missing(holder, window))
            )
        elif step.kind != "probe":
            wanted = slots.missing(entrants, step.slots)
        wanted = [pair for pair in wanted if not history.candidates[pair[0]].rejected]
        if not wanted and history.failures and step.kind != "probe" and self._budget.final_share:
            rng = np.random.default_rng([len(history.tests), history.setup.seed])
            wanted = controls.for_failed_slots(history, step.slots or window, [*{*entrants, *holder}], rng)
        if not history.tests:
            wanted = wanted[: max(_OPENING, getattr(self._tuner, "batch", None) or 0)]
        if wanted and self._left:
            return self._round(wanted[: self._left])

        if step.kind == "screening":
            return {"event": "ranking", "ranking": entrants, "incumbent": entrants[0]}
        if step.kind == "final":
            running = [number for number in entrants if not history.candidates[number].rejected]
            shared = [slot for slot in step.slots if not slots.missing(running, [slot])]
            ranking = scores.rank(history, entrants, shared, step.weights)
            return {"event": "ranking", "ranking": ranking, "incumbent": ranking[0]}
        ranking = scores.rank(history, everyone)
        if step.favourites:
            working = [number for number in step.favourites if history.candidates[number].works]
            return {"event": "ranking", "ranking": ranking, "incumbent": (working or ranking)[0]}
        # The best entrant takes over only if it beats the incumbent on the full window of slots.
        best = next((number for number in ranking if number in entrants and number not in holder), ranking[0])
        if holder:
            shared = sorted(
                history.candidates[best].losses.keys() & history.candidates[holder[0]].losses.keys()
            )
            best = scores.rank(history, [*holder, best], shared)[0]
        if step.kind == "tuner" and (wanted := slots.missing([best], window)):
            if len(wanted) <= self._left:
                return self._round(wanted)
            best = [*holder, best][0]
        return {"event": "ranking", "ranking": ranking, "incumbent": best}

    def _allot(self, step: Step, entrants: list[int], everyone: list[int]) -> Wanted:
        history = self._history
        window = self._slots.window(step.first_slot, step.most)
        met = [history.candidates[number].tests for number in entrants]
        counts = [
            next((k for k, slot in enumerate(window) if slot not in tests), len(window)) for tests in met
        ]
        counts = [
            step.most if history.candidates[n].rejected else k for n, k in zip(entrants, counts, strict=True)
        ]
        race = Race(counts, len(window), step.keep, lambda: scores.table(history, everyone, window))
        allotted = list(self._estimator.allot(race))
        if len(allotted) != len(entrants):
            raise TuningError(
                f"{self._estimator!r} allotted {len(allotted)} counts to {len(entrants)} entrants."
            )
        return [
            (number, slot)
            for k, slot in enumerate(window)
            for number, tests, count in zip(entrants, met, allotted, strict=True)
            if k < max(1, count) and slot not in tests
        ]

    def _probe(self) -> Event:
        """No test has succeeded: find out whether the vectors, the seeds or the target are to blame."""
        history, step = self._history, self._history.steps[-1]
        if step.kind == "probe" and step.start >= history.halted_at:
            pairs = [
                (number, self._slots.window(step.first_slot + k, 1)[0])
                for k, number in enumerate(step.entrants)
            ]
            wanted = [
                pair for pair in dict.fromkeys(pairs) if pair[1] not in history.candidates[pair[0]].tests
            ]
            return self._slots.round(wanted) if wanted else self._halt()
        if not self._left:
            return self._halt()
        # After a halt, other vectors are tried: the target may work in a small part of the space.
        rng = np.random.default_rng([len(history.steps), history.setup.seed, history.halts])
        points = dataclasses.replace(self._search(room=0), rng=rng).hypercube(min(_PROBES, self._left))
        return self._step("probe", Contest(points), history.next_slot, 1, rng)

    def _final(self, favourites: Sequence[int]) -> Event | None:
        if not self._budget.final_share:
            return None
        rng = self._search(room=0).rng
        race = final_race.FinalRace(self._history, self._slots, self._first_slot, self._left, favourites)
        if (heat := race.next_heat()) is None:
            return self._untried(rng) if self._history.setup.deterministic and self._is_stalled() else None
        contest = Contest([], again=heat.entrants, keep=heat.keep, favourites=race.favourites)
        event = self._step(heat.kind, contest, self._first_slot, len(heat.slots), rng)
        return event | {"slots": heat.slots, "weights": list((heat.weights or {}).items())}

    def _untried(self, rng: np.random.Generator) -> Event | None:
        """The tuner keeps proposing vectors that are known, so random new ones challenge the winner."""
        search, every = self._search(room=0), list(self._slots.onwards(0))
        points = {point.tobytes(): point for point in search.space.snap(search.sample(_UNTRIED))}
        new = [point for point in points.values() if not search.tested(search.space.repair(point, rng))]
        room = (self._left - len(self._slots.missing([search.incumbent], every))) // len(every)
        if not new or room < 1:
            return None
        contest = Contest(new[:room], again=[search.incumbent])
        return self._step("final", contest, self._first_slot, len(every), rng) | {"slots": every}

    def _validation(self, slots: list[int] | None) -> Event:
        """The next round on the estimate's slots, which the first round names."""
        history = self._history
        assert history.incumbent is not None
        checked = [history.incumbent, *history.default_numbers]
        if slots is None:
            slots = self._slots.validation(checked, history.stage.validation)
            return self._round(self._slots.missing(checked, slots), "validation") | {"slots": slots}
        wanted = self._slots.missing(checked, slots)[: history.stage.budget - len(history.tests)]
        return self._round(wanted, "validation") if wanted else {"event": "end"}


def _check(contest: Contest, tuner: Tuner, search: Search) -> None:
    """Name the mistakes that a new tuner can make."""
    name, size = type(tuner).__name__, len(search.space)
    if not isinstance(contest, Contest):
        raise TuningError(f"{name}.propose must return a Contest or None, not {contest!r}.")
    points = np.array(contest.points, dtype=float)
    if points.size and (points.shape[1:] != (size,) or not np.isfinite(points).all()):
        raise TuningError(f"{name}'s points must be rows of {size} finite numbers, not {contest.points!r}.")
    if not points.size and not len(contest.again):
        raise TuningError(f"{name} posed a contest without entrants.")
    if unknown := [
        n
        for n in (*contest.again, *contest.rivals, *contest.favourites)
        if not 0 <= n < len(search.candidates)
    ]:
        raise TuningError(f"{name} named the unknown candidate {unknown[0]!r}.")
    try:
        json.dumps(contest.state)
    except TypeError as error:
        raise TuningError(f"{name}'s state must be fit for JSON: {error}.") from None
