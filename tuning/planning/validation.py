"""The last phase: tests of the winner and its references, on pairs that had no say in the choice."""

from tuning.core.history import Event
from tuning.planning import outages
from tuning.planning.decision import WAIT, Decision, Phase


class Validation(Phase):
    during = ("validation",)

    def next_event(self, now: Decision) -> Event:
        history, stage, left = now.history, now.history.stage, now.ledger.left
        vectors = [*stage.front, *history.references(stage)]
        wanted = history.pairs.missing(vectors, stage.validation_pairs)
        # Where the search's tests count in validation, the capped ones do not.
        capped = ((number, pair) for number in vectors for pair in history.candidates[number].to_rerun())
        wanted += [(number, pair) for number, pair in dict.fromkeys(capped) if pair in stage.validation_pairs]
        more = 0 if wanted else history.pairs.useful(now.ledger.more_validation)
        if (more or not history.tests.unseen) and (event := outages.retraction(history)):
            return event
        if wanted and left > 0:
            return now.contests.tests(None, wanted, left, "validation")
        if more:
            return now.validating(stage.front, more)
        if history.tests.unseen:
            return WAIT
        # This check depends on the order in which results arrived, so it must not show in a seeded history.
        streak = history.last_suspect()
        return outages.check(now, streak) | {"free": True} if streak else {"event": "end"}
